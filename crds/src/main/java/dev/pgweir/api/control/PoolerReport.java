package dev.pgweir.api.control;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a pod tells the operator. It holds no secrets, as parts of it are copied into the status.
 *
 * @param revision of the configuration in force
 * @param fleet as last applied
 * @param secondsSinceApplied the age that the engine passes to {@link Share}
 * @param databases by the name that clients use; those with nothing open or waiting may be left out
 * @param users by the user that logs in to PostgreSQL; likewise
 * @param clients connected clients, waiting ones included
 * @param servers server connections, those that are opening or closing included
 * @param crowded the pools that are over their size or filled by pins
 * @param paused a pause is in force and every server has been released
 * @param draining the process has had SIGTERM and has stopped taking clients
 * @param lastConnectError why the latest attempt to open a server failed; "" if it succeeded
 */
public record PoolerReport(
    long revision,
    Fleet fleet,
    double secondsSinceApplied,
    Map<String, Usage> databases,
    Map<String, Usage> users,
    int clients,
    int waiting,
    int servers,
    List<CrowdedPool> crowded,
    boolean paused,
    boolean draining,
    List<HostState> hosts,
    String lastConnectError) {

  /**
   * The use of one total. The operator hands to other pods whatever is neither open nor allowed
   * here, so {@code open} must be read after the new share has taken hold.
   *
   * @param open all that counts against the total: opening, in use, idle, closing, health checks
   * @param idle the part of {@code open} that nobody is using
   * @param waiting clients, logins and checks that wait for a server
   * @param limit this process's part of the total, or -1 where there is no total
   */
  public record Usage(int open, int idle, int waiting, int limit) {}

  /**
   * A pool with more servers than its size, or one whose clients wait while all servers are pinned.
   *
   * @param pins pinned servers by reason; empty unless they fill the pool
   */
  public record CrowdedPool(
      String database, String user, int size, int servers, Map<String, Integer> pins) {}

  /**
   * One address of one PostgreSQL host.
   *
   * @param address the resolved address, or "" if the name does not resolve
   * @param role {@code primary}, {@code standby} or {@code unknown}
   * @param up whether PostgreSQL answered the last time it was tried; null before the first try
   * @param detail why it is down or out of use; "" otherwise
   */
  public record HostState(
      String host,
      int port,
      String address,
      String role,
      @Nullable Boolean up,
      @Nullable Double lagSeconds,
      String detail) {}
}
