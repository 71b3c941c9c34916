package dev.pgweir.runtime.session;

import dev.pgweir.runtime.state.Texts;
import java.util.concurrent.atomic.AtomicLong;

/** One client's share of the memory in which long statement texts gather until they are whole. */
final class TextRoom {
  private static final long FOR_ALL_CLIENTS = Runtime.getRuntime().maxMemory() / 4;
  private static final AtomicLong TAKEN = new AtomicLong();

  private long reserved;

  /** Whether a message of this size may be gathered. If so, it has room until {@link #release}. */
  boolean reserve(long size) {
    if (reserved == 0 && size <= Texts.MAX_BYTES) {
      reserved = size;
      if (TAKEN.addAndGet(size) > FOR_ALL_CLIENTS) {
        release();
      }
    }
    return reserved > 0;
  }

  void release() {
    if (reserved > 0) {
      TAKEN.addAndGet(-reserved);
      reserved = 0;
    }
  }
}
