package dev.pgweir.runtime.login;

import static java.util.Objects.requireNonNull;

import dev.pgweir.runtime.net.Handshake;
import dev.pgweir.runtime.tls.TlsContext;
import dev.pgweir.runtime.tls.TlsOffer;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.haproxy.HAProxyCommand;
import io.netty.handler.codec.haproxy.HAProxyMessage;
import io.netty.handler.codec.haproxy.HAProxyMessageDecoder;
import io.netty.handler.codec.haproxy.HAProxyProtocolException;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.NetUtil;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * Reads a new connection up to its startup packet, and then feeds its {@link Attempt}.
 *
 * <pre>
 * [PROXY header] -> [GSSENCRequest] -> [SSLRequest, or TLS at once] -> StartupMessage -> Attempt
 *                                                                   -> CancelRequest  -> close
 * </pre>
 *
 * It runs on the loop that accepted the channel. The {@link Visit} owns the buffer and the one way
 * to end.
 */
final class LoginHandler extends ChannelInboundHandlerAdapter {
  private static final int TLS_HANDSHAKE = 0x16;
  private static final int MAX_PROXY_EXTENSIONS = 4096;

  private enum Stage {
    BEFORE_PROXY_HEADER,
    IN_PROXY_HEADER,
    FIRST_BYTE,
    BEFORE_TLS_HELLO,
    WAITING_FOR_TURN,
    PACKETS
  }

  private final Logins logins;

  @SuppressWarnings("NullAway.Init")
  private Visit visit;

  private Stage stage = Stage.FIRST_BYTE;
  private boolean sslAnswered;
  private boolean gssAnswered;
  private boolean directTls;
  private @Nullable Attempt attempt;

  LoginHandler(Logins logins) {
    this.logins = logins;
  }

  @Override
  public void handlerAdded(ChannelHandlerContext context) {
    visit = new Visit(logins, context);
    if (logins.policy().expectsProxyHeader(visit.address())) {
      stage = Stage.BEFORE_PROXY_HEADER;
    }
  }

  @Override
  public void channelActive(ChannelHandlerContext context) {
    visit.begin();
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    if (message instanceof HAProxyMessage header) {
      takeSource(header);
      return;
    }
    visit.received.add(context.alloc(), (ByteBuf) message);
    if (visit.isOver()) {
      visit.received.release();
    } else if (attempt != null) {
      attempt.read();
    } else if (visit.received.bytes().isReadable()) {
      switch (stage) {
        case BEFORE_PROXY_HEADER -> readProxyHeader(context);
        case FIRST_BYTE -> readFirstByte(context);
        case BEFORE_TLS_HELLO -> queueHandshake(context);
        case WAITING_FOR_TURN -> context.channel().config().setAutoRead(false);
        case IN_PROXY_HEADER, PACKETS -> readPackets(context);
      }
    }
  }

  private void readProxyHeader(ChannelHandlerContext context) {
    ByteBuf in = visit.received.bytes();
    if (in.readableBytes() < 2 * Integer.BYTES) {
      return;
    }
    if (in.getInt(in.readerIndex() + Integer.BYTES) == Handshake.CANCEL_REQUEST) {
      // Peers forward cancels directly, and may share an address range with the load balancer.
      stage = Stage.PACKETS;
      readPackets(context);
    } else if (in.getByte(in.readerIndex()) == 'P' || in.getByte(in.readerIndex()) == '\r') {
      stage = Stage.IN_PROXY_HEADER;
      // The decoder removes itself after one header.
      context.pipeline().addFirst(new HAProxyMessageDecoder(MAX_PROXY_EXTENSIONS, true));
      context.pipeline().fireChannelRead(visit.received.take());
    } else {
      throw violation("connections from this address must begin with a PROXY protocol header");
    }
  }

  private void takeSource(HAProxyMessage header) {
    try {
      InetAddress source =
          header.command() == HAProxyCommand.PROXY && header.sourceAddress() != null
              ? NetUtil.createInetAddressFromIpAddressString(header.sourceAddress())
              : null;
      // Without one it is the balancer's own connection, such as a health check.
      if (source != null) {
        visit.remote = new InetSocketAddress(source, header.sourcePort());
      }
      stage = Stage.FIRST_BYTE;
    } finally {
      header.release();
    }
  }

