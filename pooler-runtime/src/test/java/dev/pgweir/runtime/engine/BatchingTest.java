package dev.pgweir.runtime.engine;

import static dev.pgweir.runtime.engine.Requests.call;
import static dev.pgweir.runtime.engine.Requests.extended;
import static dev.pgweir.runtime.engine.Requests.join;
import static dev.pgweir.runtime.engine.Requests.prepare;
import static dev.pgweir.runtime.engine.Rig.assertEndedBy;
import static dev.pgweir.runtime.engine.Rig.await;
import static dev.pgweir.testkit.Request.query;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.runtime.pool.PoolView;
import dev.pgweir.testkit.Reply;
import dev.pgweir.testkit.Request;
import dev.pgweir.testkit.WireClient;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The six rules that keep the batching of queued reads invisible. */
@ExtendWith(LeakCheck.class)
class BatchingTest {
  /** One shape, whose literal decides which partition it reads and how long its reply is. */
  private static final String READ = "SELECT repeat(v, %d) FROM part WHERE k = %d";

  private static final int LOCKED = 0;

  @AutoClose private final Rig rig = new Rig().set("pool_mode=transaction", "default_pool_size=1");
  private List<WireClient> clients;
  private WireClient holder;
  private WireClient locker;

  @BeforeEach
  void connect() {
    rig.given(
        """
        CREATE TABLE part (k int, v text) PARTITION BY LIST (k);
        CREATE TABLE locked PARTITION OF part FOR VALUES IN (0);
        CREATE TABLE open PARTITION OF part DEFAULT;
        INSERT INTO part SELECT k, 'v' || k FROM generate_series(0, 9) k;
        CREATE SEQUENCE counter; CREATE VIEW counted AS SELECT nextval('counter');
        CREATE FUNCTION bump() RETURNS bigint LANGUAGE plpgsql AS $$BEGIN RETURN nextval('counter'); END$$;
        CREATE TABLE guarded AS SELECT 1 AS n; CREATE POLICY p ON guarded USING (bump() > 0);
        ALTER TABLE guarded ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY
        """);
    clients = rig.clients(4);
    holder = rig.client();
    locker = rig.connect(rig.directLogin().parameter("application_name", "rig"));
  }

  @Test
  void simpleExtendedAndPreparedReadsAreBatchedUnlessThatIsTurnedOff() {
    String sql = "SELECT v FROM part WHERE k = $1";
    clients.forEach(client -> client.send(prepare("s", sql)).readSuccess());
    for (IntFunction<Request[]> read :
        List.<IntFunction<Request[]>>of(
            k -> read(k), k -> extended(sql, "" + k), k -> call("s", "" + k))) {
      await().until(() -> wereBatched(read, () -> assertOwnRows(0, 1, 2, 3)));
    }
    rig.set("batch_reads=0");
    assertThat(wereBatched(BatchingTest::read, () -> assertOwnRows(0, 1, 2, 3))).isFalse();
  }

  @Test
  void rule1NobodyWaitsForABatchToFill() {
    learn();
    long before = rig.batchedReads();
    assertThat(clients.getFirst().send(read(0)).readValue()).isEqualTo("v0");
    holder.run("BEGIN");
    rig.enqueue(clients.getFirst(), read(0));
    holder.run("COMMIT");
    assertOwnRows(0);
    assertThat(rig.batchedReads()).isEqualTo(before);
  }

  @Test
  void rule2OnlySinglePlainReadsWithNoSideEffectAreBatched() {
    for (String sql :
        List.of(
            "UPDATE open SET v = v WHERE k = 1",
            "WITH w AS (UPDATE open SET v = v WHERE k = 1 RETURNING v) SELECT v FROM w",
            "SELECT v FROM open FOR KEY SHARE",
            "SELECT nextval('counter')",
            "SELECT bump()",
            "SELECT * FROM counted",
            "SELECT * FROM guarded",
            "SELECT pg_notify('news', '')",
            "SELECT pg_advisory_xact_lock(1)",
            "SELECT set_config('app.tenant', 'x', false)",
            "SELECT 1; SELECT 2")) {
      for (int round = 0; round < 5; round++) {
        assertThat(wereBatched(_ -> join(query(sql)), this::readAll)).as(sql).isFalse();
      }
    }
    assertThat(rig.sql("SELECT last_value FROM counter")).isEqualTo("" + 4 * 5 * clients.size());
  }

