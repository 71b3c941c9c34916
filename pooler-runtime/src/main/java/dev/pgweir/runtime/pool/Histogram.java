package dev.pgweir.runtime.pool;

import java.util.Arrays;
import java.util.List;

/** Counts of durations, in fixed buckets. It belongs to one thread. */
public final class Histogram {
  private static final long[] BOUNDS = {
    100_000L,
    250_000L,
    500_000L,
    1_000_000L,
    2_500_000L,
    5_000_000L,
    10_000_000L,
    25_000_000L,
    50_000_000L,
    100_000_000L,
    250_000_000L,
    500_000_000L,
    1_000_000_000L,
    2_500_000_000L,
    10_000_000_000L,
    60_000_000_000L
  };

  /** The upper bound of each bucket but the last, which has none. */
  public static final List<Double> BOUNDS_IN_SECONDS =
      Arrays.stream(BOUNDS).mapToObj(nanos -> nanos / 1e9).toList();

  /**
   * A histogram at one moment.
   *
   * @param counts for each bucket on its own, not cumulative
   */
  public record Counts(List<Long> counts, long totalNanos) {}

  private final long[] counts = new long[BOUNDS.length + 1];
  private long totalNanos;

  public void add(long nanos) {
    int bucket = 0;
    while (bucket < BOUNDS.length && nanos > BOUNDS[bucket]) {
      bucket++;
    }
    counts[bucket]++;
    totalNanos += nanos;
  }

  Counts counts() {
    return new Counts(Arrays.stream(counts).boxed().toList(), totalNanos);
  }
}
