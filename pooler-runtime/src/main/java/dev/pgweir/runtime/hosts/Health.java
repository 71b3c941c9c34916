package dev.pgweir.runtime.hosts;

import java.util.Locale;

/** How the latest attempt to reach a host ended. */
public enum Health {
  /** It has not been tried. */
  UNKNOWN,
  /** Its port takes connections, but nobody has logged in since. */
  REACHABLE,
  UP,
  /** It has too many connections. Those that are open go on working. */
  FULL,
  /** It is starting up, recovering or shutting down. */
  STARTING,
  DOWN;

  /** Whether new connections are backing off. */
  boolean isFailing() {
    return this == FULL || this == STARTING || this == DOWN;
  }

  boolean isServing() {
    return this == UP || this == FULL;
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
