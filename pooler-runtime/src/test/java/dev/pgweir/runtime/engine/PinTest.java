package dev.pgweir.runtime.engine;

import static dev.pgweir.runtime.engine.Requests.call;
import static dev.pgweir.runtime.engine.Requests.prepare;
import static dev.pgweir.runtime.engine.Rig.await;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.testkit.Reply;
import dev.pgweir.testkit.TestPostgres;
import dev.pgweir.testkit.WireClient;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** State that cannot follow a client keeps the server with it, for no longer than it lasts. */
@ExtendWith(LeakCheck.class)
class PinTest {
  private static final String UNLOCK = "SELECT pg_advisory_unlock(1)";
  private static final String LOCKING_FUNCTION =
      """
      CREATE FUNCTION take() RETURNS int LANGUAGE plpgsql AS $$BEGIN PERFORM pg_advisory_lock(1); RETURN 1; END$$;
      CREATE FUNCTION fire() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM take(); RETURN NEW; END$$;
      CREATE TABLE t (n int PRIMARY KEY); INSERT INTO t VALUES (0);
      """;

  @AutoClose private final Oracle oracle = new Oracle();

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          CREATE TEMP TABLE scratch (n int)                        | TABLE scratch       | DROP TABLE scratch
          SELECT 1 INTO TEMPORARY scratch                          | TABLE scratch       | DISCARD TEMP
          CREATE TABLE pg_temp.scratch (n int)                     | TABLE scratch       | DISCARD ALL
          SET search_path = pg_temp; CREATE TABLE scratch (n int)  | TABLE scratch       | DROP TABLE scratch
          CREATE TEMP SEQUENCE scratch                             | SELECT nextval('scratch') | DROP SEQUENCE scratch
          CREATE FUNCTION pg_temp.f() RETURNS int RETURN 1         | SELECT pg_temp.f()  | DROP FUNCTION pg_temp.f
          CREATE TYPE pg_temp.mood AS ENUM ('ok')                  | SELECT 1 WHERE 'ok'::mood = 'ok' | DROP TYPE mood
          DECLARE c CURSOR WITH HOLD FOR VALUES (1), (2)           | FETCH c             | CLOSE c
          LISTEN news                                              | NOTIFY news         | UNLISTEN news
          SELECT pg_advisory_lock(1)                               | SELECT 1            | SELECT pg_advisory_unlock(1)
          SELECT pg_catalog."pg_try_advisory_lock_shared" (1, 2)   | SELECT 1            | SELECT pg_advisory_unlock_all()
          BEGIN; SELECT pg_advisory_lock(1); ROLLBACK              | SELECT 1            | SELECT pg_advisory_unlock(1)
          DO $$BEGIN LISTEN news; END$$                            | NOTIFY news         | UNLISTEN *
          DO $$BEGIN EXECUTE concat('CREATE TE', 'MP TABLE scratch ()'); END$$ | TABLE scratch | DROP TABLE scratch
          """)
  void stateStaysWithItsClientAndThePinEndsWithIt(String make, String use, String end) {
    Twin client = oracle.client().run("SET work_mem = 100", "PREPARE q AS SELECT 1");
    client.run(make, use, Oracle.HOLDINGS, use, "SET TimeZone = 'Asia/Dubai'", end);
    oracle.assertNoPins();
    client.run(Oracle.SETTINGS, Oracle.HOLDINGS).query("EXECUTE q");
    client.run(make).close();
    oracle.assertNoPins();
    oracle.visit(6, true);
  }

  @Test
  void aLockTakenByAStatementThatThenFailsIsKept() {
    Twin client = oracle.client();
    client.fails("22012", "SELECT pg_advisory_lock(1), 1 / (random() * 0)::int");
    client.sees("t", UNLOCK);
  }

  @Test
  void aPinLastsUntilAllOfItsReasonsAreGone() {
    Twin client = oracle.client();
    client.run("SELECT pg_advisory_lock(1), pg_advisory_lock(1)", "CREATE TEMP TABLE scratch ()");
    client.run(UNLOCK, "BEGIN; DROP TABLE scratch; ROLLBACK").sees("t", UNLOCK);
    client.run("TABLE scratch", "DROP TABLE scratch");
    oracle.assertNoPins();
  }

  @Test
  void aListenerHearsNotificationsWhileIdle() {
    Twin client = oracle.client().run("LISTEN news");
    oracle.client().run("NOTIFY news, 'hello'");
    assertThat(client.hearUnasked()).isEqualTo("Notification news hello");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          SELECT 1                                                                        | SELECT take()
          CREATE FUNCTION f() RETURNS int RETURN take(); CREATE FUNCTION g() RETURNS int LANGUAGE sql AS 'SELECT f()' | SELECT * FROM g()
          CREATE PROCEDURE p() LANGUAGE sql AS 'SELECT take()'                            | CALL p()
          CREATE VIEW v AS SELECT take(); CREATE VIEW w AS TABLE v                        | SELECT * FROM w
          CREATE TRIGGER x AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION fire()         | INSERT INTO t VALUES (1)
          CREATE TRIGGER x AFTER TRUNCATE ON t EXECUTE FUNCTION fire()                    | TRUNCATE t
          CREATE CONSTRAINT TRIGGER x AFTER UPDATE ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION fire() | UPDATE t SET n = 2
          ALTER TABLE t ALTER n SET DEFAULT take()                                        | INSERT INTO t DEFAULT VALUES
          ALTER TABLE t ADD CHECK (take() = 1) NOT VALID                                  | INSERT INTO t VALUES (1)
          CREATE DOMAIN d AS int CHECK (take() = 1)                                       | SELECT 1 WHERE 1::d = 1
          CREATE RULE r AS ON DELETE TO t DO ALSO SELECT take()                           | DELETE FROM t
          ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (take() = 1) | SELECT * FROM t
          CREATE TABLE c (n int REFERENCES t ON DELETE CASCADE); INSERT INTO c VALUES (0); CREATE TRIGGER x AFTER DELETE ON c FOR EACH ROW EXECUTE FUNCTION fire() | DELETE FROM t
          CREATE TABLE p (n int) PARTITION BY LIST (n); CREATE TABLE p1 PARTITION OF p DEFAULT; CREATE TRIGGER x AFTER INSERT ON p1 FOR EACH ROW EXECUTE FUNCTION fire() | INSERT INTO p VALUES (1)
          CREATE FUNCTION f(int, int) RETURNS int RETURN take(); CREATE OPERATOR <+> (FUNCTION = f, LEFTARG = int, RIGHTARG = int) | SELECT 1 <+> 2
          CREATE FUNCTION f(int, int) RETURNS int RETURN take(); CREATE AGGREGATE a(int) (SFUNC = f, STYPE = int) | SELECT a(n) FROM t
          CREATE FUNCTION f(t) RETURNS int RETURN take()                                  | SELECT t.f FROM t
          CREATE FUNCTION f(q text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE q; END' | SELECT f(reverse(')(ekat TCELES'))
          """)
  void stateMadeOutOfSightPinsToo(String objects, String statement) {
    oracle.given(LOCKING_FUNCTION + objects);
    Twin client = oracle.client();
    client.run(statement).sees("t", UNLOCK);
    oracle.assertNoPins();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT set_config(lower('APP.') || 'tenant', 'seven', false)",
        "SELECT set_config(name, 'seven', false) FROM (VALUES ('app.tenant')) t (name)",
        "DO $$BEGIN EXECUTE format('SET %s = seven', 'app.' || 'tenant'); END$$",
        "DO $$BEGIN SET app.tenant = seven; END$$",
        "SELECT become()",
        "INSERT INTO t VALUES (1)",
        "UPDATE pg_settings SET setting = '777' WHERE name = 'work_mem'",
        "SELECT run(reverse('777 = mem_krow TES'))"
      })
  void aSettingChangedOutOfSightStaysWithItsClient(String statement) {
    oracle.given(
        """
        CREATE FUNCTION become() RETURNS text RETURN set_config('app.tenant', 'seven', false);
        CREATE FUNCTION run(q text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE q; END';
        CREATE TABLE t (n int, who text DEFAULT become())
        """);
    oracle.client().run(statement, Oracle.SETTINGS, Oracle.SETTINGS).close();
    oracle.assertNoPins();
    oracle.visit(6, true);
  }

  @Test
  void ordinaryWorkAndTransactionScopedStatePinNothing() {
    oracle.given(
        """
        CREATE TABLE t (id serial, n int); CREATE TABLE audit (what text);
        CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql
          AS $$BEGIN EXECUTE 'INSERT INTO audit VALUES ($1)' USING TG_OP; RETURN NEW; END$$;
        CREATE TRIGGER audit AFTER INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION audit();
        CREATE FUNCTION roomy() RETURNS text SET work_mem = '64MB' RETURN current_setting('work_mem')
        """);
    Twin client = oracle.client();
    for (String sql :
        List.of(
            "INSERT INTO t (n) VALUES (1); UPDATE t SET n = 2",
            "SELECT roomy()",
            "SELECT pg_advisory_xact_lock(1), set_config('app.tenant', 'x', true)",
            "SELECT set_config(lower('APP.tenant'), 'x', true)",
            "BEGIN; SET LOCAL work_mem = 100; DECLARE c CURSOR FOR SELECT 1; COMMIT",
            "CREATE TEMP TABLE scratch ON COMMIT DROP AS SELECT 1",
            "BEGIN; CREATE TEMP TABLE scratch (); LISTEN news; ROLLBACK",
            "SELECT 'LISTEN x', $q$ pg_advisory_lock(1) $q$ AS \"LOAD\" -- CREATE TEMP TABLE",
            "NOTIFY news",
            "CREATE FUNCTION later() RETURNS void LANGUAGE sql AS 'SELECT pg_advisory_lock(1)'")) {
      client.run(sql);
      oracle.assertNoPins();
    }
  }

  @Test
  void routinesCreatedOrReplacedThroughThePoolerAreKnownAtOnce() {
    oracle.given("CREATE FUNCTION f() RETURNS int RETURN 1; CREATE TABLE u (n int)");
    Twin client = oracle.client().run("SELECT f()", "INSERT INTO u VALUES (1)");
    client.succeeds(prepare("s", "SELECT f()"));
    client.succeeds(call("s"));
    Twin migrator = oracle.client();
    migrator.run(LOCKING_FUNCTION + "CREATE OR REPLACE FUNCTION f() RETURNS int RETURN take()");
    client.run("SELECT f()").sees("t", UNLOCK);
    client.succeeds(call("s"));
    client.sees("t", UNLOCK);
    migrator.run("BEGIN", "CREATE TRIGGER x AFTER INSERT ON u EXECUTE FUNCTION fire()");
    migrator.run("INSERT INTO u VALUES (1)", "COMMIT").sees("t", UNLOCK);
    client.run("INSERT INTO u VALUES (1)").sees("t", UNLOCK);
  }

  @Test
  void ddlThroughOnePoolIsKnownAtOnceInTheDatabasesOtherPools() {
    oracle.given(LOCKING_FUNCTION + "CREATE FUNCTION f() RETURNS int RETURN 1");
    Twin client = oracle.client().run("SELECT f()", "SELECT f()");
    oracle
        .client(login -> login.user(TestPostgres.USER))
        .run("CREATE OR REPLACE FUNCTION f() RETURNS int RETURN take()");
    client.run("SELECT f()").sees("t", UNLOCK);
  }

  @Test
  void aRoutineCreatedDirectlyIsSuspectUntilItHasBeenLookedUp() {
    Twin client = oracle.client().run("SELECT 1", "SELECT 1");
    oracle.given(LOCKING_FUNCTION);
    client.run("SELECT take()").sees("t", UNLOCK);
  }

  @Test
  void aRoutineReplacedDirectlyIsSoonNoticedAndWhatItLeftIsCleared() {
    Rig rig = oracle.rig;
    rig.given("CREATE FUNCTION f() RETURNS int RETURN 1");
    WireClient client = rig.client();
    WireClient rival = rig.client();
    client.run("SELECT f()");
    rig.given(
        "CREATE OR REPLACE FUNCTION f() RETURNS int RETURN length(pg_advisory_lock_shared(1)::text)");
    await()
        .until(() -> {
          String before = client.value("SELECT pg_backend_pid(), f()");
          return IntStream.range(0, 3)
              .noneMatch(_ -> rival.value("SELECT pg_backend_pid()").equals(before));
        });
    client.close();
    await().until(() -> rig.sql("SELECT pg_try_advisory_xact_lock(1)").equals("t"));
  }

  @Test
  void aSeedPinsAndItsServerIsNeverHandedOn() {
    for (String seed : List.of("SELECT setseed(0.5)", "SET seed = 0.5")) {
      Twin client = oracle.client().run(seed, "SELECT random()", "DISCARD ALL", "SELECT random()");
      String backend = client.pooled.client().value("SELECT pg_backend_pid()");
      client.close();
      await().until(() -> !oracle.rig.backends().contains(backend));
    }
  }

  @Test
  void aLoadedLibraryPinsAndItsServerIsNeverHandedOn() {
    Twin client = oracle.client(login -> login.user(TestPostgres.USER));
    client.run("LOAD 'auto_explain'").sees("-1", "SHOW auto_explain.log_min_duration");
    client.close();
    Twin next = oracle.client(login -> login.user(TestPostgres.USER));
    next.fails("42704", "SHOW auto_explain.log_min_duration");
    next.fails("42704", "SHOW auto_explain.log_min_duration");
  }

  @Test
  void currvalIsTheClientsOwnOrAnError() {
    Rig rig = oracle.rig.set("default_pool_size=1");
    rig.given("CREATE TABLE t (id serial)");
    List<WireClient> clients = rig.clients(2);
    WireClient stranger = rig.client();
    for (String read : List.of("SELECT lastval()", "SELECT currval('t_id_seq')")) {
      List<String> own =
          clients.stream().map(c -> c.value("INSERT INTO t DEFAULT VALUES RETURNING id")).toList();
      assertThat(stranger.query(read).toString()).contains("ERROR 55000");
      for (int i = 0; i < own.size(); i++) {
        assertThat(clients.get(i).query(read).toString())
            .containsAnyOf("DataRow " + own.get(i) + ",", "ERROR 55000");
      }
    }
  }

  @Test
  void currvalGoesBackToTheServerThatStillHoldsTheClientsValue() {
    Rig rig = oracle.rig.set("default_pool_size=3", "server_round_robin=1");
    rig.given(
        "CREATE TABLE t (id serial); CREATE TABLE child (id int DEFAULT currval('t_id_seq'))");
    rig.assertCanHold(3);
    WireClient client = rig.client();
    client.run("INSERT INTO t DEFAULT VALUES");
    for (int i = 0; i < 3; i++) {
      assertThat(client.value("SELECT lastval()")).isEqualTo("1");
      assertThat(client.value("INSERT INTO child DEFAULT VALUES RETURNING id")).isEqualTo("1");
    }
    client.run("SELECT setval('t_id_seq', 9)");
    assertThat(client.value("SELECT lastval()")).isEqualTo("9");
    for (String discard : List.of("DISCARD SEQUENCES", "DISCARD ALL")) {
      client.run("INSERT INTO t DEFAULT VALUES");
      client.value("SELECT lastval()");
      client.run(discard);
      assertThat(client.query("SELECT lastval()").toString()).contains("ERROR 55000");
    }
  }

  @Test
  void currvalWorksInsideATransaction() {
    oracle.given("CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY)");
    Twin client = oracle.client().run("BEGIN", "INSERT INTO t DEFAULT VALUES");
    client.sees("1|1", "SELECT lastval(), currval('t_id_seq')");
    client.run("COMMIT");
    Twin stranger = oracle.client();
    stranger.fails("55000", "SELECT lastval()");
    stranger.fails("55000", "SELECT lastval()");
  }

  @Test
  void onceAPoolHasSeenLastvalAfterACommitItsWritersKeepTheirServerBriefly() {
    Rig rig = oracle.rig;
    rig.given("CREATE TABLE t (id serial)");
    WireClient client = rig.client();
    WireClient rival = rig.client();
    rig.assertCanHold(2);
    client.run("INSERT INTO t DEFAULT VALUES");
    client.query("SELECT lastval()");
    for (int i = 0; i < 3; i++) {
      String id = client.value("INSERT INTO t DEFAULT VALUES RETURNING id");
      rival.run("SELECT 1");
      rival.run("INSERT INTO t DEFAULT VALUES");
      assertThat(client.value("SELECT lastval()")).isEqualTo(id);
    }
    rig.assertCanHold(2);
  }

  @Test
  void whenPinsFillAPoolTheWaitErrorNamesThem() {
    Rig rig = oracle.rig;
    WireClient waiter = rig.client();
    rig.client().run("LISTEN news");
    rig.client().run("CREATE TEMP TABLE scratch ()");
    rig.set("query_wait_timeout=0.1");
    Reply error = waiter.query("SELECT 1").getLast();
    assertThat(error.message()).contains("query_wait_timeout");
    assertThat(error.fields().toString())
        .containsIgnoringCase("listen")
        .containsIgnoringCase("temp");
  }
}
