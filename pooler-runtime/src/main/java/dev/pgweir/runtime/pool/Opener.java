package dev.pgweir.runtime.pool;

import dev.pgweir.api.control.Database;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.runtime.auth.Credential;
import dev.pgweir.runtime.budget.Account;
import dev.pgweir.runtime.budget.Holder;
import dev.pgweir.runtime.connect.Greeting;
import dev.pgweir.runtime.hosts.Endpoint;
import dev.pgweir.runtime.state.PinReason;
import dev.pgweir.runtime.state.StartupSettings;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import io.netty.util.concurrent.Future;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens a pool's servers as they are needed, within its size and the shared budget. */
final class Opener implements Holder {
  /** More logins at once only compete with each other in PostgreSQL. */
  private static final int AT_ONCE = 4;

  /**
   * A server that is being tidied will be free sooner than a new one, unless it takes this long.
   */
  private static final long TIDYING_PATIENCE = 100_000_000;

  private static final long REFUSED_PAUSE = 1_000_000_000;
  private static final Logger LOG = LoggerFactory.getLogger(Opener.class);

  final Account account;

  /** The claims for fresh servers. They are opened for one at a time, ahead of the others. */
  final WaitQueue waiting = new WaitQueue();

  private final Pool pool;
  private Credential credential = Credential.none();
  private final Map<Future<Greeting>, Endpoint> attempts = new HashMap<>();
  private boolean openingFresh;
  private int permits;

  /** The pool's size when PostgreSQL had no room for the first claim's fresh server. */
  private int fullAt = PoolSettings.UNLIMITED;

  private long generation;
  private long quietUntil = System.nanoTime();
  private String lastError = "";
  private boolean everConnected;

  Opener(Pool pool) {
    this.pool = pool;
    account = pool.pools.budget().account(pool.key.database(), pool.key.user(), this);
  }

  int opening() {
    return attempts.size();
  }

  int openingAt(Endpoint endpoint) {
    return Collections.frequency(attempts.values(), endpoint);
  }

  /** Gives up on the hosts that have been found dead, without waiting for the connect timeout. */
  void abandonHopeless() {
    Map.copyOf(attempts)
        .forEach((attempt, endpoint) -> {
          if (pool.route().hasPassedOver(endpoint)) {
            attempt.cancel(false);
          }
        });
  }

  String lastError() {
    return lastError;
  }

  boolean everConnected() {
    return everConnected;
  }

  /** Takes the credential that a client's login has left, unless it is worth less than the last. */
  void offer(Credential offered) {
    if ((offered.canLogIn() || !credential.canLogIn()) && !offered.equals(credential)) {
      credential = offered;
      quietUntil = System.nanoTime();
    }
  }

  /** Takes a password that has changed in the configuration, without waiting for a login. */
  void reconfigure(PoolerConfig before, PoolerConfig after, Database entry) {
    Database earlier = before.database(pool.key.database());
    String secret = secret(after, entry);
    if (!secret.isEmpty()
        && (!credential.canLogIn() || earlier == null || !secret.equals(secret(before, earlier)))) {
      offer(Credential.ofSecret(secret));
    }
  }

  private String secret(PoolerConfig config, Database entry) {
    return entry.user().equals(pool.key.user()) && !entry.password().isEmpty()
        ? entry.password()
        : config.auth().users().getOrDefault(pool.key.user(), "");
  }

  /** Makes the servers that are now being opened close as soon as they are. */
  void retireOpening() {
    generation++;
  }

  /** Whether a server must close before a claim for a fresh one can be served. */
  boolean needsRoom() {
    Claim claim = waiting.first();
    if (claim == null || openingFresh) {
      return false;
    }
    int live = pool.liveServers() + opening();
    return live >= room(claim) || (live >= account.limit() && permits == 0);
  }

  private int room(Claim claim) {
    boolean trial = claim.fresh != null && claim.fresh.trial() != null;
    return trial ? fullAt : Math.min(fullAt, pool.settings().size());
  }

