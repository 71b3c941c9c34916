package dev.pgweir.operator.cluster;

import static dev.pgweir.operator.support.Poolers.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pgweir.operator.desired.Names;
import dev.pgweir.operator.support.Poolers;
import io.fabric8.kubernetes.api.model.Pod;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Many pods that act as one pooler. */
class BudgetIT extends ClusterTestBase {
  private static final int BUDGET = 20;
  private static final int CLIENTS = 40;

  @BeforeAll
  void applyTheExample() {
    start(
        "{replicas: 3, limits: {defaultPoolSize: 40, maxDbConnections: %d}, timeouts: {drainDelay: 3}}",
        BUDGET);
  }

  private void scale(int replicas) {
    kubectl("scale", "connectionpooler/shop", "--replicas=" + replicas);
    awaitServing(NAME);
  }

  private void replacePods(Runnable how) {
    List<String> before = processes();
    how.run();
    eventually().until(() -> Collections.disjoint(processes(), before));
    awaitServing(NAME);
  }

  private void kill(Pod pod) {
    var command = new ArrayList<>(List.of(property("cluster.kill").split(" ")));
    command.add(
        pod.getStatus()
            .getContainerStatuses()
            .getFirst()
            .getContainerID()
            .replaceFirst(".*://", ""));
    List<String> before = processes();
    run(new ProcessBuilder(command));
    eventually().until(() -> !processes().equals(before));
  }

  @Test
  void theBudgetHoldsAtEveryMomentAndARolloutCutsNoTransaction() throws SQLException {
    scale(1);
    try (var servers = new Sampler(shop)) {
      try (var load = new Transfers(shop, service(), CLIENTS)) {
        step("scaling to 4", servers, load, () -> scale(4));
        step("scaling to 2", servers, load, () -> scale(2));
        step(
            "a rollout",
            servers,
            load,
            () -> replacePods(() -> kubectl("rollout", "restart", "deployment/shop")));
        step(
            "deleting all pods",
            servers,
            load,
            () -> replacePods(() -> client.pods().withLabel(Names.POOLER, NAME).delete()));
        load.assertCommittedOn(postgres);
        assertThat(load.cut).isEmpty();
        figure(
            "%d transfers committed, none cut, %d first statements refused"
                .formatted(load.commits(), load.refused.size()));
      }
      try (var load = new Transfers(shop, service(), CLIENTS)) {
        step("a killed pod", servers, load, () -> kill(poolers.pods(NAME).getFirst()));
        awaitServing(NAME);
        step(
            "an operator restart",
            servers,
            load,
            () -> {
              scaleOperator(0);
              scaleOperator(1);
              poolers.edit(NAME, "limits: {maxClientConn: 4000}");
              poolers.awaitSettled(NAME);
            });
      }
      assertThat(servers.most()).isEqualTo(BUDGET);
      figure(
          "at most %d of %d servers in %d samples"
              .formatted(servers.most(), BUDGET, servers.samples()));
    }
  }

  private static void step(String what, Sampler servers, Transfers load, Runnable action) {
    action.run();
    load.awaitProgress();
    assertThat(servers.most()).as("servers through " + what).isLessThanOrEqualTo(BUDGET);
  }

  @Test
  void onePodOfThreeGetsMostOfTheBudgetAndFallsBackWithoutTheOperator() throws SQLException {
    scale(3);
    List<Pod> pods = poolers.pods(NAME);
    String busy = Poolers.address(pods.getFirst(), Names.CLIENT_PORT);
    String working = shop.serversQuery() + " AND state <> 'idle'";
    long start = System.nanoTime();
    try (var servers = new Sampler(shop);
        var load = new Transfers(shop, busy, CLIENTS)) {
      eventually().until(() -> Integer.parseInt(postgres.sql("postgres", working)) >= 0.8 * BUDGET);
      figure(
          "one pod of three had 80%% of the budget %d ms after its clients began to connect"
              .formatted((System.nanoTime() - start) / 1_000_000));

      scaleOperator(0);
      kill(pods.getLast());
      String restarted = Poolers.address(pods.getLast(), Names.CLIENT_PORT);
      eventually().ignoreExceptions().until(() -> shop.ask(restarted, "SELECT 1"), "1"::equals);

      assertThat(Integer.parseInt(postgres.sql("postgres", working)))
          .isLessThanOrEqualTo(BUDGET / 3 + 1);
      assertThat(servers.most()).isLessThanOrEqualTo(BUDGET);
      assertThat(load.cut).isEmpty();
    }
  }

  @Test
  void fiftyCancelsThroughTheServiceAllWork() throws Exception {
    poolers.edit(NAME, "{replicas: 3, limits: {maxClientConn: 3000}}");
    awaitServing(NAME);
    String service = service();
    for (int round = 0; round < 50; round++) {
      try (Connection connection = shop.connect(service);
          Statement statement = connection.createStatement()) {
        String sql = "SELECT pg_sleep(30), " + round;
        var sleeper = new FutureTask<>(() -> statement.execute(sql));
        Thread.startVirtualThread(sleeper);
        eventually()
            .until(
                () ->
                    postgres.sql(
                        "postgres",
                        shop.serversQuery()
                            + " AND wait_event = 'PgSleep' AND query = '"
                            + sql
                            + "'"),
                "1"::equals);

        statement.cancel();

        assertThatThrownBy(sleeper::get)
            .as("cancel %d", round)
            .hasMessageContaining("canceling statement due to user request");
      }
    }
  }
}
