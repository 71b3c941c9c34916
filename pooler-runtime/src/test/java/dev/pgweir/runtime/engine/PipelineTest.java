package dev.pgweir.runtime.engine;

import static dev.pgweir.runtime.engine.Requests.call;
import static dev.pgweir.runtime.engine.Requests.extended;
import static dev.pgweir.runtime.engine.Requests.join;
import static dev.pgweir.runtime.engine.Requests.prepare;
import static dev.pgweir.runtime.engine.Requests.unnamed;
import static dev.pgweir.testkit.Request.bind;
import static dev.pgweir.testkit.Request.closeStatement;
import static dev.pgweir.testkit.Request.copyData;
import static dev.pgweir.testkit.Request.copyDone;
import static dev.pgweir.testkit.Request.copyFail;
import static dev.pgweir.testkit.Request.describeStatement;
import static dev.pgweir.testkit.Request.execute;
import static dev.pgweir.testkit.Request.flush;
import static dev.pgweir.testkit.Request.functionCall;
import static dev.pgweir.testkit.Request.parse;
import static dev.pgweir.testkit.Request.query;
import static dev.pgweir.testkit.Request.sync;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.testkit.Fields;
import dev.pgweir.testkit.Reply;
import dev.pgweir.testkit.Request;
import dev.pgweir.testkit.WireClient;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The extended protocol, COPY and fastpath calls, compared with PostgreSQL reply by reply. */
@ExtendWith(LeakCheck.class)
class PipelineTest {
  private static final int INT4DIV = 154;

  @AutoClose private final Oracle oracle = new Oracle();

  @Test
  void anErrorSkipsEverythingUpToSyncAndUndoesTheSkippedParses() {
    Twin client = oracle.client();
    client.succeeds(prepare("known", "SELECT 3"));
    for (String failing : List.of("SELEC 2", "SELECT 1 / 0", "SELECT 1 / (random() * 0)::int")) {
      client.exchange(
          join(
              unnamed("SELECT 1"),
              unnamed(failing),
              parse("skipped", "SELECT 3"),
              closeStatement("known"),
              describeStatement("known"),
              query("SELECT 'skipped too'"),
              call("skipped"),
              sync(),
              call("known")));
      client.fails("26000", call("skipped"));
      client.sees("3", call("known"));
    }
    oracle.assertNoPins();
  }

  @Test
  void anErrorRollsBackTheWritesAndSettingsBeforeItInThePipeline() {
    oracle.given("CREATE TABLE t (n int)");
    Twin client = oracle.client();
    client.fails(
        "22012",
        join(
            extended("INSERT INTO t VALUES (1)"),
            unnamed("INSERT INTO t VALUES (2)"),
            unnamed("SET TimeZone = 'Asia/Dubai'"),
            extended("SELECT 1 / 0")));
    client.sees("1|UTC", "SELECT sum(n), current_setting('TimeZone') FROM t");
  }

  @Test
  void repliesToStatementsThatAServerAlreadyHasKeepTheirPlace() {
    Twin client = oracle.client();
    String huge = "SELECT repeat('x', 3000000)";
    for (int i = 0; i < 4; i++) {
      String name = "s" + i;
      client.succeeds(
          join(
              unnamed(huge),
              parse(name, huge),
              describeStatement(name),
              bind("", name),
              execute(""),
              parse(name + "again", huge),
              closeStatement("never prepared"),
              closeStatement(name),
              call(name + "again")));
    }
  }

  @Test
  void aSuspendedPortalKeepsItsServerUntilSync() {
    Twin client = oracle.client();
    client.succeeds(parse("", "SELECT generate_series(1, 5)"), bind("p", ""), flush());
    client.sees("2", execute("p", 2), flush());
    client.sees("4", execute("p", 2), flush());
    client.sees("5", execute("p", 2), sync());
    client.fails("34000", execute("p", 2), sync());
    oracle.assertNoPins();
  }

  @Test
  void aPortalOutlivesSyncAndItsStatementInsideATransaction() {
    Twin client = oracle.client().run("BEGIN");
    client.succeeds(
        parse("s", "SELECT generate_series(1, 5)"), bind("p", "s"), execute("p", 2), sync());
    client.succeeds(closeStatement("s"), sync());
    client.sees("4", execute("p", 2), sync());
    client.sees("5", "FETCH 1 FROM p");
  }

  @ParameterizedTest
  @ValueSource(strings = {"session", "transaction", "statement"})
  void aPipelineThatIsAbandonedBeforeSyncIsNotCommitted(String mode) {
    Rig rig = oracle.rig.set("pool_mode=" + mode, "default_pool_size=1");
    rig.given("CREATE TABLE t (n int)");
    WireClient client = rig.client();
    client.send(join(unnamed("INSERT INTO t VALUES (1)"), flush())).readUntil("C");
    client.close();
    assertThat(rig.client().value("SELECT count(*) FROM t")).isEqualTo("0");
  }

