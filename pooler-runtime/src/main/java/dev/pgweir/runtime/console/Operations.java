package dev.pgweir.runtime.console;

import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.runtime.ini.LiveConfig;
import dev.pgweir.runtime.pool.CloseCause;
import dev.pgweir.runtime.pool.PoolView;
import dev.pgweir.runtime.pool.Pools;
import dev.pgweir.runtime.session.Sessions;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What an administrator may do to a running pooler, by console or by signal. A null database means
 * all of them, and a refusal is a {@link PgException} in PgBouncer's words.
 */
public final class Operations {
  static final PgError KILLED = PgError.fatal("57P01", "admin forced disconnect");

  private final LiveConfig config;
  private final Pools pools;
  private final Sessions sessions;
  private final Consumer<Shutdown> shutdown;
  private final BooleanSupplier stopping;

  public Operations(
      LiveConfig config,
      Pools pools,
      Sessions sessions,
      Consumer<Shutdown> shutdown,
      BooleanSupplier stopping) {
    this.config = config;
    this.pools = pools;
    this.sessions = sessions;
    this.shutdown = shutdown;
    this.stopping = stopping;
  }

  /**
   * Completes once no server is left. It fails if someone resumes first, as servers may be in use.
   */
  public CompletableFuture<?> pause(@Nullable String database) {
    requireNotPaused();
    return pools
        .pause(known(database, "pause"))
        .thenRun(() -> {
          if (!pools.isPaused(database)) {
            throw refusal("resumed before all servers were released");
          }
        });
  }

  public CompletableFuture<?> resume(@Nullable String database) {
    known(database, "resume");
    if (stopping.getAsBoolean()) {
      throw refusal("pooler is shutting down");
    } else if (config.get().paused()) {
      throw refusal(
          "the pause comes from spec.paused of the ConnectionPooler resource; edit that instead");
    } else if (database != null && pools.isPaused(null)) {
      throw refusal("all databases are paused; use RESUME without a name");
    } else if (database != null && !pools.isPaused(database)) {
      throw refusal("database " + database + " is not paused");
    } else if (database == null && !isAnyPaused()) {
      throw refusal("pooler is not paused/suspended");
    }
    return pools.resume(database);
  }

  void setEnabled(@Nullable String database, boolean enabled) {
    if (database == null) {
      throw refusal("a database is required");
    }
    known(database, enabled ? "enable" : "disable");
    if (enabled) {
      pools.enable(database);
    } else {
      pools.disable(database);
    }
  }

  CompletableFuture<?> reconnect(@Nullable String database) {
    return pools.reconnect(known(database, "reconnect"));
  }

  CompletableFuture<?> waitClose(@Nullable String database) {
    return pools.waitClose(known(database, "wait in"));
  }

  /** Each database that is hit stays paused, so that its clients do not rush back. */
  CompletableFuture<?> kill(@Nullable String database) {
    requireNotPaused();
    if (known(database, "kill") != null) {
      pools.pause(database);
    } else {
      inUse().forEach(pools::pause);
    }
    return pools.kill(database, CloseCause.KILLED, KILLED);
  }

  boolean killClient(long id) {
    return sessions.killClient(id).join();
  }

  /** Returns a line for each setting that had no effect. */
  public List<String> reload() {
    try {
      return config.reload();
    } catch (IllegalArgumentException e) {
      String message =
          config.ini() == null
              ? "RELOAD failed: " + e.getMessage()
              : "RELOAD failed, see logs for additional details";
      PgError error = PgError.error("F0000", message);
      throw new PgException(
          config.ini() == null ? error : error.withDetail(String.valueOf(e.getMessage())));
    }
  }

  List<String> set(String key, String value) {
    try {
      return config.set(key, value);
    } catch (IllegalArgumentException e) {
      throw refusal("SET failed: " + String.valueOf(e.getMessage()).replaceFirst("^SET: ", ""));
    }
  }

  void shutdown(Shutdown how) {
    shutdown.accept(how);
  }

  private Stream<String> inUse() {
    return pools.snapshot(false).join().stream().map(PoolView::database).distinct();
  }

  private boolean isAnyPaused() {
    return pools.isPaused(null)
        || Stream.concat(config.get().databases().keySet().stream(), inUse())
            .anyMatch(pools::isPaused);
  }

  private void requireNotPaused() {
    if (pools.isPaused(null)) {
      throw refusal("already suspended/paused");
    }
  }

  private @Nullable String known(@Nullable String database, String verb) {
    if (PoolerConfig.CONSOLE.equals(database)) {
      throw refusal("cannot " + verb + " admin db: " + database);
    } else if (PoolerConfig.FALLBACK.equals(database)
        || (database != null && config.get().database(database) == null)) {
      throw refusal("no such database: " + database);
    }
    return database;
  }

  static PgException refusal(String message) {
    return Conversation.refusal("08P01", message);
  }
}
