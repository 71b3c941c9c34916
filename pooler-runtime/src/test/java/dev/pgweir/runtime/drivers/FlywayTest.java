package dev.pgweir.runtime.drivers;

import static dev.pgweir.runtime.drivers.SharedPool.CLIENTS;
import static dev.pgweir.runtime.drivers.SharedPool.SERVERS;
import static dev.pgweir.runtime.drivers.SharedPool.together;
import static dev.pgweir.runtime.drivers.SharedPool.value;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.testkit.TestPostgres;
import java.sql.Connection;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.flywaydb.core.Flyway;
import org.flywaydb.core.api.configuration.FluentConfiguration;
import org.flywaydb.database.postgresql.PostgreSQLConfigurationExtension;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Flyway in transaction mode, as two replicas of an application start while others serve. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class FlywayTest {
  private static final int MIGRATORS = 2;

  @AutoClose private final SharedPool pool = new SharedPool("transaction");

  /** Flyway's lock is a transaction's by default, and a session's for CREATE INDEX CONCURRENTLY. */
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void eachMigrationIsAppliedOnceAndNothingIsLeftBehind(boolean byDefault) throws Exception {
    var applied = new AtomicInteger();
    var migrating = new CountDownLatch(MIGRATORS);
    together(
        CLIENTS,
        (n, _) -> {
          if (n < MIGRATORS) {
            applied.addAndGet(flyway(byDefault).migrate().migrationsExecuted);
            migrating.countDown();
            return;
          }
          Connection application = pool.connect();
          do {
            assertThat(value(application, "SHOW search_path")).isEqualTo("\"$user\", public");
          } while (!migrating.await(20, TimeUnit.MILLISECONDS));
        });
    assertThat(applied).hasValue(2);
    assertThat(flyway(byDefault).validateWithResult().validationSuccessful).isTrue();
    assertThat(value(pool.connect(), "SELECT string_agg(slug, ' ' ORDER BY id) FROM shop.item"))
        .isEqualTo("red-hat blue-cap");
    together(
        SERVERS,
        (_, meeting) -> {
          Connection holder = pool.connect();
          holder.setAutoCommit(false);
          String locks =
              "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()";
          assertThat(value(holder, locks)).isEqualTo("0");
          meeting.meet();
        });
  }

  private Flyway flyway(boolean byDefault) {
    FluentConfiguration configuration =
        Flyway.configure()
            .dataSource(pool.url(), TestPostgres.USER, TestPostgres.PASSWORD)
            .schemas("shop")
            .locations("classpath:dev/pgweir/runtime/drivers/migrations");
    if (!byDefault) {
      configuration
          .getConfigurationExtension(PostgreSQLConfigurationExtension.class)
          .setTransactionalLock(false);
    }
    return configuration.load();
  }
}
