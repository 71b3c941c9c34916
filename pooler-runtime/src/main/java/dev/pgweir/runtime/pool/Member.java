package dev.pgweir.runtime.pool;

import dev.pgweir.runtime.wire.PgError;

/** A client, as its pool sees it. */
public interface Member {
  PoolView.Client view();

  /** Applies the timeouts. */
  void tick(long now);

  /** The pool's settings have changed, or it is draining. */
  void reconsider();

  /** Disconnects the client with an error. */
  void end(CloseCause cause, PgError error);
}
