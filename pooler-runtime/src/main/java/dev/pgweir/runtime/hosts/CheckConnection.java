package dev.pgweir.runtime.hosts;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.pgweir.runtime.wire.Frames;
import dev.pgweir.runtime.wire.Frontend;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.LengthFieldBasedFrameDecoder;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A logged-in connection that takes readings, one at a time, on its event loop. */
final class CheckConnection extends SimpleChannelInboundHandler<ByteBuf> {
  private static final int LONGEST_FRAME = 1 << 16;

  private final Channel channel;
  private String sql = Reading.SQL;
  private @Nullable Promise<Reading> pending;
  private @Nullable Reading reading;
  private @Nullable PgError error;

  CheckConnection(Channel channel) {
    this.channel = channel;
    channel.pipeline().addLast(new LengthFieldBasedFrameDecoder(LONGEST_FRAME, 1, 4, -4, 0), this);
    channel.config().setAutoRead(true);
  }

  /** Fails with a {@link PgException} if the server would not say, or else an IOException. */
  Future<Reading> read() {
    Promise<Reading> promise = channel.eventLoop().newPromise();
    pending = promise;
    send();
    return promise;
  }

  private void send() {
    reading = null;
    error = null;
    if (channel.isActive()) {
      channel.writeAndFlush(Frontend.query(channel.alloc().buffer(), sql));
    } else {
      fail(new IOException("the server closed the connection"));
    }
  }

  /** Lets the server close first, as only then has its backend gone. */
  void end() {
    channel.writeAndFlush(Frontend.terminate(channel.alloc().buffer()));
    Future<?> deadline = channel.eventLoop().schedule(this::abort, 1, SECONDS);
    channel.closeFuture().addListener(_ -> deadline.cancel(false));
  }

  void abort() {
    channel.close();
  }

  @Override
  protected void channelRead0(ChannelHandlerContext context, ByteBuf frame) {
    byte type = frame.getByte(0);
    frame.skipBytes(Frames.HEADER);
    switch (type) {
      case 'D' -> reading = Reading.of(columns(frame));
      case 'E' -> error = PgError.read(frame);
      case 'Z' -> ready();
      default -> {}
    }
  }

  private void ready() {
    if (pending == null) {
      return;
    }
    PgError refusal = error != null ? error : PgError.error("08P01", "the check returned no row");
    if (reading != null) {
      pending.trySuccess(reading);
    } else if (sql.equals(Reading.SQL)) {
      sql = Reading.ROLE_SQL;
      send();
    } else {
      fail(new PgException(refusal));
    }
  }

  private static List<String> columns(ByteBuf row) {
    var values = new ArrayList<String>();
    for (int left = row.readShort(); left > 0; left--) {
      values.add(row.readCharSequence(Math.max(0, row.readInt()), ISO_8859_1).toString());
    }
    return values;
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    fail(new IOException(error != null ? error.message() : "the server closed the connection"));
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    fail(cause);
    abort();
  }

  private void fail(Throwable cause) {
    if (pending != null) {
      pending.tryFailure(cause);
    }
  }
}
