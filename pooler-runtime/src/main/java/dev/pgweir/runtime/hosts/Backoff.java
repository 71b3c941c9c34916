package dev.pgweir.runtime.hosts;

import java.util.concurrent.ThreadLocalRandom;

/**
 * A delay that doubles from 0.1 s with each failed round, less up to half at random so that pods do
 * not retry in step. Times are in seconds.
 */
final class Backoff {
  private static final double FIRST = 0.1;

  private double delay;
  private double jitter = 1;
  private double since = Double.NEGATIVE_INFINITY;
  private boolean retried = true;

  /** Attempts that were made together and fail together count as one round. */
  void failed(double now) {
    if (retried) {
      delay = Math.max(FIRST, 2 * delay);
      jitter = ThreadLocalRandom.current().nextDouble(0.5, 1);
      retried = false;
    }
    since = now;
  }

  /** Notes an attempt, so that the next one waits even if this one's end is never reported. */
  void retry(double now) {
    retried = true;
    since = now;
  }

  void reset() {
    delay = 0;
    retried = true;
  }

  boolean isDue(double now, double longest) {
    return now >= since + Math.min(delay, longest) * jitter;
  }
}
