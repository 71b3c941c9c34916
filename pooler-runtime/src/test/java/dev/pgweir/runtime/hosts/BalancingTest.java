package dev.pgweir.runtime.hosts;

import static dev.pgweir.runtime.hosts.TestTopology.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.runtime.TestPooler;
import dev.pgweir.testkit.TcpProxy;
import dev.pgweir.testkit.TestPostgres;
import dev.pgweir.testkit.WireClient;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestReporter;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Where reads go, and what the checks cost. */
class BalancingTest {
  private static final int SAMPLE = 400;

  @AutoClose private static final Replicas CLUSTER = new Replicas();

  private final BlockingQueue<String> servedBy = new LinkedBlockingQueue<>();

  private void read(WireClient client) {
    servedBy.add(String.valueOf(client.value("SELECT inet_server_port(), pg_sleep(0.002)")));
  }

  /** The percentage of the next reads that the first standby serves; the second serves the rest. */
  private double partOfFirst() {
    servedBy.clear();
    eventually().until(() -> servedBy.size() >= SAMPLE);
    var ports = new ArrayList<String>();
    servedBy.drainTo(ports);
    assertThat(ports).doesNotContain(port(CLUSTER.primary));
    return 100.0 * Collections.frequency(ports, port(CLUSTER.first)) / ports.size();
  }

  private double awaitEvenSpread() {
    return eventually().until(this::partOfFirst, part -> part >= 45 && part <= 55);
  }

  private static String port(TestPostgres postgres) {
    return Integer.toString(postgres.port());
  }

  @ParameterizedTest
  @CsvSource({"least-work, 1, 20", "least-work, 3, 20", "least-work, 12, 4", "round-robin, 3, 20"})
  void readsSpreadEvenlyLeaveAPausedStandbyAndReturn(
      String balance, int clients, int poolSize, TestReporter reporter) {
    String options =
        "max_lag=0.5 health_check_interval=0.1 load_balance_hosts=%s pool_size=%d"
            .formatted(balance, poolSize);
    try (TestPooler pooler = CLUSTER.pooler(options);
        var load = new Load(clients, pooler.login("ro"), this::read)) {
      double before = awaitEvenSpread();

      CLUSTER.first.sql("postgres", "SELECT pg_wal_replay_pause()");
      try {
        eventually()
            .until(() ->
                "paused"
                    .equals(
                        CLUSTER.first.sql("postgres", "SELECT pg_get_wal_replay_pause_state()")));
        CLUSTER.primary.sql("postgres", "INSERT INTO commits VALUES (1)");
        eventually().until(() -> partOfFirst() == 0);
      } finally {
        CLUSTER.first.sql("postgres", "SELECT pg_wal_replay_resume()");
      }

      reporter.publishEntry(
          "percent on the first standby", before + ", then 0, then " + awaitEvenSpread());
      assertThat(load.stop()).isEmpty();
    }
  }

  @Test
  void aStandbyThatStopsIsLeftAndUsedAgainWhenItIsBack() {
    try (TestPooler pooler = CLUSTER.pooler("", "server_login_retry = 0.5");
        var load = new Load(4, pooler.login("ro"), this::read)) {
      awaitEvenSpread();

      CLUSTER.first.stop();
      try {
        eventually().until(() -> partOfFirst() == 0);
      } finally {
        CLUSTER.first.start();
      }

      awaitEvenSpread();
      assertThat(load.stop()).hasSizeLessThanOrEqualTo(8);
    }
  }

  @Test
  void aBlackHoledStandbyIsNoticedAndOnlyItsOwnReadsFail() {
    try (var link = TcpProxy.to(CLUSTER.first.port());
        var pooler =
            TestPooler.start(
                Replicas.ini(List.of(link.port(), CLUSTER.second.port()), "pool_size=4"));
        var load = new Load(8, pooler.login("ro"), this::read)) {
      awaitEvenSpread();

      link.blackHole();
      eventually().until(() -> !load.errors().isEmpty());
      assertThat(partOfFirst()).isZero();
      link.resume();
      link.reset();

      awaitEvenSpread();
      assertThat(load.stop()).hasSizeLessThan(4).allMatch(error -> error.contains("is down"));
    }
  }

  @Test
  void aHostWithTooManyConnectionsIsWaitedFor() {
    String role = CLUSTER.primary.newRole("secret");
    CLUSTER.primary.sql("postgres", "ALTER ROLE " + role + " CONNECTION LIMIT 1");
    String ini = Replicas.ini(List.of(CLUSTER.primary.port()), "user=" + role + " password=secret");
    try (var pooler = TestPooler.start(ini);
        var load = new Load(5, pooler.login("rw"), this::read)) {
      eventually().until(() -> CLUSTER.primary.log().contains("too many connections for role"));

      eventually().until(() -> servedBy.size() >= SAMPLE);

      assertThat(load.stop()).isEmpty();
      assertThat(CLUSTER.primary.log().split("too many connections for role"))
          .hasSizeLessThan(SAMPLE / 2);
    }
  }

  @Test
  void anIdlePrimaryMakesNoStandbyLate() {
    try (TestPooler pooler =
        CLUSTER.pooler("max_lag=1 health_check_interval=0.1", "monitor_user = postgres")) {
      CLUSTER.primary.sql("postgres", "INSERT INTO commits VALUES (2)");
      Topology topology = pooler.pooler().topology();

      eventually()
          .during(Duration.ofMillis(1500))
          .until(() ->
              topology.snapshot().stream()
                      .filter(view -> Double.valueOf(0).equals(view.lagSeconds()))
                      .count()
                  == 2);
    }
  }

  @Test
  void checksOfThreeHostsAndClientsShareALimitOfOne() {
    try (TestPooler pooler =
            CLUSTER.pooler("health_check_interval=0.1", "max_user_connections = 1");
        var load = new Load(3, pooler.login("rw"), this::read)) {
      Topology topology = pooler.pooler().topology();
      eventually()
          .until(() ->
              topology.snapshot().stream().filter(view -> view.lagSeconds() != null).count() == 2);

      servedBy.clear();
      eventually().until(() -> servedBy.size() >= SAMPLE);

      assertThat(load.stop()).isEmpty();
      assertThat(List.copyOf(servedBy)).containsOnly(port(CLUSTER.primary));
    }
  }
}
