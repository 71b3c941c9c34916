package dev.pgweir.runtime.engine;

import static dev.pgweir.runtime.engine.Requests.call;
import static dev.pgweir.runtime.engine.Requests.extended;
import static dev.pgweir.runtime.engine.Requests.join;
import static dev.pgweir.runtime.engine.Requests.prepare;
import static dev.pgweir.runtime.engine.Requests.unnamed;
import static dev.pgweir.testkit.Request.bind;
import static dev.pgweir.testkit.Request.closePortal;
import static dev.pgweir.testkit.Request.closeStatement;
import static dev.pgweir.testkit.Request.describePortal;
import static dev.pgweir.testkit.Request.describeStatement;
import static dev.pgweir.testkit.Request.execute;
import static dev.pgweir.testkit.Request.parse;
import static dev.pgweir.testkit.Request.query;
import static dev.pgweir.testkit.Request.sync;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.testkit.Request;
import dev.pgweir.testkit.WireClient;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Prepared statements follow their client from server to server. */
@ExtendWith(LeakCheck.class)
class PreparedStatementTest {
  @AutoClose private final Oracle oracle = new Oracle();

  @Test
  void eachRoundOfRequestsThatThePoolerWaitsForIsFlushed() {
    oracle.rig.set("max_prepared_statements=1");
    Twin client = oracle.client().run("SET work_mem = 100");
    client.succeeds(prepare("c", "DEALLOCATE b"));
    client.succeeds(prepare("b", "SELECT 1"));
    // After this, the next request waits for the settings' replay, and then for "b" to be there.
    client.fails("42703", extended("PREPARE d AS SELECT nonsense"));
    client.fails("08P01", call("c", "one too many"));
    client.succeeds(call("c"));
  }

  @Test
  void clientsMayGiveOneNameToDifferentTextsAndOneTextToDifferentNames() {
    Twin first = oracle.client();
    Twin second = oracle.client();
    first.succeeds(prepare("a", "SELECT 'one'"));
    second.succeeds(parse("a", "SELECT 'two'"), parse("b", "SELECT 'one'"), sync());
    first.sees("one", call("a"));
    second.sees("two", call("a"));
    first.succeeds(closeStatement("a"), sync());
    second.sees("one", call("b"));
    first.fails("26000", call("a"));
    oracle.assertNoPins();
  }

  @Test
  void misuseGetsPostgresOwnErrorAndLeavesTheConnectionUsable() {
    Twin client = oracle.client();
    client.succeeds(prepare("s", "SELECT $1::int"));
    client.fails("42P05", prepare("s", "SELECT 2"));
    client.fails("42601", prepare("s", "SELEC 2"));
    client.fails("42P05", "PREPARE s AS SELECT 2");
    client.fails("08P01", call("s"));
    client.fails("42601", "EXECUTE s");
    client.fails("26000", call("other"));
    client.fails("26000", describeStatement("other"), sync());
    client.fails("26000", "EXECUTE other");
    client.fails("26000", "DEALLOCATE other");
    client.fails("42601", prepare("two", "SELECT 1; SELECT 2"));
    client.run("BEGIN").fails("26000", call("other"));
    client.fails("25P02", call("s", "1"));
    client.fails("25P02", prepare("s2", "SELECT $1::int"));
    client.run("ROLLBACK").sees("1", call("s", "1"));
  }

  @Test
  void namesAreComparedOnTheirFirst63Bytes() {
    Twin client = oracle.client();
    client.succeeds(prepare("n".repeat(63) + "a", "SELECT 1"));
    client.sees("1", call("n".repeat(63) + "b"));
    client.succeeds(prepare("Größe \"x\"", "SELECT 2"));
    client.sees("2", "EXECUTE \"Größe \"\"x\"\"\"");
  }

