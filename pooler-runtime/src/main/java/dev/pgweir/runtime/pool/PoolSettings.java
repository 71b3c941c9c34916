package dev.pgweir.runtime.pool;

import dev.pgweir.api.control.Database;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.DatabaseOverrides;
import dev.pgweir.api.settings.PoolMode;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.api.settings.Timeouts;
import dev.pgweir.api.settings.UserOverrides;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The settings in force for one pool: the user's, or else the database's, or else the global ones.
 * Times are in nanoseconds, and one that is off is {@link #NEVER}.
 *
 * @param startup the startup packet for the pool's servers
 */
public record PoolSettings(
    PoolerConfig config,
    PoolMode mode,
    int size,
    int minSize,
    int reserveSize,
    long queryWait,
    long query,
    long transaction,
    long idleTransaction,
    long clientIdle,
    long serverLifetime,
    long serverCheckDelay,
    String connectQuery,
    Map<String, String> startup) {

  public static final long NEVER = Long.MAX_VALUE;

  /** The size of a pool whose size is set to 0. */
  static final int UNLIMITED = Integer.MAX_VALUE / 2;

  private static final UserOverrides NO_OVERRIDES = Settings.defaults(UserOverrides.class);

  static PoolSettings of(PoolerConfig config, Database entry, String database, String user) {
    DatabaseOverrides db = entry.overrides();
    UserOverrides own = config.users().getOrDefault(user, NO_OVERRIDES);
    Timeouts timeouts = config.timeouts();
    int size = first(own.poolSize(), db.poolSize(), config.limits().defaultPoolSize());
    var startup = new LinkedHashMap<String, String>();
    startup.put("user", user);
    startup.put("database", entry.dbname().isEmpty() ? database : entry.dbname());
    putIfSet(startup, "client_encoding", db.clientEncoding());
    putIfSet(startup, "DateStyle", db.datestyle());
    putIfSet(startup, "TimeZone", db.timezone());
    return new PoolSettings(
        config,
        first(own.poolMode(), db.poolMode(), config.poolMode()),
        size == 0 ? UNLIMITED : size,
        first(null, db.minPoolSize(), config.limits().minPoolSize()),
        first(own.reservePoolSize(), db.reservePoolSize(), config.limits().reservePoolSize()),
        timeout(first(own.queryWaitTimeout(), db.queryWaitTimeout(), timeouts.queryWaitTimeout())),
        timeout(first(own.queryTimeout(), null, timeouts.queryTimeout())),
        timeout(first(own.transactionTimeout(), null, timeouts.transactionTimeout())),
        timeout(first(own.idleTransactionTimeout(), null, timeouts.idleTransactionTimeout())),
        timeout(first(own.clientIdleTimeout(), null, timeouts.clientIdleTimeout())),
        nanos(first(null, db.serverLifetime(), timeouts.serverLifetime())),
        config.pooling().serverCheckQuery().isEmpty() ? NEVER : nanos(timeouts.serverCheckDelay()),
        first(null, db.connectQuery(), ""),
        startup);
  }

  /** The database's name in PostgreSQL. */
  String realDatabase() {
    return Objects.requireNonNull(startup.get("database"));
  }

  /** Whether a server opened under {@code other} is the same as one opened under these. */
  boolean opensServersLike(PoolSettings other) {
    return startup.equals(other.startup) && connectQuery.equals(other.connectQuery);
  }

  boolean timesClients() {
    return (query & transaction & idleTransaction & clientIdle) != NEVER;
  }

  /** Seconds as nanoseconds, where 0 means that there is no timeout. */
  public static long timeout(double seconds) {
    return seconds == 0 ? NEVER : nanos(seconds);
  }

  static long nanos(double seconds) {
    return (long) (seconds * 1e9);
  }

  private static <T> T first(@Nullable T user, @Nullable T database, T global) {
    return user != null ? user : database != null ? database : global;
  }

  private static void putIfSet(Map<String, String> startup, String name, @Nullable String value) {
    if (value != null && !value.isEmpty()) {
      startup.put(name, value);
    }
  }
}
