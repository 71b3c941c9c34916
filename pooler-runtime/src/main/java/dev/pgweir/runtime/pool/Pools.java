package dev.pgweir.runtime.pool;

import dev.pgweir.api.control.Database;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.runtime.auth.Credential;
import dev.pgweir.runtime.budget.Budget;
import dev.pgweir.runtime.connect.Connector;
import dev.pgweir.runtime.hosts.Route;
import dev.pgweir.runtime.hosts.Topology;
import dev.pgweir.runtime.net.Transport;
import dev.pgweir.runtime.server.Rows;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import io.netty.channel.EventLoop;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * All pools of the process, spread over its event loops. It is thread-safe: whatever touches a pool
 * is sent to that pool's loop. A null database means all of them.
 */
public final class Pools {
  public static final PgError SHUTTING_DOWN =
      PgError.fatal("57P01", "terminating connection due to administrator command");

  record Key(String database, String user) {}

  private static final long TICK_MILLIS = 100;

  /** Databases that share one of these counters only cause each other a needless check. */
  private static final int DDL_EPOCHS = 256;

  private static final Logger LOG = LoggerFactory.getLogger(Pools.class);

  private final Transport transport;
  private final List<EventLoop> loops;
  private final Connector connector;
  private final Budget budget;
  private final Topology topology;
  private final Map<Key, Pool> pools = new ConcurrentHashMap<>();
  private final Set<String> paused = ConcurrentHashMap.newKeySet();
  private final Set<String> disabled = ConcurrentHashMap.newKeySet();
  private final List<AtomicLong> ddlEpochs =
      Stream.generate(AtomicLong::new).limit(DDL_EPOCHS).toList();
  private final AtomicLong ids = new AtomicLong();
  private final AtomicInteger nextLoop = new AtomicInteger();
  private final Closes clientCloses = new Closes();
  private final Closes serverCloses = new Closes();
  private volatile PoolerConfig config;
  private volatile boolean allPaused;
  private volatile boolean stopping;
  private volatile boolean draining;
  private volatile boolean drainingSessions;

  /** The budget and the topology must have {@code config} already, here and in {@link #apply}. */
  public Pools(
      Transport transport,
      Connector connector,
      Budget budget,
      Topology topology,
      PoolerConfig config) {
    this.transport = transport;
    this.connector = connector;
    this.budget = budget;
    this.topology = topology;
    this.config = config;
    loops = transport.loops();
    for (EventLoop loop : loops) {
      loop.scheduleWithFixedDelay(
          () -> tick(loop), TICK_MILLIS, TICK_MILLIS, TimeUnit.MILLISECONDS);
    }
    apply(config);
  }

  /** Puts a configuration in force. The future completes when every pool has taken it up. */
  public CompletableFuture<Void> apply(PoolerConfig next) {
    config = next;
    next.databases()
        .forEach((name, entry) -> {
          boolean wanted =
              !name.equals(PoolerConfig.FALLBACK)
                  && !entry.user().isEmpty()
                  && PoolSettings.of(next, entry, name, entry.user()).minSize() > 0;
          if (wanted && pools.size() < next.limits().maxPools()) {
            unreserve(reserve(name, entry.user()));
          }
        });
    return each(null, Pool::reconfigure);
  }

  public PoolerConfig config() {
    return config;
  }

  /**
   * Finds or makes a pool, which stays until {@link #unreserve} or {@link Pool#leave}.
   *
   * @throws PgException if there is no such database, or too many pools
   */
  public Pool reserve(String database, String user) {
    return Objects.requireNonNull(
        pools.compute(
            new Key(database, user),
            (key, known) -> {
              PoolerConfig now = config;
              Database entry = now.database(database);
              Route route = topology.route(database);
              if (entry == null || route == null) {
                throw new PgException(noSuchDatabase(database));
              }
              Pool pool = known != null ? known : create(key, now, entry, route);
              pool.reservations++;
              return pool;
            }));
  }

