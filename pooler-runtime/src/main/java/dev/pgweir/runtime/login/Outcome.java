package dev.pgweir.runtime.login;

import dev.pgweir.runtime.wire.PgError;
import java.util.Locale;

/** How a login ended. */
enum Outcome {
  ACCEPTED,
  /** The client's proof, or the rules, did not let it in. */
  DENIED,
  /** A limit was reached. */
  REFUSED,
  TIMEOUT,
  /** The client hung up, as psql does before it asks for a password. */
  ABANDONED,
  /** The client broke the protocol, or its proof could not be checked. */
  ERROR;

  static Outcome of(PgError error) {
    if (error.sqlState().startsWith("28")) {
      return DENIED;
    }
    return error.sqlState().startsWith("53") ? REFUSED : ERROR;
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
