package dev.pgweir.runtime.engine;

import static dev.pgweir.runtime.engine.Rig.await;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.testkit.TcpProxy;
import dev.pgweir.testkit.TestPostgres;
import dev.pgweir.testkit.WireClient;
import java.io.File;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Many clients work while, every second, something breaks and the mode and limits change. Its name
 * keeps it out of {@code mvn verify}; {@code bench/soak} runs it.
 */
@ExtendWith(LeakCheck.class)
class Soak {
  private static final long SEED = Long.getLong("pgweir.seed", 1);
  private static final int SECONDS = Integer.getInteger("pgweir.seconds", 60);
  private static final int CLIENTS = Integer.getInteger("pgweir.clients", 1000);
  private static final int MOST_SERVERS = 30;
  private static final long MEGABYTE = 1 << 20;

  private final SplittableRandom random = new SplittableRandom(SEED);
  private final SoakClient.Tally tally = new SoakClient.Tally();
  private final TestPostgres postgres = TestPostgres.builder().start();
  private final Rig rig = new Rig(postgres);
  private final TcpProxy link = rig.link();

  private record Usage(long descriptors, long heap, long buffers) {
    static Usage now() {
      // The tests' JVM flags make this leave no dead objects behind.
      System.gc();
      return new Usage(
          new File("/proc/self/fd").list().length,
          ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed(),
          ClientLimitTest.bufferMemory());
    }
  }

  @Test
  void nothingIsLostRepeatedMisdeliveredOrLeaked() throws InterruptedException {
    try (postgres;
        rig) {
      rig.patience(Duration.ofMinutes(3));
      rig.given(SoakClient.SCHEMA);
      rig.set("pool_mode=transaction", "server_login_retry=0.5", "log_pooler_errors=0");
      rig.set("max_db_connections=" + MOST_SERVERS, "listen_backlog=1024");
      rig.assertCanHold(1);
      Usage before = Usage.now();

      List<SoakClient> clients =
          IntStream.range(0, CLIENTS)
              .mapToObj(id ->
                  new SoakClient(id, rig.login(), tally, SEED, Duration.ofMillis(CLIENTS / 4)))
              .toList();
      List<Thread> threads = clients.stream().map(Thread::startVirtualThread).toList();
      Instant end = Instant.now().plusSeconds(SECONDS);
      while (Instant.now().isBefore(end) && tally.violations().isEmpty()) {
        disturb();
      }
      rig.set("pool_mode=transaction", "default_pool_size=10");
      clients.forEach(SoakClient::stop);
      for (Thread thread : threads) {
        thread.join();
      }

      System.out.printf("seed %d, %d s, %d clients: %s%n", SEED, SECONDS, CLIENTS, tally.counts());
      assertThat(tally.violations().stream().limit(20).toList()).isEmpty();
      assertThat(tally.counts()).containsKeys("reads", "commits");
      System.out.println("batched reads: " + rig.batchedReads());
      assertTheBooksBalance(clients);
      rig.assertCanHold(10);
      rig.set("server_idle_timeout=0.1").awaitServers(0);
      await()
          .untilAsserted(
              () -> assertThat(Usage.now().descriptors()).isLessThan(before.descriptors() + 10));
      Usage after = Usage.now();
      System.out.printf("before: %s%nafter:  %s%n", before, after);
      // The allocator and the JVM keep some of what they have warmed up.
      assertThat(after.heap() - before.heap()).isLessThan(32 * MEGABYTE);
      assertThat(after.buffers() - before.buffers()).isLessThan(32 * MEGABYTE);
    }
  }

  private void disturb() throws InterruptedException {
    List<String> modes =
        List.of("transaction", "transaction", "transaction", "session", "statement");
    rig.set(
        "pool_mode=" + modes.get(random.nextInt(modes.size())),
        "default_pool_size=" + random.nextInt(2, 2 * MOST_SERVERS),
        "max_db_connections=" + random.nextInt(MOST_SERVERS / 2, MOST_SERVERS + 1),
        "max_prepared_statements=" + random.nextInt(4),
        "server_round_robin=" + random.nextInt(2));
    int fault = random.nextInt(40);
    if (fault < 2) {
      tally.count(fault == 0 ? "restarts" : "crashes");
      if (fault == 0) {
        postgres.stop();
      } else {
        postgres.kill();
      }
      postgres.start();
      rig.forgetAdmins();
    } else if (fault < 5) {
      tally.count("link resets");
      List<String> cutOff = rig.backends();
      link.reset();
      // The pooler cannot count a backend that it has been cut off from.
      await().until(() -> Collections.disjoint(rig.backends(), cutOff));
    } else if (fault < 10) {
      tally.count("link stalls");
      link.splitInto(7);
      Thread.sleep(20);
      link.stall();
      Thread.sleep(random.nextInt(500));
      link.splitInto(65536);
      link.resume();
    } else if (fault < 25) {
      for (String pid : rig.backends("random() < 0.2")) {
        tally.count("backends killed");
        rig.sql("SELECT pg_terminate_backend(" + pid + ", 30000)");
      }
    }
    for (int look = 0; look < 10; look++) {
      Thread.sleep(100);
      int servers = rig.backends().size();
      if (servers > MOST_SERVERS) {
        tally.violations().add(servers + " backends, past the limit of " + MOST_SERVERS);
      }
    }
  }

  private void assertTheBooksBalance(List<SoakClient> clients) {
    WireClient books = rig.admin(rig.database);
    assertThat(books.rows("SELECT client, number FROM transfer GROUP BY 1, 2 HAVING count(*) > 1"))
        .as("transfers made twice")
        .isEmpty();
    assertThat(
            books.rows(
                """
                SELECT * FROM transfer
                WHERE split_part(setting, '/', 1) <> CASE client % 2 WHEN 0 THEN client::text ELSE '' END
                """))
        .as("transfers made with another client's setting")
        .isEmpty();
    assertThat(
            books.rows(
                """
                SELECT id FROM (
                  SELECT id, balance FROM account
                  UNION ALL SELECT payer, 1 FROM transfer UNION ALL SELECT payee, -1 FROM transfer) t
                GROUP BY id HAVING sum(balance) <> 0
                """))
        .as("accounts that differ from their transfers")
        .isEmpty();
    for (String row : books.rows("SELECT client, number FROM transfer")) {
      String[] fields = row.split("\\|", -1);
      clients.get(Integer.parseInt(fields[0])).acknowledged.clear(Integer.parseInt(fields[1]));
    }
    assertThat(clients.stream().mapToInt(client -> client.acknowledged.cardinality()).sum())
        .as("acknowledged commits that are missing")
        .isZero();
  }
}
