package dev.pgweir.runtime.engine;

import static dev.pgweir.runtime.engine.Requests.call;
import static dev.pgweir.runtime.engine.Requests.prepare;
import static dev.pgweir.runtime.engine.Rig.assertEndedBy;
import static dev.pgweir.runtime.engine.Rig.await;
import static dev.pgweir.testkit.Request.query;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pgweir.testkit.Reply;
import dev.pgweir.testkit.TcpProxy;
import dev.pgweir.testkit.TestPostgres;
import dev.pgweir.testkit.WireClient;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Servers that are opened, lost, paused, replaced and drained. */
@ExtendWith(LeakCheck.class)
class ServerLifeTest {
  private static final String PID = "SELECT pg_backend_pid()";

  @AutoClose private final Rig rig = new Rig().set("pool_mode=transaction", "default_pool_size=2");

  @Test
  void theConnectQueryRunsOnceOnEachServerAndItsSettingsStay() {
    rig.given("CREATE TABLE opened (pid int)");
    rig.entry("connect_query='INSERT INTO opened SELECT pg_backend_pid(); SET work_mem = 777'");
    rig.assertCanHold(2);
    WireClient client = rig.client();
    client.run("SET TimeZone = 'Asia/Dubai'");
    assertThat(rig.admin(rig.database).rows("TABLE opened"))
        .containsExactlyInAnyOrderElementsOf(rig.backends());
    assertThat(client.value("SHOW work_mem")).isEqualTo("777kB");
    rig.set("default_pool_size=1");
    rig.awaitBackends(1);
    client.run("SELECT pg_advisory_lock(1)");
    client.close();
    assertThat(rig.client().value("SHOW work_mem")).isEqualTo("777kB");
  }

  @Test
  void settingsThatTheConnectQueryMakesInARoutineStay() {
    rig.given(
        "CREATE PROCEDURE init() LANGUAGE sql AS 'SET app.region = north; SET work_mem = 777'");
    rig.set("default_pool_size=1").entry("connect_query='CALL init()'");
    WireClient client = rig.client();
    rig.client().run("SET app.other = 1");
    assertThat(client.rows("SELECT current_setting('app.region'), current_setting('work_mem')"))
        .containsExactly("north|777kB");
  }

  @Test
  void postgresOwnLoginErrorReachesTheClient() {
    assertThatThrownBy(rig.login().database("missing")::connect)
        .hasMessage("FATAL 3D000 database \"missing\" does not exist");
  }

  @Test
  void anIdleServerThatIsKilledIsNotNoticed() {
    WireClient client = rig.client();
    client.send(prepare("s", "SHOW work_mem")).readSuccess();
    client.run("SET work_mem = 100");
    terminateBackends();
    rig.awaitServers(0);
    assertThat(client.send(call("s")).readValue()).isEqualTo("100kB");
  }

  @ParameterizedTest
  @ValueSource(strings = {"BEGIN", "SELECT pg_advisory_lock(1)"})
  void aClientWhoseServerIsKilledWithItsStateIsToldAtOnce(String hold) {
    WireClient client = rig.client();
    client.run(hold);
    terminateBackends();
    assertEndedBy(client, "57P01", "terminating connection due to administrator command");
  }

  @Test
  void aWriteWhoseServerIsLostIsNeverSentAgain() {
    rig.given("CREATE SEQUENCE runs");
    rig.closeGate();
    TcpProxy link = rig.link();
    WireClient client = rig.client().send(query("SELECT nextval('runs'); " + Rig.AT_GATE));
    rig.awaitBlocked(1);
    link.reset();
    assertEndedBy(client, "08", "");
    rig.openGate();
    assertThat(rig.client().value("SELECT nextval('runs')")).isEqualTo("2");
  }

  @Test
  void clientsWaitOutARestartOfPostgres() {
    try (TestPostgres postgres = TestPostgres.builder().start();
        Rig own = new Rig(postgres).set("pool_mode=transaction", "server_login_retry=0.1")) {
      WireClient client = own.client();
      client.run("SET work_mem = 100");
      postgres.stop();
      own.awaitServers(0);
      own.enqueue(client, "SHOW work_mem");
      postgres.start();
      assertThat(client.readValue()).isEqualTo("100kB");
    }
  }

  @Test
  void aPauseWaitsForTransactionsClosesTheServersAndQueuesClients() {
    WireClient waiter = rig.client();
    WireClient holder = rig.holder();
    CompletableFuture<?> paused = rig.engine().pools().pause(null);
    holder.run("SELECT 1");
    rig.enqueue(waiter, "SELECT 1");
    assertThat(paused).isNotDone();
    holder.run("COMMIT");
    await().until(paused::isDone);
    rig.awaitBackends(0);
    assertThat(waiter.isSilentFor(Rig.MOMENT)).isTrue();
    rig.engine().pools().resume(null);
    assertThat(waiter.readValue()).isEqualTo("1");
  }

  @Test
  void aChangedEntryRetiresServersAsTheyComeFree() {
    WireClient client = rig.holder();
    String backend = client.value(PID);
    rig.set("query_wait_timeout=100");
    client.run("COMMIT");
    assertThat(rig.backends()).contains(backend);
    client.run("BEGIN");
    String moved = rig.newDatabase();
    rig.entry("dbname=" + moved);
    assertThat(client.value("SELECT current_database()")).isEqualTo(rig.database);
    client.run("COMMIT");
    assertThat(client.value("SELECT current_database()")).isEqualTo(moved);
  }

  @Test
  void fastCloseEndsASessionOnARetiredServerAtItsNextTransactionBoundary() {
    WireClient client = rig.set("pool_mode=session", "server_fast_close=1").holder();
    rig.entry("dbname=" + rig.newDatabase());
    client.run("SELECT 1");
    client.run("COMMIT");
    assertEndedBy(client, "57P01", "");
  }

  @Test
  void roundRobinUsesEveryServerWhereTheDefaultKeepsToOne() {
    rig.assertCanHold(2);
    WireClient client = rig.client();
    Supplier<Long> used =
        () -> IntStream.range(0, 4).mapToObj(_ -> client.value(PID)).distinct().count();
    await().until(() -> used.get() == 1);
    rig.set("server_round_robin=1");
    assertThat(used.get()).isEqualTo(2);
  }

  @ParameterizedTest
  @ValueSource(strings = {"session", "transaction"})
  void aDrainEndsEachClientAtItsNextTransactionBoundary(String mode) {
    WireClient idle = rig.set("pool_mode=" + mode).client();
    WireClient holder = rig.holder();
    rig.engine().sessions().drain();
    assertEndedBy(idle, "57P01", "");
    if (mode.equals("session")) {
      holder.run("COMMIT");
      holder.run("BEGIN");
      rig.engine().pools().drainSessions().join();
    }
    holder.run("SELECT 1");
    assertThat(Reply.transcript(holder.send(query("COMMIT")).readUntil("C")))
        .containsExactly("Complete COMMIT");
    assertEndedBy(holder, "57P01", "");
  }

  @Test
  void theLoginNoticeIsSent() {
    WireClient client = rig.set("login_notify_message=mind the gap").client();
    assertThat(Reply.transcript(client.greeting()))
        .anyMatch(line -> line.matches("NOTICE .* mind the gap"));
  }

  private void terminateBackends() {
    rig.backends().forEach(pid -> rig.sql("SELECT pg_terminate_backend(" + pid + ", 30000)"));
  }
}
