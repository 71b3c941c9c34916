package dev.pgweir.operator.shares;

import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.api.control.Database;
import dev.pgweir.api.control.Fleet;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.control.PoolerReport;
import dev.pgweir.api.control.PoolerReport.Usage;
import dev.pgweir.api.control.Share;
import dev.pgweir.api.settings.PoolMode;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.operator.shares.Holder.Lease;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** Runs the planner against simulated pods, half a second at a step. */
class SharesTest {
  private static final String NAME = "shop";

  /** Opens all that its share allows at once, and gives servers back when it is good and ready. */
  private static final class SimulatedPod {
    Share share;
    double age;
    int clients;
    int open;
    boolean leaving;
    boolean answering = true;
    final List<Lease> inFlight = new ArrayList<>();
    PoolerReport report;

    SimulatedPod(int replicas) {
      share = Share.withheld(replicas);
    }

    void work(int total, boolean releases) {
      int wanted = Math.min(clients, share.ofDatabase(NAME, total, age));
      open = releases ? wanted : Math.max(open, wanted);
    }

    Holder holder() {
      if (answering) {
        var use = new Usage(open, Math.max(0, open - clients), Math.max(0, clients - open), -1);
        Map<String, Usage> usage = open + clients == 0 ? Map.of() : Map.of(NAME, use);
        report =
            new PoolerReport(
                1,
                Fleet.ALONE,
                age,
                usage,
                Map.of(),
                clients,
                0,
                open,
                List.of(),
                false,
                false,
                List.of(),
                "");
      }
      var leases = new ArrayList<>(List.of(new Lease(share, age)));
      leases.addAll(inFlight);
      return new Holder(leases, report, answering, leaving);
    }

    void apply(Share next) {
      share = next;
      age = 0;
      inFlight.clear();
    }
  }

  private static PoolerConfig config(PoolMode mode, int total) {
    PoolerConfig config = Settings.with(Settings.defaults(PoolerConfig.class), "poolMode", mode);
    config = Settings.with(config, "databases", Map.of("*", Settings.defaults(Database.class)));
    return Settings.with(config, "limits.maxDbConnections", total);
  }

  /** Each pod's servers after five seconds with these numbers of busy clients. */
  private static List<Integer> settle(
      List<SimulatedPod> pods, PoolMode mode, int total, int... clients) {
    for (int i = 0; i < clients.length; i++) {
      if (pods.size() == i) {
        pods.add(new SimulatedPod(clients.length));
      }
      pods.get(i).clients = clients[i];
    }
    for (int step = 0; step < 10; step++) {
      List<Share> next =
          Shares.next(
              config(mode, total), pods.size(), pods.stream().map(SimulatedPod::holder).toList());
      for (int i = 0; i < pods.size(); i++) {
        pods.get(i).apply(next.get(i));
        pods.get(i).work(total, true);
        pods.get(i).age += 0.5;
      }
    }
    return pods.stream().map(pod -> pod.open).toList();
  }

  @Test
  void theBudgetMovesToWhereClientsWaitAndBackAgain() {
    var pods = new ArrayList<SimulatedPod>();
    assertThat(settle(pods, PoolMode.TRANSACTION, 30, 100, 0, 0)).containsExactly(28, 0, 0);
    assertThat(settle(pods, PoolMode.TRANSACTION, 30, 100, 100, 100)).containsExactly(10, 10, 10);
    assertThat(settle(pods, PoolMode.TRANSACTION, 30, 3, 0, 100)).containsExactly(3, 0, 25);
  }

  @Test
  void aSmallBudgetCanAllGoToOnePod() {
    assertThat(settle(new ArrayList<>(), PoolMode.TRANSACTION, 4, 0, 100, 0))
        .containsExactly(0, 4, 0);
  }

  @Test
  void sessionModeNeverGetsMoreThanTheEvenShare() {
    assertThat(settle(new ArrayList<>(), PoolMode.SESSION, 30, 100, 0, 0))
        .containsExactly(10, 0, 0);
  }

