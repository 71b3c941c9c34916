package dev.pgweir.runtime.budget;

import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.Settings;
import java.util.ArrayList;
import java.util.Collections;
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

  /** When each client that has been served began to wait. */
  final List<Long> served = new ArrayList<>();

  int loginMillis = 5;
  int transactionMillis = 1;
  Runnable invariant = () -> {};
  private final Random random;
  private final PriorityQueue<Event> events =
      new PriorityQueue<>(Comparator.comparingLong(Event::at).thenComparingLong(Event::order));
  private long now;
  private long order;

  Simulation(long seed, PoolerConfig config) {
    random = new Random(seed);
    budget = new Budget(config, this::nanos);
    tick();
  }

  static PoolerConfig limits(int perDatabase, int perUser) {
    PoolerConfig config = Settings.defaults(PoolerConfig.class);
    config = Settings.with(config, "limits.maxDbConnections", perDatabase);
    return Settings.with(config, "limits.maxUserConnections", perUser);
  }

  private long nanos() {
    return now * 1_000_000;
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
    private final List<Long> waiting = new ArrayList<>();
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
      waiting.addAll(Collections.nCopies(count, nanos()));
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
      while (!waiting.isEmpty() && idle > 0) {
        served.add(waiting.removeFirst());
        account.setIdle(--idle);
        after(transactionMillis + random.nextInt(3), this::commit);
      }
      while (waiting.size() > opening && account.tryAcquire(waiting.get(opening))) {
        open();
      }
      if (waiting.size() <= opening) {
        account.withdraw();
      }
    }

    private void open() {
      backends++;
      invariant.run();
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
              waiting.add(nanos());
              dispatch();
            });
      }
      free();
    }

    private void free() {
      if (account.mustYield(waiting.isEmpty() ? nanos() : waiting.getFirst())) {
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
            if (waiting.size() > opening) {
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
            while (idle > 0 && account.mustYield(nanos())) {
              account.setIdle(--idle);
              close();
            }
          });
    }
  }
}
