package dev.pgweir.runtime.pool;

import dev.pgweir.runtime.wire.PgError;
import java.util.function.Consumer;

/** A claim of the pooler's own, made on behalf of a login. */
final class Errand extends Claim {
  private final Consumer<PooledServer> job;
  private final Consumer<PgError> failure;

  Errand(Consumer<PooledServer> job, Consumer<PgError> failure) {
    this.job = job;
    this.failure = failure;
  }

  @Override
  protected void granted(PooledServer server, long now) {
    server.pool().move(server, PooledServer.State.TIDYING);
    job.accept(server);
  }

  @Override
  protected void refused(CloseCause cause, PgError error) {
    failure.accept(error);
  }
}
