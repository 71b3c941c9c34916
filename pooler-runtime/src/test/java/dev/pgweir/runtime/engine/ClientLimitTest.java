package dev.pgweir.runtime.engine;

import static dev.pgweir.runtime.engine.Requests.call;
import static dev.pgweir.runtime.engine.Requests.join;
import static dev.pgweir.runtime.engine.Requests.prepare;
import static dev.pgweir.runtime.engine.Rig.assertEndedBy;
import static dev.pgweir.runtime.engine.Rig.await;
import static dev.pgweir.testkit.Request.bind;
import static dev.pgweir.testkit.Request.closeStatement;
import static dev.pgweir.testkit.Request.copyData;
import static dev.pgweir.testkit.Request.copyDone;
import static dev.pgweir.testkit.Request.execute;
import static dev.pgweir.testkit.Request.parse;
import static dev.pgweir.testkit.Request.query;
import static dev.pgweir.testkit.Request.sync;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.testkit.Fields;
import dev.pgweir.testkit.Reply;
import dev.pgweir.testkit.Request;
import dev.pgweir.testkit.TcpProxy;
import dev.pgweir.testkit.WireClient;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufAllocatorMetricProvider;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Huge, slow and greedy clients cost the pooler little memory, and its other clients nothing. */
@ExtendWith(LeakCheck.class)
class ClientLimitTest {
  private static final int MEGABYTE = 1 << 20;

  /** Far less than any of these tests move. */
  private static final long MODEST = 24L * MEGABYTE;

  /** The size of the huge parameter. PostgreSQL takes up to 1000. */
  private static final int MEGABYTES = Integer.getInteger("pgweir.megabytes", 64);

  @AutoClose private final Rig rig = new Rig().set("pool_mode=transaction", "default_pool_size=2");

  @Test
  void aClientThatNeverReadsAHugeResultHoldsPostgresBackAndNobodyElse() {
    WireClient other = rig.client();
    long before = bufferMemory();
    WireClient deaf =
        rig.client().send(query("SELECT repeat('x', 1000), generate_series(1, 2000000)"));
    awaitBackpressure();
    assertThat(bufferMemory() - before).isLessThan(MODEST);
    assertThat(other.value("SELECT 1")).isEqualTo("1");
    deaf.close();
    rig.assertCanHold(2);
  }

  @Test
  void aSlowReaderDoesNotHoldUpTheCatalogCheckThatOthersWaitFor() {
    WireClient other = rig.set("tcp_socket_buffer=100000").client();
    WireClient deaf = rig.client().smallReceiveBuffer();
    rig.given("CREATE SEQUENCE s");
    // Each answer comes in one piece, so the one that fills the socket also ends its transaction.
    String sql = "GRANT USAGE ON SEQUENCE s TO PUBLIC; SELECT nextval('s'), repeat('x', 900)";
    for (int sent = 1, late = 0; late < 100; sent++) {
      deaf.send(query(sql));
      for (late = 0; late < 100 && !other.value("SELECT last_value FROM s").equals("" + sent); ) {
        other.run("SELECT pg_sleep(0.001)");
        late++;
      }
    }
    assertThat(other.value("SELECT 1")).isEqualTo("1");
  }

  @Test
  void aHugeRowStreamsAndALeaverInTheMiddleOfItWedgesNothing() {
    WireClient other = rig.set("default_pool_size=1").client();
    long before = bufferMemory();
    String sql = "SELECT repeat('0123456789', 5000000)";
    WireClient leaver = rig.client().send(query(sql));
    awaitBackpressure();
    assertThat(bufferMemory() - before).isLessThan(MODEST);
    leaver.close();
    assertThat(other.value(sql).equals("0123456789".repeat(5_000_000))).isTrue();
  }

  @Test
  void aHugeParameterStreamsToTheServer() {
    WireClient client = rig.client();
    long before = bufferMemory();
    startHugeBind(client, MEGABYTES);
    byte[] piece = "x".repeat(MEGABYTE).getBytes(US_ASCII);
    for (int i = 0; i < MEGABYTES; i++) {
      client.sendBytes(piece);
    }
    assertThat(bufferMemory() - before).isLessThan(MODEST);
    client.sendBytes(new Fields().int16(0).toBytes()).send(execute(""), sync());
    assertThat(client.readValue()).isEqualTo("" + MEGABYTES * MEGABYTE);
  }

  @Test
  void aClientThatLeavesInTheMiddleOfAHugeParameterWedgesNothing() {
    WireClient client = rig.set("default_pool_size=1").client();
    startHugeBind(client, 10);
    client.sendBytes(new byte[3 * MEGABYTE]).close();
    assertThat(rig.client().value("SELECT 1")).isEqualTo("1");
  }

  @Test
  void aHugeTextIsStillReadForItsEffects() {
    try (Oracle oracle = new Oracle()) {
      String padding = "/*" + "x".repeat(6 * MEGABYTE) + "*/";
      Twin client = oracle.client().run(padding + "SET app.tenant = seven", Oracle.SETTINGS);
      client.succeeds(prepare("s", padding + "SELECT pg_advisory_lock(1)"));
      client.succeeds(call("s"));
      client.sees("t", "SELECT pg_advisory_unlock(1)");
    }
  }

