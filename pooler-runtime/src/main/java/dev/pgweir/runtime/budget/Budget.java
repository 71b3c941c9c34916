package dev.pgweir.runtime.budget;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.runtime.budget.Account.Demand;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Holds the per-database and per-user limits over all pools. It is thread-safe, under one lock that
 * is taken when connections open and close, and never for a transaction.
 *
 * <p>Clients are served first come, first served, whatever their pool. That can cost a reconnect
 * for each transaction, so each limit has an allowance of those, which heavy load uses up.
 *
 * <p>From then on, accounts that starve are served first, then those with the fewest connections,
 * and equals in order of arrival. An account starves if it has no connection, or if none has come
 * free for a second. A waiter gets an idle connection's permit if there is one. Otherwise it gets a
 * busy one's, at the end of a transaction, from an account that has at least two more or, if the
 * waiter starves, from one that has had its turn. So saturated pools settle on even parts, and only
 * take turns when there are more pools than permits.
 */
public final class Budget {
  /** The limit where none is set. */
  public static final int UNLIMITED = Integer.MAX_VALUE;

  /** How long a new connection is safe from a starving account: many transactions for one login. */
  private static final long TURN = MILLISECONDS.toNanos(200);

  /** The same for an idle connection, whose client may be between two statements. */
  private static final long IDLE_TURN = MILLISECONDS.toNanos(20);

  private static final long PATIENCE = MILLISECONDS.toNanos(1000);
  private static final long SLOW = MILLISECONDS.toNanos(250);

  private final LongSupplier clock;
  private final Map<String, Limit> databases = new HashMap<>();
  private final Map<String, Limit> users = new HashMap<>();
  private final Set<Account> queue = new LinkedHashSet<>();
  private final Set<Limit> exceeded = new LinkedHashSet<>();
  private Map<Account, Demand> demands = Map.of();
  private PoolerConfig config;
  private long appliedAt;
  private long tickedAt;

  public Budget(PoolerConfig config) {
    this(config, System::nanoTime);
  }

  Budget(PoolerConfig config, LongSupplier clock) {
    this.clock = clock;
    this.config = config;
    this.appliedAt = now();
    this.tickedAt = appliedAt;
  }

  /** Opens an account for connections to a database entry, as a server user. */
  public synchronized Account account(String database, String user, Holder holder) {
    Limit ofDatabase = databases.computeIfAbsent(database, n -> new Limit(n, databaseLimit(n)));
    Limit ofUser = users.computeIfAbsent(user, n -> new Limit(n, userLimit(n)));
    ofDatabase.accounts++;
    ofUser.accounts++;
    return new Account(this, ofDatabase, ofUser, holder);
  }

  /** Takes new limits, and starts the lease of their share. */
  public synchronized void apply(PoolerConfig next) {
    config = next;
    appliedAt = now();
    tick();
  }

  /** Lets time take effect: leases run out and turns end. Call it about every 100 ms. */
  public synchronized void tick() {
    long now = now();
    for (Account waiter : queue) {
      if (waiter.progressed) {
        waiter.progressed = false;
        waiter.stalledSince = now;
      }
      if (now - waiter.waitingSince >= SLOW) {
        waiter.database.slow = waiter.user.slow = true;
      }
    }
    double seconds = (now - tickedAt) / 1e9;
    tickedAt = now;
    databases.values().forEach(limit -> renew(limit, databaseLimit(limit.name), seconds));
    users.values().forEach(limit -> renew(limit, userLimit(limit.name), seconds));
    demands.keySet().forEach(account -> account.asked = false);
    settle(null);
  }

  /** The use of each limit that has an account, by name. */
  public record Snapshot(Map<String, Usage> databases, Map<String, Usage> users) {}

  public synchronized Snapshot snapshot() {
    return new Snapshot(usage(databases), usage(users));
  }

  private static Map<String, Usage> usage(Map<String, Limit> limits) {
    var usage = new TreeMap<String, Usage>();
    limits.forEach((name, limit) -> usage.put(name, limit.usage()));
    return usage;
  }

  long now() {
    return clock.getAsLong();
  }

  synchronized boolean acquire(Account account) {
    if (account.closed) {
      throw new IllegalStateException("the account is closed");
    }
    if (acquireSpare(account)) {
      return true;
    }
    account.stalledSince = now();
    setQueued(account, true);
    settle(account);
    return !account.queued;
  }

  synchronized boolean acquireSpare(Account account) {
    if (account.closed || !isSpare(account.database) || !isSpare(account.user)) {
      return false;
    }
    take(account);
    return true;
  }

