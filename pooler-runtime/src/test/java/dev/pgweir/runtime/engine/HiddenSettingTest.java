package dev.pgweir.runtime.engine;

import static dev.pgweir.runtime.engine.Requests.call;
import static dev.pgweir.runtime.engine.Requests.extended;
import static dev.pgweir.runtime.engine.Requests.prepare;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.testkit.WireClient;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A backend cannot list its custom settings, so one that is set out of sight follows its client
 * only if the pooler has found its name. After each step here, rivals check that none leaked.
 */
@ExtendWith(LeakCheck.class)
class HiddenSettingTest {
  private static final String TENANT = "SELECT current_setting('app.tenant')";
  private static final String OBJECTS =
      """
      CREATE TABLE t (n int PRIMARY KEY); INSERT INTO t VALUES (0);
      CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1';
      CREATE FUNCTION fire() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM f(); RETURN NEW; END';
      """;
  private static final String SETTER =
      """
      CREATE OR REPLACE FUNCTION f() RETURNS int LANGUAGE plpgsql
        AS $$BEGIN PERFORM set_config('app.tenant', 'seven', false); RETURN 1; END$$;
      """;

  @AutoClose private final Oracle oracle = new Oracle();

  @Test
  void aSettingMadeAtAnyDepthFollowsItsClientWithoutAPin() {
    oracle.given(
        OBJECTS
            + SETTER
            + """
            CREATE FUNCTION g() RETURNS int STABLE RETURN f();
            CREATE PROCEDURE p() LANGUAGE plpgsql AS 'BEGIN PERFORM g(); COMMIT; END';
            CREATE VIEW v AS SELECT set_config('app.tenant', 'seven', false); CREATE VIEW w AS TABLE v;
            CREATE TABLE child (n int REFERENCES t ON UPDATE CASCADE); INSERT INTO child VALUES (0);
            CREATE CONSTRAINT TRIGGER x AFTER INSERT OR UPDATE ON child INITIALLY DEFERRED
              FOR EACH ROW EXECUTE FUNCTION fire();
            CREATE TABLE guarded AS SELECT 1 AS n; CREATE POLICY p ON guarded USING (g() = n);
            ALTER TABLE guarded ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
            CREATE FUNCTION run(q text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE q; END'
            """);
    Twin client = oracle.client();
    for (String sql :
        new String[] {
          "SELECT g()",
          "CALL p()",
          "DO 'BEGIN CALL p(); END'",
          "TABLE w",
          "TABLE guarded",
          "COPY (TABLE guarded) TO STDOUT",
          "UPDATE t SET n = n + 1",
          "BEGIN; INSERT INTO child VALUES (NULL); COMMIT",
          "PREPARE q AS TABLE w; EXECUTE q",
          "EXECUTE q",
          "SELECT run(reverse(')(g TCELES'))"
        }) {
      client.run("SET app.tenant = ''", sql).sees("seven", TENANT);
      oracle.assertNoPins();
    }
    client.run("SET app.tenant = ''").succeeds(extended("SELECT n FROM guarded WHERE n = $1", "1"));
    client.sees("seven", TENANT);
  }

  @Test
  void aSettingQuotedForARoutineToRunFollowsItsClient() {
    oracle.given(
        "CREATE FUNCTION run(q text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE q; END'");
    Twin client = oracle.client().run("SELECT run('SELECT 1')");
    client.run("SELECT run('SET app.tenant = seven')").sees("seven", TENANT);
    oracle.assertNoPins();
  }

  @Test
  void aSettingThatAProcedureCommitsBeforeItFailsIsKept() {
    oracle.given(
        OBJECTS
            + SETTER
            + "CREATE PROCEDURE p() LANGUAGE plpgsql AS 'BEGIN PERFORM f(); COMMIT; RAISE ''no''; END'");
    Twin client = oracle.client();
    client.fails("P0001", "CALL p()");
    client.sees("seven", TENANT);
  }

