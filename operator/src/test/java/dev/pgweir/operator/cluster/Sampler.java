package dev.pgweir.operator.cluster;

import static dev.pgweir.operator.support.Poolers.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.operator.support.Shop;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.IntSummaryStatistics;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.IntPredicate;

/** Counts a user's backends in pg_stat_activity every 10 ms. */
final class Sampler implements AutoCloseable {
  private final ScheduledExecutorService clock = Executors.newSingleThreadScheduledExecutor();
  private final IntSummaryStatistics counts = new IntSummaryStatistics();
  private final Connection connection;
  private final Future<?> sampling;
  private volatile int latest;

  Sampler(Shop shop) throws SQLException {
    connection = shop.postgres().connect("postgres");
    sampling =
        clock.scheduleAtFixedRate(() -> sample(shop.serversQuery()), 0, 10, TimeUnit.MILLISECONDS);
  }

  private synchronized void sample(String query) {
    try {
      latest = Integer.parseInt(Shop.ask(connection, query));
      counts.accept(latest);
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  synchronized int most() {
    assertThat(sampling).as("sampling").isNotDone();
    return counts.getMax();
  }

  synchronized long samples() {
    return counts.getCount();
  }

  /** Milliseconds from before the action until the count is as wanted. */
  long time(Runnable action, IntPredicate wanted) {
    long start = System.nanoTime();
    action.run();
    eventually().pollInterval(Duration.ofMillis(5)).until(() -> latest, wanted::test);
    return (System.nanoTime() - start) / 1_000_000;
  }

  @Override
  public void close() throws SQLException {
    clock.close();
    connection.close();
  }
}
