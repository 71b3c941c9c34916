package dev.pgweir.runtime.engine;

import static dev.pgweir.runtime.engine.Requests.call;
import static dev.pgweir.runtime.engine.Requests.extended;
import static dev.pgweir.runtime.engine.Requests.join;
import static dev.pgweir.runtime.engine.Requests.prepare;
import static dev.pgweir.runtime.engine.Rig.assertEndedBy;
import static dev.pgweir.testkit.Request.parse;
import static dev.pgweir.testkit.Request.query;
import static dev.pgweir.testkit.Request.sync;
import static dev.pgweir.testkit.Request.terminate;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.testkit.Reply;
import dev.pgweir.testkit.Request;
import dev.pgweir.testkit.WireClient;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** When each mode gives a server back, and what a live change of mode does to clients. */
@ExtendWith(LeakCheck.class)
class PoolModeTest {
  private static final String PID = "SELECT pg_backend_pid()";

  @AutoClose private final Rig rig = new Rig();

  @ParameterizedTest
  @ValueSource(ints = {1, 4})
  void sessionModeKeepsAServerUntilTheClientLeavesAndThenResetsIt(int loops) {
    rig.set("event_loops=" + loops, "default_pool_size=1");
    WireClient first = rig.client();
    WireClient second = rig.client();
    String backend = first.value(PID);
    first.run("SET work_mem = 100; PREPARE q AS SELECT 1; CREATE TEMP TABLE scratch (); LISTEN x");
    first.run("SELECT pg_advisory_lock(1); SET ROLE " + Rig.GUEST);
    rig.enqueue(second, PID);
    assertThat(first.value(PID)).isEqualTo(backend);
    first.send(terminate());
    assertThat(second.readValue()).isEqualTo(backend);
    assertAsNew(second);
    second.run("PREPARE q AS SELECT 2");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 4})
  void transactionModeKeepsAServerUntilTheTransactionEnds(int loops) {
    rig.set("event_loops=" + loops, "pool_mode=transaction", "default_pool_size=1");
    WireClient second = rig.client();
    WireClient first = rig.holder();
    String backend = first.value(PID);
    rig.enqueue(second, PID);
    first.query("SELECT 1 / 0");
    assertThat(second.isSilentFor(Rig.MOMENT)).isTrue();
    first.run("ROLLBACK");
    assertThat(second.readValue()).isEqualTo(backend).isEqualTo(first.value(PID));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 4})
  void statementModeSharesAServerAndRefusesTransactionBlocks(int loops) {
    rig.set("event_loops=" + loops, "pool_mode=statement", "default_pool_size=1");
    rig.given("CREATE TABLE t (n int)");
    WireClient other = rig.client();
    for (Request[] begin :
        List.of(join(query("BEGIN; INSERT INTO t VALUES (1)")), extended("BEGIN"))) {
      WireClient client = rig.client();
      client.run("SET work_mem = 100; BEGIN; INSERT INTO t VALUES (10); COMMIT");
      assertThat(client.value(PID)).isEqualTo(other.value(PID));
      assertThat(client.value("SHOW work_mem")).isEqualTo("100kB");
      assertEndedBy(
          client.send(begin), "", "transaction blocks not allowed in statement pooling mode");
    }
    assertThat(other.value("SELECT sum(n) FROM t")).isEqualTo("20");
  }

  @ParameterizedTest
  @CsvSource({"session, 1", "session, 4", "transaction, 1", "transaction, 4"})
  void anAbandonedTransactionIsRolledBack(String mode, int loops) {
    rig.set("event_loops=" + loops, "pool_mode=" + mode, "default_pool_size=1");
    rig.given("CREATE TABLE t (n int)");
    List<Consumer<WireClient>> exits =
        List.of(WireClient::close, WireClient::reset, client -> client.send(terminate()));
    for (Consumer<WireClient> exit : exits) {
      WireClient client = rig.holder();
      client.run("SET work_mem = 100; INSERT INTO t VALUES (1); SELECT pg_advisory_lock(1)");
      exit.accept(client);
    }
    WireClient next = rig.client();
    assertThat(Reply.transcript(next.run("SELECT count(*) FROM t")))
        .contains("DataRow 0", "Ready I");
    assertAsNew(next);
  }

  @ParameterizedTest
  @ValueSource(strings = {"session", "transaction"})
  void aWriteSentJustBeforeTerminateStillRuns(String mode) {
    rig.set("pool_mode=" + mode).given("CREATE TABLE t (n int)");
    WireClient client = rig.client();
    client.run("SELECT 1");
    client.send(query("INSERT INTO t SELECT 1 FROM pg_sleep(0.05)"), terminate());
    assertThat(Reply.transcript(client.readUntilClosed()))
        .containsExactly("Complete INSERT 0 1", "Ready I");
    assertThat(rig.sql("SELECT count(*) FROM t")).isEqualTo("1");
  }

  @Test
  void aSwitchToTransactionModeKeepsEverySessionsState() {
    try (Oracle oracle = new Oracle()) {
      oracle.rig.set("pool_mode=session", "default_pool_size=4");
      Twin movable = oracle.client(login -> login.parameter("work_mem", "9MB"));
      Twin pinned = oracle.client();
      movable.run("SET TimeZone = 'Asia/Dubai'; SET app.tenant = seven; PREPARE q AS SELECT 1");
      movable.succeeds(parse("a", "SELECT 2"), parse("", "SELECT 3"), sync());
      pinned.run("SELECT pg_advisory_lock(1)", "CREATE TEMP TABLE scratch ()", "BEGIN");
      oracle.rig.set("pool_mode=transaction", "default_pool_size=2");
      oracle.visit(3, true);
      movable.sees("3", call(""));
      pinned.run("SET work_mem = 100", "COMMIT", Oracle.HOLDINGS, Oracle.SETTINGS);
      movable.run(Oracle.SETTINGS, "EXECUTE q").sees("2", call("a"));
      pinned.run("DISCARD ALL");
      oracle.assertNoPins();

      oracle.rig.set("pool_mode=session", "default_pool_size=4");
      movable.run(Oracle.SETTINGS, "EXECUTE q", "RESET ALL", Oracle.SETTINGS).sees("2", call("a"));
    }
  }

  @Test
  void aSwitchToTransactionModeServesTheClientsThatWereQueued() {
    rig.set("default_pool_size=1");
    WireClient idle = rig.client();
    WireClient waiter = rig.client();
    idle.run("SET work_mem = 100");
    rig.enqueue(waiter, "SHOW work_mem");
    rig.set("pool_mode=transaction");
    assertThat(waiter.readValue()).isEqualTo("4MB");
    assertThat(idle.value("SHOW work_mem")).isEqualTo("100kB");
  }

  @Test
  void aSwitchToSessionModeTakesHoldAtTheNextTransaction() {
    rig.set("pool_mode=transaction", "default_pool_size=1");
    WireClient first = rig.client();
    WireClient second = rig.client();
    rig.set("pool_mode=session");
    first.run("SELECT 1");
    rig.enqueue(second, "SELECT 2");
    first.close();
    assertThat(second.readValue()).isEqualTo("2");
  }

  @Test
  void aSwitchToStatementModeLetsAnOpenTransactionFinish() {
    rig.set("pool_mode=transaction");
    WireClient client = rig.holder();
    rig.set("pool_mode=statement");
    client.run("SELECT 1");
    client.run("COMMIT");
    assertEndedBy(client.send(query("BEGIN")), "", "transaction blocks not allowed");
  }

  @Test
  void aUsersModeOutranksTheDatabasesWhichOutranksTheDefault() {
    rig.set("pool_mode=session", "default_pool_size=1").entry("pool_mode=transaction");
    rig.users(Rig.OTHER_USER + " = pool_mode=statement");
    rig.holder().run("COMMIT");
    rig.assertCanHold(1);
    WireClient other = rig.connect(rig.login().user(Rig.OTHER_USER));
    assertEndedBy(other.send(query("BEGIN")), "", "transaction blocks not allowed");
  }

  @Test
  void theResetQueryRunsAfterASessionOrIfAskedAfterEachTransaction() {
    rig.given("CREATE TABLE resets ()");
    rig.set("default_pool_size=1", "server_reset_query=INSERT INTO resets DEFAULT VALUES");
    String count = "SELECT count(*) FROM resets";
    WireClient first = rig.client();
    int before = Integer.parseInt(first.value(count));
    first.close();
    rig.set("pool_mode=session");
    WireClient client = rig.client();
    assertThat(client.value(count)).isEqualTo("" + (before + 1));
    rig.set("pool_mode=transaction");
    client.run("SET work_mem = 100");
    int settled = Integer.parseInt(client.value(count));
    assertThat(client.value(count)).isEqualTo("" + settled);
    rig.set("server_reset_query_always=1");
    client.run("SELECT 1");
    assertThat(Integer.parseInt(client.value(count))).isGreaterThan(settled);
    rig.set("server_reset_query=DISCARD ALL");
    client.send(prepare("s", "SHOW work_mem")).readSuccess();
    assertThat(client.send(call("s")).readValue()).isEqualTo("100kB");
  }

  @Test
  void simpleQueriesCanBeForbidden() {
    WireClient client = rig.set("disable_pqexec=1").client();
    assertThat(client.send(extended("SELECT 1")).readValue()).isEqualTo("1");
    assertEndedBy(client.send(query("SELECT 1")), "", "PQexec disallowed");
  }

  private void assertAsNew(WireClient client) {
    String look = Oracle.SETTINGS + ";" + Oracle.HOLDINGS;
    assertThat(client.rows(look)).isEqualTo(rig.connect(rig.directLogin()).rows(look));
  }
}
