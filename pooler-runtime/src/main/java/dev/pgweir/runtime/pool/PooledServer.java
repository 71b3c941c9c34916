package dev.pgweir.runtime.pool;

import dev.pgweir.runtime.connect.Greeting;
import dev.pgweir.runtime.hosts.Endpoint;
import dev.pgweir.runtime.net.Peer;
import dev.pgweir.runtime.net.ReadSize;
import dev.pgweir.runtime.server.Rows;
import dev.pgweir.runtime.server.ServerConnection;
import dev.pgweir.runtime.server.Tenant;
import dev.pgweir.runtime.state.Parameters;
import dev.pgweir.runtime.state.PinReason;
import dev.pgweir.runtime.state.Residue;
import dev.pgweir.runtime.state.ServerStatements;
import dev.pgweir.runtime.state.SqlText;
import dev.pgweir.runtime.wire.Frontend;
import dev.pgweir.runtime.wire.PgError;
import io.netty.buffer.Unpooled;
import io.netty.channel.socket.DuplexChannel;
import io.netty.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A server of a pool, with all that is known of the session on it.
 *
 * <pre>
 * TIDYING → IDLE → ACTIVE → (TIDYING →) IDLE …, and from any of them → CLOSING
 * </pre>
 *
 * It counts against every limit until its backend has closed the socket.
 */
public final class PooledServer extends ServerConnection {
  enum State {
    /** Running a query of the pooler's own, after which it will be free. */
    TIDYING,
    IDLE,
    ACTIVE,
    CLOSING
  }

  static final Tenant NOBODY =
      new Tenant() {
        @Override
        public void progressed() {}

        @Override
        public void lost(PgError reason) {}
      };

  /** How many seconds a closing backend is cancelled and waited for. */
  private static final int CLOSE_SECONDS = 15;

  private static final Logger LOG = LoggerFactory.getLogger(PooledServer.class);

  private final Pool pool;
  private final long id;
  private final Greeting greeting;
  private final Residue residue = new Residue();
  private final ServerStatements statements = new ServerStatements();
  private final Handover handover = new Handover(this);
  private final long born = System.nanoTime();

  /** Spreads the ends of servers that were opened together. */
  private final double lifeShare = ThreadLocalRandom.current().nextDouble(0.9, 1);

  private Parameters settings = Parameters.NONE;
  private @Nullable CloseCause retired;
  private long roundTrip = Long.MAX_VALUE;
  private int cancels;
  private boolean onStandby;

  final Endpoint endpoint;
  State state = State.TIDYING;
  long stateSince = born;
  long lastUse = born;
  boolean served;
  boolean working;

  /** Whether another server on its host has been lost since it was last checked. */
  boolean inDoubt;

  String replication = "none";

  /** Names the client whose sequence values the backend holds, or is 0 if it holds none. */
  long sequenceToken;

  /** The id of the client that has it, for the console. */
  long clientId;

  /** Stands for the unnamed statement on the server; null if that is nobody's. */
  private @Nullable Object unnamed;

  PooledServer(Pool pool, Endpoint endpoint, Greeting greeting) {
    super(greeting.channel(), new Parameters(greeting.parameters()), pool.parameters(), NOBODY);
    this.pool = pool;
    this.endpoint = endpoint;
    this.greeting = greeting;
    onStandby = "on".equals(reported().get("in_hot_standby"));
    id = pool.pools.nextId();
    ReadSize.allowBulk(channel(), true);
  }

  public Pool pool() {
    return pool;
  }

  public long id() {
    return id;
  }

  public Greeting greeting() {
    return greeting;
  }

  public Residue residue() {
    return residue;
  }

  public ServerStatements statements() {
    return statements;
  }

  public Handover handover() {
    return handover;
  }

  /** The settings that its session had at the end of the last transaction that was looked into. */
  public Parameters settings() {
    return settings;
  }

  void settings(Parameters known) {
    settings = pool.parameters().intern(known);
  }

  public @Nullable Object unnamed() {
    return unnamed;
  }

  public void unnamed(@Nullable Object token) {
    unnamed = token;
  }

  public void lease(Tenant tenant, long client) {
    lease(tenant);
    clientId = client;
  }

  /** Notes how long a request took, and returns the part of that which was not the network's. */
  public long timeOnServer(long elapsedNanos) {
    roundTrip = Math.min(roundTrip, elapsedNanos);
    return elapsedNanos - roundTrip;
  }

  /** The shortest time that any request has taken, or 0 before the first. */
  public long roundTrip() {
    return roundTrip == Long.MAX_VALUE ? 0 : roundTrip;
  }

  @Override
  public void query(String sql, Consumer<Rows> then) {
    unnamed = null;
    long sent = System.nanoTime();
    super.query(
        sql,
        rows -> {
          roundTrip = Math.min(roundTrip, System.nanoTime() - sent);
          then.accept(rows);
        });
  }