  @Test
  void aPreparedRollbackEndsAFailedTransactionOnAServerThatNeverSawIt() {
    Twin client = oracle.client();
    client.succeeds(prepare("undo", "ROLLBACK"));
    client.run("BEGIN").fails("22012", "SELECT 1 / 0");
    client.succeeds(call("undo"));
    oracle.assertNoPins();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void afterAColumnIsAddedOnlyTheOldStatementFails(boolean throughThePooler) {
    oracle.given("CREATE TABLE t AS SELECT 1 AS a");
    Twin old = oracle.client();
    old.succeeds(prepare("s", "SELECT * FROM t"));
    old.sees("1", call("s"));
    old.sees("1", call("s"));
    String change = "ALTER TABLE t ADD b int DEFAULT 2";
    if (throughThePooler) {
      oracle.client().run(change);
    } else {
      oracle.behindItsBack(change);
    }
    Twin fresh = oracle.client();
    fresh.succeeds(parse("s", "SELECT * FROM t"), describeStatement("s"), sync());
    for (int i = 0; i < 3; i++) {
      fresh.sees("1|2", call("s"));
      old.fails("0A000", call("s"));
    }
    old.succeeds(closeStatement("s"), parse("s", "SELECT * FROM t"), sync());
    old.sees("1|2", call("s"));
    old.sees("1|2", call("s"));
  }

  @Test
  void anOldRowShapeStillFailsOnAServerThatNeverPreparedIt() {
    oracle.given("CREATE TABLE t AS SELECT 1 AS a");
    Twin old = oracle.client();
    old.succeeds(parse("s", "SELECT * FROM t"), describeStatement("s"), sync());
    oracle.behindItsBack("ALTER TABLE t ALTER a TYPE bigint");
    old.fails("0A000", call("s"));
    old.fails("0A000", call("s"));
  }

  @Test
  void aFreshParseSeesATableThatWasDroppedOrAParameterTypeThatChanged() {
    oracle.given("CREATE TABLE t (a int); CREATE TABLE gone (a int)");
    Twin client = oracle.client();
    for (String name : List.of("first", "second")) {
      client.succeeds(
          parse(name, "INSERT INTO t VALUES ($1)"), parse(name + "g", "TABLE gone"), sync());
    }
    oracle.behindItsBack("ALTER TABLE t ALTER a TYPE text; DROP TABLE gone");
    Twin fresh = oracle.client();
    fresh.fails("42P01", prepare("g", "TABLE gone"));
    fresh.succeeds(parse("s", "INSERT INTO t VALUES ($1)"), describeStatement("s"), sync());
    fresh.succeeds(call("s", "words"));
    fresh.succeeds(call("s", "words"));
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2})
  void evictionNeverOvertakesAUseOfTheStatement(int kept) {
    oracle.rig.set("max_prepared_statements=" + kept);
    Twin client = oracle.client();
    List<Request> pipeline = new ArrayList<>();
    for (int i = 0; i < 6; i++) {
      pipeline.addAll(List.of(parse("s" + i, "SELECT " + i), bind("p" + i, "s" + i)));
    }
    for (int i = 0; i < 6; i++) {
      pipeline.addAll(List.of(execute("p" + i), bind("", "s" + i), execute("")));
    }
    client.succeeds(join(pipeline, sync()));
    client.fails(
        "22012", join(unnamed("SELECT 1 / 0"), bind("", "s0"), bind("", "s1"), call("s2")));
    client.succeeds(query("EXECUTE s0; EXECUTE s1; EXECUTE s2; EXECUTE s3"));
    for (int i = 0; i < 6; i++) {
      client.sees("" + i, call("s" + i));
    }
  }

  @Test
  void aServerKeepsNoMoreStatementsThanItsLimit() {
    Rig rig = oracle.rig.set("default_pool_size=1", "max_prepared_statements=5");
    WireClient client = rig.client();
    for (int i = 0; i < 50; i++) {
      client.send(join(parse("s" + i, "SELECT " + i), call("s" + i))).readSuccess();
    }
    // The view would be answered with the client's own statements, so count the plans in memory.
    rig.sql("GRANT SELECT ON pg_backend_memory_contexts TO " + Rig.USER);
    rig.sql("GRANT EXECUTE ON FUNCTION pg_get_backend_memory_contexts TO " + Rig.USER);
    String plans =
        "SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'CachedPlanSource' AND ident ~ '^SELECT \\d+$'";
    assertThat(Integer.parseInt(client.value(plans))).isBetween(1, 6);
  }

  @Test
  void aStatementWhoseParseFailedIsNotTakenForPrepared() {
    Twin first = oracle.client();
    first.fails("42P01", prepare("s", "SELECT * FROM later"));
    first.fails("42P01", prepare("s", "SELECT * FROM later"));
    oracle.given("CREATE TABLE later AS SELECT 1");
    Twin second = oracle.client();
    second.sees("1", join(parse("s", "SELECT * FROM later"), call("s")));
    second.sees("1", call("s"));
    first.fails("26000", call("s"));
  }

