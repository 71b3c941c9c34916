package dev.pgweir.runtime.pool;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLongArray;

/** Counts closed connections by cause. It is thread-safe. */
public final class Closes {
  private static final CloseCause[] CAUSES = CloseCause.values();

  private final AtomicLongArray counts = new AtomicLongArray(CAUSES.length);

  @SuppressWarnings("EnumOrdinal")
  public void count(CloseCause cause) {
    counts.incrementAndGet(cause.ordinal());
  }

  /** The counts by label, for the causes that have occurred. */
  public Map<String, Long> byCause() {
    var byCause = new LinkedHashMap<String, Long>();
    for (int i = 0; i < CAUSES.length; i++) {
      if (counts.get(i) > 0) {
        byCause.put(CAUSES[i].label(), counts.get(i));
      }
    }
    return byCause;
  }
}
