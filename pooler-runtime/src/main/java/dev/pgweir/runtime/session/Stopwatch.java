package dev.pgweir.runtime.session;

import dev.pgweir.runtime.pool.CloseCause;
import dev.pgweir.runtime.pool.PoolSettings;
import dev.pgweir.runtime.pool.PoolStats;
import dev.pgweir.runtime.pool.PooledServer;
import dev.pgweir.runtime.state.Analysis;
import dev.pgweir.runtime.wire.PgError;
import org.jspecify.annotations.Nullable;

/** Times one client's requests, for the statistics, the timeouts and the pace of its statements. */
final class Stopwatch {
  /** A timeout that has run out. */
  record Expiry(CloseCause cause, PgError error) {}

  private final PoolStats stats;
  private final long connected = System.nanoTime();
  private long lastRequest = connected;
  private long idleSince = connected;
  private long queryBegan;
  private long transactionBegan;
  private boolean inQuery;
  private boolean inTransaction;
  private long replyBytes;
  private int statements;
  private @Nullable Analysis only;

  Stopwatch(PoolStats stats) {
    this.stats = stats;
  }

  long connected() {
    return connected;
  }

  long lastRequest() {
    return lastRequest;
  }

  /** A message is going to a server. */
  void requested(long now) {
    lastRequest = now;
    if (!inQuery) {
      inQuery = true;
      queryBegan = now;
    }
    if (!inTransaction) {
      inTransaction = true;
      transactionBegan = now;
    }
  }

  void executes(Analysis analysis) {
    only = statements++ == 0 ? analysis : null;
  }

  void sent(int bytes) {
    replyBytes += bytes;
    stats.bytesSent += bytes;
  }

  /** A ReadyForQuery has come from {@code server}. */
  void ready(PooledServer server, long now) {
    boolean idle = server.status() == 'I';
    long elapsed = server.timeOnServer(now - queryBegan);
    if (only != null && idle && transactionBegan == queryBegan) {
      only.pace().ran(elapsed, replyBytes);
    }
    finished(idle, now);
    if (!server.ledger().isEmpty()) {
      requested(now);
    }
  }

  void finished(boolean idle, long now) {
    stats.queries++;
    stats.queryTimes.add(now - queryBegan);
    if (idle) {
      stats.transactions++;
      stats.transactionNanos += now - transactionBegan;
    }
    abandoned(now);
    inTransaction = !idle;
  }

  /** The request is no longer on any server, and was not answered there. */
  void abandoned(long now) {
    inQuery = false;
    inTransaction = false;
    idleSince = now;
    replyBytes = 0;
    statements = 0;
    only = null;
  }

  /** The server has answered all so far, but the client has not sent Sync. */
  void paused(long now) {
    if (inQuery) {
      inQuery = false;
      idleSince = now;
      only = null;
    }
  }

  @Nullable Expiry expiry(PoolSettings limits, boolean waiting, long now) {
    if (inQuery && now - queryBegan > limits.query()) {
      return expiry(CloseCause.QUERY_TIMEOUT, "57014", "query timeout");
    }
    if (inTransaction && now - transactionBegan > limits.transaction()) {
      return expiry(CloseCause.TRANSACTION_TIMEOUT, "25P04", "transaction timeout");
    }
    if (inQuery || waiting) {
      return null;
    }
    if (inTransaction) {
      return now - idleSince > limits.idleTransaction()
          ? expiry(CloseCause.IDLE_TRANSACTION_TIMEOUT, "25P03", "idle transaction timeout")
          : null;
    }
    return now - idleSince > limits.clientIdle()
        ? expiry(CloseCause.CLIENT_IDLE_TIMEOUT, "57P05", "client_idle_timeout")
        : null;
  }

  private static Expiry expiry(CloseCause cause, String sqlState, String message) {
    return new Expiry(cause, PgError.fatal(sqlState, message));
  }
}
