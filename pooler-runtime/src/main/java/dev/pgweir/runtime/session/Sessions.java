package dev.pgweir.runtime.session;

import dev.pgweir.api.control.Database;
import dev.pgweir.api.control.Fleet;
import dev.pgweir.api.control.Peer;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.UserOverrides;
import dev.pgweir.runtime.connect.Connector;
import dev.pgweir.runtime.connect.Destination;
import dev.pgweir.runtime.net.Offload;
import dev.pgweir.runtime.pool.CloseCause;
import dev.pgweir.runtime.pool.Pool;
import dev.pgweir.runtime.pool.Pools;
import dev.pgweir.runtime.wire.Backend;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import dev.pgweir.runtime.wire.Startup;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.EventLoop;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes clients over from the login, within the limits on their number. It is thread-safe. */
public final class Sessions {

  private static final Logger LOG = LoggerFactory.getLogger(Sessions.class);

  private final Pools pools;
  private final Connector connector;
  private final CancelKeys keys = new CancelKeys();
  private final AtomicInteger count = new AtomicInteger();
  private final Map<String, Integer> byDatabase = new ConcurrentHashMap<>();
  private final Map<String, Integer> byUser = new ConcurrentHashMap<>();

  public Sessions(Pools pools, Connector connector) {
    this.pools = pools;
    this.connector = connector;
  }

  /** Counts a client against max_client_conn until its channel closes, or says why not. */
  public @Nullable PgError admit(Channel channel) {
    if (count.incrementAndGet() > pools.config().limits().maxClientConn()) {
      count.decrementAndGet();
      pools.clientCloses().count(CloseCause.LOGIN_REFUSED);
      return PgError.fatal("53300", "no more connections allowed (max_client_conn)");
    }
    channel.closeFuture().addListener(_ -> count.decrementAndGet());
    return null;
  }

  /** The clients that are connected or logging in. */
  public int count() {
    return count.get();
  }

  /** The clients by the name that they logged in under. */
  public Map<String, Integer> clientsByUser() {
    return Map.copyOf(byUser);
  }

  /**
   * Takes over a channel that has been sent AuthenticationOk, on its event loop.
   *
   * @param unread what the client has already sent beyond its login; it is released here
   */
  public void open(Channel channel, Admitted admitted, ByteBuf unread) {
    Pool pool;
    try {
      pool = reserve(channel, admitted.startup());
    } catch (PgException refusal) {
      unread.release();
      refuse(channel, admitted, refusal.error());
      return;
    }
    var handler = new ClientHandler(new ClientSession(this, pool, channel, admitted), unread);
    if (channel.eventLoop() == pool.loop()) {
      handler.start(channel);
    } else {
      handler.moveAndStart(channel, pool.loop());
    }
  }

  private Pool reserve(Channel channel, Startup startup) {
    PoolerConfig config = pools.config();
    String database = startup.database();
    Database entry = config.database(database);
    if (entry == null) {
      throw new PgException(Pools.noSuchDatabase(database));
    }
    if (pools.isDisabled(database)) {
      throw new PgException(PgError.fatal("57P03", "database \"" + database + "\" is disabled"));
    }
    UserOverrides user = config.users().get(startup.user());
    take(
        channel,
        byDatabase,
        database,
        entry.overrides().maxDbClientConnections(),
        config.limits().maxDbClientConnections(),
        "max_db_client_connections");
    take(
        channel,
        byUser,
        startup.user(),
        user == null ? null : user.maxUserClientConnections(),
        config.limits().maxUserClientConnections(),
        "max_user_client_connections");
    return pools.reserve(database, entry.user().isEmpty() ? startup.user() : entry.user());
  }

  private static void take(
      Channel channel,
      Map<String, Integer> counts,
      String name,
      @Nullable Integer override,
      int global,
      String setting) {
    int limit = override == null ? global : override;
    counts.compute(
        name,
        (_, held) -> {
          if (held != null && limit > 0 && held >= limit) {
            throw new PgException(
                PgError.fatal("53300", "client connections exceeded (" + setting + ")"));
          }
          return held == null ? 1 : held + 1;
        });
    channel
        .closeFuture()
        .addListener(_ -> counts.computeIfPresent(name, (_, held) -> held == 1 ? null : held - 1));
  }

  private void refuse(Channel channel, Admitted admitted, PgError error) {
    pools.clientCloses().count(CloseCause.LOGIN_REFUSED);
    if (pools.config().logging().logPoolerErrors()) {
      LOG.warn("{}: pooler error: {}", describe(admitted), error.message());
    }
    channel
        .writeAndFlush(Backend.error(channel.alloc().buffer(), error))
        .addListener(ChannelFutureListener.CLOSE);
  }

  static String describe(Admitted admitted) {
    return admitted.startup().database()
        + "/"
        + admitted.startup().user()
        + "@"
        + admitted.remote();
  }

  /**
   * Handles a cancel request. The future completes once it has had whatever effect it will have.
   */
  public CompletableFuture<Void> cancel(int processId, byte[] secret) {
    ClientSession session = keys.find(processId, secret);
    if (session != null) {
      var done = new CompletableFuture<Void>();
      session.pool().loop().execute(() -> session.canceller.cancel(() -> done.complete(null)));
      return done;
    }
    Fleet fleet = pools.config().fleet();
    int owner = CancelKeys.peerOf(processId);
    return fleet.peers().stream()
        .filter(peer -> peer.id() == owner && owner != 0 && owner != fleet.peerId())
        .findAny()
        .map(peer -> forward(peer, CancelKeys.forwarded(processId), secret))
        .orElseGet(() -> CompletableFuture.completedFuture(null));
  }

  private CompletableFuture<Void> forward(Peer peer, int processId, byte[] secret) {
    var done = new CompletableFuture<Void>();
    EventLoop loop = pools.transport().group().next();
    Offload.BLOCKING
        .call(() -> new Destination(peer.host(), address(peer)))
        .whenCompleteAsync(
            (destination, failure) -> {
              if (failure != null) {
                done.complete(null);
              } else {
                connector
                    .forwardCancel(loop, destination, processId, secret)
                    .addListener(_ -> done.complete(null));
              }
            },
            loop);
    return done;
  }

  private SocketAddress address(Peer peer) {
    return peer.host().startsWith("/")
        ? pools.transport().unixAddress(peer.host() + "/.s.PGSQL." + peer.port())
        : new InetSocketAddress(peer.host(), peer.port());
  }

  /** Ends each client with 57P01 as soon as it is between transactions and holds no server. */
  public CompletableFuture<Void> drain() {
    return pools.drain();
  }

  /** Ends all clients and servers of a database, or of all if it is null, at once. */
  public CompletableFuture<Void> kill(@Nullable String database) {
    return pools.kill(database, CloseCause.KILLED, Pools.SHUTTING_DOWN);
  }

  /** Ends one client. The future says whether there was one with that id. */
  public CompletableFuture<Boolean> killClient(long id) {
    ClientSession session = keys.findById(id);
    if (session == null) {
      return CompletableFuture.completedFuture(false);
    }
    return CompletableFuture.supplyAsync(
        () -> {
          session.end(CloseCause.KILLED, Pools.SHUTTING_DOWN);
          return true;
        },
        session.pool().loop());
  }

  Pools pools() {
    return pools;
  }

  CancelKeys keys() {
    return keys;
  }
}
