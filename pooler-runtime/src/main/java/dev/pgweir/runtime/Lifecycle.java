package dev.pgweir.runtime;

import dev.pgweir.api.settings.Timeouts;
import dev.pgweir.runtime.console.Shutdown;
import dev.pgweir.runtime.login.Listener;
import dev.pgweir.runtime.login.Logins;
import dev.pgweir.runtime.pool.Pools;
import dev.pgweir.runtime.session.Sessions;
import dev.pgweir.runtime.wire.PgError;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What a pooler waits for, in each way of stopping, before it may be closed. */
record Lifecycle(
    Listener listener,
    Logins logins,
    Sessions sessions,
    Pools pools,
    CompletableFuture<Void> finished) {
  private static final Logger LOG = LoggerFactory.getLogger(Lifecycle.class);
  private static final Duration POLL = Duration.ofMillis(50);
  private static final double FOREVER = Double.POSITIVE_INFINITY;

  /** PostgreSQL's own answer during a shutdown, on which drivers move on to their next host. */
  private static final PgError NO_MORE_CLIENTS = PgError.fatal("57P03", "pooler is shutting down");

  /** Returns at once. A quicker way may be asked for while a slower one waits. */
  void begin(Shutdown how) {
    if (how == Shutdown.WAIT_FOR_CLIENTS || how == Shutdown.WAIT_FOR_SERVERS) {
      logins.refuseClients(NO_MORE_CLIENTS);
      listener.closeTcp();
    }
    Thread.startVirtualThread(() -> {
      try {
        await(how);
      } finally {
        finished.complete(null);
      }
    });
  }

  private void await(Shutdown how) {
    switch (how) {
      case NOW -> {}
      case WAIT_FOR_CLIENTS -> {
        LOG.info("shutting down once all clients have left");
        waitUntil(() -> sessions.count() == 0, FOREVER);
      }
      case WAIT_FOR_SERVERS -> {
        LOG.info("shutting down once all servers have been released");
        waitUntil(pools.stop()::isDone, FOREVER);
      }
      case DRAIN -> {
        Timeouts timeouts = pools.config().timeouts();
        LOG.info(
            "serving for {} s more, while the Service stops sending clients",
            timeouts.drainDelay());
        waitUntil(() -> false, timeouts.drainDelay());
        LOG.info(
            "draining {} clients, for {} s at most", sessions.count(), timeouts.drainTimeout());
        logins.refuseClients(NO_MORE_CLIENTS);
        pools.drain();
        waitUntil(() -> sessions.count() == 0, timeouts.drainTimeout() * 2 / 3);
        // The last third is for sessions to finish the transaction that they are in.
        pools.drainSessions();
        waitUntil(() -> sessions.count() == 0, timeouts.drainTimeout() / 3);
      }
    }
  }

  /** It always pauses once, which lets the console's reply go out first. */
  private void waitUntil(BooleanSupplier condition, double seconds) {
    long start = System.nanoTime();
    do {
      LockSupport.parkNanos(POLL.toNanos());
    } while (!condition.getAsBoolean()
        && !finished.isDone()
        && (System.nanoTime() - start) / 1e9 < seconds);
  }
}
