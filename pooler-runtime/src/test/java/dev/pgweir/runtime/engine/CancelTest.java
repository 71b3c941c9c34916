package dev.pgweir.runtime.engine;

import static dev.pgweir.runtime.engine.Requests.call;
import static dev.pgweir.runtime.engine.Requests.extended;
import static dev.pgweir.runtime.engine.Requests.join;
import static dev.pgweir.runtime.engine.Requests.prepare;
import static dev.pgweir.runtime.engine.Requests.unnamed;
import static dev.pgweir.runtime.engine.Rig.await;
import static dev.pgweir.testkit.Request.flush;
import static dev.pgweir.testkit.Request.parse;
import static dev.pgweir.testkit.Request.query;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pgweir.testkit.Reply;
import dev.pgweir.testkit.Request;
import dev.pgweir.testkit.TcpProxy;
import dev.pgweir.testkit.WireClient;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A cancel request reaches its own client's statement, and never another's. */
@ExtendWith(LeakCheck.class)
class CancelTest {
  @AutoClose private final Rig rig = new Rig().set("pool_mode=transaction", "default_pool_size=1");

  @ParameterizedTest
  @CsvSource({"session, 0", "transaction, 0", "transaction, 2", "statement, 2"})
  void aRunningQueryIsCancelledThoughThePoolAndTheClientLimitAreFull(
      String mode, int minorVersion) {
    rig.set("pool_mode=" + mode, "max_client_conn=1", "max_db_connections=1").closeGate();
    WireClient client = rig.connect(rig.login().minorVersion(minorVersion));
    assertThat(client.cancelKey().length > 4).isEqualTo(minorVersion == 2);
    client.send(query(Rig.AT_GATE));
    rig.awaitBlocked(1);
    client.cancel();
    assertCancelled(client);
    assertThat(client.value("SELECT 1")).isEqualTo("1");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SET work_mem = 100",
        "SET statement_timeout = '1h'",
        "SELECT nextval('s')",
        "DO $$BEGIN EXECUTE 'SELECT 1'; END$$"
      })
  void aQueryIsCancelledWhateverTheServersLastClientLeftToBeUndone(String left) {
    rig.given("CREATE SEQUENCE s");
    rig.closeGate();
    WireClient other = rig.client();
    WireClient client = rig.client().send(prepare("gate", Rig.AT_GATE));
    client.readSuccess();
    for (Request[] form : List.of(join(query(Rig.AT_GATE)), extended(Rig.AT_GATE), call("gate"))) {
      other.run(left);
      client.send(form);
      rig.awaitBlocked(1);
      client.cancel();
      assertCancelled(client);
    }
  }

  @Test
  void aQueuedStatementIsCancelledAndNeverRuns() {
    rig.given("CREATE TABLE t (n int)");
    WireClient client = rig.client();
    WireClient holder = rig.holder();
    String write = "INSERT INTO t VALUES (1)";
    for (Request[] requests : List.of(join(query(write)), join(parse("s", write), call("s")))) {
      rig.enqueue(client, requests).cancel();
      assertCancelled(client);
      rig.awaitWaiting(0);
    }
    holder.run("COMMIT");
    assertThat(client.value("SELECT count(*) FROM t")).isEqualTo("0");
  }

  @Test
  void cancellingAQueuedPipelineSkipsToItsSyncAndRunsWhatFollows() {
    WireClient client = rig.client();
    WireClient holder = rig.holder();
    rig.enqueue(client, join(unnamed("SELECT 1"), flush())).cancel();
    assertThat(client.readUntil("E").getLast().sqlState()).isEqualTo("57014");
    client.send(join(extended("SELECT 2"), query("SELECT 3")));
    assertThat(Reply.types(client.readUntilReady())).isEqualTo("Z");
    holder.run("COMMIT");
    assertThat(client.readValue()).isEqualTo("3");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 30_000})
  void whatIsQueuedBehindACancelledBeginDoesNotRunWithoutIt(int size) {
    rig.given("CREATE TABLE t (v text)");
    WireClient client = rig.client();
    WireClient holder = rig.holder();
    Request[] write = extended("INSERT INTO t VALUES ($1)", "x".repeat(size));
    for (Request[] begin : List.of(join(query("BEGIN")), extended("BEGIN"))) {
      rig.enqueue(client, join(begin, write)).cancel();
      assertCancelled(client);
      assertCancelled(client);
    }
    holder.run("COMMIT");
    assertThat(client.value("SELECT count(*) FROM t")).isEqualTo("0");
  }

  @ParameterizedTest
  @ValueSource(ints = {1_000, 3_000})
  void noneOfALongQueuedPipelineRunsAfterACancel(int writes) {
    rig.given("CREATE TABLE t (n int)");
    WireClient client = rig.client();
    WireClient holder = rig.holder();
    // 32 bytes each, so that the pooler's reads end between two of them.
    Request write = query("INSERT INTO t VALUES (111)");
    rig.enqueue(client, join(query("%-26s".formatted("BEGIN")), Collections.nCopies(writes, write)))
        .cancel();
    holder.run("COMMIT");
    if (writes * 32 < 64 * 1024) {
      IntStream.rangeClosed(0, writes).forEach(_ -> assertCancelled(client));
      assertThat(client.value("SELECT 1")).isEqualTo("1");
    } else {
      Rig.assertEndedBy(client, "57014", "canceling statement");
    }
    assertThat(holder.value("SELECT count(*) FROM t")).isEqualTo("0");
  }

  @Test
  void aRollbackBehindACancelledStatementThatWasBeingParsedAgainWorks() {
    rig.given("CREATE TABLE t (n int)");
    WireClient client = rig.client().send(prepare("s", "SELECT * FROM t"));
    client.readSuccess();
    rig.client().run("SELECT count(*) FROM pg_prepared_statements");
    rig.sql("BEGIN; LOCK t");
    client.send(join(unnamed("BEGIN"), call("s"), query("ROLLBACK")));
    rig.awaitBlocked(1);
    client.cancel();
    assertThat(client.readUntilReady().toString()).contains("ERROR 57014").endsWith("Ready E]");
    assertThat(Reply.types(client.readUntilReady())).isEqualTo("CZ");
    rig.sql("COMMIT");
  }

  @Test
  void aQueuedJdbcTransactionThatTimesOutWritesNothing() throws SQLException {
    rig.given("CREATE TABLE t (n int)");
    String url =
        "jdbc:postgresql://127.0.0.1:%d/%s"
            .formatted(rig.login().address().getPort(), rig.database);
    try (var connection = DriverManager.getConnection(url, Rig.USER, "");
        var statement = connection.createStatement()) {
      WireClient holder = rig.holder();
      connection.setAutoCommit(false);
      statement.setQueryTimeout(1);
      assertThatThrownBy(() -> statement.execute("INSERT INTO t VALUES (1)"))
          .hasMessageContaining("canceling statement");
      holder.run("COMMIT");
      connection.rollback();
      statement.setQueryTimeout(0);
      statement.execute("INSERT INTO t VALUES (2)");
      connection.commit();
    }
    assertThat(rig.sql("SELECT sum(n) FROM t")).isEqualTo("2");
  }

  @Test
  void aPreparedStatementOnALockedTableHoldsUpOnlyItsOwnUse() {
    rig.given("CREATE TABLE t (n int)");
    WireClient client = rig.client();
    client.run("PREPARE p AS SELECT * FROM t");
    rig.client().run("SELECT 1");
    rig.sql("BEGIN; LOCK t");
    assertThat(client.value("SHOW lock_timeout")).isEqualTo("0");
    rig.sql("COMMIT");
    client.run("EXECUTE p");
  }

  /** Each step leaves the pooler work to do between the client's statements. */
  @ParameterizedTest
  @ValueSource(strings = {"SET work_mem = 100", "DO $$BEGIN EXECUTE 'SELECT 1'; END$$", "BEGIN"})
  void cancelsAtAnyMomentLeaveEachRequestAnsweredAndTheServerFree(String step) {
    WireClient client = rig.client();
    WireClient other = rig.client();
    client.send(prepare("s", "SELECT pg_sleep(0.001)")).readSuccess();
    client.run("PREPARE p AS SELECT 1");
    var forms = List.of(call("s"), extended("SELECT 1"), join(query("EXECUTE p")));
    var random = new Random(1);
    CompletableFuture<Void> flood = flood(client);
    while (!flood.isDone()) {
      client.query(step);
      assertThat(client.exchange(forms.get(random.nextInt(forms.size()))).toString())
          .containsAnyOf("SELECT 1", "ERROR 57014", "ERROR 25P02");
      while (!client.query("ROLLBACK").toString().endsWith("Ready I]")) {}
      other.run("DEALLOCATE ALL; SELECT count(*) FROM pg_prepared_statements");
    }
    rig.assertCanHold(1);
  }

  @Test
  void anIdleClientsCancelAndAWrongKeyDoNothing() {
    rig.closeGate();
    WireClient idle = rig.client();
    idle.run("SELECT 1");
    WireClient running = rig.client().send(query(Rig.AT_GATE));
    rig.awaitBlocked(1);
    idle.cancel();
    byte[] wrong = running.cancelKey();
    wrong[3]++;
    WireClient.cancel(rig.login(), running.processId(), wrong);
    WireClient.cancel(rig.login(), running.processId(), Arrays.copyOf(running.cancelKey(), 8));
    assertThat(running.isSilentFor(Rig.MOMENT)).isTrue();
    rig.openGate();
    running.readSuccess();
    idle.run("SELECT 1");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aServerIsNotHandedOnWhileACancelIsOnItsWay(boolean arrives) {
    TcpProxy link = rig.link();
    WireClient next = rig.set("cancel_wait_timeout=" + (arrives ? 100 : 0.2)).client();
    rig.closeGate();
    WireClient first = rig.client().send(query(Rig.AT_GATE));
    rig.awaitBlocked(1);
    String backend = rig.backends().getFirst();
    rig.enqueue(next, "SELECT pg_backend_pid(), pg_sleep(0.2)");
    int connections = link.accepted();
    link.stallNew();
    CompletableFuture<Void> cancel =
        CompletableFuture.runAsync(first::cancel, Thread::startVirtualThread);
    await().until(() -> link.accepted() > connections);
    rig.openGate();
    first.readSuccess();
    if (arrives) {
      assertThat(rig.backends("wait_event = 'PgSleep'")).isEmpty();
      assertThat(next.isSilentFor(Duration.ofMillis(300))).isTrue();
    } else {
      // A cancel that was given up on may still land, so its server is of no more use.
      await().until(() -> !rig.backends().contains(backend));
    }
    link.resume();
    next.readSuccess();
    cancel.join();
  }

  @Test
  void aFloodOfCancelsHitsNeitherOtherClientsNorThePoolersOwnQueries() {
    rig.set("default_pool_size=2");
    WireClient target = rig.client();
    WireClient bystander = rig.client();
    target.run("SET work_mem = 100");
    bystander.run("SET work_mem = 200");
    CompletableFuture<Void> flood = flood(target);
    for (int i = 0; i < 50 || !flood.isDone(); i++) {
      target.send(
          query("SET app.tenant = " + i + "; SELECT current_setting('work_mem'), pg_sleep(0.001)"));
      bystander.send(query("SELECT current_setting('work_mem'), pg_sleep(0.001)"));
      assertThat(target.readUntilReady().toString())
          .containsAnyOf("DataRow 100kB", "ERROR 57014")
          .endsWith("Ready I]");
      assertThat(bystander.readValue()).isEqualTo("200kB");
    }
    flood.join();
    rig.assertCanHold(2);
  }

  private static CompletableFuture<Void> flood(WireClient target) {
    return CompletableFuture.allOf(
        IntStream.range(0, 4)
            .mapToObj(_ ->
                CompletableFuture.runAsync(
                    () -> IntStream.range(0, 100).forEach(_ -> target.cancel()),
                    Thread::startVirtualThread))
            .toArray(CompletableFuture[]::new));
  }

  private static void assertCancelled(WireClient client) {
    assertThat(Reply.transcript(client.readUntilReady()))
        .endsWith("ERROR 57014 canceling statement due to user request", "Ready I");
  }
}
