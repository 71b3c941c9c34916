package dev.pgweir.runtime.connect;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pgweir.runtime.net.Handshake;
import dev.pgweir.runtime.net.Peer;
import dev.pgweir.runtime.net.Received.Message;
import dev.pgweir.runtime.tls.ChannelBinding;
import dev.pgweir.runtime.tls.TlsDemand;
import dev.pgweir.runtime.wire.Frames;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import javax.net.ssl.SSLException;

/** Logs in with protocol 3.0, and collects the greeting up to ReadyForQuery. */
final class LoginDial extends Dial<Greeting> {
  /** The most that a server may send before it is ready. */
  private static final int MAX_GREETING = 1 << 20;

  private final Map<String, String> startup;
  private final Answers answers;
  private final Map<String, String> parameters = new LinkedHashMap<>();
  private final List<PgError> notices = new ArrayList<>();
  private int allowance = MAX_GREETING;
  private int processId;
  private byte[] cancelKey = new byte[0];
  private boolean turnedAway;

  LoginDial(
      Destination destination,
      TlsDemand tls,
      Encryption encryption,
      Promise<Greeting> result,
      Map<String, String> startup,
      Answers answers) {
    super(destination, tls, encryption, result);
    this.startup = startup;
    this.answers = answers;
  }

  /** Whether this attempt failed in a way that one with {@code other} might not. */
  boolean mayDifferWith(Encryption other) {
    boolean differs = (ssl == null) != (other == Encryption.NONE);
    return differs && (turnedAway || (!isOpen() && result.cause() instanceof SSLException));
  }

  @Override
  void opened(ChannelHandlerContext context) {
    X509Certificate certificate = Peer.certificate(context.channel());
    if (certificate != null) {
      answers.protectedBy(ChannelBinding.of(certificate));
    } else if (!(context.channel() instanceof SocketChannel)) {
      answers.protectedBy(new byte[0]);
    }
    ByteBuf out = context.alloc().buffer().writeInt(0).writeInt(Handshake.PROTOCOL_3_0);
    startup.forEach(
        (name, value) -> Frames.writeString(Frames.writeString(out, name, UTF_8), value, UTF_8));
    context.writeAndFlush(Frames.end(out.writeByte(0), 0));
  }

  @Override
  void read(ChannelHandlerContext context) {
    try {
      Message message;
      while (!result.isDone() && (message = received.next(allowance)) != null) {
        allowance -= Frames.HEADER + message.body().readableBytes();
        handle(context, message.type(), message.body());
      }
    } catch (IndexOutOfBoundsException e) {
      fail(new IOException("the server sent a truncated message during login"));
    }
  }

  private void handle(ChannelHandlerContext context, char type, ByteBuf body) {
    if (type != 'R' && type != 'E' && type != 'N' && !answers.accepted()) {
      throw unexpected(type);
    }
    switch (type) {
      case 'R' -> {
        var answer = answers.answer(body.readInt(), body);
        if (answer != null) {
          after(context, answer, bytes -> send(context, bytes));
        }
      }
      case 'E' -> {
        PgError error = PgError.read(body);
        turnedAway = !answers.challenged() && error.sqlState().equals("28000");
        // A proxy may leave out fields that clients rely on.
        fail(
            new PgException(
                error.asFatal().with('C', error.sqlState()).with('M', error.message())));
      }
      case 'N' -> notices.add(PgError.read(body));
      case 'S' -> parameters.put(Frames.readString(body), Frames.readString(body));
      case 'K' -> {
        processId = body.readInt();
        cancelKey = ByteBufUtil.getBytes(body);
      }
      case 'Z' -> finish(context);
      default -> throw unexpected(type);
    }
  }

  private static void send(ChannelHandlerContext context, byte[] answer) {
    ByteBuf out = context.alloc().buffer(Frames.HEADER + answer.length);
    int mark = Frames.begin(out, 'p');
    context.writeAndFlush(Frames.end(out.writeBytes(answer), mark));
  }

  private void finish(ChannelHandlerContext context) {
    ByteBuf rest = received.take();
    var pipeline = context.pipeline().remove(this);
    var greeting =
        new Greeting(
            context.channel(),
            Collections.unmodifiableMap(parameters),
            List.copyOf(notices),
            processId,
            cancelKey);
    if (!result.trySuccess(greeting)) {
      context.channel().close();
    }
    // What came with ReadyForQuery belongs to the handler that the listener has just added.
    ChannelHandlerContext afterTls = ssl == null ? null : pipeline.context(ssl);
    if (!rest.isReadable()) {
      rest.release();
    } else if (afterTls != null) {
      afterTls.fireChannelRead(rest);
    } else {
      pipeline.fireChannelRead(rest);
    }
  }

  private static PgException unexpected(char type) {
    return new PgException(
        PgError.fatal(
            "08P01", "the server sent message type 0x%02x during login".formatted((int) type)));
  }
}
