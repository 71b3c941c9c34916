package dev.pgweir.runtime.pool;

import dev.pgweir.runtime.catalog.Catalog;
import dev.pgweir.runtime.server.Rows;
import dev.pgweir.runtime.sql.Effect;
import dev.pgweir.runtime.sql.Effects;
import dev.pgweir.runtime.state.Inspection;
import dev.pgweir.runtime.state.Parameters;
import dev.pgweir.runtime.state.PinReason;
import dev.pgweir.runtime.state.Residue;
import dev.pgweir.runtime.state.SettingsProbe;
import dev.pgweir.runtime.state.SettingsSql;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds out, at the end of a transaction, what the client has left on its server.
 *
 * <pre>
 * refresh the catalog → judge the statements → inspect the backend → read the settings back
 * </pre>
 *
 * Each step is taken only if it is needed; after an ordinary transaction, none asks the server.
 * When it is done, the server's settings are the client's, and its pins say whether it may be
 * released.
 */
public final class Handover {
  /** How long a writer keeps its server, in case it asks for the value that it inserted. */
  private static final long LINGER_NANOS = 250_000_000;

  private final PooledServer server;
  private @Nullable Runnable then;
  private Parameters startup = Parameters.NONE;
  private boolean running;
  private boolean needsReset;
  private boolean advancedSequence;
  private boolean lingering;
  private long lingerUntil;
  private @Nullable Set<String> preparedOnServer;

  @Nullable Replay replay;

  Handover(PooledServer server) {
    this.server = server;
  }

  /**
   * Begins, on a server that is at rest.
   *
   * @param later is called when it is done, unless that is now or the server is lost
   * @return whether it is done
   */
  public boolean begin(Parameters clientStartup, long now, Runnable later) {
    startup = clientStartup;
    Residue residue = server.residue();
    CatalogWatch catalog = server.pool().catalog();
    if (residue.pinnedForGood()) {
      return true;
    }
    running = true;
    if (residue.needsCatalog() && !catalog.fresh(now)) {
      catalog.refresh(server, this::judgeRefreshed);
    } else {
      judge(now, false);
    }
    then = running ? later : null;
    return !running;
  }

  public boolean running() {
    return running;
  }

  /** Whether settings are still being replayed, which a cancel request must not hit. */
  public boolean replaying() {
    return replay != null && replay.running();
  }

  /** How much longer the client should keep the server, in nanoseconds. */
  public long lingerFor(long now) {
    lingering &= now - lingerUntil < 0;
    return lingering ? lingerUntil - now : 0;
  }

  /** Whether the server may hold something harmless to the client that another must not see. */
  public boolean needsReset() {
    return needsReset;
  }

  /** The client's token for {@link Replay}, given the one that it had. */
  public long sequenceToken(long before) {
    if (!advancedSequence) {
      return before;
    }
    advancedSequence = false;
    server.sequenceToken = server.pool().pools.nextId();
    return server.sequenceToken;
  }

  /** The names of the backend's prepared statements, once, if it has been inspected. */
  public @Nullable Set<String> takePreparedOnServer() {
    Set<String> names = preparedOnServer;
    preparedOnServer = null;
    return names;
  }

  void clear() {
    needsReset = false;
    replay = null;
    advancedSequence = false;
    lingering = false;
    preparedOnServer = null;
  }

  private void judgeRefreshed() {
    judge(System.nanoTime(), true);
  }