  /** Starts as many connections as are wanted and allowed now. */
  void adjust(long now) {
    boolean blocked = false;
    if (waiting.first() == null) {
      fullAt = PoolSettings.UNLIMITED;
    }
    while (!pool.paused() && !pool.removed()) {
      Claim fresh = openingFresh ? null : waiting.first();
      if (fresh != null && needsRoom() && !pool.idle.isEmpty()) {
        pool.idle.getFirst().close(CloseCause.ROOM_FOR_ANOTHER);
      }
      int total = pool.servers.size() + opening();
      boolean needed = fresh != null ? total < room(fresh) : needed(total, now);
      if (!needed && (fresh != null || !wantsSpare(total, now))) {
        break;
      }
      if (permits == 0
          && !(needed ? account.tryAcquire(unserved(fresh, now)) : account.tryAcquireSpare())) {
        blocked = needed;
        break;
      }
      permits = Math.max(permits, 1);
      Endpoint endpoint = pool.route().pick(pool.spread::serversAt);
      if (endpoint == null) {
        break;
      }
      permits--;
      open(endpoint, fresh);
    }
    if (!blocked) {
      account.withdraw();
    }
    for (; permits > 0; permits--) {
      account.release();
    }
  }

  /** When the first claim began to wait for which no server is being opened yet. */
  private long unserved(@Nullable Claim fresh, long now) {
    Claim claim = fresh != null ? fresh : pool.waiting.first();
    for (int coming = fresh != null ? 0 : opening(); coming > 0 && claim != null; coming--) {
      claim = claim.next;
    }
    return claim == null ? now : claim.since;
  }

  private boolean needed(int total, long now) {
    Claim first = pool.waiting.first();
    PoolSettings settings = pool.settings();
    if (first == null || total >= settings.size() + settings.reserveSize() || !mayTry(now)) {
      return false;
    }
    long waited = now - first.since;
    int coming = opening() + (waited < TIDYING_PATIENCE ? pool.tidyingServers() : 0);
    return pool.waiting.size() > coming
        && (total < settings.size()
            || waited >= PoolSettings.timeout(settings.config().timeouts().reservePoolTimeout()));
  }

  private boolean wantsSpare(int total, long now) {
    PoolSettings settings = pool.settings();
    return total < settings.size()
        && opening() == 0
        && (pool.spread.wantsAnother()
            || (total < settings.minSize() && pool.upkeep.keepsMinimum()))
        && mayTry(now);
  }

  private boolean mayTry(long now) {
    return now - quietUntil >= 0
        && opening() < (lastError.isEmpty() && everConnected ? AT_ONCE : 1);
  }

  private void open(Endpoint endpoint, @Nullable Claim claim) {
    Claim.Fresh fresh = claim == null ? null : claim.fresh;
    var startup = new LinkedHashMap<>(pool.settings().startup());
    if (fresh != null) {
      startup.putAll(fresh.parameters());
    }
    Credential used = fresh == null || fresh.trial() == null ? credential : fresh.trial();
    long begunIn = generation;
    pool.spread.opening();
    openingFresh |= claim != null;
    endpoint.opened();
    Future<Greeting> attempt =
        pool.pools.connector().open(pool.loop(), endpoint.destination(), startup, used);
    attempts.put(attempt, endpoint);
    // A failure can come at once, while the caller is still looking at the counts.
    attempt.addListener(_ -> {
      if (attempt.isSuccess()) {
        attempts.remove(attempt);
        connected(endpoint, attempt.getNow(), used, claim, begunIn != generation);
      } else {
        pool.loop().execute(() -> failed(endpoint, attempt, claim));
      }
    });
  }