  @Test
  void aStatementWhoseClientLeftInTheQueueIsNotTakenForPrepared() {
    Rig rig = oracle.rig.set("default_pool_size=1");
    WireClient leaver = rig.client();
    WireClient next = rig.client();
    WireClient holder = rig.holder();
    rig.enqueue(leaver, prepare("s", "SELECT 5")).close();
    rig.awaitWaiting(0);
    holder.run("COMMIT");
    assertThat(next.send(join(parse("s", "SELECT 5"), call("s"))).readValue()).isEqualTo("5");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "DEALLOCATE ALL",
        "DISCARD ALL",
        "DEALLOCATE PREPARE ALL",
        "DO $$BEGIN EXECUTE 'DEALLOCATE ALL'; END$$"
      })
  void forgettingEverythingAffectsOnlyThatClient(String forget) {
    Twin keeper = oracle.client();
    Twin client = oracle.client();
    keeper.succeeds(prepare("k", "SELECT 1"));
    for (Request[] request : List.of(join(query(forget)), extended(forget))) {
      client.succeeds(parse("s", "SELECT 1"), sync(), query("PREPARE q AS SELECT 2"));
      client.succeeds(request);
      client.fails("26000", call("s"));
      client.fails("26000", "EXECUTE q");
      keeper.sees("1", call("k"));
      keeper.sees("1", call("k"));
    }
  }

  @Test
  void aDiscardThatFailsForgetsNothing() {
    Twin client = oracle.client();
    client.succeeds(prepare("s", "SELECT 1"));
    client.fails("25001", "SELECT 1; DISCARD ALL");
    client.fails("22012", "SELECT 1 / 0; DEALLOCATE ALL");
    client.sees("1", call("s"));
  }

  @Test
  void aCommitThatFailsDoesNotUndoTheCommandBeforeIt() {
    oracle.given("CREATE TABLE once (n int UNIQUE INITIALLY DEFERRED)");
    String doomed = "INSERT INTO once VALUES (1), (1); ";
    Twin client = oracle.client();
    Twin other = oracle.client();
    client.fails("23505", doomed + "PREPARE s AS SELECT 1");
    other.fails("26000", call("s"));
    client.sees("1", "EXECUTE s");
    client.fails("42P05", doomed + "PREPARE s AS SELECT 2");
    client.fails("42703", doomed + "PREPARE t AS SELECT nonsense");
    client.fails("26000", "EXECUTE t");
    client.sees("1", "EXECUTE s");
    client.fails("23505", doomed + "DEALLOCATE s");
    client.fails("26000", "EXECUTE s");
    client.succeeds(prepare("u", "SELECT 3"));
    client.fails("23505", doomed + "DEALLOCATE ALL");
    client.fails("26000", call("u"));
    oracle.assertNoPins();
  }

  @Test
  void anExecutedListOfStatementsShowsOnlyTheClientsOwn() {
    oracle.client().succeeds(prepare("others", "SELECT 1"));
    Twin client = oracle.client();
    client.succeeds(prepare("list", "SELECT array_agg(name) FROM pg_prepared_statements"));
    client.sees("{list}", "EXECUTE list");
  }

  @Test
  void sqlAndTheProtocolShareOneNamespace() {
    Twin client = oracle.client();
    client.succeeds(prepare("wire", "SELECT $1 + 1", 23));
    client.run("PREPARE text (int) AS SELECT $1 + 2");
    client.sees("2", "EXECUTE wire(1)");
    client.sees("3", call("text", "1"));
    client.sees("3", extended("EXECUTE text(1)"));
    client.succeeds(describeStatement("text"), sync());
    client.succeeds(parse("outer", "EXECUTE text(5)"), describeStatement("outer"), sync());
    client.sees("7", call("outer"));
    client.run("EXPLAIN (COSTS off) EXECUTE wire(1)", "CREATE TABLE made AS EXECUTE text(1)");
    client.run("PREPARE ended AS SELECT 1 ;");
    client.run(
        "SELECT name, statement, parameter_types, from_sql FROM pg_prepared_statements ORDER BY 1");
    client.run("DEALLOCATE wire").succeeds(closeStatement("text"), sync());
    client.fails("26000", call("wire", "1"));
    client.fails("26000", "EXECUTE text(1)");
    client.sees("9", join(unnamed("PREPARE text AS SELECT 9"), call("text")));
    oracle.assertNoPins();
  }

  @Test
  void preparingIsNotUndoneByRollback() {
    Twin client = oracle.client().run("BEGIN", "PREPARE q AS SELECT 1");
    client.succeeds(prepare("s", "SELECT 2"));
    client.run("ROLLBACK");
    client.fails("22012", "PREPARE r AS SELECT 3; SELECT 1 / 0; PREPARE never AS SELECT 4");
    client.run("EXECUTE q; EXECUTE r; EXECUTE s").fails("26000", "EXECUTE never");
  }

  @Test
  void aRoutineCanUseAndMakeItsClientsStatements() {
    Twin client = oracle.client().run("PREPARE q AS SELECT 7");
    client.run("DO $$DECLARE n int; BEGIN EXECUTE 'EXECUTE q' INTO n; RAISE NOTICE '%', n; END$$");
    client.run("DO $$BEGIN EXECUTE 'PREPARE hidden AS SELECT 8'; END$$");
    client.sees("8", "EXECUTE hidden");
    oracle.client().fails("26000", "EXECUTE hidden");
  }

  @Test
  void oneTextIsNotSharedAcrossSettingsOrParameterTypes() {
    oracle.given(
        "CREATE SCHEMA s; CREATE TABLE t AS SELECT 1; CREATE TABLE s.t AS SELECT 'x' AS x, 2");
    String sql =
        "SELECT *, $1, '01/02/2020'::date - '2020-01-01', '2020-01-01'::timestamptz FROM t";
    List<Twin> clients = new ArrayList<>();
    for (String set :
        List.of("", "SET search_path = s", "SET DateStyle = DMY", "SET TimeZone = 'Asia/Dubai'")) {
      for (int type : new int[] {23, 25}) {
        clients.add(oracle.client().run(set));
        clients.getLast().succeeds(prepare("s", sql, type));
      }
    }
    for (Twin client : clients) {
      client.succeeds(bind("", "s", "007"), describePortal(""), execute(""), sync());
    }
  }

  @Test
  void aStatementParsedUnderLocalSettingsIsNotSharedWithOthers() {
    String sql = "SELECT '01/02/2020'::date - '2020-01-01'";
    Twin local = oracle.client();
    for (String name : List.of("first", "second")) {
      local.run("BEGIN; SET LOCAL DateStyle = DMY").sees("31", join(parse(name, sql), call(name)));
      local.run("COMMIT");
    }
    Twin client = oracle.client();
    client.succeeds(prepare("s", sql));
    client.sees("1", call("s"));
    client.sees("1", call("s"));
  }

  @Test
  void aTimeLiteralIsNotTakenFromAnotherClientsParse() {
    Rig rig = oracle.rig;
    String sql = "SELECT extract(epoch FROM 'now'::timestamptz)";
    Request[] requests = join(parse("s", sql), call("s"));
    WireClient first = rig.client();
    double earlier = Double.parseDouble(first.send(requests).readValue());
    double later = Double.parseDouble(rig.client().send(requests).readValue());
    assertThat(later).isGreaterThan(earlier);
    assertThat(Double.parseDouble(first.send(call("s")).readValue())).isEqualTo(earlier);
  }

  @Test
  void theUnnamedStatementFollowsItsClientUntilASimpleQuery() {
    Twin client = oracle.client();
    client.fails("26000", call(""));
    client.succeeds(parse("", "SELECT $1::int"), describeStatement(""), sync());
    client.sees("1", call("", "1"));
    client.sees("2", call("", "2"));
    client.run("SELECT 3").fails("26000", call("", "4"));
    client.succeeds(extended("SET work_mem = 555"));
    client.succeeds(call(""));
    client.fails("42601", prepare("", "SELEC"));
    client.fails("26000", call(""));
    client.succeeds(parse("", "SELECT 5"), closeStatement(""), sync());
    client.fails("26000", describeStatement(""), sync());
    oracle.assertNoPins();
  }

  @Test
  void portalsAndStatementsHaveSeparateNames() {
    Twin client = oracle.client();
    client.succeeds(parse("x", "SELECT 1"), bind("x", "x"), closePortal("x"), sync());
    client.sees("1", call("x"));
    client.sees("1", bind("x", "x"), closeStatement("x"), execute("x"), sync());
  }

  @Test
  void aPreparedStatementHasItsEffectsEachTimeItRuns() {
    Twin client = oracle.client();
    client.succeeds(parse("set", "SELECT set_config('app.tenant', $1, false)"), sync());
    client.run("PREPARE take AS SELECT pg_advisory_lock(1)");
    oracle.assertNoPins();
    client.succeeds(call("set", "one"));
    client.sees("one", "SHOW app.tenant");
    client.run("EXECUTE set('two')").sees("two", "SHOW app.tenant");
    oracle.assertNoPins();
    client.run("EXECUTE take").sees("t", "SELECT pg_advisory_unlock(1)");
  }

  @Test
  void twoHundredClientsWithSettingsAndStatementsShareFiveServers() {
    Rig rig = oracle.rig.set("default_pool_size=5", "server_round_robin=0");
    List<WireClient> clients = rig.clients(200);
    Set<String> backends = new HashSet<>();
    for (int i = 0; i < clients.size(); i++) {
      clients
          .get(i)
          .send(
              query("SET app.tenant = " + i + "; PREPARE q AS SELECT " + i),
              parse("s", "SELECT current_setting('app.tenant'), pg_backend_pid()"),
              sync());
    }
    clients.forEach(WireClient::readSuccess);
    clients.forEach(WireClient::readSuccess);
    for (int round = 0; round < 3; round++) {
      clients.forEach(client -> client.send(join(call("s"), query("EXECUTE q"))));
      for (int i = 0; i < clients.size(); i++) {
        List<String> row = clients.get(i).readSuccess().get(1).values();
        assertThat(row.getFirst()).isEqualTo("" + i).isEqualTo(clients.get(i).readValue());
        backends.add(row.getLast());
      }
    }
    assertThat(backends).hasSizeLessThanOrEqualTo(5);
    rig.assertCanHold(5);
  }
}
