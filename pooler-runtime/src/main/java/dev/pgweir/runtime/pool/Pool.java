package dev.pgweir.runtime.pool;

import dev.pgweir.api.control.Database;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.runtime.auth.Credential;
import dev.pgweir.runtime.hosts.Route;
import dev.pgweir.runtime.pool.PooledServer.State;
import dev.pgweir.runtime.state.Interner;
import dev.pgweir.runtime.state.Parameters;
import dev.pgweir.runtime.state.Texts;
import dev.pgweir.runtime.wire.PgError;
import io.netty.channel.EventLoop;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The servers of one user and database, and the queue for them: first come, first served.
 *
 * <p>The pool, its servers and its clients all live on one event loop, so that nothing here takes a
 * lock and no server is ever idle on one loop while a client waits on another.
 */
public final class Pool {
  /** How many idle servers are searched for one that has a client's settings already. */
  private static final int SEARCH_DEPTH = 16;

  final Pools pools;
  final Pools.Key key;
  final WaitQueue waiting = new WaitQueue();
  final Set<PooledServer> servers = new LinkedHashSet<>();
  final Set<Member> members = new LinkedHashSet<>();
  final Opener opener;
  final Upkeep upkeep = new Upkeep(this);
  final Cleanup cleanup = new Cleanup(this);
  final Spread spread = new Spread(this);

  /** Longest idle first. */
  final List<PooledServer> idle = new ArrayList<>();

  private final EventLoop loop;
  private final PoolStats stats = new PoolStats();
  private final Texts texts = new Texts();
  private final Interner<Parameters> parameters = new Interner<>();
  private final CatalogWatch catalog = new CatalogWatch(this);
  private final Welcomes welcomes = new Welcomes(this);
  private final Runnable routeWatcher;
  private Route route;
  private PoolSettings settings;
  private long tlsGeneration;
  private boolean paused;
  private boolean removed;
  private boolean dispatching;
  private boolean lingers;
  private int tidying;
  private int closing;

  /** How many clients and logins keep the pool in being. Guarded by the map in {@link Pools}. */
  int reservations;

  Pool(Pools pools, Pools.Key key, EventLoop loop, Route route, PoolSettings settings) {
    this.pools = pools;
    this.key = key;
    this.loop = loop;
    this.route = route;
    this.settings = settings;
    tlsGeneration = pools.connector().tlsGeneration();
    paused = pools.isPaused(key.database());
    opener = new Opener(this);
    routeWatcher = () -> loop.execute(() -> upkeep.sweep(System.nanoTime()));
    route.watch(routeWatcher);
  }

  public EventLoop loop() {
    return loop;
  }

  public PoolSettings settings() {
    return settings;
  }

  public PoolStats stats() {
    return stats;
  }

  public Texts texts() {
    return texts;
  }

  public Interner<Parameters> parameters() {
    return parameters;
  }

  public CatalogWatch catalog() {
    return catalog;
  }

  public Welcomes welcomes() {
    return welcomes;
  }

  Route route() {
    return route;
  }

  public String database() {
    return key.database();
  }

  boolean paused() {
    return paused;
  }

  /** Whether its database is no longer in the configuration. */
  public boolean removed() {
    return removed;
  }

  /** Whether its clients have been seen to read a sequence's value after the commit. */
  public boolean lingers() {
    return lingers;
  }

  void startLingering() {
    lingers = true;
  }

  /** Adds a client, for which {@link Pools#reserve} has been called. */
  public void join(Member member, Credential credential) {
    members.add(member);
    opener.offer(credential);
  }

  public void leave(Member member) {
    if (members.remove(member)) {
      upkeep.used();
      pools.unreserve(this);
    }
  }

  /** Queues a claim. It may be granted before this returns. */
  public void request(Claim claim, long now) {
    enter(claim, null, waiting, now);
  }

  /** Queues a claim for a newly opened server. */
  public void requestFresh(Claim claim, Claim.Fresh fresh) {
    enter(claim, fresh, opener.waiting, System.nanoTime());
  }

  private void enter(Claim claim, Claim.@Nullable Fresh fresh, WaitQueue queue, long now) {
    claim.since = now;
    claim.fresh = fresh;
    claim.notified = false;
    queue.addLast(claim);
    dispatch(now);
  }