  private Pool create(Key key, PoolerConfig now, Database entry, Route route) {
    if (pools.size() >= now.limits().maxPools()) {
      throw new PgException(PgError.fatal("53300", "no more pools allowed (max_pools)"));
    }
    EventLoop loop = loops.get(Math.floorMod(nextLoop.getAndIncrement(), loops.size()));
    var pool =
        new Pool(this, key, loop, route, PoolSettings.of(now, entry, key.database, key.user));
    // A configuration that is being applied right now may miss a pool that is not yet in the map.
    loop.execute(pool::reconfigure);
    return pool;
  }

  public void unreserve(Pool pool) {
    pools.computeIfPresent(
        pool.key,
        (_, same) -> {
          same.reservations--;
          return same;
        });
  }

  public static PgError noSuchDatabase(String database) {
    return PgError.fatal("3D000", "no such database: " + database);
  }

  /** Runs auth_query, on a server that has no client's settings. Cancelling it ends its wait. */
  public CompletableFuture<List<List<@Nullable String>>> lookup(
      String database, String user, Credential credential, String sql, String parameter) {
    return this.<List<List<@Nullable String>>>errand(
        database,
        user,
        (Pool pool, CompletableFuture<List<List<@Nullable String>>> result) -> {
          pool.opener.offer(credential);
          Consumer<PooledServer> job =
              server -> {
                var rows = new Rows(answer -> lookedUp(server, answer, result));
                Replay.send(server, pool.cleanup.baseline(), Replay.ANY_SEQUENCES);
                server.unnamed(null);
                server.execute("", sql, rows.step(), parameter);
                server.sync(rows);
                server.out().flush();
              };
          var errand = new Errand(job, error -> fail(result, error));
          pool.request(errand, System.nanoTime());
          result.whenCompleteAsync((_, _) -> pool.withdraw(errand), pool.loop());
        });
  }

  private static void lookedUp(
      PooledServer server, Rows rows, CompletableFuture<List<List<@Nullable String>>> result) {
    server.pool().release(server, System.nanoTime());
    PgError error = rows.error();
    if (error == null) {
      result.complete(rows.all());
    } else {
      fail(result, error);
    }
  }

  /** Lets PostgreSQL judge a password, by a real login whose server then joins the pool. */
  public CompletableFuture<Void> tryLogin(String database, String user, Credential credential) {
    return errand(
        database,
        user,
        (pool, result) -> {
          Consumer<PooledServer> job =
              server -> {
                pool.release(server, System.nanoTime());
                result.complete(null);
              };
          pool.requestFresh(
              new Errand(job, error -> fail(result, error)), new Claim.Fresh(Map.of(), credential));
        });
  }

  private <T> CompletableFuture<T> errand(
      String database, String user, BiConsumer<Pool, CompletableFuture<T>> begin) {
    Pool pool;
    try {
      pool = reserve(database, user);
    } catch (PgException refused) {
      return CompletableFuture.failedFuture(refused);
    }
    var result = new CompletableFuture<T>();
    result.whenComplete((_, _) -> unreserve(pool));
    pool.loop()
        .execute(() -> {
          pool.upkeep.used();
          begin.accept(pool, result);
        });
    return result;
  }

  private static void fail(CompletableFuture<?> result, PgError error) {
    result.completeExceptionally(new PgException(error));
  }

  /** Holds clients in their queues. The future completes when no server is left, or on resume. */
  public CompletableFuture<Void> pause(@Nullable String database) {
    setPaused(database, true);
    return all(
        database,
        pool -> {
          pool.reconfigure();
          return pool.upkeep.when(
              () -> !pool.paused() || pool.servers.size() + pool.opener.opening() == 0);
        });
  }

  /** Pauses for good, so that a client which needs a server is ended instead of queued. */
  public CompletableFuture<Void> stop() {
    stopping = true;
    return pause(null);
  }

  boolean stopping() {
    return stopping;
  }

  public CompletableFuture<Void> resume(@Nullable String database) {
    setPaused(database, false);
    return each(database, Pool::reconfigure);
  }

  private void setPaused(@Nullable String database, boolean on) {
    if (database == null) {
      allPaused = on;
      if (!on) {
        paused.clear();
      }
    } else if (on) {
      paused.add(database);
    } else {
      paused.remove(database);
    }
  }

  public boolean isPaused(@Nullable String database) {
    return allPaused || config.paused() || (database != null && paused.contains(database));
  }

  /** Refuses new clients of a database. */
  public void disable(String database) {
    disabled.add(database);
  }

