package dev.pgweir.runtime.auth;

/**
 * A client's proof was looked at and found wrong. The reason is for the log, not for the client.
 */
public final class Denied extends Exception {
  private static final long serialVersionUID = 1;

  public Denied(String reason) {
    super(reason, null, false, false);
  }
}
