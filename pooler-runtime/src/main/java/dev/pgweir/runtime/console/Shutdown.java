package dev.pgweir.runtime.console;

/** The ways to stop. */
public enum Shutdown {
  /** Closes every connection. */
  NOW,

  /** Stops listening, and exits when the last client has left. */
  WAIT_FOR_CLIENTS,

  /** Stops listening, starts no more work, and exits when the last server has been released. */
  WAIT_FOR_SERVERS,

  /**
   * A pod's way: serves for the drain delay, then ends each client at a boundary, up to a deadline.
   */
  DRAIN
}