  /** Puts a claim back in the place that it had. Call {@link #dispatch} afterwards. */
  public void requeue(Claim claim) {
    waiting.restore(claim);
  }

  public void withdraw(Claim claim) {
    if (claim.queue != null) {
      claim.queue.remove(claim);
    }
  }

  /** Takes a claim out of the queue because it is being served. */
  public void serve(Claim claim, long now) {
    withdraw(claim);
    if (!(claim instanceof Errand)) {
      stats.assignments++;
      stats.waits.add(now - claim.since);
    }
  }

  public @Nullable Claim firstWaiting() {
    return waiting.first();
  }

  public int waitingCount() {
    return waiting.size();
  }

  public int idleCount() {
    return idle.size();
  }

  /** Whether a client that could keep its server busy for ever should let go of it. */
  public boolean wantsServersBack() {
    return waiting.size() > 0 || paused || pools.draining() || liveServers() > settings.size();
  }

  /** Whether even a client that keeps its server must end between transactions. */
  public boolean endsSessions() {
    return pools.drainingSessions();
  }

  /** Says why a client would have to wait now. */
  public String whyWaiting() {
    return new Census(this, System.nanoTime()).describe();
  }

  /** Takes back a server that is at rest and holds nothing but known settings and statements. */
  public void release(PooledServer server, long now) {
    if (server.closing()) {
      return;
    }
    server.lease(PooledServer.NOBODY, 0);
    CloseCause cause = reasonToClose(server, now);
    if (cause != null) {
      server.close(cause);
    } else if (catalog.due(now)) {
      move(server, State.TIDYING);
      catalog.refresh(server, () -> release(server, System.nanoTime()));
    } else {
      move(server, State.IDLE, now);
      dispatch(now);
    }
  }

  /** Takes back a server in whatever state its client left it. */
  public void reclaim(PooledServer server) {
    cleanup.reclaim(server);
  }

  @Nullable CloseCause reasonToClose(PooledServer server, long now) {
    CloseCause obsolete = server.obsolete(now);
    if (obsolete != null) {
      return obsolete;
    }
    if (paused) {
      return CloseCause.PAUSED;
    }
    if (liveServers() > settings.size() + (waiting.size() > 0 ? settings.reserveSize() : 0)) {
      return CloseCause.POOL_TOO_LARGE;
    }
    if (spread.makesWay(server)) {
      return CloseCause.REBALANCED;
    }
    Claim next = waiting.first();
    boolean yields =
        opener.needsRoom() || opener.account.mustYield(next == null ? now : next.since);
    return yields ? CloseCause.ROOM_FOR_ANOTHER : null;
  }

  /** Serves the queue from the idle servers, and opens more if that is not enough. */
  public void dispatch(long now) {
    if (dispatching) {
      return;
    }
    dispatching = true;
    try {
      for (Claim claim; (claim = waiting.first()) != null && !idle.isEmpty(); ) {
        PooledServer server = choose(claim);
        CloseCause obsolete = server.obsolete(now);
        if (obsolete != null) {
          server.close(obsolete);
        } else if (server.inDoubt
            || (server.needsCheck(now) && claim.since - server.stateSince > 0)) {
          cleanup.check(server);
        } else {
          grant(claim, server, now);
        }
      }
    } finally {
      dispatching = false;
    }
    if (paused && pools.stopping()) {
      refuseWaiting(CloseCause.SHUTDOWN, Pools.SHUTTING_DOWN);
    }
    opener.account.setIdle(idle.size());
    opener.adjust(now);
  }

  void grant(Claim claim, PooledServer server, long now) {
    serve(claim, now);
    move(server, State.ACTIVE, now);
    server.lastUse = now;
    server.served |= !(claim instanceof Errand);
    claim.granted(server, now);
  }

  private PooledServer choose(Claim claim) {
    long sequences = claim.sequencesWanted();
    for (int i = idle.size() - 1; sequences != 0 && i >= 0; i--) {
      if (idle.get(i).sequenceToken == sequences) {
        return idle.get(i);
      }
    }
    Parameters wanted = claim.settings();
    boolean balances = route.balances();
    boolean inTurn = settings.config().pooling().serverRoundRobin();
    int last = idle.size() - 1;
    PooledServer best = idle.get(inTurn ? 0 : last);
    if (!balances && (inTurn || wanted == null || best.settings() == wanted)) {
      return best;
    }
    for (int i = 1; i <= last && (balances || i < SEARCH_DEPTH); i++) {
      PooledServer other = idle.get(inTurn ? i : last - i);
      int order = balances ? route.compare(other.endpoint, best.endpoint) : 0;
      if (order < 0
          || (order == 0 && !inTurn && other.settings() == wanted && best.settings() != wanted)) {
        best = other;
      }
    }
    return best;
  }

