package dev.pgweir.runtime.drivers;

import static dev.pgweir.runtime.drivers.SharedPool.CLIENTS;
import static dev.pgweir.runtime.drivers.SharedPool.SERVERS;
import static dev.pgweir.runtime.drivers.SharedPool.execute;
import static dev.pgweir.runtime.drivers.SharedPool.together;
import static dev.pgweir.runtime.drivers.SharedPool.value;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import dev.pgweir.testkit.TestPostgres;
import java.io.StringReader;
import java.io.StringWriter;
import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.postgresql.PGConnection;
import org.postgresql.PGNotification;
import org.postgresql.copy.CopyManager;
import org.postgresql.largeobject.LargeObject;
import org.postgresql.largeobject.LargeObjectManager;

/** pgjdbc and HikariCP on their default settings, in transaction mode. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class JdbcTest {
  /** Well past the fifth run, from which pgjdbc names a statement and asks for binary results. */
  private static final int RUNS = 12;

  @AutoClose private final SharedPool pool = new SharedPool("transaction");

  @Test
  void hikariConnectionsKeepTheirSchemaIsolationAndStatements() throws Exception {
    for (int n = 0; n < CLIENTS; n++) {
      // The same text has another result type in every other schema.
      String type = n % 2 == 0 ? "int" : "text";
      pool.directly(
          "CREATE SCHEMA s%d; CREATE TABLE s%1$d.t AS SELECT %1$d::%s v".formatted(n, type));
    }
    var config = new HikariConfig();
    config.setJdbcUrl(pool.url());
    config.setUsername(TestPostgres.USER);
    config.setPassword(TestPostgres.PASSWORD);
    config.setMaximumPoolSize(CLIENTS);
    Set<String> backends = ConcurrentHashMap.newKeySet();
    try (var hikari = new HikariDataSource(config)) {
      together(
          CLIENTS,
          (n, meeting) -> {
            int isolation =
                n % 3 == 0
                    ? Connection.TRANSACTION_SERIALIZABLE
                    : Connection.TRANSACTION_READ_COMMITTED;
            try (Connection connection = hikari.getConnection()) {
              connection.setSchema("s" + n);
              connection.setTransactionIsolation(isolation);
              connection.setClientInfo("ApplicationName", "client " + n);
              for (int run = 0; run < RUNS; run++) {
                meeting.meet();
                assertThat(value(connection, "SELECT v FROM t WHERE ? >= 0", run))
                    .isEqualTo("" + n);
                assertThat(connection.getTransactionIsolation()).isEqualTo(isolation);
                assertThat(value(connection, "SHOW application_name")).isEqualTo("client " + n);
                backends.add(value(connection, "SELECT pg_backend_pid()"));
              }
            }
          });
    }
    assertThat(backends).hasSizeLessThanOrEqualTo(SERVERS);
  }

  @Test
  void transactionsWithSavepointsAndGeneratedKeysCommitWhole() throws Exception {
    pool.directly("CREATE TABLE entry (id serial PRIMARY KEY, owner int, n int CHECK (n >= 0))");
    together(
        CLIENTS,
        (n, meeting) -> {
          Connection connection = pool.connect();
          connection.setAutoCommit(false);
          try (PreparedStatement insert =
              connection.prepareStatement(
                  "INSERT INTO entry (owner, n) VALUES (?, ?)", Statement.RETURN_GENERATED_KEYS)) {
            insert.setInt(1, n);
            for (int run = 0; run < RUNS; run++) {
              meeting.meet();
              Savepoint savepoint = connection.setSavepoint();
              insert.setInt(2, -1);
              assertThatThrownBy(insert::execute).hasMessageContaining("entry_n_check");
              connection.rollback(savepoint);
              insert.setInt(2, run);
              insert.execute();
              try (ResultSet keys = insert.getGeneratedKeys()) {
                assertThat(keys.next()).isTrue();
                assertThat(value(connection, "SELECT lastval()")).isEqualTo(keys.getString("id"));
              }
              if (run % 2 == 0) {
                connection.commit();
              } else {
                connection.rollback();
              }
            }
          }
        });
    assertThat(value(pool.connect(), "SELECT count(*) FROM entry WHERE n % 2 = 0"))
        .isEqualTo(value(pool.connect(), "SELECT count(*) FROM entry"))
        .isEqualTo("" + CLIENTS * RUNS / 2);
  }

  @Test
  void aFailedBatchLeavesNothingAndTheNextOneWorks() throws Exception {
    pool.directly("CREATE TABLE t (n int PRIMARY KEY)");
    Connection connection = pool.connect();
    connection.setAutoCommit(false);
    try (PreparedStatement insert = connection.prepareStatement("INSERT INTO t VALUES (?)")) {
      for (int n = 0; n < 1000; n++) {
        insert.setInt(1, n % 700);
        insert.addBatch();
      }
      assertThatExceptionOfType(BatchUpdateException.class)
          .isThrownBy(insert::executeBatch)
          .extracting(SQLException::getSQLState)
          .isEqualTo("23505");
      connection.rollback();
      for (int n = 0; n < 1000; n++) {
        insert.setInt(1, n);
        insert.addBatch();
      }
      assertThat(insert.executeBatch()).hasSize(1000).containsOnly(1);
      connection.commit();
    }
    assertThat(value(pool.connect(), "SELECT count(*) FROM t")).isEqualTo("1000");
  }

  @Test
  void rowsAreFetchedAFewAtATime() throws Exception {
    together(
        CLIENTS,
        (n, meeting) -> {
          Connection connection = pool.connect();
          connection.setAutoCommit(false);
          connection.setReadOnly(true);
          long sum = 0;
          try (Statement statement = connection.createStatement()) {
            statement.setFetchSize(50);
            try (ResultSet rows =
                statement.executeQuery("SELECT generate_series(1, 1000) * " + n)) {
              while (rows.next()) {
                sum += rows.getInt(1);
              }
            }
          }
          connection.commit();
          meeting.meet();
          assertThat(sum).isEqualTo(500_500L * n);
        });
  }

  @Test
  void namedStatementsRecoverFromASchemaChange() throws Exception {
    pool.directly("CREATE TABLE t AS SELECT 1 AS a");
    Connection migrator = pool.connect();
    together(
        CLIENTS,
        (n, meeting) -> {
          try (PreparedStatement select = pool.connect().prepareStatement("SELECT * FROM t")) {
            for (int columns = 1; columns <= 3; columns++) {
              for (int run = 0; run < RUNS; run++) {
                try (ResultSet rows = select.executeQuery()) {
                  assertThat(rows.getMetaData().getColumnCount()).isEqualTo(columns);
                }
              }
              meeting.meet();
              if (n == 0) {
                execute(migrator, "ALTER TABLE t ADD c" + columns + " int");
              }
              meeting.meet();
            }
          }
        });
  }

  @Test
  void copyAndLargeObjectsGoBothWays() throws Exception {
    pool.directly("CREATE TABLE t (n int)");
    Connection connection = pool.connect();
    CopyManager copy = connection.unwrap(PGConnection.class).getCopyAPI();
    String lines = IntStream.range(0, 50_000).mapToObj(n -> n + "\n").collect(Collectors.joining());
    assertThat(copy.copyIn("COPY t FROM STDIN", new StringReader(lines))).isEqualTo(50_000);
    var copied = new StringWriter();
    copy.copyOut("COPY (TABLE t ORDER BY n) TO STDOUT", copied);
    assertThat(copied).hasToString(lines);

    var content = new byte[300_000];
    new Random(1).nextBytes(content);
    connection.setAutoCommit(false);
    LargeObjectManager objects = connection.unwrap(PGConnection.class).getLargeObjectAPI();
    long oid = objects.createLO();
    try (LargeObject object = objects.open(oid)) {
      object.write(content);
    }
    connection.commit();
    try (LargeObject object = objects.open(oid)) {
      assertThat(object.read(content.length)).isEqualTo(content);
    }
  }

  @Test
  void aQueryTimeoutCancelsOnlyItsStatement() throws Exception {
    together(
        CLIENTS,
        (n, _) -> {
          Connection connection = pool.connect();
          if (n == 0) {
            try (Statement slow = connection.createStatement()) {
              slow.setQueryTimeout(1);
              assertThatExceptionOfType(SQLException.class)
                  .isThrownBy(() -> slow.execute("SELECT pg_sleep(100)"))
                  .extracting(SQLException::getSQLState)
                  .isEqualTo("57014");
            }
          }
          for (int run = 0; run < RUNS; run++) {
            assertThat(value(connection, "SELECT ?::int FROM pg_sleep(0.02)", n)).isEqualTo("" + n);
          }
        });
  }

  @Test
  void aListenerHearsNotifications() throws Exception {
    Connection listener = pool.connect();
    execute(listener, "LISTEN news");
    execute(pool.connect(), "NOTIFY news, 'hello'");
    assertThat(List.of(listener.unwrap(PGConnection.class).getNotifications(30_000)))
        .extracting(PGNotification::getParameter)
        .containsExactly("hello");
  }
}
