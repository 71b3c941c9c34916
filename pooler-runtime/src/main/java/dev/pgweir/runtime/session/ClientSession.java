package dev.pgweir.runtime.session;

import dev.pgweir.api.settings.PoolMode;
import dev.pgweir.runtime.net.Peer;
import dev.pgweir.runtime.net.ReadSize;
import dev.pgweir.runtime.pool.Claim;
import dev.pgweir.runtime.pool.CloseCause;
import dev.pgweir.runtime.pool.Member;
import dev.pgweir.runtime.pool.Pool;
import dev.pgweir.runtime.pool.PoolView;
import dev.pgweir.runtime.pool.PooledServer;
import dev.pgweir.runtime.pool.Pools;
import dev.pgweir.runtime.server.Tenant;
import dev.pgweir.runtime.state.Parameters;
import dev.pgweir.runtime.state.PinReason;
import dev.pgweir.runtime.state.SqlText;
import dev.pgweir.runtime.wire.Backend;
import dev.pgweir.runtime.wire.Inlet;
import dev.pgweir.runtime.wire.Outlet;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One client, from its login to its end.
 *
 * <pre>
 * greeting → idle → queued → on a server (its {@link Lease}) → idle …
 *                          → in a {@link Batch}              → idle, or queued again
 * </pre>
 *
 * It runs on its pool's event loop, and every event ends in {@link #pump}, which does whatever has
 * become possible. The server is not read while the client is behind; the client is not read while
 * it has sent much that cannot yet be passed on.
 */
final class ClientSession extends Claim implements Member, Tenant {
  private static final int MAX_UNREAD = 8 * 1024;
  private static final int CLOSE_SECONDS = 5;
  private static final Logger LOG = LoggerFactory.getLogger(ClientSession.class);

  final SessionState state = new SessionState();
  final Stopwatch stopwatch;
  final NamedStatements named;
  final UnnamedStatement unnamed = new UnnamedStatement(this);
  final Relay relay = new Relay(this);
  final Lease lease = new Lease(this);
  final Requests requests = new Requests(this);
  final Canceller canceller = new Canceller(this);

  private final Sessions sessions;
  private final Pool pool;
  private final Channel channel;
  private final Admitted admitted;
  private final long id;
  private final Inlet inlet = new Inlet();
  private final Outlet out;
  private CancelKeys.@Nullable Key key;
  private @Nullable Greeter greeter;
  private String replication = "none";
  private boolean ended;
  private boolean pumping;
  private boolean pumpAgain;
  private boolean throttled;
  private boolean bulk;

  /** The batch that holds its request, if one does. */
  @Nullable Batch batch;

  /** The time of the event that is being handled. */
  long now;

  ClientSession(Sessions sessions, Pool pool, Channel channel, Admitted admitted) {
    this.sessions = sessions;
    this.pool = pool;
    this.channel = channel;
    this.admitted = admitted;
    id = sessions.pools().nextId();
    out = new Outlet(channel);
    stopwatch = new Stopwatch(pool.stats());
    named = new NamedStatements(this);
  }

  Pool pool() {
    return pool;
  }

  long id() {
    return id;
  }

  Inlet inlet() {
    return inlet;
  }

  Outlet out() {
    return out;
  }

  CancelKeys.Key key() {
    return Objects.requireNonNull(key);
  }

  boolean ended() {
    return ended;
  }

  /** Whether it has been greeted and has not ended. */
  boolean inService() {
    return !ended && greeter == null;
  }

  /** Whether its socket is left unread for now. */
  boolean throttled() {
    return throttled;
  }

  boolean replicates() {
    return !replication.equals("none");
  }

  void start() {
    pool.join(this, admitted.forServer());
    int peerId = pool.settings().config().fleet().peerId();
    key = sessions.keys().issue(this, peerId, admitted.startup().minorVersion());
    var greeting = new Greeter(this, admitted);
    greeter = greeting;
    replication = greeting.replication();
    greeting.begin();
    channel.flush();
  }

