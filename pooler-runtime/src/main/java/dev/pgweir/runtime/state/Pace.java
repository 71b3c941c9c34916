package dev.pgweir.runtime.state;

/**
 * Whether a shape of SQL has been seen to be quick and small, and so may be batched.
 *
 * <p>A shape earns that with a streak of quick runs, and one slow or large run takes it away. The
 * streak that it needs then grows, so that a shape that is slow now and again stays out.
 */
public final class Pace {
  /** The largest reply that a batch will hold. */
  public static final int SMALL_BYTES = 32 * 1024;

  /** A run is slow beyond this, the network's round trip aside. */
  public static final long SLOW_NANOS = 20_000_000;

  private static final int FIRST_STREAK = 8;
  private static final int STREAK_AFTER_SLOW = 256;
  private static final int LONGEST_STREAK = 16_384;

  private int needed = FIRST_STREAK;
  private long streak;
  private long nanos;

  public boolean quick() {
    return streak >= needed;
  }

  /** The recent average of one run's time. */
  public long nanos() {
    return nanos;
  }

  public void ran(long elapsedNanos, long replyBytes) {
    if (elapsedNanos > SLOW_NANOS || replyBytes > SMALL_BYTES) {
      demote();
    } else {
      nanos = streak++ == 0 && nanos == 0 ? elapsedNanos : nanos + (elapsedNanos - nanos) / 16;
    }
  }

  public void demote() {
    // One stall of the machine slows every run then under way, and should count once.
    if (streak >= FIRST_STREAK) {
      boolean relapse = needed > FIRST_STREAK && streak < 8L * needed;
      needed = relapse ? Math.min(4 * needed, LONGEST_STREAK) : STREAK_AFTER_SLOW;
    }
    streak = 0;
  }
}
