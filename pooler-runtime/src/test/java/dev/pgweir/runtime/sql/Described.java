package dev.pgweir.runtime.sql;

import java.util.Arrays;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Effects in the short form that the tests' tables use. */
public final class Described {
  private Described() {}

  /** "read", or "write" and the other effects, then "=name" and "~name" for (local) settings. */
  public static String of(Effects effects) {
    return Stream.of(
            Stream.of(effects.has(Effect.WRITES) ? "write" : "read"),
            Arrays.stream(Effect.values())
                .filter(effect -> effect != Effect.WRITES && effects.has(effect))
                .map(Effect::name),
            effects.settings().stream().sorted().map(name -> "=" + name),
            effects.localSettings().stream().sorted().map(name -> "~" + name))
        .flatMap(words -> words)
        .collect(Collectors.joining(" "));
  }

  /** Splits each line of a table into its SQL and, after "-->", what is expected of it. */
  public static Stream<String[]> rows(String table) {
    return table.lines().filter(line -> !line.isBlank()).map(line -> line.split(" +--> ", 2));
  }
}
