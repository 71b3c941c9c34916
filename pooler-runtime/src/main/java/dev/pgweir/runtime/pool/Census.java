package dev.pgweir.runtime.pool;

import dev.pgweir.api.settings.PoolMode;
import dev.pgweir.runtime.budget.Budget;
import dev.pgweir.runtime.pool.PooledServer.State;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Counts a pool's connections at one moment, on its event loop. */
final class Census {
  private final Pool pool;
  private final long now;
  private final PoolView.Counts counts;
  private final Map<String, Integer> pins = new TreeMap<>();

  Census(Pool pool, long now) {
    this.pool = pool;
    this.now = now;
    pool.servers.stream()
        .filter(Census::isPinned)
        .flatMap(server -> server.residue().pins().stream())
        .forEach(reason -> pins.merge(reason.label(), 1, Integer::sum));
    counts =
        new PoolView.Counts(
            pool.members.size(),
            pool.waiting.size() + pool.opener.waiting.size(),
            count(server -> server.state == State.ACTIVE),
            count(Census::isPinned),
            count(PooledServer::cancelling),
            pool.idle.size(),
            count(server -> server.needsCheck(now)),
            pool.tidyingServers(),
            pool.opener.opening(),
            count(PooledServer::closing));
  }

  static boolean isPinned(PooledServer server) {
    return server.state == State.ACTIVE && !server.residue().pins().isEmpty();
  }

  private int count(Predicate<PooledServer> test) {
    return (int) pool.servers.stream().filter(test).count();
  }

  boolean filledByPins() {
    return pool.settings().mode() != PoolMode.SESSION
        && counts.waiting() > 0
        && counts.pinned() > 0
        && counts.pinned() == counts.servers();
  }

  /** Says why a client is waiting. */
  String describe() {
    var text = new StringBuilder();
    int size = pool.settings().size();
    text.append(counts.active()).append(size == PoolSettings.UNLIMITED ? "" : " of " + size);
    text.append(" servers busy, ").append(counts.waiting()).append(" waiting");
    if (counts.pinned() > 0) {
      text.append("; ").append(counts.pinned()).append(" pinned ").append(pins);
    }
    int limit = pool.opener.account.limit();
    if (limit != Budget.UNLIMITED && counts.servers() < size) {
      text.append("; max_db_connections or max_user_connections allows ")
          .append(limit)
          .append(" here");
    }
    if (pool.paused()) {
      text.append("; the database is paused");
    }
    if (pool.route().endpoints().isEmpty()) {
      text.append("; ").append(pool.route().whyNone());
    }
    if (!pool.opener.lastError().isEmpty()) {
      text.append("; last connect: ").append(pool.opener.lastError());
    }
    return text.toString();
  }

  PoolView view(boolean withConnections) {
    long maxWait =
        Stream.of(pool.waiting, pool.opener.waiting)
            .map(WaitQueue::first)
            .mapToLong(first -> first == null ? 0 : now - first.since)
            .max()
            .orElse(0);
    int size = pool.settings().size();
    return new PoolView(
        pool.key.database(),
        pool.key.user(),
        pool.settings().mode(),
        size == PoolSettings.UNLIMITED ? 0 : size,
        counts,
        maxWait,
        pool.stats().totals(),
        pins,
        filledByPins(),
        pool.opener.lastError(),
        withConnections ? pool.members.stream().map(Member::view).toList() : List.of(),
        withConnections
            ? pool.servers.stream().filter(s -> !s.closing()).map(s -> s.view(now)).toList()
            : List.of());
  }
}