  @Test
  void rule2ClientsShareABatchOnlyIfTheirSettingsAreEqual() {
    clients.get(1).run("SET work_mem = 100");
    clients.get(3).run("SET work_mem = 100");
    Runnable check =
        () ->
            assertThat(clients.stream().map(WireClient::readValue).toList())
                .containsExactly("4MB", "100kB", "4MB", "100kB");
    await().until(() -> wereBatched(_ -> join(query("SELECT current_setting('work_mem')")), check));
  }

  @Test
  void rule2EachReadKeepsItsOwnTransaction() {
    Runnable check =
        () ->
            assertThat(clients.stream().map(WireClient::readValue).toList())
                .doesNotHaveDuplicates();
    await().until(() -> wereBatched(_ -> extended("SELECT now()"), check));
  }

  @Test
  void rule3AShapeIsNotBatchedBeforeItHasBeenSeenToBeQuick() {
    learn();
    assertThat(wereBatched(_ -> join(query("SELECT k FROM open")), this::readAll)).isFalse();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void rule3OneSlowOrLargeRunDemotesAShape(boolean slow) {
    learn();
    WireClient client = clients.getFirst();
    if (slow) {
      lock();
      client.send(read(LOCKED));
      rig.awaitBlocked(1);
      assertThat(client.isSilentFor(Rig.MOMENT)).isTrue();
      unlock();
      client.readSuccess();
    } else {
      client.run(READ.formatted(1_000_000, 1));
    }
    assertThat(wereBatched(BatchingTest::read, this::readAll)).isFalse();
  }

  @Test
  void rule4ReadsBehindAStuckOneMoveToAnotherServerAndAreAnsweredOnce() {
    formStuckBatch();
    rig.set("default_pool_size=2");
    assertOwnRows(1, 2, 3);
    assertThat(rig.total(PoolView.Totals::batchRetries)).isPositive();
    unlock();
    assertOwnRows(0);
    assertAllStillWork();
  }

  @Test
  void rule5AnErrorReachesOnlyItsOwner() {
    Runnable check =
        () -> {
          assertThat(clients.get(1).readUntilReady().toString())
              .contains("ERROR 22012")
              .endsWith("Ready I]");
          assertOwnRows(0, 2, 3);
        };
    String sql = "SELECT 'v' || k * $1 / $1 FROM part WHERE k = $2";
    await().until(() -> wereBatched(k -> extended(sql, "1", "" + k), this::readAll));
    await().until(() -> wereBatched(k -> extended(sql, k == 1 ? "0" : "1", "" + k), check));
  }

  @Test
  void rule5CancellingTheStuckReadSparesTheOthers() {
    formStuckBatch();
    clients.getFirst().cancel();
    assertThat(clients.getFirst().readUntilReady().toString()).contains("ERROR 57014");
    assertOwnRows(1, 2, 3);
    unlock();
    assertAllStillWork();
  }

  @Test
  void rule5CancellingAReadBehindTheStuckOneSparesThatOne() {
    formStuckBatch();
    clients.get(2).cancel();
    assertThat(clients.get(2).readUntilReady().toString()).contains("ERROR 57014");
    unlock();
    assertOwnRows(0, 1, 3);
    assertAllStillWork();
  }

  @Test
  void rule5ACancelDoesNotReachTheNextReadOnThatServer() {
    formStuckBatch(k -> read(k == 1 ? LOCKED : k));
    clients.getFirst().cancel();
    clients.getFirst().cancel();
    assertThat(clients.getFirst().readUntilReady().toString()).contains("ERROR 57014");
    assertThat(clients.get(1).isSilentFor(Rig.MOMENT)).isTrue();
    unlock();
    assertThat(clients.get(1).readValue()).isEqualTo("v0");
    assertOwnRows(2, 3);
  }

  @Test
  void rule5OneReadsTimeoutEndsOnlyItsOwner() {
    formStuckBatch();
    rig.set("query_timeout=0.5");
    assertEndedBy(clients.getFirst(), "57014", "query timeout");
    assertOwnRows(1, 2, 3);
    unlock();
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 2})
  void rule5AHangUpChangesNoOtherResult(int leaver) {
    formStuckBatch();
    clients.get(leaver).reset();
    if (leaver == LOCKED) {
      assertOwnRows(1, 2, 3);
      unlock();
    } else {
      unlock();
      assertOwnRows(0, 1, 3);
    }
    rig.assertCanHold(1);
  }