  @Test
  void aCopyIntoAStalledServerHoldsTheClientBack() {
    rig.given("CREATE UNLOGGED TABLE t (line text)");
    TcpProxy link = rig.link();
    WireClient client = rig.client();
    client.send(query("COPY t FROM STDIN WHERE line = ''")).readUntil("G");
    long before = bufferMemory();
    link.stall();
    byte[] rows = Request.encode(copyData(("x".repeat(1023) + "\n").repeat(1024)));
    AtomicInteger sent = new AtomicInteger();
    CompletableFuture<Void> writer = inBackground(64, () -> client.sendBytes(rows), sent);
    awaitStandstill(sent);
    assertThat(bufferMemory() - before).isLessThan(MODEST);
    assertThat(writer).isNotDone();
    link.resume();
    writer.join();
    client.send(copyDone()).readSuccess();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aDeepPipelineIsHeldBackUntilItsClientReads(boolean queued) {
    WireClient client = rig.set("default_pool_size=1").client();
    client.send(prepare("s", "SELECT $1::text")).readSuccess();
    WireClient holder = rig.client();
    holder.run(queued ? "BEGIN" : "");
    long before = bufferMemory();
    int bursts = 50;
    byte[] burst = Request.encode(join(Collections.nCopies(100, call("s", "x".repeat(10_000)))));
    AtomicInteger sent = new AtomicInteger();
    CompletableFuture<Void> writer = inBackground(bursts, () -> client.sendBytes(burst), sent);
    awaitStandstill(sent);
    assertThat(bufferMemory() - before).isLessThan(MODEST);
    assertThat(writer).isNotDone();
    if (queued) {
      holder.run("COMMIT");
    }
    for (int i = 0; i < bursts * 100; i++) {
      assertThat(Reply.types(client.readUntilReady())).isEqualTo("2DCZ");
    }
    writer.join();
  }

  @Test
  void aDeepPipelineWithOneSyncAtItsEndCompletes() {
    WireClient client = rig.client();
    int depth = 100_000;
    client.send(parse("s", "SET app.tenant = 1"));
    byte[] burst =
        Request.encode(
            join(
                Collections.nCopies(depth / 100, closeStatement("none")),
                bind("", "s"),
                execute("")));
    CompletableFuture<Void> writer =
        inBackground(100, () -> client.sendBytes(burst), new AtomicInteger())
            .thenRun(() -> client.send(sync()));
    assertThat(client.readSuccess().size()).isEqualTo(1 + depth + 200 + 1);
    writer.join();
  }

  @ParameterizedTest
  @CsvSource({"max_client_prepared_statements, 3", "max_client_prepared_bytes, 3500"})
  void preparingPastALimitIsAnErrorThatLeavesTheConnectionUsable(String limit, int value) {
    WireClient client = rig.set(limit + "=" + value).client();
    String sql = "SELECT 1 -- " + "x".repeat(1000);
    for (int i = 0; i < 3; i++) {
      client.send(prepare("s" + i, sql + i)).readSuccess();
    }
    for (Request[] more :
        List.of(
            prepare("more", sql),
            join(query("PREPARE more AS SELECT 1 AS \"" + "x".repeat(60) + "\", '" + sql + "'")))) {
      assertThat(client.exchange(more).toString()).contains("ERROR 5", limit).endsWith("Ready I]");
    }
    client.send(join(closeStatement("s0"), prepare("more", sql))).readSuccess();
    assertThat(client.send(call("more")).readValue()).isEqualTo("1");
    rig.client().send(prepare("s", sql)).readSuccess();
  }

  @Test
  void aMessagePastTheLimitIsRefusedOnItsHeader() {
    WireClient other = rig.set("max_packet_size=100000").client();
    WireClient client = rig.client().sendBytes(new Fields().int8('Q').int32(100_001).toBytes());
    assertEndedBy(client, "", "max_packet_size");
    assertThat(other.value("SELECT 1")).isEqualTo("1");
  }

  @Test
  void aClientThatBreaksTheProtocolInsideATransactionGivesItsServerBack() {
    WireClient client = rig.set("default_pool_size=1").client();
    client.run("BEGIN");
    client.sendBytes(new Fields().int8('(').int32(4).toBytes());
    assertEndedBy(client, "08P01", "invalid frontend message type 40");
    assertThat(rig.client().value("SELECT 1")).isEqualTo("1");
  }

  private static void startHugeBind(WireClient client, int megabytes) {
    int size = megabytes * MEGABYTE;
    Fields header = new Fields().int8('B').int32(size + 16).string("").string("").int16(0).int16(1);
    client.send(parse("", "SELECT octet_length($1::text)")).sendBytes(header.int32(size).toBytes());
  }

  private void awaitBackpressure() {
    await()
        .during(Duration.ofMillis(200))
        .until(() -> !rig.backends("wait_event = 'ClientWrite'").isEmpty());
  }

  private static void awaitStandstill(AtomicInteger progress) {
    AtomicInteger last = new AtomicInteger(-1);
    await()
        .during(Duration.ofMillis(200))
        .until(() -> last.getAndSet(progress.get()) == progress.get());
  }

  private static CompletableFuture<Void> inBackground(
      int times, Runnable write, AtomicInteger done) {
    return CompletableFuture.runAsync(
        () -> {
          for (; done.get() < times; done.incrementAndGet()) {
            write.run();
          }
        },
        Thread::startVirtualThread);
  }

  static long bufferMemory() {
    var metric = ((ByteBufAllocatorMetricProvider) ByteBufAllocator.DEFAULT).metric();
    return metric.usedDirectMemory() + metric.usedHeapMemory();
  }
}
