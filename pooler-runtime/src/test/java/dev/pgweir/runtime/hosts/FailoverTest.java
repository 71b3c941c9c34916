package dev.pgweir.runtime.hosts;

import static dev.pgweir.runtime.hosts.TestTopology.eventually;
import static dev.pgweir.testkit.Request.bind;
import static dev.pgweir.testkit.Request.execute;
import static dev.pgweir.testkit.Request.parse;
import static dev.pgweir.testkit.Request.query;
import static dev.pgweir.testkit.Request.sync;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.runtime.TestPooler;
import dev.pgweir.testkit.Reply;
import dev.pgweir.testkit.TcpProxy;
import dev.pgweir.testkit.TestPostgres;
import dev.pgweir.testkit.WireClient;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestReporter;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What clients see while the primary moves. */
class FailoverTest {
  @AutoClose private final Replicas cluster = new Replicas();
  private final Set<String> acknowledged = ConcurrentHashMap.newKeySet();
  private final AtomicInteger ids = new AtomicInteger();

  private void insert(WireClient client) {
    String id = Integer.toString(ids.incrementAndGet());
    client.run("BEGIN");
    client.run("INSERT INTO commits VALUES (" + id + ")");
    client.run("COMMIT");
    acknowledged.add(id);
  }

  private void awaitMoreCommits() {
    int before = acknowledged.size();
    eventually().until(() -> acknowledged.size() > before + 50);
  }

  private static List<String> commitsOn(TestPostgres postgres) {
    try (WireClient client = postgres.login("postgres").connect()) {
      return client.rows("SELECT id FROM commits");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"monitor_user = postgres", "", "max_db_connections = 4"})
  void afterACrashIdleClientsCarryOnAndEachAcknowledgedCommitIsThereOnce(
      String setting, TestReporter reporter) {
    TestPostgres next = cluster.first;
    cluster.makeSynchronous(next);
    try (TestPooler pooler = cluster.pooler("", setting);
        WireClient idle = pooler.login("rw").connect();
        WireClient inTransaction = pooler.login("rw").connect();
        WireClient pinned = pooler.login("rw").connect();
        var load = new Load(6, pooler.login("rw"), this::insert)) {
      idle.run("SET work_mem = '7MB'");
      idle.exchange(
          parse("where", "SELECT inet_server_port() || current_setting('work_mem')"), sync());
      inTransaction.run("BEGIN; SELECT 1");
      pinned.run("CREATE TEMP TABLE scratch ()");
      awaitMoreCommits();

      cluster.primary.kill();
      assertThat(inTransaction.readUntilClosed().getLast().sqlState()).isEqualTo("08006");
      assertThat(pinned.readUntilClosed().getLast().sqlState()).isEqualTo("08006");
      idle.send(bind("", "where"), execute(""), sync());
      long promoted = Replicas.promote(next);

      assertThat(idle.readValue()).isEqualTo(next.port() + "7MB");
      reporter.publishEntry(
          "served ms after the promotion",
          Long.toString((System.nanoTime() - promoted) / 1_000_000));
      awaitMoreCommits();
      assertThat(load.stop()).noneMatch(error -> error.contains("read-only"));
      assertThat(commitsOn(next)).doesNotHaveDuplicates().containsAll(acknowledged);
    }
  }

  @Test
  void aPlannedSwitchoverFailsNoTransaction() {
    try (TestPooler pooler = cluster.pooler("");
        WireClient console = pooler.console();
        var load = new Load(10, pooler.login("rw"), this::insert)) {
      awaitMoreCommits();

      console.run("PAUSE");
      cluster.primary.stop();
      Replicas.promote(cluster.first);
      cluster.primary.follow(cluster.first);
      console.run("RESUME");

      awaitMoreCommits();
      assertThat(load.stop()).isEmpty();
      assertThat(commitsOn(cluster.first)).containsExactlyInAnyOrderElementsOf(acknowledged);
    }
  }

  @Test
  void aBlackHoledPrimaryIsLeftAndItsTransactionsEndOnceAnotherIsPromoted() {
    try (var link = TcpProxy.to(cluster.primary.port());
        var pooler =
            TestPooler.start(Replicas.ini(List.of(link.port(), cluster.first.port()), ""));
        WireClient idle = pooler.login("rw").connect();
        WireClient stuck = pooler.login("rw").connect()) {
      stuck.run("BEGIN");
      insert(idle);

      link.blackHole();
      stuck.send(query("COMMIT"));
      eventually()
          .until(() -> pooler.pooler().topology().snapshot().getFirst().health() == Health.DOWN);
      idle.send(query("SELECT inet_server_port()"));
      Replicas.promote(cluster.first);

      assertThat(idle.readValue()).isEqualTo(Integer.toString(cluster.first.port()));
      assertThat(stuck.readUntilClosed().getLast().sqlState()).isEqualTo("08006");
    }
  }

