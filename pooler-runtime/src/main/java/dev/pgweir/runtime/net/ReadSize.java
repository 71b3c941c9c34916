package dev.pgweir.runtime.net;

import io.netty.channel.Channel;
import io.netty.channel.DefaultMaxMessagesRecvByteBufAllocator;

/**
 * How much one channel reads at a time. It grows while data keeps coming, as bulk traffic is paid
 * for by the system call, but stays small for a client whose data has nowhere to go yet.
 */
public final class ReadSize extends DefaultMaxMessagesRecvByteBufAllocator {
  private static final int SMALLEST = 2 * 1024;
  private static final int LARGEST = 256 * 1024;

  private boolean bulk;

  /** Lets the channel's reads be large, or keeps them small. They start small. */
  public static void allowBulk(Channel channel, boolean allowed) {
    if (channel.config().getRecvByteBufAllocator() instanceof ReadSize size) {
      size.bulk = allowed;
    }
  }

  @Override
  @SuppressWarnings("deprecation") // The interface's own return type.
  public Handle newHandle() {
    return new MaxMessageHandle() {
      private int size = SMALLEST;

      @Override
      public int guess() {
        return bulk ? size : SMALLEST;
      }

      @Override
      public void lastBytesRead(int bytes) {
        super.lastBytesRead(bytes);
        if (bytes == attemptedBytesRead()) {
          size = Math.min(8 * size, LARGEST);
        } else if (bytes > 0 && bytes < size / 16) {
          size = Math.max(size / 2, SMALLEST);
        }
      }
    };
  }
}