  private static boolean isSpare(Limit limit) {
    return limit.open + limit.waiting.get() < limit.max;
  }

  synchronized void withdraw(Account account) {
    setQueued(account, false);
    settle(null);
  }

  synchronized void release(Account account) {
    if (account.held == 0) {
      throw new IllegalStateException("the account holds no permit");
    }
    count(account, -1, account.closing > 0 ? -1 : 0);
    forgetIfDone(account);
    settle(null);
  }

  synchronized void reorder() {
    settle(null);
  }

  synchronized boolean claimClosure(Account account, long since) {
    if (account.demand == Demand.UNLESS_FIRST) {
      // The rival's client may have been served by its own pool meanwhile.
      settle(null);
    }
    if (!account.isAskedToYield(since)) {
      return false;
    }
    if (account.demand == Demand.UNLESS_FIRST) {
      for (Limit limit : List.of(account.database, account.user)) {
        limit.reconnects -= limit.pressed && limit.reconnects >= 1 ? 1 : 0;
      }
    }
    count(account, 0, 1);
    account.asked = false;
    // To the back of the queue, or it would be handed the permit that it is giving up.
    if (queue.remove(account)) {
      queue.add(account);
      account.stalledSince = now();
    }
    settle(null);
    return true;
  }

  synchronized void close(Account account) {
    if (!account.closed) {
      account.closed = true;
      forgetIfDone(account);
      withdraw(account);
    }
  }

  private void forgetIfDone(Account account) {
    if (account.closed && account.held == 0) {
      if (--account.database.accounts == 0) {
        databases.remove(account.database.name);
      }
      if (--account.user.accounts == 0) {
        users.remove(account.user.name);
      }
    }
  }

  private void take(Account account) {
    count(account, 1, 0);
    account.awaitsTurn = true;
  }

  /** The one place where the counts of permits change. */
  private static void count(Account account, int held, int closing) {
    account.held += held;
    account.closing += closing;
    for (Limit limit : List.of(account.database, account.user)) {
      limit.open += held;
      limit.closing += closing;
      if (account.held > 0) {
        limit.holders.add(account);
      } else {
        limit.holders.remove(account);
      }
    }
  }

  private void setQueued(Account account, boolean queued) {
    if (queued ? queue.add(account) : queue.remove(account)) {
      account.queued = queued;
      account.database.waiting.addAndGet(queued ? 1 : -1);
      account.user.waiting.addAndGet(queued ? 1 : -1);
    }
  }

  private void renew(Limit limit, int max, double seconds) {
    limit.earnReconnects(seconds);
    limit.max = max;
    if (limit.isExceeded()) {
      exceeded.add(limit);
    }
  }

  /**
   * Grants what can be granted, and works out anew who should give a permit up.
   *
   * @param caller an account that learns of its grant from the call that it is making
   */
  private void settle(@Nullable Account caller) {
    if (queue.isEmpty() && exceeded.isEmpty() && demands.isEmpty()) {
      return;
    }
    long now = now();
    var next = new HashMap<Account, Demand>();
    exceeded.removeIf(limit -> !limit.isExceeded());
    exceeded.forEach(limit -> shrink(limit, next));

    var waiters = new ArrayList<>(queue);
    for (Account waiter : waiters) {
      waiter.rank = rank(waiter, now);
      waiter.database.promised = waiter.user.promised = 0;
      waiter.database.pressed = waiter.user.pressed = false;
    }
    waiters.sort(Comparator.comparingLong(waiter -> waiter.rank));
    var granted = new ArrayList<Account>();
    for (Account waiter : waiters) {
      if (waiter.database.hasRoom() && waiter.user.hasRoom()) {
        setQueued(waiter, false);
        waiter.rescued = waiter.kept() > 0 && starves(waiter, now);
        take(waiter);
        granted.add(waiter);
      } else if (waiter.limit() > 0) {
        makeRoom(waiter, now, next);
      }
    }
    publish(next);
    granted.remove(caller);
    granted.forEach(account -> account.holder.granted());
  }

  /** Lower goes first: how long ago its client came, as a negative number, or else its wealth. */
  private static long rank(Account waiter, long now) {
    if (waiter.keepsOrder()) {
      return waiter.waitingSince - now;
    }
    return starves(waiter, now) ? 0 : waiter.kept();
  }