  void add(PooledServer server) {
    servers.add(server);
    tidying++;
  }

  void move(PooledServer server, State next) {
    move(server, next, System.nanoTime());
  }

  /** The one place where a server changes state, so that the counts cannot drift. */
  private void move(PooledServer server, State next, long now) {
    switch (server.state) {
      case IDLE -> idle.remove(idle.lastIndexOf(server));
      case TIDYING -> tidying--;
      case ACTIVE -> {
        if (server.working) {
          server.endpoint.workEnded();
        }
      }
      case CLOSING -> {
        return;
      }
    }
    server.state = next;
    server.stateSince = now;
    switch (next) {
      case IDLE -> idle.add(server);
      case TIDYING -> tidying++;
      case ACTIVE -> {
        server.working = route.balances();
        if (server.working) {
          server.endpoint.workStarted();
        }
      }
      case CLOSING -> closing++;
    }
  }

  /** Forgets a server whose socket has closed. */
  void gone(PooledServer server) {
    server.broke(PooledServer.CRASHED);
    servers.remove(server);
    closing--;
    server.endpoint.closed();
    opener.account.release();
    upkeep.serverGone();
    dispatch(System.nanoTime());
  }

  /** The servers that are open and not closing. */
  int liveServers() {
    return servers.size() - closing;
  }

  int tidyingServers() {
    return tidying;
  }

  /** Makes all present servers close as they come free, and forgets what they had shown. */
  void retireServers(CloseCause cause) {
    servers.forEach(server -> server.retire(cause));
    welcomes.clear();
    opener.retireOpening();
  }

  /** Takes up the configuration, and the console's pauses, as they are now. */
  void reconfigure() {
    PoolerConfig config = pools.config();
    Database entry = config.database(key.database());
    Route nextRoute = pools.topology().route(key.database());
    removed = entry == null || nextRoute == null;
    paused = pools.isPaused(key.database());
    if (entry == null || nextRoute == null) {
      retireServers(CloseCause.DATABASE_REMOVED);
      refuseWaiting(CloseCause.DATABASE_REMOVED, Pools.noSuchDatabase(key.database()));
    } else {
      PoolSettings next = PoolSettings.of(config, entry, key.database(), key.user());
      long tls = pools.connector().tlsGeneration();
      if (!next.opensServersLike(settings) || tls != tlsGeneration) {
        retireServers(CloseCause.CONFIGURATION_CHANGED);
        catalog.forget();
      }
      if (nextRoute != route) {
        route.unwatch(routeWatcher);
        nextRoute.watch(routeWatcher);
        route = nextRoute;
      }
      opener.reconfigure(settings.config(), config, entry);
      settings = next;
      tlsGeneration = tls;
    }
    upkeep.sweep(System.nanoTime());
    List.copyOf(members).forEach(Member::reconsider);
  }

  void refuseWaiting(CloseCause cause, PgError error) {
    for (WaitQueue queue : List.of(waiting, opener.waiting)) {
      queue.toList().forEach(claim -> refuse(claim, cause, error));
    }
  }

  void refuse(Claim claim, CloseCause cause, PgError error) {
    if (claim.queued()) {
      withdraw(claim);
      claim.refused(cause, error);
    }
  }

  /** Ends every client and server at once. */
  void kill(CloseCause cause, PgError error) {
    refuseWaiting(cause, error);
    retireServers(cause);
    List.copyOf(members).forEach(member -> member.end(cause, error));
    List.copyOf(servers).forEach(server -> server.close(cause));
  }

  /** Lets go of all that is shared, once it has no clients or servers left. */
  void dispose() {
    route.unwatch(routeWatcher);
    opener.account.close();
    texts.forget();
  }

  @Override
  public String toString() {
    return key.database() + "/" + key.user();
  }
}