  @Test
  void quietPodsEndWithAShareThatNeedsNoRenewing() {
    var pods = new ArrayList<SimulatedPod>();
    settle(pods, PoolMode.TRANSACTION, 50, 100, 0, 0);
    settle(pods, PoolMode.TRANSACTION, 50, 0, 0, 0);
    assertThat(pods)
        .allSatisfy(pod -> assertThat(pod.share).isEqualTo(new Share(3, 3, Map.of(), Map.of())));
  }

  @Test
  void aPodThatANewOperatorCannotReachDoesNotCostTheOthersTheirShare() {
    var pods = new ArrayList<SimulatedPod>();
    settle(pods, PoolMode.TRANSACTION, 30, 100, 100);
    var unknown =
        new Holder(List.of(new Lease(new Share(2, 1, Map.of(), Map.of()), 0)), null, false, false);

    List<Share> next =
        Shares.next(
            config(PoolMode.TRANSACTION, 30), 2, List.of(pods.getFirst().holder(), unknown));

    assertThat(next.getFirst().ofDatabase(NAME, 30, 0)).isEqualTo(15);
  }

  @Test
  void withoutTheOperatorBorrowersFallBeforeLendersRise() {
    var pods = new ArrayList<SimulatedPod>();
    settle(pods, PoolMode.TRANSACTION, 30, 100, 0, 0);
    for (int age = 0; age <= 30; age++) {
      double seconds = age;
      assertThat(pods.stream().mapToInt(pod -> pod.share.ofDatabase(NAME, 30, seconds)).sum())
          .isLessThanOrEqualTo(30);
    }
    assertThat(pods)
        .allSatisfy(pod -> assertThat(pod.share.ofDatabase(NAME, 30, 30)).isEqualTo(10));
  }

  @Test
  void theTotalHoldsThroughScalingSlowReleasesAndLostOrLatePushes() {
    for (long seed = 0; seed < 300; seed++) {
      var random = new Random(seed);
      int total = 4 + random.nextInt(60);
      PoolerConfig config =
          config(random.nextInt(4) == 0 ? PoolMode.SESSION : PoolMode.TRANSACTION, total);
      var pods = new ArrayList<SimulatedPod>();
      int replicas = 1;
      int most = 0;
      for (int step = 0; step < 200; step++) {
        replicas = random.nextInt(30) == 0 ? 1 + random.nextInt(4) : replicas;
        churn(pods, replicas, random);
        List<Share> next =
            Shares.next(config, replicas, pods.stream().map(SimulatedPod::holder).toList());
        for (int i = 0; i < pods.size(); i++) {
          deliver(pods.get(i), next.get(i), random);
          pods.get(i).work(total, random.nextInt(3) > 0);
          int open = pods.stream().mapToInt(pod -> pod.open).sum();
          assertThat(open).as("seed %d, step %d", seed, step).isLessThanOrEqualTo(total);
          most = Math.max(most, open);
        }
      }
      assertThat(most).as("seed %d", seed).isGreaterThan(total / 2);
    }
  }

  private static void churn(List<SimulatedPod> pods, int replicas, Random random) {
    pods.removeIf(pod -> pod.leaving && random.nextInt(10) == 0);
    long staying = pods.stream().filter(pod -> !pod.leaving).count();
    if (staying < replicas || (staying == replicas && random.nextInt(20) == 0)) {
      pods.add(new SimulatedPod(replicas));
    } else if (staying > replicas && random.nextInt(4) == 0) {
      pods.get(random.nextInt(pods.size())).leaving = true;
    }
    for (SimulatedPod pod : pods) {
      pod.clients =
          random.nextInt(8) > 0 ? pod.clients : random.nextBoolean() ? 0 : random.nextInt(100);
      // Silences stay shorter than a lease: after that a pod acts as if the operator were gone.
      pod.answering = pod.age > 5 || random.nextInt(5) > 0;
    }
  }

  private static void deliver(SimulatedPod pod, Share next, Random random) {
    pod.age += 0.5;
    if (!pod.inFlight.isEmpty() && random.nextInt(3) == 0) {
      pod.apply(pod.inFlight.getLast().share());
    }
    if (pod.answering && pod.age < 5 && random.nextInt(5) == 0) {
      pod.inFlight.add(new Lease(next, 0));
    } else if (pod.answering) {
      pod.apply(next);
    }
  }
}
