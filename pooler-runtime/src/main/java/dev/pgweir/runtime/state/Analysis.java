package dev.pgweir.runtime.state;

import dev.pgweir.runtime.catalog.Catalog;
import dev.pgweir.runtime.sql.Effect;
import dev.pgweir.runtime.sql.Effects;
import dev.pgweir.runtime.sql.Script;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** What a pool knows about one shape of SQL: what it may do, and how long it takes. */
public final class Analysis {
  private final Script script;
  private final Pace pace = new Pace();
  private final boolean intricate;
  private final boolean changesParsing;
  private final boolean changesLexing;
  private @Nullable Catalog resolvedIn;
  private Effects resolved = Effects.NONE;

  public Analysis(Script script) {
    this.script = script;
    Effects own = script.effects();
    intricate =
        script.mayCopyIn() || !script.commands().isEmpty() || own.has(Effect.LISTS_PREPARED);
    changesParsing = sets(own, Parameters::affectsParsing);
    changesLexing = sets(own, Parameters::affectsLexing);
  }

  private static boolean sets(Effects effects, Predicate<String> names) {
    return effects.settings().stream().anyMatch(names)
        || effects.localSettings().stream().anyMatch(names);
  }

  public Script script() {
    return script;
  }

  public Pace pace() {
    return pace;
  }

  /** Whether the pooler has more to do for it than to relay it. */
  public boolean intricate() {
    return intricate;
  }

  /** Whether statements that are parsed after it may mean something else. */
  boolean changesParsing() {
    return changesParsing;
  }

  /** Whether the texts that follow it may be split into other tokens. */
  public boolean changesLexing() {
    return changesLexing;
  }

  /** Its effects with those of all that it reaches in {@code catalog}. */
  public Effects effects(Catalog catalog) {
    if (resolvedIn != catalog) {
      resolved = catalog.effectsOf(script);
      resolvedIn = catalog;
    }
    return resolved;
  }
}