  @Test
  void aRoleTakenInARoutineFollowsItsClient() {
    oracle.given(
        """
        CREATE FUNCTION become(who text) RETURNS void LANGUAGE plpgsql
          AS $$BEGIN EXECUTE format('SET ROLE %I', who); END$$
        """);
    oracle
        .client()
        .run("SELECT become('" + Rig.GUEST + "')")
        .sees(Rig.GUEST, "SELECT current_user");
    oracle.assertNoPins();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "AS 'SELECT current_setting(''app.tenant'')'",
        "RETURN current_setting('app.tenant')",
        "AS 'SELECT inner_tenant()'"
      })
  void aTenantThatAnImmutableRoutineLeavesInAPlanReachesNoOtherClient(String body) {
    oracle.given(
        """
        CREATE FUNCTION inner_tenant() RETURNS text STABLE RETURN current_setting('app.tenant');
        CREATE FUNCTION tenant() RETURNS text LANGUAGE sql IMMUTABLE %s;
        CREATE VIEW mine AS SELECT tenant()
        """
            .formatted(body));
    List<Twin> clients = List.of(oracle.client(), oracle.client(), oracle.client());
    for (Twin client : clients) {
      client.run("SET app.tenant = " + clients.indexOf(client));
      client.succeeds(prepare("s", "TABLE mine"));
    }
    for (int round = 0; round < 3; round++) {
      clients.forEach(client -> client.succeeds(call("s")));
    }
    oracle.assertNoPins();
  }

  @Test
  void postgrestsLocalSettingsNeitherPinNorOutliveTheirTransaction() {
    Twin client = oracle.client();
    client.succeeds(prepare("s", "SELECT set_config($1, $2, true), set_config('role', $3, true)"));
    client.run("BEGIN").succeeds(call("s", "app.tenant", "seven", Rig.GUEST));
    client.sees("seven", TENANT);
    client.run("COMMIT", Oracle.SETTINGS);
    oracle.assertNoPins();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "%s",
        "BEGIN; %s COMMIT",
        "DO $do$BEGIN %s END$do$",
        "DO $do$BEGIN EXECUTE $q$%s$q$; END$do$",
        "SELECT migrate()"
      })
  void aRoutineReplacedThroughThePoolerIsKnownAtOnce(String migration) {
    oracle.given(
        OBJECTS
            + """
            CREATE TRIGGER x AFTER UPDATE ON t EXECUTE FUNCTION fire();
            CREATE FUNCTION migrate() RETURNS void LANGUAGE plpgsql AS $do$BEGIN %s END$do$
            """
                .formatted(SETTER));
    Twin client = oracle.client();
    client.succeeds(prepare("s", "UPDATE t SET n = n"));
    client.succeeds(call("s"));
    oracle.client().run(migration.formatted(SETTER));
    client.succeeds(call("s"));
    client.sees("seven", TENANT);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "%s SELECT f()",
        "%s SELECT f(); DROP FUNCTION f",
        "%s SELECT f(); CREATE OR REPLACE FUNCTION f() RETURNS int RETURN 1",
        "%s CREATE TEMP TABLE s (n int DEFAULT f()) ON COMMIT DROP; INSERT INTO s DEFAULT VALUES",
        """
        %s CREATE TEMP TABLE s () ON COMMIT DROP;
        CREATE TRIGGER x AFTER INSERT ON s EXECUTE FUNCTION fire(); INSERT INTO s DEFAULT VALUES
        """
      })
  void codeThatIsDefinedAndRunInOneTransactionIsKnown(String transaction) {
    oracle.given(OBJECTS);
    oracle.client().run("SELECT f()", transaction.formatted(SETTER)).sees("seven", TENANT);
  }

  @Test
  void aSettingMadeByAnEventTriggerFollowsItsClient() {
    oracle.given(SETTER);
    oracle.behindItsBack(
        """
        CREATE FUNCTION on_ddl() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN PERFORM f(); END';
        CREATE EVENT TRIGGER e ON ddl_command_end EXECUTE FUNCTION on_ddl()
        """);
    oracle.client().run("CREATE TABLE t ()").sees("seven", TENANT);
  }

  @Test
  void aRoutineCreatedDirectlyIsKnownAtItsFirstCall() {
    Twin client = oracle.client().run("SELECT 1", "SELECT 1");
    oracle.given(SETTER);
    client.run("SELECT f()").sees("seven", TENANT);
  }

  @Test
  void aTriggerAddedDirectlyIsSoonNoticedAndWhatItSetIsCleared() {
    Rig rig = oracle.rig;
    rig.given(OBJECTS + SETTER);
    WireClient client = rig.client();
    WireClient rival = rig.client();
    client.run("UPDATE t SET n = n");
    rig.given("CREATE TRIGGER x AFTER UPDATE ON t EXECUTE FUNCTION fire()");
    Rig.await()
        .untilAsserted(() -> {
          client.run("UPDATE t SET n = n");
          for (int visit = 0; visit <= Oracle.POOL_SIZE; visit++) {
            assertThat(rival.value("SELECT current_setting('app.tenant', true)")).isNullOrEmpty();
            assertThat(client.value("SELECT current_setting('app.tenant', true)"))
                .isEqualTo("seven");
          }
        });
  }
}
