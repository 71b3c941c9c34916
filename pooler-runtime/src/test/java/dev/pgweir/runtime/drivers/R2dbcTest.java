package dev.pgweir.runtime.drivers;

import static dev.pgweir.runtime.drivers.SharedPool.CLIENTS;
import static dev.pgweir.runtime.drivers.SharedPool.together;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pgweir.testkit.TestPostgres;
import io.r2dbc.postgresql.PostgresqlConnectionConfiguration;
import io.r2dbc.postgresql.PostgresqlConnectionFactory;
import io.r2dbc.postgresql.api.PostgresqlConnection;
import io.r2dbc.postgresql.api.PostgresqlResult;
import io.r2dbc.postgresql.api.PostgresqlStatement;
import io.r2dbc.spi.R2dbcDataIntegrityViolationException;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import reactor.core.publisher.Flux;

/** The R2DBC driver on its default settings, in transaction mode. It names every statement. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class R2dbcTest {
  @AutoClose private final SharedPool pool = new SharedPool("transaction");

  @Test
  void clientsThatOverlapTheirQueriesKeepTheirSettingsAndStatements() throws Exception {
    together(
        CLIENTS,
        (n, meeting) -> {
          PostgresqlConnection connection = connect();
          run(connection.createStatement("SET app.tenant = " + n));
          String sql = "SELECT current_setting('app.tenant')::int + " + n * 100 + " + $1";
          for (int round = 0; round < 3; round++) {
            meeting.meet();
            List<Integer> seen =
                Flux.range(0, 20)
                    .flatMapSequential(
                        step -> numbers(connection.createStatement(sql).bind(0, step)))
                    .collectList()
                    .block();
            assertThat(seen).isEqualTo(IntStream.range(n * 101, n * 101 + 20).boxed().toList());
          }
          connection.close().block();
        });
  }

  @Test
  void transactionsRollBackAndCursorsStream() throws Exception {
    pool.directly("CREATE TABLE t (owner int, n int, PRIMARY KEY (owner, n))");
    together(
        CLIENTS,
        (n, meeting) -> {
          PostgresqlConnection connection = connect();
          connection.beginTransaction().block();
          run(insert(connection, n));
          assertThatThrownBy(() -> run(insert(connection, n)))
              .isInstanceOf(R2dbcDataIntegrityViolationException.class);
          connection.rollbackTransaction().block();
          meeting.meet();
          run(insert(connection, n));
          PostgresqlStatement select =
              connection
                  .createStatement("SELECT n FROM t WHERE owner = $1")
                  .bind(0, n)
                  .fetchSize(7);
          assertThat(numbers(select).reduce(0, Integer::sum).block()).isEqualTo(5050);
          meeting.meet();
          connection.close().block();
        });
  }

  private PostgresqlConnection connect() {
    var configuration =
        PostgresqlConnectionConfiguration.builder()
            .host(TestPostgres.HOST)
            .port(pool.pooler.port())
            .database(pool.database)
            .username(TestPostgres.USER)
            .password(TestPostgres.PASSWORD)
            .build();
    return requireNonNull(new PostgresqlConnectionFactory(configuration).create().block());
  }

  private static PostgresqlStatement insert(PostgresqlConnection connection, int owner) {
    return connection
        .createStatement("INSERT INTO t SELECT $1, generate_series(1, 100)")
        .bind(0, owner);
  }

  private static void run(PostgresqlStatement statement) {
    statement.execute().flatMap(PostgresqlResult::getRowsUpdated).blockLast();
  }

  private static Flux<Integer> numbers(PostgresqlStatement statement) {
    return statement
        .execute()
        .flatMap(result -> result.map((row, _) -> requireNonNull(row.get(0, Integer.class))));
  }
}
