package dev.pgweir.runtime.console;

import static dev.pgweir.testkit.Request.bind;
import static dev.pgweir.testkit.Request.describeStatement;
import static dev.pgweir.testkit.Request.execute;
import static dev.pgweir.testkit.Request.parse;
import static dev.pgweir.testkit.Request.query;
import static dev.pgweir.testkit.Request.sync;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.pgweir.runtime.TestPooler;
import dev.pgweir.testkit.Reply;
import dev.pgweir.testkit.Request;
import dev.pgweir.testkit.TestPostgres;
import dev.pgweir.testkit.WireClient;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ConsoleTest {
  private static final TestPostgres POSTGRES = TestPostgres.shared();
  private static final Duration MOMENT = Duration.ofMillis(200);
  private static final Duration PATIENCE = Duration.ofSeconds(30);
  private static final List<String> TABLES =
      List.of(
          "STATS STATS_TOTALS STATS_AVERAGES TOTALS SERVERS CLIENTS POOLS PEER_POOLS LISTS USERS DATABASES PEERS FDS SOCKETS ACTIVE_SOCKETS CONFIG MEM DNS_HOSTS DNS_ZONES VERSION STATE PINS HOSTS"
              .split(" "));

  @AutoClose
  private final TestPooler pooler =
      TestPooler.start(
          TestPooler.ini(
              POSTGRES,
              "pool_mode = transaction",
              "stats_users = reader",
              "monitor_user = postgres",
              "monitor_password = " + TestPostgres.PASSWORD,
              "[peers]",
              "2 = host=127.0.0.1"),
          Map.of(TestPostgres.USER, TestPostgres.PASSWORD, "reader", TestPostgres.PASSWORD));

  @AutoClose private final WireClient console = pooler.console();

  @AutoClose
  private final WireClient client =
      pooler.login("postgres").parameter("application_name", "shop's app").connect();

  /** By pgjdbc and the extended protocol, with results in binary. */
  private List<Map<String, Object>> show(String table) throws SQLException {
    String url = pooler.jdbcUrl("pgbouncer") + "?prepareThreshold=-1";
    try (Connection jdbc =
            DriverManager.getConnection(url, TestPostgres.USER, TestPostgres.PASSWORD);
        ResultSet result = jdbc.prepareStatement("SHOW " + table).executeQuery()) {
      var rows = new ArrayList<Map<String, Object>>();
      while (result.next()) {
        var row = new LinkedHashMap<String, Object>();
        for (int i = 1; i <= result.getMetaData().getColumnCount(); i++) {
          row.put(result.getMetaData().getColumnLabel(i), result.getObject(i));
        }
        rows.add(row);
      }
      return rows;
    }
  }

  private Map<String, Object> row(String table, String column, String value) throws SQLException {
    return show(table).stream()
        .filter(row -> value.equals(row.get(column)))
        .findFirst()
        .orElseThrow();
  }

  @Test
  void everyTableAnswersByBothProtocolsAndShowsNoPassword() throws SQLException {
    client.run("SELECT 1");
    for (String table : TABLES) {
      List<Reply> replies = console.run("show " + table + ";");
      assertThat(Reply.types(replies)).as(table).matches("TD*CZ");
      assertThat(show(table).toString() + replies).doesNotContain(TestPostgres.PASSWORD);
      assertThat(console.run("SHOW HELP").getFirst().fields().get('D')).contains(table);
    }
  }

  @Test
  void theTablesCountWhatClientsDo() throws SQLException {
    client.run("BEGIN");
    client.run("SELECT repeat('x', 123456)");
    assertThat(row("POOLS", "database", "postgres"))
        .containsEntry("cl_active", 1)
        .containsEntry("sv_active", 1)
        .containsEntry("pool_mode", "transaction");
    Map<String, Object> seen = row("CLIENTS", "database", "postgres");
    assertThat(seen)
        .containsEntry("state", "active")
        .containsEntry("port", client.localPort())
        .containsEntry("application_name", "shop's app");
    assertThat(row("SERVERS", "state", "active"))
        .containsEntry("link", seen.get("ptr"))
        .containsEntry("remote_pid", Integer.valueOf(client.value("SELECT pg_backend_pid()")));
    client.run("COMMIT");
    Map<String, Object> stats = row("STATS", "database", "postgres");
    assertThat(stats.get("total_xact_count")).hasToString("1");
    assertThat(stats.get("total_query_count")).hasToString("4");
    assertThat(((Number) stats.get("total_sent")).longValue()).isBetween(123_456L, 125_000L);
    assertThat(row("DATABASES", "name", "postgres"))
        .containsEntry("current_client_connections", 1)
        .containsEntry("pool_size", 20);
    assertThat(row("HOSTS", "host", TestPostgres.HOST)).containsEntry("port", POSTGRES.port());
  }

  @Test
  void onlyDebiansExporterGetsTheColumnsThatPgBouncerHasRenamed() {
    assertThat(console.rows("SHOW DATABASES;").getFirst().split("\\|")).hasSize(18);
    assertThat(console.rows("SHOW DATABASES").getFirst().split("\\|")).hasSize(17);
    assertThat(console.rows("SHOW databases;").getFirst().split("\\|")).hasSize(17);
  }

  @Test
  void aPinShowsItsReason() throws SQLException {
    client.run("LISTEN news");
    assertThat(show("PINS"))
        .singleElement()
        .satisfies(pin -> assertThat(pin).containsEntry("reasons", "listen"));
  }

  @Test
  void aStatsUserMayOnlyShow() {
    try (WireClient reader = pooler.login("pgbouncer").user("reader").connect()) {
      assertThat(reader.value("SHOW VERSION")).startsWith("pgweir ");
      for (String command :
          "PAUSE,RESUME,SUSPEND,DISABLE a,ENABLE a,RECONNECT,WAIT_CLOSE,KILL,KILL_CLIENT 1,RELOAD,SHUTDOWN,SET admin_users = reader"
              .split(",", -1)) {
        assertThatThrownBy(() -> reader.run(command))
            .as(command)
            .hasMessageContaining("admin access needed");
      }
    }
  }

  @Test
  void pauseWaitsForTheTransactionAndThenHoldsClientsUntilResume() {
    client.run("BEGIN; SELECT 1");
    assertThat(console.send(query("PAUSE")).isSilentFor(MOMENT)).isTrue();
    client.run("COMMIT");
    console.readSuccess();
    assertThat(console.rows("SHOW SERVERS")).isEmpty();
    assertThat(console.rows("SHOW STATE")).contains("paused|yes");
    assertThat(client.send(query("SELECT 7")).isSilentFor(MOMENT)).isTrue();
    console.run("RESUME");
    assertThat(client.readValue()).isEqualTo("7");
    assertThatThrownBy(() -> console.run("RESUME")).hasMessageContaining("not paused");
  }

  @Test
  void aPauseThatIsOvertakenByResumeDoesNotClaimSuccess() {
    client.run("BEGIN; SELECT 1");
    console.send(query("PAUSE postgres"));
    await().atMost(PATIENCE).until(() -> pooler.pools().isPaused("postgres"));
    try (WireClient other = pooler.console()) {
      other.run("RESUME postgres");
    }
    assertThatThrownBy(console::readSuccess).hasMessageContaining("resumed before");
  }

  @Test
  void reconnectReplacesServersAndWaitCloseWaitsForThat() {
    client.run("BEGIN");
    String before = client.value("SELECT pg_backend_pid()");
    console.run("RECONNECT");
    assertThat(console.send(query("WAIT_CLOSE")).isSilentFor(MOMENT)).isTrue();
    client.run("COMMIT");
    console.readSuccess();
    assertThat(client.value("SELECT pg_backend_pid()")).isNotEqualTo(before);
  }

  @Test
  void disableRefusesOnlyNewClients() {
    console.run("DISABLE \"postgres\"");
    assertThatThrownBy(() -> pooler.login("postgres").connect())
        .hasMessageContaining("is disabled");
    assertThat(client.value("SELECT 1")).isEqualTo("1");
    console.run("ENABLE postgres");
    pooler.login("postgres").connect().close();
  }

  @Test
  void killEndsClientsAndLeavesTheDatabasePaused() throws SQLException {
    try (WireClient other = pooler.login("postgres").connect()) {
      console.run("KILL_CLIENT " + row("CLIENTS", "application_name", "shop's app").get("id"));
      assertThat(client.readUntilClosed().getLast().sqlState()).isEqualTo("57P01");
      other.run("SELECT 1");
      console.run("KILL postgres");
      assertThat(other.readUntilClosed().getLast().sqlState()).isEqualTo("57P01");
    }
    assertThat(row("DATABASES", "name", "postgres")).containsEntry("paused", 1);
    assertThatThrownBy(() -> console.run("KILL_CLIENT 99999"))
        .hasMessageContaining("client not found");
  }

  @Test
  void aSettingLastsUntilTheNextReloadAndABadOneChangesNothing() throws SQLException {
    console.run(
        "SET default_pool_size = 3; /* ; */ SET server_reset_query TO 'SELECT '';''' -- why");
    assertThat(pooler.config().pooling().serverResetQuery()).isEqualTo("SELECT ';'");
    assertThatThrownBy(() -> console.run("SET default_pool_size = many"))
        .hasMessageContaining("must be a whole number");
    assertThatThrownBy(() -> console.run("SET listen_port = 1"))
        .hasMessageContaining("without a restart");
    assertThat(row("CONFIG", "key", "default_pool_size"))
        .containsEntry("value", "3")
        .containsEntry("default", "20");
    console.run("RELOAD");
    assertThat(pooler.config().limits().defaultPoolSize()).isEqualTo(20);
  }

  @Test
  void aFailedReloadNamesTheLineAndKeepsServing() {
    pooler.writeIni("pool_mod = session");
    Reply error = console.query("RELOAD").getFirst();
    assertThat(error.sqlState()).isEqualTo("F0000");
    assertThat(error.fields().get('D')).contains("pgbouncer.ini, line 8", "pool_mode");
    assertThat(client.value("SELECT 1")).isEqualTo("1");
  }

  @Test
  void aReloadSaysWhatNeedsARestart() {
    pooler.writeIni(TestPooler.ini(POSTGRES, "listen_backlog = 9", "max_client_conn = 9"));
    assertThat(console.run("RELOAD").getFirst().message())
        .isEqualTo("listen_backlog keeps its old value until a restart");
    assertThat(pooler.config().limits().maxClientConn()).isEqualTo(9);
  }

  @Test
  void theExtendedProtocolSuspendsPortalsAndSkipsToSyncAfterAnError() {
    assertThat(
            Reply.types(
                console.exchange(
                    parse("s", "SHOW STATE"),
                    describeStatement("s"),
                    bind("", "s"),
                    execute("", 2),
                    execute(""),
                    sync())))
        .isEqualTo("1tT2DDsDCZ");
    assertThat(
            Reply.types(
                console.exchange(
                    parse("", "SELECT 1"), bind("", ""), execute(""), sync(), query(" ; "))))
        .isEqualTo("EZIZ");
  }

  @Test
  void aLongPipelineIsAnsweredInFullAndAHugeMessageIsRefused() {
    assertThat(
            console.exchange(
                Collections.nCopies(500, query("SHOW VERSION")).toArray(Request[]::new)))
        .hasSize(2000);
    console.sendBytes(new byte[] {'Q', 0x7f, 0, 0, 0});
    assertThat(console.readUntilClosed().getLast().message()).contains("65536 bytes at most");
  }
}
