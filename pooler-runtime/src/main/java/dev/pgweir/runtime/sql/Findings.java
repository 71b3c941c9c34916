package dev.pgweir.runtime.sql;

import static java.util.Collections.unmodifiableSet;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** A {@link Script} in the making, shared by the scans of a text and of the bodies within it. */
final class Findings {
  final Effects.Builder effects = new Effects.Builder();
  final Effects.Builder quotedEffects = new Effects.Builder();
  final List<Command> commands = new ArrayList<>();
  final Set<String> names = new HashSet<>();
  final Set<String> calls = new HashSet<>();
  final Set<String> certainCalls = new HashSet<>();
  final Set<String> definedCalls = new HashSet<>();
  int statementCount;
  boolean modifiesRows;
  boolean definesObjects;
  boolean mayCopyIn;
  boolean runsUserCode;
  boolean dependsOnLiterals;

  void noteName(String name) {
    if (names.add(name)) {
      effects.add(Builtins.ofReading(name));
    }
  }

  void noteCall(String name) {
    if (calls.add(name)) {
      effects.add(Builtins.ofCalling(name));
    }
  }

  void noteModification() {
    modifiesRows = true;
    effects.add(Effect.WRITES);
  }

  void noteDynamicSql() {
    dependsOnLiterals = true;
    effects.add(Builtins.DYNAMIC_SQL);
  }

  Script toScript() {
    if (modifiesRows) {
      names.forEach(name -> effects.add(Builtins.ofModifying(name)));
    }
    var mentions =
        new Mentions(
            unmodifiableSet(names),
            unmodifiableSet(calls),
            unmodifiableSet(certainCalls),
            unmodifiableSet(definedCalls),
            modifiesRows,
            definesObjects);
    return new Script(
        effects.build(),
        quotedEffects.build(),
        List.copyOf(commands),
        mentions,
        statementCount,
        mayCopyIn,
        !runsUserCode,
        dependsOnLiterals || !commands.isEmpty());
  }
}
