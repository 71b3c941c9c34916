package dev.pgweir.runtime.session;

import dev.pgweir.api.settings.PoolMode;
import dev.pgweir.api.settings.Pooling;
import dev.pgweir.runtime.catalog.Catalog;
import dev.pgweir.runtime.pool.Claim;
import dev.pgweir.runtime.pool.Pool;
import dev.pgweir.runtime.pool.PooledServer;
import dev.pgweir.runtime.state.Analysis;
import io.netty.util.concurrent.FastThreadLocal;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Forms the batches of one event loop, and watches their deadlines.
 *
 * <p>A batch only takes clients that are already waiting, whose settings are equal, and whose
 * requests are plain reads of a shape that has been seen to be quick and small.
 */
final class Batcher {
  /** What the reads of one batch may be expected to take together. */
  private static final long BUDGET_NANOS = 4_000_000;

  /** How many clients that cannot join are passed over. They keep their place in the queue. */
  private static final int MAX_PASSED_OVER = 32;

  private static final long WATCH_MILLIS = 5;

  private static final FastThreadLocal<Batcher> CURRENT =
      new FastThreadLocal<>() {
        @Override
        protected Batcher initialValue() {
          return new Batcher();
        }
      };

  private final List<Batch> running = new ArrayList<>();
  private final List<Batch> spare = new ArrayList<>();
  private @Nullable Future<?> watch;
  private boolean startedAny;

  static Batcher current() {
    return CURRENT.get();
  }

  /** Starts a batch with the client that has been granted {@code server}, if others can join it. */
  boolean tryStart(ClientSession leader, PooledServer server, long now) {
    Pool pool = leader.pool();
    Claim claim = pool.firstWaiting();
    if (claim == null) {
      return false;
    }
    Pooling pooling = pool.settings().config().pooling();
    Catalog catalog = pool.catalog().current(now);
    if (catalog == null
        || !pooling.batchReads()
        || pooling.serverResetQueryAlways()
        || pool.settings().mode() == PoolMode.SESSION) {
      return false;
    }
    Analysis leading = leader.requests.batchable.qualify(catalog, server);
    if (leading == null) {
      return false;
    }
    // Servers that are idle will serve their share of the queue side by side with this one.
    int most =
        Math.min(Batch.CAPACITY, Math.ceilDiv(pool.waitingCount() + 1, pool.idleCount() + 1));
    long budget = BUDGET_NANOS - leading.pace().nanos();
    Batch batch = null;
    for (int size = 1, passed = 0; claim != null && size < most && passed < MAX_PASSED_OVER; ) {
      Claim next = claim.next();
      Analysis read =
          claim instanceof ClientSession follower
                  && follower.state.settings == leader.state.settings
              ? follower.requests.batchable.qualify(catalog, server)
              : null;
      if (read == null) {
        passed++;
      } else if ((budget -= read.pace().nanos()) < 0) {
        break;
      } else {
        if (batch == null) {
          batch = begin(leader, leading, server, now);
        }
        pool.serve(claim, now);
        batch.add((ClientSession) claim, read, now);
        size++;
      }
      claim = next;
    }
    if (batch != null) {
      server.out().flush();
    }
    return batch != null;
  }

  private Batch begin(ClientSession leader, Analysis leading, PooledServer server, long now) {
    Batch batch = spare.isEmpty() ? new Batch(this) : spare.removeLast();
    running.add(batch);
    startedAny = true;
    if (watch == null) {
      watch =
          leader
              .pool()
              .loop()
              .scheduleWithFixedDelay(
                  this::check, WATCH_MILLIS, WATCH_MILLIS, TimeUnit.MILLISECONDS);
    }
    batch.begin(server, leader.state.settings, now);
    batch.add(leader, leading, now);
    return batch;
  }

  void finished(Batch batch) {
    running.remove(batch);
    spare.add(batch);
  }

  private void check() {
    long now = System.nanoTime();
    for (int i = running.size() - 1; i >= 0; i = Math.min(i, running.size()) - 1) {
      running.get(i).checkDeadline(now);
    }
    if (!startedAny && running.isEmpty() && watch != null) {
      watch.cancel(false);
      watch = null;
    }
    startedAny = false;
  }
}
