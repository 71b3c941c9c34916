package dev.pgweir.runtime.pool;

import static dev.pgweir.runtime.state.Inspection.NEUTRAL;

import dev.pgweir.runtime.catalog.Catalog;
import dev.pgweir.runtime.net.Offload;
import dev.pgweir.runtime.wire.PgError;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a pool's picture of its database's routines current, on the pool's own servers.
 *
 * <p>The picture is trusted for a second, and not at all after DDL has passed through this process.
 * A busy pool checks a fingerprint before that time is up; a quiet one checks it after a client's
 * transaction, and judges the transaction then. The same check notices when a login would no longer
 * get the session that the pool's servers have.
 */
public final class CatalogWatch {
  private static final long TRUST_NANOS = 1_000_000_000;

  /** Where the check is slow, it is made less often, so as to take this part of one server. */
  private static final int TRUST_PER_CHECK_TIME = 40;

  private static final long LONGEST_TRUST_NANOS = 10_000_000_000L;

  private static final String LOGIN_SQL =
      """
      SELECT has_database_privilege(r.oid, d.oid, 'CONNECT'), r.rolcanlogin, r.rolsuper,
        d.datallowconn, (SELECT hashtextextended(string_agg(s.setconfig::text, ''
            ORDER BY s.setdatabase, s.setrole), 0)
          FROM pg_db_role_setting s WHERE s.setdatabase IN (0, d.oid) AND s.setrole IN (0, r.oid))
      FROM pg_roles r, pg_database d WHERE r.rolname = session_user AND d.datname = current_database();
      """;

  private static final Logger LOG = LoggerFactory.getLogger(CatalogWatch.class);

  private record Waiter(PooledServer server, Runnable then, long epoch) {}

  private final Pool pool;
  private final List<Waiter> waiters = new ArrayList<>();
  private @Nullable Catalog catalog;
  private @Nullable Object fingerprint;
  private @Nullable Object login;
  private @Nullable AtomicLong ddl;
  private long trust = TRUST_NANOS;
  private long checkedAt = System.nanoTime() - LONGEST_TRUST_NANOS;
  private long checkedEpoch = -1;
  private boolean checking;
  private boolean failing;

  CatalogWatch(Pool pool) {
    this.pool = pool;
  }

  /** The last picture, however old; null before the first. */
  public @Nullable Catalog latest() {
    return catalog;
  }

  /** The picture, if it can be trusted now. */
  public @Nullable Catalog current(long now) {
    return fresh(now) && !failing ? catalog : null;
  }

  /** Whether another check now would be pointless. */
  boolean fresh(long now) {
    return now - checkedAt < trust && checkedEpoch == epoch();
  }

  /** Whether the last check failed, so that nothing is known. */
  boolean failing() {
    return failing || catalog == null;
  }

  /** Whether a server that has come free should make the check ahead of time. */
  boolean due(long now) {
    return !checking && now - checkedAt > trust / 2;
  }

  /** Tells every pool of this database that DDL has run. */
  public void invalidate() {
    ddl().incrementAndGet();
  }

  void forget() {
    checkedEpoch = -1;
    fingerprint = null;
    login = null;
    ddl = null;
  }

  /** A number that changes when DDL on this database has passed through the process. */
  public long epoch() {
    return ddl().get();
  }

  private AtomicLong ddl() {
    if (ddl == null) {
      ddl = pool.pools.ddlEpoch(pool.settings().realDatabase());
    }
    return ddl;
  }

  /**
   * Brings the picture up to date, on {@code server} unless another is at it, and runs {@code
   * then}.
   */
  void refresh(PooledServer server, Runnable then) {
    refresh(new Waiter(server, then, epoch()));
  }

  private void refresh(Waiter waiter) {
    PooledServer server = waiter.server;
    if (checking) {
      waiters.add(waiter);
      return;
    }
    checking = true;
    long began = System.nanoTime();
    long epoch = epoch();
    server.query(
        NEUTRAL + LOGIN_SQL + Catalog.FINGERPRINT_SQL,
        rows -> {
          if (rows.error() != null) {
            finish(waiter, began, epoch, rows.error());
            return;
          }
          long cost = System.nanoTime() - began - server.roundTrip();
          trust =
              Math.clamp(
                  (trust + TRUST_PER_CHECK_TIME * cost) / 2, TRUST_NANOS, LONGEST_TRUST_NANOS);
          noteLogin(rows.results().getFirst());
          Object seen = rows.results().getLast();
          if (seen.equals(fingerprint)) {
            finish(waiter, began, epoch, rows.error());
          } else {
            load(waiter, seen, epoch);
          }
        });
  }

  private void noteLogin(Object seen) {
    if (login != null && !login.equals(seen)) {
      LOG.info("{}: the role's rights or settings have changed, so its servers are replaced", pool);
      pool.retireServers(CloseCause.CONFIGURATION_CHANGED);
    }
    login = seen;
  }

  private void load(Waiter waiter, Object seen, long epoch) {
    waiter.server.query(
        NEUTRAL + String.join(";", Catalog.LOAD_SQL),
        rows -> {
          if (rows.error() != null) {
            finish(waiter, System.nanoTime(), epoch, rows.error());
            return;
          }
          Offload.COMPUTE
              .call(() -> Catalog.of(rows.results()))
              .whenCompleteAsync(
                  (loaded, fault) -> {
                    if (fault == null) {
                      catalog = loaded;
                      fingerprint = seen;
                    }
                    PgError error = fault == null ? null : PgError.error("XX000", fault.toString());
                    finish(waiter, System.nanoTime(), epoch, error);
                  },
                  pool.loop());
        });
  }

  private void finish(Waiter first, long checked, long epoch, @Nullable PgError error) {
    checking = false;
    if (!first.server.closing()) {
      if (error != null && !failing) {
        LOG.warn("{}: cannot read the catalog, so every transaction is inspected: {}", pool, error);
      }
      failing = error != null;
      checkedAt = checked;
      checkedEpoch = epoch;
    }
    List<Waiter> others = List.copyOf(waiters);
    waiters.clear();
    first.then.run();
    for (Waiter other : others) {
      // One that came during the check may have seen DDL that the check did not.
      if (other.server.closing() || (!first.server.closing() && other.epoch <= epoch)) {
        other.then.run();
      } else {
        refresh(other);
      }
    }
  }
}