  @Test
  void withNoPrimaryAWriteWaitsAndItsTimeoutNamesTheHosts() {
    try (TestPooler pooler = cluster.pooler("");
        WireClient client = pooler.login("rw").connect()) {
      insert(client);
      pooler.reconfigure(Replicas.ini(cluster.ports(), "", "query_wait_timeout = 0.5"));
      cluster.primary.stop();

      Reply error =
          client.send(query("INSERT INTO commits VALUES (0)")).readUntilClosed().getLast();

      assertThat(error.message()).isEqualTo("query_wait_timeout");
      assertThat(error.fields().get('D'))
          .contains("no primary is available", cluster.first.port() + " is standby");
    }
  }

  @Test
  void clientsOfASingleHostWaitOutItsRestart() {
    try (var pooler = TestPooler.start(Replicas.ini(List.of(cluster.primary.port()), ""))) {
      var clients = new ArrayList<WireClient>();
      for (int i = 0; i < 10; i++) {
        clients.add(pooler.login("rw").connect());
      }
      cluster.primary.stop();
      clients.forEach(client -> client.send(query("SELECT 1")));

      cluster.primary.start();

      assertThat(clients).map(WireClient::readValue).containsOnly("1");
      clients.forEach(WireClient::close);
    }
  }

  @Test
  void theGreetingFollowsAPromotionEvenWhileThePoolIsFull() {
    try (var pooler = TestPooler.start(Replicas.ini(List.of(cluster.first.port()), "pool_size=1"));
        var load =
            new Load(
                4,
                pooler.login("rw"),
                client -> client.run("BEGIN; SELECT pg_sleep(0.01); COMMIT"))) {
      assertThat(greetedAsStandby(pooler)).isEqualTo("on");

      Replicas.promote(cluster.first);

      eventually().until(() -> greetedAsStandby(pooler).equals("off"));
      eventually()
          .until(() -> pooler.pooler().topology().snapshot().getFirst().role() == Role.PRIMARY);
      assertThat(load.stop()).isEmpty();
    }
  }

  private static String greetedAsStandby(TestPooler pooler) {
    try (WireClient client = pooler.login("rw").connect()) {
      return requireNonNull(client.parameters().get("in_hot_standby"));
    }
  }

  @Test
  void aSessionThatLandedOnADemotedPrimaryIsEndedOnceTheAddressHasMoved() {
    try (var service = TcpProxy.to(cluster.primary.port());
        var pooler =
            TestPooler.start(Replicas.ini(List.of(service.port()), "", "pool_mode = session"))) {
      assertThat(greetedAsStandby(pooler)).isEqualTo("off");
      cluster.primary.stop();
      Replicas.promote(cluster.first);
      cluster.primary.follow(cluster.first);
      try (WireClient stranded = pooler.login("rw").connect()) {
        assertThat(stranded.value("SELECT pg_is_in_recovery()")).isEqualTo("t");

        service.redirect(cluster.first.port());

        assertThat(stranded.readUntilClosed().getLast().sqlState()).isEqualTo("57P01");
      }
      try (WireClient client = pooler.login("rw").connect()) {
        insert(client);
      }
    }
  }

  @Test
  void connectionsToAPrimaryThatFellSilentBehindOneAddressEndOnceThatLeadsToItsSuccessor() {
    try (var network = TcpProxy.to(cluster.primary.port());
        var service = TcpProxy.to(network.port());
        var pooler =
            TestPooler.start(Replicas.ini(List.of(service.port()), "", "monitor_user = postgres"));
        WireClient busy = pooler.login("rw").connect();
        WireClient idle = pooler.login("rw").connect()) {
      busy.run("BEGIN");
      insert(idle);
      String checked =
          "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgweir check' AND query_start > '%s'"
              .formatted(cluster.primary.sql("postgres", "SELECT now() + '1.5 s'"));
      eventually().until(() -> "1".equals(cluster.primary.sql("postgres", checked)));

      network.blackHole();
      Replicas.promote(cluster.first);
      service.redirect(cluster.first.port());

      assertThat(busy.readUntilClosed().getLast().sqlState()).isEqualTo("08006");
      assertThat(idle.value("SHOW cluster_name")).isEqualTo("first");
    }
  }
}
