package dev.pgweir.operator.control;

import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.Settings;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Numbers one resource's configurations, and remembers the last that no pod refused. That one is
 * what pods boot from, and what stays in force while the spec or a Secret is wrong.
 */
public final class Revisions {
  /** A refusal may have had a passing cause, or have come from a pod that has been replaced. */
  private static final Duration RETRY = Duration.ofSeconds(30);

  private @Nullable PoolerConfig good;
  private @Nullable PoolerConfig latest;
  private long highest;
  private @Nullable String refusal;
  private Instant refusedAt = Instant.MIN;

  /** Starts from the copy that a former operator stored, if any. */
  public Revisions(@Nullable PoolerConfig stored) {
    good = stored;
    latest = stored;
    highest = stored == null ? 0 : stored.revision();
  }

  public @Nullable PoolerConfig good() {
    return good;
  }

  public long newest() {
    return highest;
  }

  /**
   * This content with its revision: the latest one if it is unchanged and no pod is ahead of it.
   */
  public PoolerConfig number(PoolerConfig content, long newestRunning, Instant now) {
    if (latest != null
        && latest.revision() >= Math.max(highest, newestRunning)
        && latest.equals(Settings.with(content, "revision", latest.revision()))) {
      return latest;
    }
    latest = renumbered(content, newestRunning, now);
    refusal = null;
    return latest;
  }

  /** Replaces the good configuration with a copy of it that may have been changed. */
  public PoolerConfig amend(PoolerConfig copy, long newestRunning, Instant now) {
    good = copy.equals(good) ? copy : renumbered(copy, newestRunning, now);
    return good;
  }

  private PoolerConfig renumbered(PoolerConfig content, long newestRunning, Instant now) {
    // The clock keeps revisions ahead of one that a former operator pushed and did not store.
    highest = Math.max(Math.max(highest, newestRunning) + 1, now.toEpochMilli());
    return Settings.with(content, "revision", highest);
  }

  /** Why the latest configuration was refused, until it is time to try it again. */
  public Optional<String> standingRefusal(Instant now) {
    return Optional.ofNullable(refusal).filter(_ -> now.isBefore(refusedAt.plus(RETRY)));
  }

  public void refused(String reason, Instant now) {
    refusal = reason;
    refusedAt = now;
  }

  public void accepted(PoolerConfig config) {
    good = config;
  }
}
