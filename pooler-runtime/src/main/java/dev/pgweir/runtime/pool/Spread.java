package dev.pgweir.runtime.pool;

import dev.pgweir.runtime.hosts.Endpoint;
import dev.pgweir.runtime.pool.PooledServer.State;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Keeps as many of a pool's servers on each host as on the others. Transactions can only be
 * balanced over the servers that there are, and demand alone would open none on a host that has
 * come back.
 */
final class Spread {
  private final Pool pool;
  private long assignments;
  private boolean uneven;
  private @Nullable Endpoint crowded;

  Spread(Pool pool) {
    this.pool = pool;
  }

  /** Decides on one step toward an even spread. A pool that nobody uses is left as it is. */
  void plan() {
    boolean used = assignments != pool.stats().assignments;
    assignments = pool.stats().assignments;
    uneven = false;
    crowded = null;
    if (!used || !pool.route().balances() || pool.opener.opening() > 0) {
      return;
    }
    List<Endpoint> endpoints = pool.route().endpoints();
    Endpoint richest = null;
    int most = 0;
    int fewest = Integer.MAX_VALUE;
    for (Endpoint endpoint : endpoints) {
      int count = serversAt(endpoint);
      if (count > most) {
        richest = endpoint;
        most = count;
      }
      fewest = endpoint.takesMore() ? Math.min(fewest, count) : fewest;
    }
    uneven = most > fewest;
    crowded = most - fewest >= 2 ? richest : null;
  }

  /** Whether to open a server that no client waits for. Each plan allows one, if there is room. */
  boolean wantsAnother() {
    return uneven;
  }

  /** A server is being opened, so none has to make way. */
  void opening() {
    uneven = false;
    crowded = null;
  }

  /** Whether a free server should close, so that its place can go to another host. */
  boolean makesWay(PooledServer server) {
    if (server.endpoint != crowded) {
      return false;
    }
    crowded = null;
    return true;
  }

  int serversAt(Endpoint endpoint) {
    int count = pool.opener.openingAt(endpoint);
    for (PooledServer server : pool.servers) {
      count += server.endpoint == endpoint && server.state != State.CLOSING ? 1 : 0;
    }
    return count;
  }
}
