package dev.pgweir.runtime.engine;

import static dev.pgweir.runtime.engine.Requests.extended;
import static dev.pgweir.runtime.engine.Requests.join;
import static dev.pgweir.runtime.engine.Requests.unnamed;
import static dev.pgweir.runtime.engine.Rig.await;
import static dev.pgweir.testkit.Request.query;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pgweir.testkit.Login;
import dev.pgweir.testkit.Reply;
import dev.pgweir.testkit.Request;
import dev.pgweir.testkit.ServerError;
import dev.pgweir.testkit.TestPostgres;
import dev.pgweir.testkit.WireClient;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Settings follow their client, and reach no other. */
@ExtendWith(LeakCheck.class)
class SessionSettingsTest {
  @AutoClose private final Oracle oracle = new Oracle();

  @Test
  void everyWayToChangeASettingFollowsTheClientWithoutAPin() {
    Twin client = oracle.client();
    for (String change :
        List.of(
            "SET search_path = \"a b\", 'c,d', \"$user\"",
            "SET SCHEMA 'x'",
            "SET search_path = ''",
            "SELECT pg_catalog.set_config('search_path', '', false)",
            "set /* nested /* comment */ */ session \"TimeZone\" to 'europe/paris'",
            "SET TIME ZONE -7",
            "SET TIME ZONE INTERVAL '5:30' HOUR TO MINUTE",
            "SET DateStyle = SQL",
            "SET DateStyle = DMY",
            "SET application_name = 'a''b\\; -- $$'",
            "SET application_name = ''",
            "SET App.Tenant = E'line\\nbreak é \\\\ \\''",
            "SELECT set_config('app.tenant', NULL, false)",
            "SELECT set_config('app.tenant', 'maybe', random() > 2)",
            "SET statement_timeout = '1.5min'",
            "SET work_mem FROM CURRENT",
            "SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL SERIALIZABLE, READ ONLY",
            "SET ROLE " + Rig.GUEST,
            "RESET ALL",
            "SET ROLE NONE",
            "SELECT set_config('role', '" + Rig.GUEST + "', false)",
            "DISCARD ALL")) {
      client.run(change, Oracle.SETTINGS).succeeds(extended(Oracle.SETTINGS));
      oracle.assertNoPins();
    }
  }

  @Test
  void valuesSurviveSettingsThatChangeHowTextIsRead() {
    Twin client = oracle.client();
    client.run("SET app.tenant = 'caf\u00e9 \\ '''", "SET standard_conforming_strings = off");
    client.run(
        Oracle.SETTINGS, "SELECT 'a\\'; SET work_mem = 77; --'", "SELECT '\\''; SET work_mem = 88");
    client.run(
        "SET NAMES 'LATIN1'",
        "SELECT current_setting('app.tenant')::text = U&\"x\" FROM (SELECT 'c' AS x) t");
    client.run(
        "SELECT md5(current_setting('app.tenant'))",
        "SET bytea_output = escape",
        "SET quote_all_identifiers = on");
    client.run("SET NAMES 'SJIS'", "SELECT md5(current_setting('app.tenant'))", "SHOW work_mem");
    client.run("RESET client_encoding", Oracle.SETTINGS);
    oracle.assertNoPins();
  }

  @Test
  void aFractionKeepsAllItsDigits() {
    Twin client = oracle.client().run("SET cpu_tuple_cost = 0.0123456");
    client.run("SHOW cpu_tuple_cost", "EXPLAIN SELECT generate_series(1, 1000000)");
  }

