package dev.pgweir.operator.cluster;

import static dev.pgweir.operator.support.Poolers.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.pgweir.operator.support.Shop;
import dev.pgweir.testkit.TestPostgres;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;

/** A HikariCP workload that moves money, and keeps its own record of what was committed. */
final class Transfers implements AutoCloseable {
  private static final Duration LONGEST = Duration.ofMinutes(8);
  private static final int ACCOUNTS = 1000;
  private static final AtomicLong IDS = new AtomicLong();

  /** Failures inside a transaction that had begun. */
  final List<SQLException> cut = new CopyOnWriteArrayList<>();

  /** Failures of a first statement, which an application can safely run again. */
  final List<SQLException> refused = new CopyOnWriteArrayList<>();

  private final Set<Long> acknowledged = ConcurrentHashMap.newKeySet();
  private final Shop shop;
  private final HikariDataSource pool = new HikariDataSource();
  private final ExecutorService workers = Executors.newCachedThreadPool();
  private volatile boolean stopped;

  Transfers(Shop shop, String address, int clients) {
    this.shop = shop;
    shop.postgres()
        .sql(
            shop.database(),
            """
            DROP TABLE IF EXISTS accounts, ledger;
            CREATE TABLE accounts AS SELECT id, 0 AS balance FROM generate_series(0, %d) id;
            CREATE TABLE ledger (id bigint PRIMARY KEY);
            GRANT ALL ON accounts, ledger TO PUBLIC
            """
                .formatted(2 * ACCOUNTS));
    pool.setJdbcUrl(shop.url(address));
    pool.setUsername(shop.user());
    pool.setPassword(shop.password());
    pool.setMaximumPoolSize(clients);
    pool.setAutoCommit(false);
    pool.setConnectionTimeout(Duration.ofMinutes(2).toMillis());
    pool.addDataSourceProperty("connectTimeout", "2");
    pool.addDataSourceProperty("socketTimeout", "60");
    Instant end = Instant.now().plus(LONGEST);
    for (int i = 0; i < clients; i++) {
      workers.execute(() -> {
        while (!stopped && Instant.now().isBefore(end)) {
          transfer();
        }
      });
    }
    awaitProgress();
  }

  private void transfer() {
    long id = IDS.incrementAndGet();
    boolean begun = false;
    try (Connection connection = pool.getConnection();
        Statement statement = connection.createStatement()) {
      statement.execute("INSERT INTO ledger VALUES (" + id + ")");
      begun = true;
      statement.execute("UPDATE accounts SET balance = balance - 1 WHERE id = " + id % ACCOUNTS);
      statement.execute("SELECT pg_sleep(0.2)");
      statement.execute(
          "UPDATE accounts SET balance = balance + 1 WHERE id = " + (ACCOUNTS + id % ACCOUNTS));
      connection.commit();
      acknowledged.add(id);
    } catch (SQLException e) {
      (begun ? cut : refused).add(e);
    }
  }

  int commits() {
    return acknowledged.size();
  }

  void awaitProgress() {
    int before = commits();
    eventually().alias("commits").until(() -> commits() > before + 20);
  }

  /** Stops, and checks that this PostgreSQL holds exactly the acknowledged transfers. */
  void assertCommittedOn(TestPostgres postgres) {
    close();
    assertThat(
            postgres.sql(
                shop.database(), "SELECT string_agg(id::text, ',' ORDER BY id) FROM ledger"))
        .isEqualTo(
            acknowledged.stream().sorted().map(String::valueOf).collect(Collectors.joining(",")));
    assertThat(postgres.sql(shop.database(), "SELECT sum(balance) FROM accounts")).isEqualTo("0");
  }

  @Override
  public void close() {
    stopped = true;
    workers.close();
    pool.close();
  }
}