  public void enable(String database) {
    disabled.remove(database);
  }

  public boolean isDisabled(String database) {
    return disabled.contains(database);
  }

  /** Makes every present server close as soon as it is free. */
  public CompletableFuture<Void> reconnect(@Nullable String database) {
    return each(
        database,
        pool -> {
          pool.retireServers(CloseCause.RECONNECT);
          pool.reconfigure();
        });
  }

  /** Completes when no server is left that is due to close. */
  public CompletableFuture<Void> waitClose(@Nullable String database) {
    return all(
        database,
        pool ->
            pool.upkeep.when(() ->
                pool.servers.stream()
                    .allMatch(s -> !s.retired() && pool.route().accepts(s.endpoint))));
  }

  /** Ends all clients and servers at once. */
  public CompletableFuture<Void> kill(@Nullable String database, CloseCause cause, PgError error) {
    return each(database, pool -> pool.kill(cause, error));
  }

  /** Makes every client end as soon as it holds no server. */
  public CompletableFuture<Void> drain() {
    draining = true;
    return each(null, Pool::reconfigure);
  }

  /** Makes the clients that keep their servers end too, at their next transaction boundary. */
  public CompletableFuture<Void> drainSessions() {
    drainingSessions = true;
    return drain();
  }

  boolean drainingSessions() {
    return drainingSessions;
  }

  public boolean draining() {
    return draining;
  }

  public CompletableFuture<List<PoolView>> snapshot(boolean withConnections) {
    var views = new ArrayList<CompletableFuture<PoolView>>();
    for (Pool pool : pools.values()) {
      views.add(
          CompletableFuture.supplyAsync(
              () -> new Census(pool, System.nanoTime()).view(withConnections), pool.loop()));
    }
    return CompletableFuture.allOf(views.toArray(CompletableFuture[]::new))
        .thenApply(_ ->
            views.stream()
                .map(CompletableFuture::join)
                .sorted(Comparator.comparing(PoolView::database).thenComparing(PoolView::user))
                .toList());
  }

  public Closes clientCloses() {
    return clientCloses;
  }

  public Closes serverCloses() {
    return serverCloses;
  }

  /** A number that nothing else in this process has. */
  public long nextId() {
    return ids.incrementAndGet();
  }

  public Transport transport() {
    return transport;
  }

  Connector connector() {
    return connector;
  }

  Budget budget() {
    return budget;
  }

  Topology topology() {
    return topology;
  }

  AtomicLong ddlEpoch(String realDatabase) {
    return ddlEpochs.get(Math.floorMod(realDatabase.hashCode(), DDL_EPOCHS));
  }

  private CompletableFuture<Void> each(@Nullable String database, Consumer<Pool> action) {
    return all(
        database,
        pool -> {
          action.accept(pool);
          return CompletableFuture.completedFuture(null);
        });
  }

  private CompletableFuture<Void> all(
      @Nullable String database, Function<Pool, CompletableFuture<Void>> action) {
    return CompletableFuture.allOf(
        pools.values().stream()
            .filter(pool -> database == null || pool.key.database.equals(database))
            .map(pool ->
                CompletableFuture.completedFuture(pool).thenComposeAsync(action, pool.loop()))
            .toArray(CompletableFuture[]::new));
  }

  private void tick(EventLoop loop) {
    if (loop == loops.getFirst()) {
      budget.tick();
    }
    long now = System.nanoTime();
    for (Pool pool : pools.values()) {
      if (pool.loop() == loop) {
        try {
          pool.upkeep.tick(now);
          if (pool.upkeep.unwanted(now)) {
            drop(pool);
          }
        } catch (RuntimeException fault) {
          // An exception would end the schedule, and with it the timeouts of every other pool.
          LOG.error("{}: internal error during upkeep", pool, fault);
        }
      }
    }
  }

  private void drop(Pool pool) {
    List.copyOf(pool.idle).forEach(server -> server.close(CloseCause.SERVER_IDLE_TIMEOUT));
    if (pool.servers.size() + pool.opener.opening() == 0
        && pools.computeIfPresent(pool.key, (_, same) -> same.reservations == 0 ? null : same)
            == null) {
      pool.dispose();
    }
  }
}