  @Test
  void rollbackSavepointsAndLocalCount() {
    Twin client = oracle.client();
    for (String script :
        List.of(
            "BEGIN; SET work_mem = 100; ROLLBACK",
            "BEGIN; SET work_mem = 200; SAVEPOINT s; SET work_mem = 300; ROLLBACK TO s; COMMIT",
            "BEGIN; SET work_mem = 400; SET LOCAL work_mem = 500; COMMIT",
            "BEGIN; SET LOCAL TimeZone = 'Asia/Dubai'; SET TRANSACTION READ ONLY; COMMIT",
            "BEGIN; SET work_mem = 600; SELECT 1 / 0; COMMIT",
            "BEGIN; SET work_mem = 700; COMMIT AND CHAIN; RESET ALL; ROLLBACK",
            "BEGIN; SET work_mem = 800; PREPARE TRANSACTION '%s'; ROLLBACK PREPARED '%s'",
            "SET LOCAL work_mem = 900; SET TRANSACTION ISOLATION LEVEL SERIALIZABLE",
            "SET work_mem = 'nonsense'; SET no_such_setting = 1; SET log_statement = 'all'")) {
      for (String statement : script.split("; ", -1)) {
        if (statement.contains("%s")) {
          // The two databases share one list of prepared transactions.
          client.direct.client().run(statement.formatted("direct"));
          client.pooled.client().run(statement.formatted("pooled"));
        } else {
          client.query(statement);
        }
      }
      client.run(Oracle.SETTINGS);
    }
    client.fails("22012", "SET work_mem = 1000; COMMIT; SET work_mem = 1100; SELECT 1 / 0");
    client.sees("1000kB", "SHOW work_mem");
    oracle.assertNoPins();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "RESET ALL",
        "DISCARD ALL",
        "RESET work_mem; RESET TimeZone; RESET app.tenant",
        "SET work_mem TO DEFAULT; SET TIME ZONE LOCAL; SET app.tenant = DEFAULT",
        "SELECT set_config('work_mem', NULL, false) IS NULL",
        "DO $$BEGIN RESET work_mem; END$$"
      })
  void resetReturnsToTheStartupValue(String reset) {
    Twin client =
        oracle.client(login ->
            login
                .parameter("TimeZone", "America/Lima")
                .parameter("options", "-c work_mem=9MB -c app.tenant=first"));
    client.run("SET work_mem = 100; SET TimeZone = 'Asia/Dubai'; SET app.tenant = second");
    client.run(reset, Oracle.SETTINGS).sees("9MB", "SHOW work_mem");
  }

  @Test
  void resetReturnsToTheStartupValueWithinTheSameTransaction() {
    Twin client = oracle.client(login -> login.parameter("work_mem", "9MB"));
    client.run("SET work_mem = 100").sees("9MB", "RESET work_mem; SHOW work_mem");
    client
        .run("SET work_mem = 100")
        .sees("9MB", join(unnamed("RESET ALL"), extended("SHOW work_mem")));
    client
        .run("SET work_mem = 100", "BEGIN", "SET LOCAL work_mem TO DEFAULT")
        .sees("9MB", "SHOW work_mem");
    client.run("COMMIT").sees("100kB", "SHOW work_mem");
  }

  @ParameterizedTest
  @ValueSource(strings = {"RESET work_mem", "RESET ALL", "DISCARD ALL"})
  void aResetThatFollowsAPipelineWithNoSyncEndsItOnlyIfPostgresDoes(String reset) {
    Twin client =
        oracle.client(
            login -> login.parameter("options", "-c work_mem=9MB -c TimeZone=Asia/Dubai"));
    client.run("SET work_mem = 100");
    client.exchange(join(unnamed("SELECT 1"), query(reset)));
    client.run("SHOW work_mem", "COMMIT", Oracle.SETTINGS);
    client.exchange(query(reset), Request.sync());
  }

  @Test
  void startupParametersAndOptionsMeanWhatTheyDoToPostgres() {
    for (Map<String, String> startup :
        List.<Map<String, String>>of(
            Map.of("DateStyle", "ISO", "timezone", "utc", "client_encoding", "unicode"),
            Map.of("application_name", ""),
            Map.of("application_name", "x".repeat(80)),
            Map.of("application_name", "café"),
            Map.of("search_path", "a, \"B\"", "app.tenant", "it's"),
            Map.of(
                "options",
                "  -c search_path=a\\ ,b   --statement-timeout=1h -capp.tenant=a\\\\b=c"),
            Map.of("options", "-c work_mem=1MB -c work_mem=2MB"),
            Map.of("options", "-c work_mem=1MB", "work_mem", "3MB"),
            Map.of("options", "-S 512 -e"),
            Map.of("options", "-c role=" + Rig.GUEST),
            Map.of("options", "-c default_transaction_read_only=on", "replication", "false"),
            Map.of("options", ""))) {
      Twin client =
          oracle.client(login -> {
            for (String name : startup.keySet()) {
              login = login.parameter(name, startup.get(name));
            }
            return login;
          });
      client.run(Oracle.SETTINGS, "RESET ROLE", "RESET ALL", Oracle.SETTINGS);
      client.run("SET SESSION AUTHORIZATION DEFAULT; RESET ALL", "SELECT current_user");
      client.run("RESET SESSION AUTHORIZATION", "SELECT current_user", Oracle.SETTINGS).close();
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "-c work_mem=lots",
        "-c no_such_setting=1",
        "-c log_statement=all",
        "-c max_connections=5",
        "-c role=postgres",
        "-c work_mem",
        "nonsense"
      })
  void badOptionsAreFatalAtLogin(String options) {
    Twin bystander = oracle.client();
    String expected = refusal(oracle.directLogin().parameter("options", options));
    for (int attempt = 0; attempt < 2; attempt++) {
      assertThat(refusal(oracle.rig.login().parameter("options", options))).isEqualTo(expected);
    }
    bystander.run(Oracle.SETTINGS);
  }

  @Test
  void aParameterThatCannotBeSetAfterLoginGetsAServerOfItsOwn() {
    Twin client = oracle.client(login -> login.parameter("options", "-c ignore_system_indexes=on"));
    client.sees("on", "SHOW ignore_system_indexes");
    client.sees("on", "SHOW ignore_system_indexes");
    client.close();
    Twin next = oracle.client();
    next.sees("off", "SHOW ignore_system_indexes");
    next.sees("off", "SHOW ignore_system_indexes");
    oracle.assertNoPins();
  }

  @Test
  void tempBuffersCanBeSetThoughEarlierClientsUsedTemporaryTables() {
    Twin earlier = oracle.client();
    for (int i = 0; i < 2; i++) {
      earlier.run("CREATE TEMP TABLE t ON COMMIT DROP AS SELECT 1");
    }
    Twin atLogin = oracle.client(login -> login.parameter("temp_buffers", "16MB"));
    atLogin.sees("16MB", "SHOW temp_buffers");
    atLogin.close();
    earlier.run(
        "CREATE TEMP TABLE t ON COMMIT DROP AS SELECT 1",
        "CREATE TEMP TABLE t ON COMMIT DROP AS SELECT 1");
    oracle.client().run("SET temp_buffers = '32MB'").sees("32MB", "SHOW temp_buffers");
  }

  @Test
  void aRoleIsResetWhenItsPinnedClientLeaves() {
    oracle.client().run("SELECT pg_advisory_lock(1)", "SET ROLE " + Rig.GUEST).close();
    oracle.assertNoPins();
    oracle.visit(6, true);
  }

  @Test
  void sessionAuthorizationFollowsASuperuser() {
    Twin client = oracle.client(login -> login.user(TestPostgres.USER));
    Twin other = oracle.client(login -> login.user(TestPostgres.USER));
    for (String change :
        List.of(
            "SET log_min_duration_statement = '1h'",
            "SET SESSION AUTHORIZATION " + Rig.USER,
            "SET ROLE " + Rig.GUEST,
            "RESET ROLE",
            "RESET SESSION AUTHORIZATION",
            "SET ROLE " + Rig.GUEST,
            "DISCARD ALL")) {
      client.run(change);
      for (Twin looker : List.of(other, other, client, other, client)) {
        looker.run(Oracle.SETTINGS, "SHOW log_min_duration_statement");
      }
    }
  }

  @Test
  void aRequestDoesNotRunIfItsClientsRoleCannotBeRestored() {
    Rig rig = oracle.rig.set("default_pool_size=1");
    String role = rig.postgres.newRole("");
    rig.sql("GRANT " + role + " TO " + Rig.USER);
    rig.given("CREATE TABLE t (n int)");
    String write = "INSERT INTO t VALUES (1)";
    List<Request[]> writes =
        List.of(
            join(query(write)),
            extended(write),
            join(extended(write), query(write), extended(write)));
    List<WireClient> clients = rig.clients(writes.size());
    clients.forEach(client -> client.run("SET ROLE " + role));
    rig.client().run("SELECT 1");
    rig.sql("REVOKE " + role + " FROM " + Rig.USER);
    for (int i = 0; i < writes.size(); i++) {
      assertThat(Reply.types(clients.get(i).exchange(writes.get(i))))
          .contains("E")
          .doesNotContain("C");
    }
    assertThat(rig.client().value("SELECT count(*) FROM t")).isEqualTo("0");
  }

  @Test
  void aReadOnlyDefaultAppliesToTheVeryNextRequest() {
    oracle.given("CREATE TABLE t (n int)");
    Twin reader = oracle.client().run("SET default_transaction_read_only = on");
    Twin writer = oracle.client();
    reader.fails("25006", "INSERT INTO t VALUES (1)");
    writer.run("INSERT INTO t VALUES (1)");
    reader.fails("25006", extended("INSERT INTO t VALUES (1)"));
  }

  @Test
  void statementsThatRefuseATransactionBlockRunAfterSettingsAreRestored() {
    oracle.given(
        "CREATE TABLE t (n int); CREATE PROCEDURE p() LANGUAGE plpgsql AS $$BEGIN COMMIT; END$$");
    Twin client = oracle.client().run("SET work_mem = 100");
    for (String sql : List.of("VACUUM t", "CREATE INDEX CONCURRENTLY ON t (n)", "CALL p()")) {
      client.run(sql).succeeds(extended(sql));
    }
    client.run("BEGIN ISOLATION LEVEL SERIALIZABLE", "COMMIT");
    client.succeeds(extended("BEGIN ISOLATION LEVEL SERIALIZABLE"));
    client.run("COMMIT", "SET client_min_messages = notice", "COMMIT");
  }

  @Test
  void aValueInAnotherSpellingIsNotSetAgainInEveryTransaction() {
    Rig rig = oracle.rig.set("default_pool_size=1");
    rig.sql("ALTER DATABASE " + rig.database + " SET log_statement = 'all'");
    WireClient client =
        rig.connect(rig.login().parameter("DateStyle", "iso").parameter("TimeZone", "asia/dubai"));
    client.run("SELECT 'from here'");
    for (int i = 0; i < 20; i++) {
      client.run("SELECT 1");
    }
    String log = rig.postgres.log();
    assertThat(
            log.substring(log.lastIndexOf("from here"))
                .lines()
                .filter(line -> line.matches("(?i).*(datestyle|timezone).*")))
        .hasSizeLessThan(5);
  }

  @Test
  void roleAndDatabaseDefaultsAreWhatResetReturnsTo() {
    oracle.behindItsBack(
        "DO $$BEGIN EXECUTE format('ALTER DATABASE %I SET work_mem = 333', current_database()); END$$");
    oracle.client().run("SET work_mem = 100", "RESET work_mem").sees("333kB", "SHOW work_mem");
  }

  @Test
  void aNewDefaultSoonReachesNewClientsAndTheirGreeting() {
    Rig rig = oracle.rig;
    rig.client().run("SELECT 1");
    rig.sql(
        "ALTER ROLE %s IN DATABASE %s SET TimeZone = 'Asia/Dubai'"
            .formatted(Rig.USER, rig.database));
    await()
        .untilAsserted(() -> {
          try (WireClient client = rig.login().connect()) {
            String greeted = client.parameters().get("TimeZone");
            assertThat(List.of(client.value("SHOW TimeZone"), greeted)).containsOnly("Asia/Dubai");
          }
        });
  }

  @Test
  void aRevokedConnectSoonKeepsNewClientsOut() {
    Rig rig = oracle.rig;
    rig.client().run("SELECT 1");
    rig.sql("REVOKE CONNECT ON DATABASE %s FROM PUBLIC, %s".formatted(rig.database, Rig.USER));
    await()
        .untilAsserted(() ->
            assertThatThrownBy(
                    () -> {
                      try (WireClient client = rig.login().connect()) {
                        client.run("SELECT 1");
                      }
                    })
                .hasMessageContaining("42501"));
  }

  @Test
  void theGreetingIsRefreshedWhenAStandbyIsPromoted() {
    try (TestPostgres primary = TestPostgres.builder().start();
        TestPostgres standby = TestPostgres.builder().startStandbyOf(primary);
        Rig rig = new Rig(primary)) {
      rig.set("pool_mode=transaction").link().redirect(standby.port());
      await().ignoreExceptions().until(() -> standby.sql(rig.database, "SELECT 1").equals("1"));
      WireClient client = rig.client();
      assertThat(client.parameters()).containsEntry("in_hot_standby", "on");
      standby.promote();
      client.run("SELECT 1");
      await()
          .untilAsserted(
              () -> assertThat(rig.client().parameters()).containsEntry("in_hot_standby", "off"));
      client.run("SELECT 1");
      assertThat(client.parameters()).containsEntry("in_hot_standby", "off");
    }
  }

  @Test
  void ignoredParametersAreDroppedAndTheEntrysOwnAreApplied() {
    Rig rig = oracle.rig.set("ignore_startup_parameters=geqo,odd", "application_name_add_host=1");
    rig.entry("timezone=Asia/Dubai datestyle=German");
    WireClient client =
        rig.connect(
            rig.login()
                .parameter("geqo", "off")
                .parameter("odd", "1")
                .parameter("application_name", "app"));
    assertThat(client.rows("SHOW geqo; SHOW TimeZone; SHOW DateStyle; SHOW application_name"))
        .containsExactly(
            "on", "Asia/Dubai", "German, DMY", "app - 127.0.0.1:" + client.localPort());
  }

  private static String refusal(Login login) {
    try (WireClient _ = login.connect()) {
      return "admitted";
    } catch (ServerError e) {
      return e.getMessage();
    }
  }
}
