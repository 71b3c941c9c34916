package dev.pgweir.runtime.wire;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.unix.Socket;
import io.netty.channel.unix.UnixChannel;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.FastThreadLocal;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * The sending side of a connection. Small pieces are gathered into one buffer, so that a reply
 * costs one system call; large ones pass as slices of the buffer that they were read into.
 *
 * <p>It belongs to the channel's event loop. Whoever writes must {@link #flush} before returning to
 * the loop, and nobody else may write to the channel once it has.
 */
public final class Outlet {
  private static final int COPY_BELOW = 2048;
  private static final int LARGEST_SPARE = 64 * 1024;

  /** The loop's last gathering buffer, which is still in the processor's cache. */
  private static final FastThreadLocal<@Nullable ByteBuf> SPARE =
      new FastThreadLocal<>() {
        @Override
        protected void onRemoval(@Nullable ByteBuf spare) {
          if (spare != null) {
            spare.release();
          }
        }
      };

  private final Channel channel;

  /**
   * The socket, if bytes go to it as they are. With many clients, each one's pipeline and outbound
   * queue are out of the cache, and going past them saves a twentieth of the time.
   */
  private final @Nullable Socket plain;

  private @Nullable ByteBuf gathered;
  private boolean unflushed;

  /** Whether the channel is known to hold nothing unsent, so that the socket may be written to. */
  private boolean drained;

  public Outlet(Channel channel) {
    this.channel = channel;
    plain =
        channel instanceof UnixChannel unix
                && unix.fd() instanceof Socket socket
                && channel.pipeline().get(SslHandler.class) == null
            ? socket
            : null;
  }

  /** The buffer to append made-up messages to. It is valid until the next call on this outlet. */
  public ByteBuf buffer() {
    if (gathered == null) {
      ByteBuf spare = SPARE.getAndSet(null);
      gathered = spare != null ? spare : channel.alloc().directBuffer(256);
    }
    return gathered;
  }

  /** Sends a range of {@code source}, which the caller still owns. */
  public void relay(ByteBuf source, int index, int length) {
    if (length < COPY_BELOW) {
      buffer().writeBytes(source, index, length);
    } else {
      writeGathered();
      write(source.retainedSlice(index, length));
    }
  }

  public void flush() {
    if (drained && plain != null && gathered != null && sendAll(plain, gathered)) {
      recycle(gathered);
      gathered = null;
    }
    writeGathered();
    if (unflushed) {
      unflushed = false;
      channel.flush();
      var queue = channel.unsafe().outboundBuffer();
      drained = plain != null && !unflushed && queue != null && queue.totalPendingWriteBytes() == 0;
    }
  }

  /** Whether the peer is behind, so that the source of its data should stop being read. */
  public boolean congested() {
    return !drained && !channel.isWritable() && channel.isActive();
  }

  /** What is not sent stays in {@code data} for the channel, which also reports any failure. */
  private static boolean sendAll(Socket socket, ByteBuf data) {
    try {
      if (socket.isOpen() && data.hasMemoryAddress() && data.isReadable()) {
        data.skipBytes(
            socket.sendAddress(data.memoryAddress(), data.readerIndex(), data.writerIndex()));
      }
      return !data.isReadable();
    } catch (IOException _) {
      return false;
    }
  }

  private static void recycle(ByteBuf used) {
    ByteBuf surplus = used.capacity() > LARGEST_SPARE ? used : SPARE.getAndSet(used.clear());
    if (surplus != null) {
      surplus.release();
    }
  }

  private void writeGathered() {
    ByteBuf full = gathered;
    if (full != null) {
      gathered = null;
      write(full);
    }
  }

  private void write(ByteBuf data) {
    if (channel.isActive()) {
      unflushed = true;
      drained = false;
      channel.write(data, channel.voidPromise());
    } else {
      data.release();
    }
  }
}
