package dev.pgweir.runtime.pool;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pgweir.runtime.catalog.Catalog;
import dev.pgweir.runtime.pool.PooledServer.State;
import dev.pgweir.runtime.server.Rows;
import dev.pgweir.runtime.sql.Effects;
import dev.pgweir.runtime.sql.Script;
import dev.pgweir.runtime.state.Parameters;
import dev.pgweir.runtime.state.SettingsProbe;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Brings a server to the state in which every client expects to find it. */
final class Cleanup {
  private static final String DISCARD_ALL = "DISCARD ALL";
  private static final Logger LOG = LoggerFactory.getLogger(Cleanup.class);

  private final Pool pool;
  private Parameters baseline = Parameters.NONE;

  Cleanup(Pool pool) {
    this.pool = pool;
  }

  /** The settings that connect_query makes, with which every client starts. */
  Parameters baseline() {
    return baseline;
  }

  /** Runs connect_query on a server that is new or has been reset, and then always {@code then}. */
  void setUp(PooledServer server, Runnable then) {
    String sql = pool.settings().connectQuery();
    if (sql.isEmpty()) {
      baseline = Parameters.NONE;
      then.run();
      return;
    }
    byte[] text = sql.getBytes(UTF_8);
    Script script = Script.of(text, 0, text.length, true);
    if (script.runsNoUserCode() || pool.catalog().latest() != null) {
      runConnectQuery(server, sql, script, then);
    } else {
      pool.catalog().refresh(server, () -> runConnectQuery(server, sql, script, then));
    }
  }

  private void runConnectQuery(PooledServer server, String sql, Script script, Runnable then) {
    server.query(sql, rows -> warnIfFailed("connect_query", rows));
    Catalog catalog = pool.catalog().latest();
    Effects effects = catalog == null ? script.effects() : catalog.effectsOf(script);
    var probe = new SettingsProbe(Parameters.NONE, effects.settings());
    server.query(
        probe.sql(),
        rows -> {
          if (server.status() != 'I') {
            server.close(CloseCause.STATE_CANNOT_BE_RESET);
          } else if (rows.error() == null && !server.retired()) {
            server.settings(probe.read(rows.all()));
            baseline = server.settings();
          }
          then.run();
        });
  }

  /** Rolls back and resets a server whose client has gone, or closes it if that is not enough. */
  void reclaim(PooledServer server) {
    if (server.closing()) {
      return;
    }
    server.lease(PooledServer.NOBODY, 0);
    CloseCause obsolete = server.obsolete(System.nanoTime());
    if (!server.answered()
        || server.ledger().open()
        || server.cancelling()
        || server.handover().running()) {
      server.close(CloseCause.CLIENT_LEFT_MID_REQUEST);
    } else if (obsolete != null) {
      server.close(obsolete);
    } else if (server.residue().survivesReset(pool.catalog().latest())) {
      server.close(CloseCause.STATE_CANNOT_BE_RESET);
    } else {
      if (server.residue().takeChangedCatalog()) {
        pool.catalog().invalidate();
      }
      reset(server);
    }
  }

  /** DISCARD ALL follows whatever the reset query is, as nothing less is known to be enough. */
  private void reset(PooledServer server) {
    pool.move(server, State.TIDYING);
    if (server.status() != 'I') {
      server.query("ROLLBACK", _ -> {});
    }
    String custom = pool.settings().config().pooling().serverResetQuery().strip();
    if (!custom.isEmpty() && !custom.replace(";", "").equalsIgnoreCase(DISCARD_ALL)) {
      server.query(custom, rows -> warnIfFailed("server_reset_query", rows));
    }
    server.query(
        DISCARD_ALL,
        rows -> {
          if (rows.error() != null) {
            server.close(CloseCause.STATE_CANNOT_BE_RESET);
            return;
          }
          server.settings(Parameters.NONE);
          server.statements().clear();
          server.residue().clear();
          server.handover().clear();
          server.sequenceToken = 0;
          setUp(server, () -> pool.release(server, System.nanoTime()));
        });
  }

  /** Runs server_check_query on a server that has long been idle. */
  void check(PooledServer server) {
    String sql = pool.settings().config().pooling().serverCheckQuery();
    server.inDoubt = false;
    pool.move(server, State.TIDYING);
    server.query(
        sql.equals("<empty>") ? "" : sql,
        rows -> {
          if (rows.error() == null && server.status() == 'I') {
            pool.release(server, System.nanoTime());
          } else {
            server.close(CloseCause.CHECK_FAILED);
          }
        });
  }

  private void warnIfFailed(String setting, Rows rows) {
    if (rows.error() != null) {
      LOG.warn("{}: {} failed: {}", pool, setting, rows.error());
    }
  }
}