  @Test
  void rule5AHugeReplyToAClientThatDoesNotReadHoldsNobodyUp() {
    int repeats = 20_000_000;
    Runnable check =
        () -> {
          rig.set("default_pool_size=2");
          assertOwnRows(0, 2, 3);
          assertThat(clients.get(1).readValue().equals("v1".repeat(repeats))).isTrue();
          rig.set("default_pool_size=1").awaitServers(1);
        };
    await()
        .until(() ->
            learn()
                && wereBatched(
                    k -> k == 1 ? join(query(READ.formatted(repeats, k))) : read(k), check));
    assertAllStillWork();
  }

  @Test
  void rule6ReadsWhoseServerDiesBeforeAnyReplyAreSentAgain() {
    formStuckBatch();
    rig.sql(
        "SELECT pg_terminate_backend("
            + rig.backends("wait_event_type = 'Lock'").getFirst()
            + ", 30000)");
    unlock();
    assertOwnRows(1, 2, 3);
  }

  @Test
  void rule6AReadIsNotSentAgainOnceItsClientHasSeenPartOfTheReply() {
    String sql = "SELECT generate_series(1, %d), repeat('x', 1000)";
    await().until(() -> wereBatched(_ -> join(query(sql.formatted(1))), this::readAll));
    wereBatched(
        k -> join(query(sql.formatted(k == 3 ? 1_000_000 : 1))),
        () -> clients.get(3).readUntil("D"));
    rig.backends().forEach(pid -> rig.sql("SELECT pg_terminate_backend(" + pid + ", 30000)"));
    assertThat(Reply.types(clients.get(3).readUntilClosed()).replace("D", "")).isIn("", "E");
  }

  private static Request[] read(int k) {
    return join(query(READ.formatted(1, k)));
  }

  /** Runs the common shape until it is batched. */
  private boolean learn() {
    await()
        .until(() -> {
          IntStream.range(0, 10).forEach(_ -> holder.send(read(1)).readSuccess());
          return wereBatched(BatchingTest::read, () -> assertOwnRows(0, 1, 2, 3));
        });
    return true;
  }

  /** Queues a request of each client behind a transaction, ends that, and runs a check. */
  private boolean wereBatched(IntFunction<Request[]> request, Runnable check) {
    holder.run("BEGIN");
    long before = rig.batchedReads();
    IntStream.range(0, clients.size()).forEach(k -> rig.enqueue(clients.get(k), request.apply(k)));
    holder.run("COMMIT");
    check.run();
    return rig.batchedReads() > before;
  }

  private void formStuckBatch() {
    formStuckBatch(BatchingTest::read);
  }

  /** A stall of the machine can demote the shape at any time, so this tries until it succeeds. */
  private void formStuckBatch(IntFunction<Request[]> request) {
    while (learn()) {
      lock();
      if (wereBatched(request, () -> rig.awaitBlocked(1))) {
        return;
      }
      unlock();
      readAll();
    }
  }

  private void lock() {
    locker.run("BEGIN; LOCK locked");
  }

  private void unlock() {
    locker.run("COMMIT");
  }

  private void readAll() {
    clients.forEach(WireClient::readSuccess);
  }

  private void assertOwnRows(int... indexes) {
    for (int k : indexes) {
      assertThat(clients.get(k).readValue()).isEqualTo("v" + k);
    }
  }

  /** A reply that was delivered twice would be taken for the answer here. */
  private void assertAllStillWork() {
    clients.forEach(client -> assertThat(client.value("SELECT 'next'")).isEqualTo("next"));
  }
}
