package dev.pgweir.runtime.wire;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import org.jspecify.annotations.Nullable;

/**
 * The sending side of a connection. Small pieces are gathered into one buffer, so that a reply
 * costs one system call; large ones pass as slices of the buffer that they were read into.
 *
 * <p>It belongs to the channel's event loop. Whoever writes must {@link #flush} before returning to
 * the loop, which also hands the gathered buffer to Netty to release.
 */
public final class Outlet {
  private static final int COPY_BELOW = 2048;

  private final Channel channel;
  private @Nullable ByteBuf gathered;
  private boolean unflushed;

  public Outlet(Channel channel) {
    this.channel = channel;
  }

  /** The buffer to append made-up messages to. It is valid until the next call on this outlet. */
  public ByteBuf buffer() {
    if (gathered == null) {
      gathered = channel.alloc().directBuffer(256);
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
    writeGathered();
    if (unflushed) {
      unflushed = false;
      channel.flush();
    }
  }

  /** Whether the peer is behind, so that the source of its data should stop being read. */
  public boolean congested() {
    return !channel.isWritable() && channel.isActive();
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
      channel.write(data, channel.voidPromise());
    } else {
      data.release();
    }
  }
}
