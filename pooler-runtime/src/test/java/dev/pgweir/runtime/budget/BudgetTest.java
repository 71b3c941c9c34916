package dev.pgweir.runtime.budget;

import static dev.pgweir.runtime.budget.Simulation.limits;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.api.control.Database;
import dev.pgweir.api.control.Fleet;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.control.Share;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.api.settings.UserOverrides;
import dev.pgweir.runtime.budget.Simulation.Pool;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BudgetTest {
  private final List<String> grants = new ArrayList<>();

  private Account account(Budget budget, String database, String user) {
    return budget.account(
        database,
        user,
        new Holder() {
          @Override
          public void granted() {
            grants.add(user + "@" + database);
          }

          @Override
          public void reclaim() {}
        });
  }

  private static PoolerConfig shared(int total, Share share) {
    return Settings.with(limits(total, 0), "fleet", new Fleet(1, List.of(), share));
  }

  @Test
  void waitersAreServedInOrderOfArrivalAndQueueOnlyOnce() {
    var budget = new Budget(limits(1, 0));
    Account first = account(budget, "db", "a");
    Account second = account(budget, "db", "b");
    Account third = account(budget, "db", "c");
    assertThat(first.tryAcquire(0)).isTrue();
    assertThat(second.tryAcquire(0)).isFalse();
    assertThat(third.tryAcquire(0)).isFalse();
    assertThat(second.tryAcquire(0)).isFalse();
    assertThat(budget.snapshot().databases()).containsEntry("db", new Usage(1, 0, 2, 1));

    first.release();
    second.release();
    third.release();

    assertThat(grants).containsExactly("b@db", "c@db");
    assertThat(budget.snapshot().databases()).containsEntry("db", new Usage(0, 0, 0, 1));
  }

  @Test
  void aWaiterAtItsUsersLimitDoesNotHoldUpTheDatabase() {
    var budget = new Budget(limits(2, 1));
    assertThat(account(budget, "other", "a").tryAcquire(0)).isTrue();
    assertThat(account(budget, "db", "b").tryAcquire(0)).isTrue();
    assertThat(account(budget, "db", "a").tryAcquire(0)).isFalse();

    assertThat(account(budget, "db", "c").tryAcquireSpare()).isFalse();
    assertThat(account(budget, "db", "c").tryAcquire(0)).isTrue();
  }

  @Test
  void aMinimumPoolNeitherQueuesNorEvicts() {
    var budget = new Budget(limits(1, 0));
    Account holder = account(budget, "db", "a");
    assertThat(holder.tryAcquireSpare()).isTrue();
    holder.setIdle(1);

    assertThat(account(budget, "db", "b").tryAcquireSpare()).isFalse();

    assertThat(holder.mustYield(0)).isFalse();
    holder.release();
    assertThat(grants).isEmpty();
  }

  @Test
  void aClosedAccountCountsUntilItsLastBackendHasGone() {
    var budget = new Budget(limits(1, 0));
    Account old = account(budget, "db", "a");
    assertThat(old.tryAcquire(0)).isTrue();
    old.close();
    Account next = account(budget, "db", "a");
    assertThat(next.tryAcquire(0)).isFalse();

    old.release();
    assertThat(grants).containsExactly("a@db");
    next.release();
    next.close();

    assertThat(budget.snapshot()).isEqualTo(new Budget.Snapshot(Map.of(), Map.of()));
  }

  @Test
  void overridesReplaceTheGlobalLimitsAndZeroLiftsThem() {
    Database entry = Settings.defaults(Database.class);
    UserOverrides user = Settings.defaults(UserOverrides.class);
    PoolerConfig config =
        Settings.with(
            limits(5, 7),
            "databases",
            Map.of(
                "*", Settings.with(entry, "overrides.maxDbConnections", 3),
                "free", Settings.with(entry, "overrides.maxDbConnections", 0),
                "plain", entry));
    config =
        Settings.with(config, "users", Map.of("few", Settings.with(user, "maxUserConnections", 2)));
    var budget = new Budget(config);

    assertThat(account(budget, "any", "a").limit()).isEqualTo(3);
    assertThat(account(budget, "plain", "a").limit()).isEqualTo(5);
    assertThat(account(budget, "free", "a").limit()).isEqualTo(7);
    assertThat(account(budget, "free", "few").limit()).isEqualTo(2);
  }

  @Test
  void aLoweredLimitClosesNoMoreThanNeeded() {
    var simulation = new Simulation(1, limits(10, 0));
    Pool pool = simulation.pool("db", "a").join(30);
    simulation.run(1000);

    simulation.budget.apply(limits(4, 0));
    simulation.run(1000);

    assertThat(pool.backends).isEqualTo(4);
    assertThat(pool.closures).isEqualTo(6);
  }

  @Test
  void aLoweredLimitClosesIdleConnectionsWithoutAnyTraffic() {
    var simulation = new Simulation(1, limits(10, 0));
    simulation.pool("db", "a").join(5).leave();
    simulation.pool("db", "b").join(5).leave();
    simulation.run(1000);

    simulation.budget.apply(limits(3, 0));
    simulation.run(50);

    assertThat(simulation.backends(_ -> true)).isEqualTo(3);
  }

  @Test
  void aLeaseThatIsNotRenewedSettlesOnTheEvenShare() {
    var large = new Simulation(1, shared(10, new Share(2, 2, Map.of("db", 9), Map.of())));
    var none = new Simulation(1, shared(10, Share.withheld(2)));
    Pool rich = large.pool("db", "a").join(20);
    Pool poor = none.pool("db", "a").join(20);
    large.run(9_000);
    none.run(9_000);
    assertThat(List.of(rich.backends, poor.backends)).containsExactly(9, 0);

    large.run(12_000);
    none.run(12_000);

    assertThat(List.of(rich.backends, poor.backends)).containsExactly(5, 5);
  }

  @ParameterizedTest
  @CsvSource({"10, 0, 5", "1, 1, 5", "10, 0, 700"})
  void twoSaturatedPoolsTakeTurnsUnderALimitOfOne(int clients, int think, int loginMillis) {
    var simulation = new Simulation(1, limits(1, 0));
    simulation.loginMillis = loginMillis;
    for (String user : List.of("a", "b")) {
      simulation.pool("db", user).join(clients).thinkMillis = think;
    }

    simulation.run(60_000);

    Pool one = simulation.pools.getFirst();
    Pool other = simulation.pools.getLast();
    assertThat(one.transactions).isBetween(other.transactions * 3 / 4, other.transactions * 4 / 3);
    assertThat(one.transactions).isGreaterThan(500).isGreaterThan(10 * one.logins);
  }

  @Test
  void saturatedPoolsSettleOnEvenPartsAndThenStopReconnecting() {
    var simulation = new Simulation(1, limits(10, 0));
    simulation.pool("db", "a").join(50);
    simulation.run(1000);
    simulation.pool("db", "b").join(50);
    simulation.pool("db", "c").join(50);
    simulation.run(1000);
    List<Integer> logins = simulation.pools.stream().map(pool -> pool.logins).toList();

    simulation.run(10_000);

    assertThat(simulation.pools).allSatisfy(pool -> assertThat(pool.backends).isBetween(3, 4));
    assertThat(simulation.pools).map(pool -> pool.logins).isEqualTo(logins);
  }

  @Test
  void clientsOfDifferentPoolsAreServedInOrderOfArrival() {
    for (long seed = 0; seed < 50; seed++) {
      var random = new Random(seed);
      var simulation = new Simulation(seed, limits(1, 0));
      simulation.transactionMillis = 300;
      List.of("a", "b", "c").forEach(user -> simulation.pool("db", user));
      for (int client = 0; client < 60; client++) {
        simulation.pools.get(random.nextInt(3)).join(1).leave();
        simulation.run(1 + random.nextInt(20));
      }

      simulation.run(30_000);

      assertThat(simulation.served).as("seed %d", seed).hasSize(60).isSorted();
    }
  }

  @Test
  void aPoolWhoseOnlyServerIsPinnedStillGetsAnother() {
    var simulation = new Simulation(1, limits(2, 0));
    Pool pinned = simulation.pool("db", "a");
    assertThat(pinned.account.tryAcquire(0)).isTrue();
    simulation.pool("db", "b").join(10);
    simulation.run(500);

    pinned.join(1).leave();
    simulation.run(2000);

    assertThat(pinned.isDone()).isTrue();
  }

  @Test
  void underRandomLoadNoLimitIsPassedAndNoPoolStarves() {
    LongStream.range(0, 50).forEach(BudgetTest::runRandomLoad);
  }

  private static void runRandomLoad(long seed) {
    var random = new Random(seed);
    int perDatabase = 1 + random.nextInt(4);
    int perUser = 1 + random.nextInt(4);
    var simulation = new Simulation(seed, limits(perDatabase, perUser));
    for (int left = 2 + random.nextInt(6); left > 0; left--) {
      Pool pool = simulation.pool("db" + random.nextInt(3), "user" + random.nextInt(3));
      pool.thinkMillis = random.nextBoolean() ? 0 : random.nextInt(300);
      pool.join(1 + random.nextInt(8));
    }
    simulation.invariant =
        () -> {
          for (Pool pool : simulation.pools) {
            if (simulation.backends(other -> other.database.equals(pool.database)) > perDatabase
                || simulation.backends(other -> other.user.equals(pool.user)) > perUser) {
              throw new AssertionError("a limit was passed with seed " + seed);
            }
          }
        };

    for (int round = 0; round < 2; round++) {
      simulation.pools.forEach(pool -> pool.transactions = 0);
      simulation.run(3000);
      assertThat(simulation.pools).as("seed %d", seed).allMatch(pool -> pool.transactions > 0);
    }
    simulation.pools.forEach(Pool::leave);
    simulation.run(5000);

    assertThat(simulation.pools).as("seed %d", seed).allMatch(Pool::isDone);
    assertThat(simulation.budget.snapshot().users().values().stream().mapToInt(Usage::open).sum())
        .isEqualTo(simulation.backends(_ -> true));
  }
}
