package dev.pgweir.runtime.budget;

import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.Settings;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Random;
import java.util.function.Predicate;

/** Pools without sockets, on a clock of whole milliseconds that only moves in {@link #run}. */
final class Simulation {
  private record Event(long at, long order, Runnable action) {}

  final Budget budget;
  final List<Pool> pools = new ArrayList<>();
  int loginMillis = 5;
  Runnable invariant = () -> {};
  private final Random random;
  private final PriorityQueue<Event> events =
      new PriorityQueue<>(Comparator.comparingLong(Event::at).thenComparingLong(Event::order));
  private long now;
  private long order;

  Simulation(long seed, PoolerConfig config) {
    random = new Random(seed);
    budget = new Budget(config, () -> now * 1_000_000);
    tick();
  }

  static PoolerConfig limits(int perDatabase, int perUser) {
    PoolerConfig config = Settings.defaults(PoolerConfig.class);
    config = Settings.with(config, "limits.maxDbConnections", perDatabase);
    return Settings.with(config, "limits.maxUserConnections", perUser);
  }

  private void tick() {
    budget.tick();
    after(100, this::tick);
  }

  private void after(long millis, Runnable action) {
    events.add(new Event(now + millis, order++, action));
  }

  void run(long millis) {
    long end = now + millis;
    while (events.element().at() <= end) {
      Event next = events.remove();
      now = next.at();
      next.action().run();
      invariant.run();
    }
    now = end;
  }

  Pool pool(String database, String user) {
    var pool = new Pool(database, user);
    pools.add(pool);
    return pool;
  }

  int backends(Predicate<Pool> which) {
    return pools.stream().filter(which).mapToInt(pool -> pool.backends).sum();
  }

  /** Opens a server for each waiting client, as far as the budget lets it. */
  final class Pool implements Holder {
    final String database;
    final String user;
    final Account account;
    int backends;
    int logins;
    int closures;
    int transactions;
    int thinkMillis;
    private int clients;
    private int waiting;
    private int opening;
    private int idle;
    private int leaving;

    Pool(String database, String user) {
      this.database = database;
      this.user = user;
      account = budget.account(database, user, this);
    }

    Pool join(int count) {
      clients += count;
      waiting += count;
      dispatch();
      return this;
    }

    /** Each client leaves after its next transaction. */
    void leave() {
      leaving = clients;
    }

    boolean isDone() {
      return clients == 0;
    }

    private void dispatch() {
      while (waiting > 0 && idle > 0) {
        waiting--;
        account.setIdle(--idle);
        after(1 + random.nextInt(3), this::commit);
      }
      while (waiting > opening && account.tryAcquire()) {
        open();
      }
      if (waiting <= opening) {
        account.withdraw();
      }
    }

    private void open() {
      backends++;
      logins++;
      opening++;
      after(
          loginMillis,
          () -> {
            opening--;
            free();
          });
    }

    private void commit() {
      transactions++;
      if (leaving > 0) {
        leaving--;
        clients--;
      } else {
        after(
            thinkMillis,
            () -> {
              waiting++;
              dispatch();
            });
      }
      free();
    }

    private void free() {
      if (account.mustYield()) {
        close();
      } else {
        account.setIdle(++idle);
      }
      dispatch();
    }

    private void close() {
      closures++;
      after(
          1 + random.nextInt(5),
          () -> {
            backends--;
            account.release();
          });
    }

    @Override
    public void granted() {
      after(
          random.nextInt(2),
          () -> {
            if (waiting > opening) {
              open();
            } else {
              account.release();
            }
            dispatch();
          });
    }

    @Override
    public void reclaim() {
      after(
          random.nextInt(2),
          () -> {
            while (idle > 0 && account.mustYield()) {
              account.setIdle(--idle);
              close();
            }
          });
    }
  }
}
