package dev.pgweir.runtime.console;

import dev.pgweir.runtime.pool.PoolView;
import dev.pgweir.runtime.wire.Backend;
import dev.pgweir.runtime.wire.Frames;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import dev.pgweir.runtime.wire.Startup;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.net.SocketAddress;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.BiFunction;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One connection to the console. Its event loop cuts the input into messages, and its virtual
 * thread answers them in order. The loop stops reading while too many are queued, and the thread
 * waits for each reply to be written. All buffers here are unpooled heap ones.
 */
final class ConsoleClient extends ByteToMessageDecoder {
  private static final Logger LOG = LoggerFactory.getLogger(ConsoleClient.class);
  private static final int MAX_MESSAGE_BYTES = 64 << 10;
  private static final int MAX_QUEUED = 16;

  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record Message(char type, byte[] body) {}

  private static final Message END = new Message('X', new byte[0]);

  final long id;
  final Startup startup;
  private final Channel channel;
  private final SocketAddress remote;
  private final String tls;
  private final BlockingQueue<Message> queue = new LinkedBlockingQueue<>();
  private final CompletableFuture<Void> closed = new CompletableFuture<>();
  private final Instant connected = Instant.now();
  private volatile Instant lastRequest = connected;

  ConsoleClient(long id, Channel channel, Startup startup, SocketAddress remote, String tls) {
    this.id = id;
    this.channel = channel;
    this.startup = startup;
    this.remote = remote;
    this.tls = tls;
  }

  /** Takes over the channel, on its loop. {@code unread} is what came after the login. */
  void start(BiFunction<String, String, Command> parser, ByteBuf unread) {
    channel
        .closeFuture()
        .addListener(_ -> {
          closed.complete(null);
          queue.add(END);
        });
    Thread.startVirtualThread(() -> serve(new Conversation(parser, this::await)));
    channel.config().setAutoRead(true);
    channel.pipeline().addLast(this);
    ChannelHandlerContext context = channel.pipeline().context(this);
    try {
      channelRead(context, unread);
    } catch (Exception e) {
      exceptionCaught(context, e);
    }
  }

  @Override
  protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> out) {
    if (in.readableBytes() < Frames.HEADER) {
      return;
    }
    int length = in.getInt(in.readerIndex() + 1) - Integer.BYTES;
    if (length < 0 || length > MAX_MESSAGE_BYTES) {
      in.skipBytes(in.readableBytes());
      end(
          PgError.fatal(
              "08P01", "a console message may have " + MAX_MESSAGE_BYTES + " bytes at most"));
    } else if (in.readableBytes() >= Frames.HEADER + length) {
      char type = (char) in.readUnsignedByte();
      queue.add(
          new Message(type, ByteBufUtil.getBytes(in.skipBytes(Integer.BYTES).readSlice(length))));
      readIfThereIsRoom();
    }
  }

  /** The decoder would ask for more whenever it has passed nothing on, which is always. */
  @Override
  public void channelReadComplete(ChannelHandlerContext context) {
    discardSomeReadBytes();
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    context.close();
  }

  private void readIfThereIsRoom() {
    channel.config().setAutoRead(queue.size() < MAX_QUEUED);
  }

  private void serve(Conversation conversation) {
    try {
      for (Message message = queue.take(); message.type != 'X'; message = queue.take()) {
        lastRequest = Instant.now();
        ByteBuf out = Unpooled.buffer();
        conversation.answer(message.type, Unpooled.wrappedBuffer(message.body), out);
        channel.writeAndFlush(out).await();
        channel.eventLoop().execute(this::readIfThereIsRoom);
      }
      channel.close();
    } catch (PgException fatal) {
      end(fatal.error());
    } catch (IndexOutOfBoundsException _) {
      end(PgError.fatal("08P01", "invalid message format"));
    } catch (InterruptedException | RuntimeException fault) {
      if (channel.isActive()) {
        LOG.error("internal error in the console", fault);
        end(PgError.fatal("XX000", "internal error in the console; the pooler's log says more"));
      }
    }
  }

  /** A client that hangs up ends the wait, but not what it asked for. */
  private void await(CompletableFuture<?> done) {
    try {
      CompletableFuture.anyOf(done, closed).join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof PgException refusal ? refusal : e;
    }
  }

  void end(PgError error) {
    if (channel.isActive()) {
      channel
          .writeAndFlush(Backend.error(Unpooled.buffer(), error))
          .addListener(ChannelFutureListener.CLOSE);
    }
  }

  PoolView.Client view() {
    String application = startup.parameters().getOrDefault("application_name", "");
    return new PoolView.Client(
        new PoolView.Connection(
            id,
            "idle",
            remote,
            channel.localAddress(),
            connected,
            lastRequest,
            0,
            tls,
            application,
            0,
            "none",
            List.of()),
        startup.user(),
        0);
  }
}
