package dev.pgweir.runtime.login;

import dev.pgweir.runtime.net.Received;
import dev.pgweir.runtime.tls.TlsOffer;
import dev.pgweir.runtime.wire.Backend;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import dev.pgweir.runtime.wire.Startup;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.util.NetUtil;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A connection from its accept until it is handed over or closed. Every ending goes through {@link
 * #end}, which frees what it held and counts it once. It runs on the channel's loop.
 */
final class Visit {
  private static final Logger LOG = LoggerFactory.getLogger(Visit.class);

  /** Seconds that a connection past a limit has to send its first packet. */
  private static final double OVERFLOW_TIMEOUT = 5;

  final Received received = new Received();
  SocketAddress remote;
  @Nullable TlsOffer tls;
  @Nullable Startup startup;
  String method = "none";

  /** Work done for this client alone, which need not start once it has gone. */
  @Nullable CompletableFuture<?> work;

  private final Logins logins;
  private final ChannelHandlerContext context;
  private final Capacity.Verdict verdict;
  private final long began = System.nanoTime();
  private @Nullable Future<?> timer;
  private boolean over;

  Visit(Logins logins, ChannelHandlerContext context) {
    this.logins = logins;
    this.context = context;
    // A client of a Unix socket has no name, so it goes by the socket's.
    remote =
        channel().remoteAddress() instanceof InetSocketAddress tcp
            ? tcp
            : channel().parent().localAddress();
    verdict = logins.capacity.enter(channel(), logins.policy().config.limits().maxPendingLogins());
  }

  void begin() {
    switch (verdict) {
      case Capacity.RefuseNow(PgError error) -> refuse(error, "");
      case Capacity.RefuseAtStartup(PgError error) ->
          after(OVERFLOW_TIMEOUT, error, Outcome.REFUSED);
      case Capacity.Room _ ->
          after(
              logins.policy().config.timeouts().clientLoginTimeout(),
              PgError.fatal("57014", "client_login_timeout"),
              Outcome.TIMEOUT);
    }
  }

  private void after(double seconds, PgError error, Outcome outcome) {
    if (seconds > 0) {
      Runnable expire = () -> close(outcome, error, error.message());
      timer = context.executor().schedule(expire, (long) (seconds * 1e9), TimeUnit.NANOSECONDS);
    }
  }

  Channel channel() {
    return context.channel();
  }

  /** The client's IP address, or null on a Unix socket. */
  @Nullable InetAddress address() {
    return remote instanceof InetSocketAddress tcp ? tcp.getAddress() : null;
  }

  /** The refusal that is due at the startup packet, if this connection came in past a limit. */
  @Nullable PgError overflow() {
    return verdict instanceof Capacity.RefuseAtStartup(PgError error) ? error : null;
  }

  boolean isOver() {
    return over;
  }

  /** Serves a cancel request. Closing the socket is what tells the client that it is done. */
  void cancel(int processId, byte[] key) {
    end(null);
    if (!logins.capacity.startCancel()) {
      LOG.warn("{} cancel request dropped: {} are pending", this, Capacity.MAX_PENDING_CANCELS);
      context.close();
      return;
    }
    CompletableFuture.completedFuture(key)
        .thenCompose(_ -> logins.sessions.cancel(processId, key))
        .whenComplete((_, _) -> {
          logins.capacity.endCancel();
          context.close();
        });
  }

  /** Leaves the pipeline, and returns the bytes that the next owner must read and release. */
  ByteBuf handOver() {
    ByteBuf unread = received.take();
    end(Outcome.ACCEPTED);
    context.pipeline().remove(context.handler());
    channel().config().setAutoRead(true);
    return unread;
  }

  /** Sends {@code error} and closes. The {@code reason}, which may be "", is only logged. */
  void refuse(PgError error, String reason) {
    close(Outcome.of(error), error, error.message() + (reason.isEmpty() ? "" : ": " + reason));
  }

  /** Refuses because of an exception, which the client sees only if it is a PgException. */
  void fail(Throwable failure) {
    switch (failure) {
      case CompletionException e when e.getCause() != null -> fail(e.getCause());
      case PgException e -> refuse(e.error().asFatal(), "");
      case RejectedExecutionException _ ->
          refuse(PgError.fatal("53300", "too many logins are waiting to be checked"), "");
      case IOException e ->
          refuse(
              PgError.fatal("08006", "the login could not be checked")
                  .withHint("The pooler's log has the cause."),
              String.valueOf(e.getMessage()));
      default -> {
        LOG.error("{} login failed unexpectedly", this, failure);
        refuse(PgError.fatal("XX000", "internal error during login"), "");
      }
    }
  }

  /** Closes without a message, where the client could not read one. */
  void drop(Outcome outcome, String reason) {
    close(outcome, null, reason);
  }

  void abandon() {
    if (!over) {
      // A probe that connects and leaves is not a login.
      end(startup == null ? null : Outcome.ABANDONED);
      LOG.debug("{} closing because: client unexpected eof", this);
      context.close();
    }
  }

  private void close(Outcome outcome, @Nullable PgError error, String reason) {
    if (over) {
      return;
    }
    end(outcome);
    var logging = logins.policy().config.logging();
    String line = "{} closing because: {} (age={}s)";
    long age = TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - began);
    if (logging.logPoolerErrors()) {
      LOG.warn(line, this, reason, age);
    } else if (logging.logDisconnections()) {
      LOG.info(line, this, reason, age);
    }
    // Not waiting for the write: a socket that cannot take so little would be held for ever.
    context.writeAndFlush(
        error == null ? Unpooled.EMPTY_BUFFER : Backend.error(context.alloc().buffer(), error));
    context.close();
  }

  private void end(@Nullable Outcome outcome) {
    over = true;
    received.release();
    logins.capacity.leave(verdict);
    if (timer != null) {
      timer.cancel(false);
    }
    if (work != null) {
      work.cancel(false);
    }
    if (outcome != null) {
      logins.count(method, outcome);
    }
  }

  @Override
  public String toString() {
    String who = startup == null ? "(nodb)/(nouser)" : startup.database() + "/" + startup.user();
    return who
        + "@"
        + (remote instanceof InetSocketAddress tcp ? NetUtil.toSocketAddressString(tcp) : "unix");
  }
}
