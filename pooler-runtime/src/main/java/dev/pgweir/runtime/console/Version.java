package dev.pgweir.runtime.console;

import java.util.Objects;

/** What pgweir calls itself. Monitoring tools pick their queries by the PgBouncer release named. */
public final class Version {
  /** The PgBouncer release whose console this one matches. */
  static final String PGBOUNCER = "1.25.2";

  public static final String NUMBER =
      Objects.requireNonNullElse(
          Version.class.getPackage().getImplementationVersion(), "unpackaged");

  public static final String TEXT =
      "pgweir " + NUMBER + " (compatible with PgBouncer " + PGBOUNCER + ")";

  private Version() {}
}