  @Test
  void aSimpleQueryInsideAPipelineLeavesNothingOpenForTheNextClient() {
    Rig rig = oracle.rig.set("default_pool_size=1");
    rig.given("CREATE TABLE t (n int)");
    WireClient next = rig.client();
    next.run("SELECT 1");
    rig.client().exchange(join(unnamed("INSERT INTO t VALUES (1)"), query("SELECT 1"), sync()));
    assertThat(next.value("SELECT count(*) FROM t")).isEqualTo("1");
  }

  @Test
  void aSkippedQueryIsNotMistakenForTheNext() {
    Twin client = oracle.client();
    client.fails(
        "26000", describeStatement("none"), parse("s", "SELECT 1"), query("EXECUTE s"), sync());
    client.run("SET work_mem = 100").sees("100kB", "SHOW work_mem");
  }

  @Test
  void aLoneSyncOrFlushHoldsNoServer() {
    Twin client = oracle.client();
    client.exchange(sync(), sync());
    client.exchange(flush());
    oracle.assertNoPins();
    client.sees("1", "SELECT 1");
  }

  @Test
  void manyTransactionsInOneWriteAreAnsweredInOrder() {
    List<Object> all = new ArrayList<>();
    for (int i = 0; i < 60; i++) {
      all.add(i % 3 == 0 ? query("SELECT 6 / " + i % 4) : extended("SET application_name = a" + i));
      all.add(i % 7 == 0 ? prepare("s" + i, "SELECT " + i) : call("s" + i / 7 * 7));
    }
    oracle.client().exchange(join(all));
    oracle.assertNoPins();
  }

  @Test
  void everyMessageMayArriveAByteAtATimeOnEitherSide() {
    oracle.rig.link().splitInto(1);
    Twin client = oracle.client();
    client.pooled.client().splitInto(1);
    client.run("SET application_name = split");
    client.sees("42", join(parse("s", "SELECT $1::int"), describeStatement("s"), call("s", "42")));
    client.fails("22P02", call("s", "x"));
  }

  @Test
  void syncsThatTheServerIgnoresDuringCopyHoldNoServer() {
    oracle.given("CREATE TABLE t (n int)");
    Twin client = oracle.client();
    client.succeeds(extended("COPY t FROM STDIN"));
    client.succeeds(copyData("1\n"), sync(), flush(), copyData("2\n"), sync(), copyDone(), sync());
    oracle.assertNoPins();
    client.succeeds(join(extended("COPY t FROM STDIN"), copyData("3\n"), copyDone(), sync()));
    oracle.assertNoPins();
    client.fails("57014", join(extended("COPY t FROM STDIN"), copyFail("no"), sync()));
    oracle.assertNoPins();
    client.sees("6", "SELECT sum(n) FROM t");
  }

  @ParameterizedTest
  @CsvSource({
    "missing, 1, 2", // refused before COPY begins
    "guarded, 1, 2", // refused after CopyInResponse, before the server reads the first Sync
    "t, bad, 1", // refused after the server has ignored the first Sync
  })
  void aCopyThatFailsEarlyGivesAsManyReadiesAsPostgres(String table, String row, int readies) {
    oracle.given(
        """
        CREATE TABLE t (n int); CREATE TABLE guarded (n int);
        CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'no'; END$$;
        CREATE TRIGGER refuse BEFORE INSERT ON guarded EXECUTE FUNCTION refuse()
        """);
    Twin client = oracle.client();
    Request[] start = extended("COPY " + table + " FROM STDIN");
    Request[] rest = {copyData(row + "\n"), copyDone(), sync()};
    for (boolean waits : new boolean[] {false, true}) {
      List<List<String>> heard = new ArrayList<>();
      for (WireClient side : List.of(client.direct.client(), client.pooled.client())) {
        List<Reply> replies = new ArrayList<>();
        if (waits) {
          replies.addAll(side.send(start).readUntil("GE"));
        }
        side.send(waits ? rest : join(start, rest));
        for (int i = 0; i < readies; i++) {
          replies.addAll(side.readUntilReady());
        }
        heard.add(Reply.transcript(replies));
      }
      assertThat(heard.getLast()).isEqualTo(heard.getFirst());
      oracle.assertNoPins();
      client.sees("1", "SELECT 1");
    }
  }

  @Test
  void copyMessagesThatArriveAfterTheErrorHoldNoServer() {
    oracle.given("CREATE TABLE t (n int CHECK (n > 0))");
    Twin client = oracle.client();
    for (Request last : List.of(copyDone(), copyFail("late"), copyData("3\n"))) {
      for (WireClient side : List.of(client.direct.client(), client.pooled.client())) {
        side.send(query("COPY t FROM STDIN"), copyData("-1\n"));
        assertThat(Reply.types(side.readUntilReady())).isEqualTo("GEZ");
        side.send(copyData("2\n"), last);
      }
      oracle.assertNoPins();
      client.sees("0", "SELECT count(*) FROM t");
    }
  }

