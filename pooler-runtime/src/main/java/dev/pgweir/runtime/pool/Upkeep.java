package dev.pgweir.runtime.pool;

import static dev.pgweir.runtime.pool.PoolSettings.timeout;

import dev.pgweir.api.control.Database;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.Timeouts;
import dev.pgweir.runtime.pool.PooledServer.State;
import dev.pgweir.runtime.wire.PgError;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What happens to a pool because time passes or its hosts change, rather than on a request. */
final class Upkeep {
  /** The longest that a query of the pooler's own may take on a server that no client has. */
  private static final long TIDYING_NANOS = 60_000_000_000L;

  private static final long PIN_WARNING_NANOS = 60_000_000_000L;
  private static final Logger LOG = LoggerFactory.getLogger(Upkeep.class);

  private record Watch(BooleanSupplier condition, CompletableFuture<Void> met) {}

  private final Pool pool;
  private final List<Watch> watches = new ArrayList<>();
  private long lastUsed = System.nanoTime();
  private long warnedAt = lastUsed - PIN_WARNING_NANOS;

  Upkeep(Pool pool) {
    this.pool = pool;
  }

  void used() {
    lastUsed = System.nanoTime();
  }

  /** As in PgBouncer, a minimum is only kept while someone may be expected to use it. */
  boolean keepsMinimum() {
    Database entry = pool.settings().config().databases().get(pool.key.database());
    return !pool.pools.draining()
        && (!pool.members.isEmpty() || (entry != null && entry.user().equals(pool.key.user())));
  }

  void tick(long now) {
    expire(pool.waiting, now);
    expire(pool.opener.waiting, now);
    if (pool.settings().timesClients()) {
      List.copyOf(pool.members).forEach(member -> member.tick(now));
    }
    if (!pool.servers.isEmpty() || pool.waiting.size() + pool.opener.waiting.size() > 0) {
      sweep(now);
    } else if (pool.settings().minSize() > 0) {
      pool.dispatch(now);
    }
    if (pool.waiting.size() > 0 && now - warnedAt >= PIN_WARNING_NANOS && allPinned()) {
      var census = new Census(pool, now);
      if (census.filledByPins()) {
        warnedAt = now;
        LOG.warn("{}: clients wait because every server is pinned: {}", pool, census.describe());
      }
    }
  }

  private boolean allPinned() {
    return pool.servers.stream().allMatch(Census::isPinned);
  }

  private void expire(WaitQueue queue, long now) {
    PoolSettings settings = pool.settings();
    long notify = timeout(settings.config().timeouts().queryWaitNotify());
    Claim first = queue.first();
    if (first == null || now - first.since < Math.min(notify, settings.queryWait())) {
      return;
    }
    PgError error = null;
    for (Claim claim : queue.toList()) {
      if (now - claim.since >= settings.queryWait()) {
        if (error == null) {
          String detail = new Census(pool, now).describe();
          error = PgError.fatal("57014", "query_wait_timeout").withDetail(detail);
        }
        pool.refuse(claim, CloseCause.QUERY_WAIT_TIMEOUT, error);
      } else if (now - claim.since >= notify && !claim.notified && claim.queued()) {
        claim.notified = true;
        claim.stillWaiting();
      }
    }
  }

  /** Closes the servers that should not go on, and serves the queue. */
  void sweep(long now) {
    for (PooledServer server : List.copyOf(pool.servers)) {
      if (server.closing()) {
        if (server.hostIsGone()) {
          server.channel().close();
        }
        continue;
      }
      if (server.takePromotion()) {
        pool.welcomes().clear();
        pool.route().promoted(server.endpoint);
      }
      if (server.hostIsGone()) {
        server.close(
            CloseCause.HOST_DOWN,
            PgError.fatal("08006", "server %s is down".formatted(server.endpoint)));
      } else if (server.state == State.IDLE) {
        CloseCause cause =
            idleTooLong(server, now)
                ? CloseCause.SERVER_IDLE_TIMEOUT
                : pool.reasonToClose(server, now);
        if (cause != null) {
          server.close(cause);
        }
      } else if (server.state == State.ACTIVE) {
        if (!pool.route().accepts(server.endpoint)) {
          server.retire(CloseCause.HOST_UNSUITABLE);
        }
        if (server.retired()) {
          server.tenant().progressed();
        }
      } else if (now - server.stateSince > TIDYING_NANOS) {
        server.close(CloseCause.CHECK_FAILED);
      }
    }
    pool.opener.abandonHopeless();
    pool.spread.plan();
    pool.dispatch(now);
    serverGone();
  }

  private boolean idleTooLong(PooledServer server, long now) {
    PoolSettings settings = pool.settings();
    return now - server.lastUse >= timeout(settings.config().timeouts().serverIdleTimeout())
        && (pool.liveServers() > settings.minSize() || !keepsMinimum());
  }

  /** Whether the pool has been without clients for long enough to be dropped. */
  boolean unwanted(long now) {
    if (!pool.members.isEmpty() || pool.waiting.size() + pool.opener.waiting.size() > 0) {
      return false;
    }
    if (pool.removed() || (pool.settings().minSize() > 0 && keepsMinimum())) {
      return pool.removed();
    }
    PoolerConfig config = pool.settings().config();
    Timeouts timeouts = config.timeouts();
    long patience = timeout(timeouts.poolIdleTimeout());
    if (!config.databases().containsKey(pool.key.database())) {
      patience = Math.min(patience, timeout(timeouts.autodbIdleTimeout()));
    }
    // Names that PostgreSQL has refused must not fill the table of pools.
    return now - lastUsed >= patience || !pool.opener.everConnected();
  }

  /** Completes once {@code condition}, which is about the pool's servers, holds. */
  CompletableFuture<Void> when(BooleanSupplier condition) {
    var met = new CompletableFuture<Void>();
    watches.add(new Watch(condition, met));
    serverGone();
    return met;
  }

  void serverGone() {
    if (!watches.isEmpty()) {
      List<Watch> met = watches.stream().filter(watch -> watch.condition.getAsBoolean()).toList();
      watches.removeAll(met);
      met.forEach(watch -> watch.met.complete(null));
    }
  }
}
