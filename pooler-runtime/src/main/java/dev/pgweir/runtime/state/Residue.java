package dev.pgweir.runtime.state;

import dev.pgweir.runtime.catalog.Catalog;
import dev.pgweir.runtime.sql.Effect;
import dev.pgweir.runtime.sql.Effects;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a client may have left on its server: the statements that it has run since they were last
 * looked up in the catalog, the settings that they touched, and the reasons for a pin.
 */
public final class Residue {
  private static final int MAX_STATEMENTS = 128;

  private final List<Analysis> ran = new ArrayList<>();
  private final Set<Long> called = new HashSet<>();
  private final Set<String> touched = new HashSet<>();
  private final Set<PinReason> pins = EnumSet.noneOf(PinReason.class);

  /** The effects of the statements that no longer fit in {@link #ran}. */
  private Effects earlier = Effects.NONE;

  private boolean lostTrack;
  private boolean needsCatalog;
  private boolean changedCatalog;
  private boolean changedParsing;
  private boolean failed;

  /**
   * Notes a statement that is being sent.
   *
   * @param catalog null unless it is current; it only serves once there are too many statements to
   *     keep
   */
  public void ran(Analysis analysis, @Nullable Catalog catalog) {
    changedCatalog |= analysis.script().effects().has(Effect.DDL);
    changedParsing |= analysis.changesParsing();
    if (ran.contains(analysis)) {
      return;
    }
    if (ran.size() == MAX_STATEMENTS) {
      lostTrack |= catalog == null || changedCatalog;
      earlier = effects(catalog);
      ran.clear();
    }
    ran.add(analysis);
    needsCatalog |= !analysis.script().runsNoUserCode();
  }

  /** Notes a fastpath call. */
  public void called(long functionOid) {
    needsCatalog = true;
    if (called.size() < MAX_STATEMENTS) {
      called.add(functionOid);
    } else {
      lostTrack = true;
    }
  }

  /** Notes that a statement failed, so that a setting which it names may not even exist. */
  public void failed() {
    failed = true;
  }

  public void touch(String setting) {
    if (touched.size() < SettingsProbe.MAX_SETTINGS) {
      touched.add(setting);
    } else if (!touched.contains(setting)) {
      pins.add(PinReason.UNREADABLE_SETTING);
    }
    changedParsing |= Parameters.affectsParsing(setting);
  }

  /** All that the noted statements may have done. */
  public Effects effects(@Nullable Catalog catalog) {
    Effects all = earlier;
    for (int i = 0; i < ran.size(); i++) {
      Analysis analysis = ran.get(i);
      all = all.plus(catalog == null ? analysis.script().effects() : analysis.effects(catalog));
    }
    if (catalog != null && !called.isEmpty()) {
      for (long oid : called) {
        all = all.plus(catalog.effectsOfFunction(oid));
      }
    }
    return all;
  }

  /** Whether some statements were forgotten before their effects were known. */
  public boolean lostTrack() {
    return lostTrack;
  }

  /** Whether anything ran whose effects only the catalog can tell. */
  public boolean needsCatalog() {
    return needsCatalog;
  }

  /** Whether DDL has been sent since the last call. */
  public boolean takeChangedCatalog() {
    boolean changed = changedCatalog;
    changedCatalog = false;
    return changed;
  }

  /** Whether the server may parse statements otherwise than its last known settings say. */
  public boolean changedParsing() {
    return changedParsing;
  }

  public boolean hadFailure() {
    return failed;
  }

  /** The settings that may have changed since they were last read. */
  public Set<String> touched() {
    return touched;
  }

  /** Forgets the statements, whose effects have been dealt with. */
  public void forgetStatements() {
    ran.clear();
    if (!called.isEmpty()) {
      called.clear();
    }
    earlier = Effects.NONE;
    lostTrack = false;
    needsCatalog = false;
  }

  /** Notes that the server's settings are known again. */
  public void settingsKnown() {
    if (!touched.isEmpty()) {
      touched.clear();
    }
    changedParsing = false;
    failed = false;
  }

  /** The reasons for which the server is pinned; the caller may change them. */
  public Set<PinReason> pins() {
    return pins;
  }

  public void pin(PinReason reason, boolean pinned) {
    if (pinned) {
      pins.add(reason);
    } else {
      pins.remove(reason);
    }
  }

  /** Replaces the pins that an inspection decides. */
  public void inspected(Set<PinReason> found) {
    pins.removeAll(PinReason.INSPECTED);
    pins.addAll(found);
  }

  public boolean pinnedByInspection() {
    return !pins.isEmpty() && !Collections.disjoint(pins, PinReason.INSPECTED);
  }

  /** Whether the client keeps the server whatever else it does. */
  public boolean pinnedForGood() {
    return !pins.isEmpty() && !Collections.disjoint(pins, PinReason.LASTING);
  }

  /** Whether nothing has run since the server's state was last known. */
  public boolean isEmpty() {
    return ran.isEmpty() && touched.isEmpty() && pins.isEmpty();
  }

  /** Whether DISCARD ALL may leave something behind. */
  public boolean survivesReset(@Nullable Catalog catalog) {
    Effects effects = effects(catalog);
    if (lostTrack && catalog != null) {
      effects = effects.plus(catalog.everything());
    }
    return effects.has(Effect.PERMANENT)
        || effects.settings().contains(Parameters.TEMP_BUFFERS)
        || pins.contains(PinReason.PERMANENT_STATE)
        || pins.contains(PinReason.UNREADABLE_STATEMENT);
  }

  /** The client has run DISCARD ALL, so even what could not be read is gone. */
  public void discarded(@Nullable Catalog catalog) {
    if (pins.contains(PinReason.UNREADABLE_SETTING) && !survivesReset(catalog)) {
      forgetStatements();
      touched.clear();
      pins.remove(PinReason.UNREADABLE_SETTING);
      pins.add(PinReason.UNINSPECTED);
    }
  }

  public void clear() {
    forgetStatements();
    settingsKnown();
    pins.clear();
  }
}