  private void readFirstByte(ChannelHandlerContext context) {
    stage = Stage.PACKETS;
    ByteBuf in = visit.received.bytes();
    if (in.getByte(in.readerIndex()) != TLS_HANDSHAKE) {
      readPackets(context);
      return;
    }
    visit.tls = offer();
    if (visit.tls == null) {
      visit.drop(Outcome.ERROR, "the client began with TLS, which is not on offer");
      return;
    }
    directTls = true;
    queueHandshake(context);
  }

  private void queueHandshake(ChannelHandlerContext context) {
    stage = Stage.WAITING_FOR_TURN;
    Turns.take(context.executor(), () -> shakeHands(context));
  }

  private void shakeHands(ChannelHandlerContext context) {
    if (visit.isOver()) {
      return;
    }
    stage = Stage.PACKETS;
    sslAnswered = true;
    gssAnswered = true;
    try {
      context.pipeline().addFirst(requireNonNull(visit.tls).newHandler(context.alloc()));
      context.channel().config().setAutoRead(true);
      context.pipeline().fireChannelRead(visit.received.take()).fireChannelReadComplete();
    } catch (RuntimeException e) {
      visit.drop(Outcome.ERROR, "TLS error: " + e);
    }
  }

  private void readPackets(ChannelHandlerContext context) {
    FirstPacket packet;
    while (attempt == null
        && !visit.isOver()
        && (packet = FirstPacket.read(visit.received.bytes())) != null) {
      if (directTls
          && !TlsContext.ALPN.equals(
              context.pipeline().get(SslHandler.class).applicationProtocol())) {
        throw violation("received direct SSL connection request without ALPN protocol negotiation");
      }
      switch (packet) {
        case FirstPacket.SslRequest _ -> answerSsl(context);
        case FirstPacket.GssRequest _ -> answerGss(context);
        case FirstPacket.Cancel(int processId, byte[] key) -> visit.cancel(processId, key);
        case FirstPacket.Start start -> {
          attempt = new Attempt(logins, visit, start.startup());
          attempt.begin(start);
        }
      }
    }
  }

  private void answerSsl(ChannelHandlerContext context) {
    if (sslAnswered) {
      throw violation("received a second SSL request");
    }
    sslAnswered = true;
    TlsOffer offer = offer();
    if (offer != null && visit.received.bytes().isReadable()) {
      // They would be taken as having come through TLS, though anyone on the path can add them.
      throw violation("received unencrypted data after SSL request");
    }
    context.writeAndFlush(context.alloc().buffer(1).writeByte(offer == null ? 'N' : 'S'));
    if (offer != null) {
      visit.tls = offer;
      stage = Stage.BEFORE_TLS_HELLO;
    }
  }

  private void answerGss(ChannelHandlerContext context) {
    if (gssAnswered) {
      throw violation("received a second encryption request");
    }
    gssAnswered = true;
    context.writeAndFlush(context.alloc().buffer(1).writeByte('N'));
  }

  private @Nullable TlsOffer offer() {
    return visit.address() == null ? null : logins.policy().tls;
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    visit.abandon();
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    switch (cause) {
      case HAProxyProtocolException _ -> visit.drop(Outcome.ERROR, "invalid PROXY protocol header");
      case DecoderException e ->
          visit.drop(
              Outcome.ERROR,
              stage == Stage.IN_PROXY_HEADER
                  ? "invalid PROXY protocol header"
                  // Netty's message for bytes that are not TLS would show them, password and all.
                  : "TLS error: "
                      + String.valueOf(e.getMessage()).replaceFirst("record: .*", "record"));
      case IOException _ -> visit.abandon();
      default -> visit.fail(cause);
    }
  }

  @Override
  public void handlerRemoved(ChannelHandlerContext context) {
    visit.abandon();
  }

  private static PgException violation(String message) {
    return new PgException(PgError.fatal("08P01", message));
  }
}
