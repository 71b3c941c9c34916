package dev.pgweir.runtime.hosts;

import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * When one cluster's write-ahead log was first seen at each position. A standby's lag is how long
 * ago the log passed the point that it has replayed, so an idle primary makes nobody late, and no
 * two machines' clocks are compared.
 */
final class WalClock {
  private static final int MOST_SAMPLES = 4096;
  private static final int PAGE = 8192;

  private final NavigableMap<Long, Double> seenAt = new TreeMap<>();

  /** Notes a position that the primary has written, and forgets what a failover has lost. */
  void written(long position, double now) {
    seenAt.tailMap(position, false).clear();
    received(position, now);
  }

  /** Notes a position that a standby has received, for when no primary is in sight. */
  void received(long position, double now) {
    // The log is flushed in whole pages, which can cut a record that cannot be replayed yet.
    long replayable = position % PAGE == 0 ? position - 8 * PAGE : position;
    if (replayable > (seenAt.isEmpty() ? 0 : seenAt.lastKey())) {
      seenAt.put(replayable, now);
    }
    if (seenAt.size() > MOST_SAMPLES) {
      thin();
    }
  }

  double lag(Reading standby, double now) {
    Map.Entry<Long, Double> missing = seenAt.higherEntry(standby.replayed());
    if (missing == null) {
      return 0;
    }
    double watched = now - missing.getValue();
    // It fell behind before we began to watch, and only its own last commit says when.
    boolean behindFromTheStart = missing.getKey().equals(seenAt.firstKey());
    return behindFromTheStart ? Math.max(watched, standby.replayAge()) : watched;
  }

  /** Drops every other sample of the older half, so that only long lags lose precision. */
  private void thin() {
    var samples = seenAt.keySet().iterator();
    for (int i = 0; i < MOST_SAMPLES / 2; i++) {
      samples.next();
      if (i % 2 == 1) {
        samples.remove();
      }
    }
  }
}