  void greeted(Parameters settings, Parameters reported) {
    greeter = null;
    state.startup = settings;
    state.settings = settings;
    state.reported = reported;
    stopwatch.abandoned(System.nanoTime());
    progressed();
  }

  void received(ByteBuf data) {
    if (ended) {
      data.release();
      return;
    }
    pool.stats().bytesReceived += data.readableBytes();
    inlet.add(data);
    progressed();
  }

  @Override
  public void progressed() {
    pump(System.nanoTime());
  }

  void pump(long time) {
    now = time;
    if (pumping) {
      pumpAgain = true;
      return;
    }
    pumping = true;
    try {
      do {
        pumpAgain = false;
        try {
          step();
        } catch (PgException violation) {
          // It is the next step that gives the server back.
          end(CloseCause.PROTOCOL_VIOLATION, violation.error());
        }
      } while (pumpAgain);
    } finally {
      pumping = false;
      flush();
    }
  }

  private void step() {
    boolean released = lease.advance();
    if (!inService() || queued() || batch != null) {
      return;
    }
    boolean free = lease.server() == null && requests.betweenRequests();
    if (free && pool.removed()) {
      end(CloseCause.DATABASE_REMOVED, Pools.noSuchDatabase(pool.database()));
    } else if (free && sessions.pools().draining() && (released || !inlet.bytes().isReadable())) {
      end(CloseCause.SHUTDOWN, Pools.SHUTTING_DOWN);
    } else if (requests.read() && lease.server() != null && lease.server().atRest()) {
      pumpAgain = true;
    }
  }

  private void flush() {
    PooledServer server = lease.server();
    if (server != null) {
      server.out().flush();
    }
    out.flush();
    if (server != null) {
      // Other clients may be waiting for the catalog check that a handover makes.
      server.throttle(!ended && out.congested() && !server.handover().running());
    }
    if (ended) {
      inlet.clear();
    } else {
      inlet.trim();
    }
    int most = canceller.readsAhead() ? Canceller.MAX_READ_AHEAD : MAX_UNREAD;
    boolean full = inlet.bytes().readableBytes() >= Math.max(most, requests.bytesWanted());
    if (bulk != (server != null)) {
      bulk = !bulk;
      ReadSize.allowBulk(channel, bulk);
    }
    if (full != throttled) {
      throttled = full;
      channel.config().setAutoRead(!full);
    }
  }

  /** Passes on a part of a server's answer. */
  void send(ByteBuf in, int index, int length) {
    if (!ended) {
      stopwatch.sent(length);
      out.relay(in, index, length);
    }
  }

  /** Passes on the ReadyForQuery that {@code server} has just sent. */
  void ready(PooledServer server) {
    if (ended) {
      return;
    }
    now = System.nanoTime();
    stopwatch.ready(server, now);
    if (server.status() != 'I' && lease.mode() == PoolMode.STATEMENT) {
      end(
          CloseCause.TRANSACTION_IN_STATEMENT_MODE,
          PgError.fatal("08P01", "transaction blocks not allowed in statement pooling mode"));
      return;
    }
    state.report(server, out, true);
    Backend.readyForQuery(out.buffer(), server.status());
    pool.stats().bytesSent += 6;
  }

  @Override
  public void unasked(ByteBuf in, int index, int length) {
    send(in, index, length);
  }

  @Override
  protected Parameters settings() {
    return state.settings;
  }

  @Override
  protected long sequencesWanted() {
    return requests.forwarder.needsOwnSequences() ? state.sequenceToken : 0;
  }

  @Override
  protected void granted(PooledServer server, long time) {
    now = time;
    Greeter greeting = greeter;
    if (greeting != null) {
      lease.take(server);
      greeting.opened(server);
    } else if (!Batcher.current().tryStart(this, server, time)) {
      lease.take(server);
      pump(time);
    }
  }

  @Override
  protected void refused(CloseCause cause, PgError error) {
    end(cause, error);
  }

