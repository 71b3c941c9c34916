package dev.pgweir.runtime.connect;

import dev.pgweir.runtime.net.Handshake;
import dev.pgweir.runtime.net.Received;
import dev.pgweir.runtime.net.Transport;
import dev.pgweir.runtime.tls.TlsContext;
import dev.pgweir.runtime.tls.TlsDemand;
import dev.pgweir.runtime.wire.PgException;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoop;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import java.security.cert.CertificateException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * One outgoing connection up to the point where its first packet may be sent; a subclass does the
 * rest. It runs on the channel's loop. Failing or cancelling the promise closes the socket.
 */
abstract sealed class Dial<T> extends ChannelInboundHandlerAdapter permits CancelDial, LoginDial {
  enum Encryption {
    NONE,
    IF_OFFERED,
    REQUIRED
  }

  private enum Stage {
    CONNECTING,
    ASKED_FOR_TLS,
    STARTING_TLS,
    SHAKING_HANDS,
    OPEN
  }

  final Promise<T> result;
  final Received received = new Received();
  @Nullable SslHandler ssl;

  private final Destination destination;
  private final TlsDemand tls;
  private final Encryption encryption;
  private Stage stage = Stage.CONNECTING;

  Dial(Destination destination, TlsDemand tls, Encryption encryption, Promise<T> result) {
    this.destination = destination;
    this.tls = tls;
    this.encryption = encryption;
    this.result = result;
  }

  /** Sends the first packet. */
  abstract void opened(ChannelHandlerContext context);

  /** Reads from {@link #received}. */
  abstract void read(ChannelHandlerContext context);

  final void start(Transport transport, EventLoop loop) {
    ChannelFuture connecting = transport.connect(loop, destination.address(), this);
    connecting.addListener(_ -> {
      if (!connecting.isSuccess()) {
        fail(connecting.cause());
      }
    });
    result.addListener(_ -> {
      if (!result.isSuccess() && connecting.channel().isRegistered()) {
        connecting.channel().close();
      }
    });
  }

  @Override
  public final void channelActive(ChannelHandlerContext context) {
    if (result.isDone()) {
      context.close();
    } else if (encryption == Encryption.NONE) {
      open(context);
    } else if (tls.settings().direct()) {
      startTls(context);
    } else {
      stage = Stage.ASKED_FOR_TLS;
      context.writeAndFlush(context.alloc().buffer(8).writeInt(8).writeInt(Handshake.SSL_REQUEST));
    }
  }

  @Override
  public final void channelRead(ChannelHandlerContext context, Object message) {
    received.add(context.alloc(), (ByteBuf) message);
    if (result.isDone()) {
      received.release();
    } else if (stage == Stage.OPEN) {
      read(context);
    } else if (stage == Stage.ASKED_FOR_TLS && received.bytes().readableBytes() == 1) {
      readTlsAnswer(context, received.bytes().readByte());
    } else {
      // Nothing vouches for these bytes, so not even an error in them is shown.
      fail(new IOException("the server sent an error or other plain text before TLS was set up"));
    }
  }

  private void readTlsAnswer(ChannelHandlerContext context, byte answer) {
    if (answer == 'S') {
      startTls(context);
    } else if (answer != 'N') {
      fail(new IOException("the server gave an invalid answer to the request for TLS"));
    } else if (encryption == Encryption.REQUIRED) {
      fail(new IOException("server refused SSL, which server_tls_sslmode requires"));
    } else {
      open(context);
    }
  }

  private void startTls(ChannelHandlerContext context) {
    stage = Stage.STARTING_TLS;
    after(context, tls.context(), ready -> shakeHands(context, ready));
  }

  private void shakeHands(ChannelHandlerContext context, TlsContext ready) {
    stage = Stage.SHAKING_HANDS;
    String host = destination.hostName().replaceFirst("\\.$", "");
    SslHandler handler = ready.newHandler(context.alloc(), host);
    ssl = handler;
    handler
        .handshakeFuture()
        .addListener(handshake -> {
          if (!handshake.isSuccess()) {
            fail(new SSLException(explain(handshake.cause()), handshake.cause()));
          } else if (tls.settings().direct()
              && !TlsContext.ALPN.equals(handler.applicationProtocol())) {
            fail(new SSLException("the server did not agree to PostgreSQL's protocol by ALPN"));
          } else {
            open(context);
          }
        });
    context.pipeline().addFirst(handler);
  }

  private static String explain(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof CertificateException) {
        return "TLS handshake error: certificate verify failed: " + cause.getMessage();
      }
    }
    return "TLS handshake error: " + failure;
  }

  private void open(ChannelHandlerContext context) {
    stage = Stage.OPEN;
    opened(context);
  }

  /** Goes on with {@code next} on the loop, unless the attempt has ended by then. */
  final <V> void after(ChannelHandlerContext context, CompletableFuture<V> work, Consumer<V> next) {
    work.whenCompleteAsync(
        (value, failure) -> {
          try {
            if (failure != null) {
              fail(failure);
            } else if (!result.isDone()) {
              next.accept(value);
            }
          } catch (RuntimeException e) {
            fail(e);
          }
        },
        context.executor());
  }

  final boolean isOpen() {
    return stage == Stage.OPEN;
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    fail(new IOException("the server closed the connection during login"));
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    fail(cause);
  }

  @Override
  public final void handlerRemoved(ChannelHandlerContext context) {
    received.release();
  }

  final void fail(Throwable cause) {
    Throwable plain = cause;
    while (!(plain instanceof PgException || plain instanceof IOException)
        && plain.getCause() != null) {
      plain = plain.getCause();
    }
    result.tryFailure(
        plain instanceof PgException || plain instanceof IOException
            ? plain
            : new IOException(plain.toString(), cause));
  }
}