  /** Asks for a closure under a lowered limit: an idle connection, else the next to come free. */
  private static void shrink(Limit limit, Map<Account, Demand> next) {
    boolean anyIdle = limit.holders.stream().anyMatch(a -> a.kept() > 0 && a.idle > 0);
    ask(limit, _ -> true, anyIdle ? Demand.IDLE_CONNECTION : Demand.ANY_CONNECTION, next);
  }

  /**
   * Finds a permit for a waiter under each of its limits. One that starves first secures its user's
   * and keeps that while it waits for its database's; otherwise others could take each in turn.
   */
  private static void makeRoom(Account waiter, long now, Map<Account, Demand> next) {
    boolean ofUser = waiter.user.willHaveRoom();
    boolean ofDatabase = waiter.database.willHaveRoom();
    if (ofUser && ofDatabase) {
      waiter.user.promised++;
      waiter.database.promised++;
    } else if (ofUser) {
      waiter.user.promised += starves(waiter, now) ? 1 : 0;
      press(waiter.database, waiter, now, next);
    } else if (ofDatabase || starves(waiter, now)) {
      press(waiter.user, waiter, now, next);
    }
  }

  /** Asks for one permit. The closure that follows settles again, for the next waiter. */
  private static void press(Limit limit, Account waiter, long now, Map<Account, Demand> next) {
    if (limit.pressed) {
      return;
    }
    limit.pressed = true;
    boolean anyIdle =
        limit.holders.stream().anyMatch(a -> a != waiter && a.kept() > 0 && a.idle > 0);
    if (waiter.keepsOrder() && !anyIdle) {
      pressInOrder(limit, waiter, next);
      return;
    }
    boolean starves = starves(waiter, now);
    Predicate<Account> richer =
        other -> other.kept() >= waiter.kept() + 2 && (!other.rescued || hasHad(TURN, other, now));
    Predicate<Account> givesIdle =
        other -> other != waiter && (richer.test(other) || hasHad(IDLE_TURN, other, now));
    Predicate<Account> givesBusy =
        other -> other != waiter && (richer.test(other) || (starves && hasHad(TURN, other, now)));
    ask(limit, givesIdle, Demand.IDLE_CONNECTION, next);
    if (!waiter.keepsOrder()
        && limit.holders.stream().noneMatch(a -> a.kept() > 0 && a.idle > 0 && givesIdle.test(a))) {
      ask(limit, givesBusy, Demand.ANY_CONNECTION, next);
    }
  }

  private static void pressInOrder(Limit limit, Account waiter, Map<Account, Demand> next) {
    long since = waiter.waitingSince;
    for (Account other : limit.holders) {
      if (next.get(other) != Demand.UNLESS_FIRST) {
        other.rivalSince = since;
      }
    }
    ask(limit, other -> other != waiter, Demand.UNLESS_FIRST, next);
  }

  private static void ask(
      Limit limit, Predicate<Account> whom, Demand demand, Map<Account, Demand> next) {
    for (Account account : limit.holders) {
      if (account.kept() > 0 && whom.test(account)) {
        next.merge(account, demand, (one, other) -> one.compareTo(other) > 0 ? one : other);
      }
    }
  }

  private void publish(Map<Account, Demand> next) {
    for (Account account : demands.keySet()) {
      if (!next.containsKey(account)) {
        account.demand = Demand.NOTHING;
        account.asked = false;
      }
    }
    demands = next;
    next.forEach((account, demand) -> {
      account.demand = demand;
      if (account.idle > 0 && !account.asked) {
        account.asked = true;
        account.holder.reclaim();
      }
    });
  }

  private static boolean starves(Account waiter, long now) {
    return waiter.kept() == 0 || now - waiter.stalledSince >= PATIENCE;
  }

  private static boolean hasHad(long turn, Account account, long now) {
    return !account.awaitsTurn && now - account.turnBegan >= turn;
  }

  private int databaseLimit(String name) {
    var entry = config.database(name);
    Integer own = entry == null ? null : entry.overrides().maxDbConnections();
    int total = own != null ? own : config.limits().maxDbConnections();
    return total > 0 ? config.fleet().share().ofDatabase(name, total, leaseAge()) : UNLIMITED;
  }

  private int userLimit(String name) {
    var overrides = config.users().get(name);
    Integer own = overrides == null ? null : overrides.maxUserConnections();
    int total = own != null ? own : config.limits().maxUserConnections();
    return total > 0 ? config.fleet().share().ofUser(name, total, leaseAge()) : UNLIMITED;
  }

  private double leaseAge() {
    return (now() - appliedAt) / 1e9;
  }
}