  @Test
  void copyRunsInBothDirectionsAndAmongOtherStatements() {
    oracle.given("CREATE TABLE t (n int)");
    Twin client = oracle.client();
    client.succeeds(
        query("SET work_mem = 999; COPY t FROM STDIN; COPY t TO STDOUT; COPY t FROM STDIN"));
    client.succeeds(copyData("1\n2"), copyData("\n"), copyDone());
    client.succeeds(copyData("3\n"), copyDone());
    client.succeeds(extended("COPY t TO STDOUT (FORMAT binary)"));
    client.succeeds(prepare("load", "COPY t FROM STDIN"));
    client.succeeds(join(call("load"), copyData("4\n"), copyDone(), sync()));
    client.fails("22012", "COPY (SELECT 1 / (3 - n) FROM t) TO STDOUT");
    client.sees("10|999kB", "SELECT sum(n), current_setting('work_mem') FROM t");
    oracle.assertNoPins();
  }

  @Test
  void aClientThatLeavesDuringCopyLoadsNothing() {
    Rig rig = oracle.rig.set("default_pool_size=1");
    rig.given("CREATE TABLE t (n int)");
    WireClient client = rig.client();
    client.send(query("COPY t FROM STDIN"), copyData("1\n")).readUntil("G");
    client.close();
    assertThat(rig.client().value("SELECT count(*) FROM t")).isEqualTo("0");
  }

  @Test
  void fastpathCallsAreAnsweredAndRunWithTheClientsSettings() {
    int currentSetting = oid("current_setting(text)");
    Twin client = oracle.client().run("SET work_mem = '3MB'");
    assertThat(client.succeeds(functionCall(INT4DIV, "6", "3"))).contains("FunctionResult 2");
    assertThat(client.succeeds(functionCall(currentSetting, "work_mem")))
        .contains("FunctionResult 3MB");
    client.fails("22012", functionCall(INT4DIV, "6", "0"));
    client.succeeds(functionCall(oid("repeat(text, int)"), "ab", "1000000"));
    oracle.assertNoPins();
  }

  @Test
  void stateMadeByAFastpathCallStaysWithItsClient() {
    Twin client = oracle.client();
    client.succeeds(functionCall(oid("pg_advisory_lock(bigint)"), "5"));
    client.sees("t", "SELECT pg_advisory_unlock(5)");
    client.succeeds(functionCall(oid("set_config(text, text, bool)"), "app.tenant", "fast", "f"));
    client.sees("fast", "SHOW app.tenant");
  }

  @Test
  void malformedMessagesGetPostgresOwnErrors() {
    Twin client = oracle.client();
    for (char type : "PBDECF".toCharArray()) {
      client.fails("08P01", Request.of(type, new Fields()), sync());
      client.fails("08P01", Request.of(type, new Fields().int8('S')), sync());
    }
    client.fails("08P01", Request.of('Q', new Fields().int8('x')));
    client.fails("08P01", Request.of('Q', new Fields().string("SET work_mem = 77").int8('x')));
    client.fails("08P01", Request.of('D', new Fields().int8('X').string("")), sync());
    client.fails(
        "08P01", Request.of('P', new Fields().string("s").string("SELECT 1").int16(9)), sync());
    client.sees("4MB", "SHOW work_mem");
    oracle.assertNoPins();
  }

  @ParameterizedTest
  @CsvSource({"63, 4", "112, 4", "81, 3", "81, -1", "83, 2000000", "81, 2000000000"})
  void aFrameThatPostgresWouldRefuseEndsOnlyItsOwnConnection(int type, int length) {
    Twin bystander = oracle.client();
    Twin client = oracle.client();
    for (WireClient side : List.of(client.direct.client(), client.pooled.client())) {
      side.sendBytes(new Fields().int8(type).int32(length).toBytes());
      assertThat(Reply.types(side.readUntilClosed())).matches("E?");
    }
    bystander.sees("1", "SELECT 1");
    oracle.assertNoPins();
  }

  @Test
  void aTextBehindAChangeOfStringSyntaxIsNotReadByTheOldRules() {
    Twin client = oracle.client();
    client.succeeds(
        query("SET standard_conforming_strings = off"),
        query("SELECT 'a\\'', set_config('app.tenant', 'mine', false) --'"));
    client.sees("mine", "SHOW app.tenant");
  }

  @Test
  void theQueryAfterOneThatWasNeverSentIsReadForItself() {
    Twin client = oracle.client();
    client.run("BEGIN", "CREATE TABLE gone ()", "PREPARE p AS TABLE gone", "ROLLBACK");
    client.fails("42P01", "EXECUTE p");
    client.run("SET work_mem = '3MB'");
    client.sees("3MB", "SHOW work_mem");
  }

  @Test
  void aSettingThatALibraryLaterForbidsDoesNotEndTheNextClient() {
    oracle.rig.set("default_pool_size=1");
    WireClient careless = oracle.rig.client();
    WireClient next = oracle.rig.client();
    careless.run("SET plpgsql.variable_conflict = use_column");
    careless.run("DO $$BEGIN END$$");

    assertThat(next.value("SHOW plpgsql.variable_conflict")).isEqualTo("error");
  }

  private int oid(String function) {
    return Integer.parseInt(oracle.rig.sql("SELECT '" + function + "'::regprocedure::oid"));
  }
}