  /** Sends a cancel request. The server must not change hands while {@link #cancelling}. */
  public Future<Void> cancel() {
    cancels++;
    return sendCancel()
        .addListener(sent -> {
          cancels--;
          if (!sent.isSuccess()) {
            // It may still arrive, and must not meet another client's query.
            retire(CloseCause.CANCEL_FAILED);
          }
          tenant().progressed();
        });
  }

  public boolean cancelling() {
    return cancels > 0;
  }

  /** Makes it close as soon as it is free. */
  void retire(CloseCause cause) {
    if (retired == null) {
      retired = cause;
    }
  }

  /** Whether it was meant for a primary, and reached a standby while the address was moving. */
  public boolean stranded() {
    return endpoint.stranded();
  }

  /** Whether it must be closed even if it is busy. */
  boolean hostIsGone() {
    return endpoint.down() || (!onStandby && endpoint.replacedSince(born));
  }

  /** Whether its host has been promoted under it. True is only returned once. */
  boolean takePromotion() {
    boolean promoted = onStandby && "off".equals(reported().get("in_hot_standby"));
    onStandby &= !promoted;
    return promoted;
  }

  public boolean retired() {
    return retired != null;
  }

  /** Why it must not be used again, or null if it may. */
  @Nullable CloseCause obsolete(long now) {
    if (retired != null) {
      return retired;
    }
    if (!pool.route().accepts(endpoint)) {
      return CloseCause.HOST_UNSUITABLE;
    }
    boolean old = served && now - born >= pool.settings().serverLifetime() * lifeShare;
    return old ? CloseCause.SERVER_LIFETIME : null;
  }

  public boolean closing() {
    return state == State.CLOSING;
  }

  public void close(CloseCause cause) {
    close(cause, PgError.fatal("08006", "server connection closed: " + cause.label()));
  }

  /** The one way in which a server ends. Its tenant is told {@code reason}. */
  void close(CloseCause cause, PgError reason) {
    if (closing()) {
      return;
    }
    boolean busy = !ledger().isEmpty();
    boolean betweenMessages = !busy && !ledger().open() && replication.equals("none");
    pool.move(this, State.CLOSING);
    pool.pools.serverCloses().count(cause);
    if (pool.settings().config().logging().logDisconnections()) {
      LOG.info(
          "{}: closing server {} because: {} (age={}s)",
          pool,
          endpoint,
          cause == CloseCause.SERVER_LOST ? reason.message() : cause.label(),
          TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - born));
    }
    if (residue.takeChangedCatalog()) {
      pool.catalog().invalidate();
    }
    Tenant last = tenant();
    lease(NOBODY, 0);
    last.lost(reason);
    mute();
    if (betweenMessages) {
      Frontend.terminate(out().buffer());
    }
    out().flush();
    if (endpoint.down() || !channel().isActive()) {
      channel().close();
      return;
    }
    if (!betweenMessages && channel() instanceof DuplexChannel duplex) {
      duplex.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(_ -> duplex.shutdownOutput());
    }
    awaitEnd(busy && cause != CloseCause.SERVER_LOST, CLOSE_SECONDS);
  }

  /**
   * A backend goes on with its query after its client has gone, and a cancel can come too early.
   */
  private void awaitEnd(boolean cancel, int secondsLeft) {
    if (secondsLeft == 0) {
      channel().close();
    } else if (channel().isActive()) {
      if (cancel) {
        sendCancel();
      }
      var next = pool.loop().schedule(() -> awaitEnd(cancel, secondsLeft - 1), 1, TimeUnit.SECONDS);
      channel().closeFuture().addListener(_ -> next.cancel(false));
    }
  }

  private Future<Void> sendCancel() {
    return pool.pools
        .connector()
        .cancel(pool.loop(), endpoint.destination(), greeting.processId(), greeting.cancelKey());
  }

  @Override
  protected void broke(PgError reason) {
    if (!closing()) {
      pool.route().lost(endpoint);
      // A host's backends do not all die at the same instant.
      pool.servers.forEach(other -> other.inDoubt |= other.endpoint == endpoint);
      close(CloseCause.SERVER_LOST, reason);
    }
  }

  boolean needsCheck(long now) {
    return state == State.IDLE && now - stateSince > pool.settings().serverCheckDelay();
  }

  PoolView.Server view(long now) {
    String word =
        switch (state) {
          case TIDYING -> "tested";
          case IDLE -> needsCheck(now) ? "used" : "idle";
          case ACTIVE -> cancelling() && answered() ? "being_canceled" : "active";
          case CLOSING -> "closing";
        };
    String application = clientId == 0 ? null : reported().get("application_name");
    return new PoolView.Server(
        new PoolView.Connection(
            id,
            word,
            channel().remoteAddress(),
            channel().localAddress(),
            PoolView.instant(born),
            PoolView.instant(lastUse),
            clientId,
            Peer.describeTls(channel()),
            application == null ? "" : SqlText.textOf(application),
            statements.size(),
            replication,
            residue.pins().stream().map(PinReason::label).toList()),
        greeting.processId(),
        retired != null || !pool.route().accepts(endpoint));
  }
}
