package dev.pgweir.runtime.wire;

/** A failure that has a PostgreSQL error to show for it. */
public final class PgException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final transient PgError error;

  public PgException(PgError error) {
    super(error.message(), null, false, false);
    this.error = error;
  }

  public PgError error() {
    return error;
  }
}
