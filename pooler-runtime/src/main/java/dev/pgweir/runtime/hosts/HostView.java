package dev.pgweir.runtime.hosts;

import dev.pgweir.api.control.PoolerReport.HostState;
import org.jspecify.annotations.Nullable;

/**
 * One address of one host, for status, metrics and the console.
 *
 * @param address the IP address or socket path, or "" if the name has not resolved
 * @param lagSeconds how far a standby is behind, or null if it is not one or that is not known
 * @param servers the pools' connections to it
 * @param detail why it is down or out of use, or what is not known about it; otherwise ""
 */
public record HostView(
    String host,
    int port,
    String address,
    Role role,
    Health health,
    @Nullable Double lagSeconds,
    int servers,
    String detail) {

  /** Whether PostgreSQL was there the last time that it was tried; null before the first. */
  public @Nullable Boolean up() {
    return switch (health) {
      case UNKNOWN -> null;
      case REACHABLE, UP, FULL -> true;
      case STARTING, DOWN -> false;
    };
  }

  public HostState state() {
    return new HostState(host, port, address, role.toString(), up(), lagSeconds, detail);
  }
}