  private void connected(
      Endpoint endpoint, Greeting greeting, Credential used, @Nullable Claim claim, boolean late) {
    var server = new PooledServer(pool, endpoint, greeting);
    pool.add(server);
    greeting.channel().pipeline().addLast(server);
    // The pipeline hears of the close later than its future does, and may still hold a last error.
    greeting.channel().closeFuture().addListener(_ -> pool.loop().execute(() -> pool.gone(server)));
    lastError = "";
    everConnected = true;
    if (claim != null) {
      fullAt = PoolSettings.UNLIMITED;
    }
    if (pool.settings().config().logging().logConnections()) {
      LOG.info("{}: new connection to server {} (pid {})", pool, endpoint, greeting.processId());
    }
    Claim.Fresh fresh = claim == null ? null : claim.fresh;
    Credential proven = used instanceof Credential.Trial trial ? trial.password() : used;
    if (!pool.route().connected(endpoint, greeting, pool.key.database(), pool.key.user(), proven)) {
      server.close(CloseCause.HOST_UNSUITABLE);
      hand(server, claim);
    } else if (late) {
      server.close(CloseCause.CONFIGURATION_CHANGED);
      hand(server, claim);
    } else if (claim == null || fresh == null || fresh.parameters().isEmpty()) {
      pool.welcomes().greeted(server.reported());
      pool.cleanup.setUp(server, () -> hand(server, claim));
    } else {
      server.residue().pin(PinReason.OWN_SERVER, true);
      server.retire(CloseCause.STATE_CANNOT_BE_RESET);
      server.replication = StartupSettings.of(fresh.parameters(), List.of()).replication();
      if (server.replication.equals("none")) {
        pool.cleanup.setUp(server, () -> hand(server, claim));
      } else {
        hand(server, claim);
      }
    }
    pool.dispatch(System.nanoTime());
  }

  private void hand(PooledServer server, @Nullable Claim claim) {
    openingFresh &= claim == null;
    if (claim != null && claim.queue == waiting && !server.closing()) {
      pool.grant(claim, server, System.nanoTime());
      adjust(System.nanoTime());
    } else {
      pool.release(server, System.nanoTime());
    }
  }

  private void failed(Endpoint endpoint, Future<Greeting> attempt, @Nullable Claim claim) {
    attempts.remove(attempt);
    openingFresh &= claim == null;
    endpoint.closed();
    account.release();
    if (attempt.isCancelled()) {
      pool.dispatch(System.nanoTime());
      return;
    }
    Throwable cause = attempt.cause();
    String message = Objects.requireNonNullElse(cause.getMessage(), cause.toString());
    boolean hostAtFault = pool.route().failed(endpoint, cause);
    PgError error =
        cause instanceof PgException known
            ? known.error().asFatal()
            : PgError.fatal("08006", "server login failed: " + message);
    if (claim != null && error.sqlState().equals("53300")) {
      fullAt = Math.max(1, pool.liveServers());
    }
    if (claim != null && !hostAtFault) {
      pool.refuse(claim, CloseCause.LOGIN_REFUSED, error);
    } else {
      if (!message.equals(lastError)) {
        LOG.warn("{}: server login failed at {}: {}", pool, endpoint, message);
      }
      lastError = message;
      if (!hostAtFault) {
        refusedByServer(error);
      }
    }
    pool.dispatch(System.nanoTime());
  }

  /** Clients that can still be served by the servers at hand go on waiting for those. */
  private void refusedByServer(PgError error) {
    pool.welcomes().clear();
    boolean hopeless = pool.liveServers() == 0;
    if (hopeless) {
      pool.waiting.toList().forEach(claim -> pool.refuse(claim, CloseCause.LOGIN_REFUSED, error));
    }
    if (!hopeless || pool.settings().minSize() > 0) {
      quietUntil = System.nanoTime() + REFUSED_PAUSE;
    }
  }

  @Override
  public void granted() {
    pool.loop()
        .execute(() -> {
          permits++;
          adjust(System.nanoTime());
        });
  }

  @Override
  public void reclaim() {
    pool.loop()
        .execute(() -> {
          while (!pool.idle.isEmpty() && account.mustYield(System.nanoTime())) {
            pool.idle.getFirst().close(CloseCause.ROOM_FOR_ANOTHER);
            account.setIdle(pool.idle.size());
          }
        });
  }
}