  @Override
  protected void stillWaiting() {
    String text = "No server connection available in postgres backend, client being queued";
    Backend.notice(out.buffer(), PgError.notice(text));
    out.flush();
  }

  void leaveQueue() {
    pool.withdraw(this);
    if (batch != null) {
      batch.remove(this);
    }
  }

  @Override
  public void lost(PgError reason) {
    if (lease.lost()) {
      progressed();
    } else if (ended) {
      pool.leave(this);
    } else {
      close(CloseCause.SERVER_LOST, reason, 0);
    }
  }

  @Override
  public void tick(long time) {
    if (greeter == null && !replicates()) {
      Stopwatch.Expiry expiry = stopwatch.expiry(pool.settings(), queued(), time);
      if (expiry != null) {
        end(expiry.cause(), expiry.error());
      }
    }
  }

  @Override
  public void reconsider() {
    progressed();
  }

  void terminated() {
    close(CloseCause.CLIENT_CLOSE_REQUEST, null, 0);
  }

  /** What a client has sent ahead of a Terminate still runs, as on PostgreSQL. */
  void hungUp() {
    if (ended) {
      return;
    }
    if (greeter != null || replicates() || !requests.endsWithTerminate()) {
      close(CloseCause.CLIENT_UNEXPECTED_EOF, null, Lease.BRIEFLY);
    } else {
      progressed();
    }
  }

  @Override
  public void end(CloseCause cause, PgError error) {
    close(cause, error, 0);
  }

  /** The one way in which a client ends. */
  private void close(CloseCause cause, @Nullable PgError error, long patienceNanos) {
    if (!ended) {
      ended = true;
      log(cause, error);
      if (greeter != null) {
        greeter.stop();
      }
      leaveQueue();
      sessions.keys().revoke(key());
      named.close();
      requests.room.release();
      if (error != null && !lease.midFrame() && !(replicates() && greeter == null)) {
        Backend.error(out.buffer(), error);
      }
      out.flush();
      closeChannel();
    }
    lease.giveUp(patienceNanos);
    progressed();
  }

  private void closeChannel() {
    if (channel.isActive()) {
      channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(ChannelFutureListener.CLOSE);
    }
    if (channel.isActive()) {
      var limit = pool.loop().schedule(() -> channel.close(), CLOSE_SECONDS, TimeUnit.SECONDS);
      channel.closeFuture().addListener(_ -> limit.cancel(false));
    }
  }

  private void log(CloseCause cause, @Nullable PgError error) {
    sessions.pools().clientCloses().count(cause);
    var logging = pool.settings().config().logging();
    if (logging.logDisconnections()) {
      long age = TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - stopwatch.connected());
      LOG.info("{}: closing because: {} (age={}s)", this, cause.label(), age);
    }
    // A server's error may quote the client's data, such as the value of a setting.
    if (error != null && cause != CloseCause.SHUTDOWN && logging.logPoolerErrors()) {
      LOG.warn(
          "{}: pooler error: {}",
          this,
          cause == CloseCause.SERVER_LOST ? error.sqlState() : error.message());
    }
  }

  @Override
  public PoolView.Client view() {
    PooledServer server = batch != null ? batch.server() : lease.server();
    boolean waiting = queued() || greeter != null;
    long since = queued() ? since() : stopwatch.connected();
    return new PoolView.Client(
        new PoolView.Connection(
            id,
            waiting ? "waiting" : server == null ? "idle" : "active",
            admitted.remote(),
            channel.localAddress(),
            PoolView.instant(stopwatch.connected()),
            PoolView.instant(stopwatch.lastRequest()),
            server == null ? 0 : server.id(),
            Peer.describeTls(channel),
            SqlText.textOf(Objects.requireNonNullElse(state.reported.get("application_name"), "")),
            named.count(),
            replication,
            server == null
                ? List.of()
                : server.residue().pins().stream().map(PinReason::label).toList()),
        admitted.startup().user(),
        waiting ? System.nanoTime() - since : 0);
  }

  @Override
  public String toString() {
    return Sessions.describe(admitted);
  }
}
