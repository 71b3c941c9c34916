package dev.pgweir.runtime.drivers;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.runtime.TestPooler;
import dev.pgweir.testkit.TestPostgres;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** A new database behind a pool that has far fewer servers than the tests have clients. */
final class SharedPool implements AutoCloseable {
  static final int SERVERS = 3;
  static final int CLIENTS = 12;

  final TestPostgres postgres = TestPostgres.shared();
  final String database = postgres.newDatabase();
  final TestPooler pooler;
  private final List<Connection> connections = new ArrayList<>();

  /** One of several clients. {@code meet} waits for all the others, which a pin would prevent. */
  interface Client {
    void run(int number, Meeting meeting) throws Exception;
  }

  record Meeting(CyclicBarrier barrier) {
    void meet() throws Exception {
      barrier.await(60, TimeUnit.SECONDS);
    }
  }

  SharedPool(String mode) {
    pooler =
        TestPooler.start(
            TestPooler.ini(
                postgres,
                "pool_mode = " + mode,
                "default_pool_size = " + SERVERS,
                "server_round_robin = 1",
                "auth_type = scram-sha-256",
                "query_wait_timeout = 30"));
  }

  String url() {
    return pooler.jdbcUrl(database);
  }

  /** A connection on the driver's default settings, which closes with this pool. */
  Connection connect() throws SQLException {
    Connection connection =
        DriverManager.getConnection(url(), TestPostgres.USER, TestPostgres.PASSWORD);
    synchronized (connections) {
      connections.add(connection);
    }
    return connection;
  }

  void directly(String sql) {
    postgres.sql(database, sql);
  }

  /** Runs clients side by side, and throws the first failure. */
  static void together(int count, Client client) throws InterruptedException, ExecutionException {
    var meeting = new Meeting(new CyclicBarrier(count));
    ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
    try {
      var finished = new ExecutorCompletionService<Integer>(threads);
      for (int i = 0; i < count; i++) {
        int number = i;
        var _ =
            finished.submit(() -> {
              client.run(number, meeting);
              return number;
            });
      }
      for (int i = 0; i < count; i++) {
        finished.take().get();
      }
    } finally {
      threads.shutdownNow();
    }
  }

  static void execute(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  static String value(Connection connection, String sql, Object... parameters) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < parameters.length; i++) {
        statement.setObject(i + 1, parameters[i]);
      }
      try (ResultSet rows = statement.executeQuery()) {
        assertThat(rows.next()).as("a row from " + sql).isTrue();
        return requireNonNull(rows.getString(1));
      }
    }
  }

  @Override
  public void close() throws SQLException {
    // The pooler goes first, which frees any thread of a failed test that still waits on it.
    pooler.close();
    for (Connection connection : connections) {
      connection.close();
    }
  }
}
