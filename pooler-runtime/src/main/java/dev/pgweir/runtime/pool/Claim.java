package dev.pgweir.runtime.pool;

import dev.pgweir.runtime.auth.Credential;
import dev.pgweir.runtime.state.Parameters;
import dev.pgweir.runtime.wire.PgError;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A place in a pool's queue. A client keeps one for life, so that waiting allocates nothing. */
public abstract class Claim {
  /**
   * Asks for a server that is opened for this claim.
   *
   * @param parameters added to the startup packet
   * @param trial a credential that is only being tried, for which the pool may pass its size
   */
  public record Fresh(Map<String, String> parameters, @Nullable Credential trial) {}

  @Nullable WaitQueue queue;
  @Nullable Claim previous;
  @Nullable Claim next;
  @Nullable Fresh fresh;
  long since;
  boolean notified;

  /** The claim has left the queue, and must lease or release the server. */
  protected abstract void granted(PooledServer server, long now);

  /** The claim has left the queue without a server. */
  protected abstract void refused(CloseCause cause, PgError error);

  /** The claim has waited for query_wait_notify. */
  protected void stillWaiting() {}

  /** The settings that the server should best have already. */
  protected @Nullable Parameters settings() {
    return null;
  }

  /** The token of the sequence values that it is about to read or add to, or 0. */
  protected long sequencesWanted() {
    return 0;
  }

  public final boolean queued() {
    return queue != null;
  }

  /** When it joined the queue, by {@link System#nanoTime}. */
  public final long since() {
    return since;
  }

  /** The claim behind this one. */
  public final @Nullable Claim next() {
    return next;
  }
}