  private void judge(long now, boolean refreshed) {
    if (server.closing()) {
      return;
    }
    Residue residue = server.residue();
    Pool pool = server.pool();
    Catalog catalog = pool.catalog().latest();
    boolean ranCode = residue.needsCatalog();
    boolean blind = ranCode && pool.catalog().failing();
    Effects effects = residue.effects(catalog);
    // A call that worked is of a routine made since the last look, whose settings only that shows.
    if (effects.has(Effect.UNKNOWN_ROUTINE) && !refreshed && !residue.hadFailure()) {
      pool.catalog().refresh(server, this::judgeRefreshed);
      return;
    }
    if (catalog != null && residue.lostTrack()) {
      effects = effects.plus(catalog.everything());
    }
    boolean advanced = blind || effects.has(Effect.ADVANCES_SEQUENCE);
    boolean unseen = blind || residue.lostTrack() || effects.has(Effect.DYNAMIC);
    if (effects.has(Effect.DDL) && !residue.effects(null).has(Effect.DDL)) {
      pool.catalog().invalidate();
    }
    residue.forgetStatements();

    advancedSequence |= advanced || unseen;
    if (effects.has(Effect.READS_SEQUENCE) && !advanced) {
      pool.startLingering();
    }
    if (ranCode) {
      lingering = advanced && pool.lingers();
      lingerUntil = now + LINGER_NANOS;
    }
    if (!effects.settings().isEmpty()) {
      effects.settings().forEach(residue::touch);
    }
    if (effects.has(Effect.PERMANENT)) {
      residue.pin(PinReason.PERMANENT_STATE, true);
    }
    if (effects.has(Effect.OPAQUE)) {
      residue.pin(PinReason.UNREADABLE_SETTING, true);
    }
    needsReset |= unseen;

    if (residue.pinnedForGood()) {
      finish();
    } else if (unseen
        || effects.has(Effect.HOLDS)
        || (effects.has(Effect.RELEASES) && residue.pinnedByInspection())
        || (residue.hadFailure() && !residue.touched().isEmpty())
        || residue.pins().contains(PinReason.UNINSPECTED)) {
      inspect();
    } else {
      readSettings(false);
    }
  }

  private void inspect() {
    server.query(Inspection.SQL, this::inspected);
  }

  private void inspected(Rows rows) {
    Residue residue = server.residue();
    if (rows.error() != null) {
      residue.pin(PinReason.UNINSPECTED, true);
      needsReset = true;
      finish();
      return;
    }
    Inspection found = Inspection.read(rows.all());
    if (!server.statements().unknownAmong(found.prepared()).isEmpty()) {
      found.pins().add(PinReason.HIDDEN_PREPARE);
    }
    residue.inspected(found.pins());
    needsReset |= !found.pins().isEmpty();
    preparedOnServer = found.prepared();
    // A setting that was named but not made may be one that cannot even be read.
    residue.touched().removeIf(name -> !Parameters.isCustom(name));
    residue.touched().removeAll(found.unchanged());
    found.changed().forEach(residue::touch);
    server.settings().values().keySet().forEach(residue::touch);
    residue.touch("role");
    readSettings(true);
  }

  private void readSettings(boolean inspected) {
    Residue residue = server.residue();
    if (residue.touched().isEmpty()) {
      residue.settingsKnown();
      finish();
      return;
    }
    var probe = new SettingsProbe(server.settings(), residue.touched());
    server.query(
        probe.sql(),
        rows -> {
          if (rows.error() == null) {
            Parameters found = probe.read(rows.all());
            if (restoreStartupValues(found)) {
              return;
            }
            settingsRead(found);
          } else if (!inspected) {
            inspect();
            return;
          } else {
            residue.pin(PinReason.UNREPLAYABLE_SETTING, true);
            needsReset = true;
          }
          finish();
        });
  }

  /**
   * A RESET that the pooler did not see has gone to the server's default instead of the client's.
   */
  private boolean restoreStartupValues(Parameters found) {
    List<String> gone =
        startup.values().keySet().stream()
            .filter(name -> !found.has(name) && server.settings().has(name))
            .toList();
    if (gone.isEmpty()) {
      return false;
    }
    String sql = SettingsSql.restoreIfReset(gone, startup);
    startup = Parameters.NONE;
    server.query(sql, _ -> readSettings(true));
    return true;
  }

  private void settingsRead(Parameters settings) {
    Residue residue = server.residue();
    server.settings(settings);
    residue.settingsKnown();
    // An idle server must not end itself on a former client's behalf.
    residue.pin(PinReason.UNREPLAYABLE_SETTING, settings.has("idle_session_timeout"));
    if (settings.has(Parameters.TEMP_BUFFERS)) {
      residue.pin(PinReason.PERMANENT_STATE, true);
    }
    if (settings.isTooLargeToReplay()) {
      residue.pin(PinReason.UNREADABLE_SETTING, true);
    }
  }

  private void finish() {
    running = false;
    Runnable later = then;
    then = null;
    if (later != null && !server.closing()) {
      later.run();
    }
  }
}
