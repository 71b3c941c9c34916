package dev.pgweir.runtime.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.pgweir.runtime.sql.Builtins;
import dev.pgweir.runtime.sql.Effect;
import dev.pgweir.runtime.sql.Effects;
import dev.pgweir.runtime.sql.Mentions;
import dev.pgweir.runtime.sql.Script;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** An immutable look at one database: for each name, the effects of all the code it reaches. */
public final class Catalog {
  /** One row and column that changes when a new load would differ, temporary tables aside. */
  public static final String FINGERPRINT_SQL = Queries.FINGERPRINT;

  /** The queries for {@link #of}. They are quickest in one transaction, and take no user locks. */
  public static final List<String> LOAD_SQL = Queries.LOAD;

  private static final long FIRST_USER_OID = 16384;
  private static final Effects WRITES = Effects.of(Effect.WRITES);
  private static final Effects OF_UNKNOWN_ROUTINE =
      Builtins.DYNAMIC_SQL.plus(Effects.of(Effect.UNKNOWN_ROUTINE));

  /** It may keep anything in the backend's memory, where no query can see or clear it. */
  private static final Effects OF_PRIVATE_C_CODE = Effects.of(Effect.PERMANENT);

  /**
   * An immutable routine that reads a setting leaves one client's value in cached plans, so the
   * server must be reset before another has it.
   */
  private static final Effects OF_SETTING_IN_PLAN = Effects.of(Effect.WRITES, Effect.DYNAMIC);

  private final Map<Use, Map<String, Effects>> effects;
  private final Map<Long, Effects> byOid = new HashMap<>();

  /** Sorted hash codes, as every database has thousands of these and a pooler many databases. */
  private final int[] callableNames;

  private final Effects everything;
  private final Effects ofNonAsciiNames;
  private final Effects ofDynamicSql;

  private Catalog(List<List<List<@Nullable String>>> results) {
    callableNames =
        Arrays.stream(text(results.get(1).getFirst(), 0).split(",", -1))
            .mapToInt(String::hashCode)
            .sorted()
            .toArray();
    List<List<@Nullable String>> routines = results.get(2);
    var graph = new Graph();
    addEdges(graph, results.get(3));
    addEdges(graph, results.get(4));
    addRoutines(graph, routines);
    effects = graph.close();

    for (List<@Nullable String> row : routines) {
      long oid = Long.parseLong(column(row, 0));
      Effects ofCall = WRITES.plus(named(Use.CALL, text(row, 1)));
      if (oid >= FIRST_USER_OID || !ofCall.equals(WRITES)) {
        byOid.put(oid, ofCall);
      }
    }
    byOid.put(SetConfigCalls.OID, Effects.ofSetConfig(null, false));

    var all = new Effects.Builder().add(Effect.WRITES);
    var nonAscii = new Effects.Builder();
    for (Map<String, Effects> byName : effects.values()) {
      byName.forEach((name, reached) -> {
        // Built-in functions are seen in the text that calls them, so they add nothing here.
        if (!reached.equals(Builtins.ofCalling(name))) {
          all.add(reached);
        }
        if (name.chars().anyMatch(c -> c > 127)) {
          nonAscii.add(reached);
        }
      });
    }
    everything = all.build();
    ofNonAsciiNames = nonAscii.build();
    ofDynamicSql = everything.settingsAnd();
  }

  /** Digests the rows, as text, that each query of {@link #LOAD_SQL} gave. */
  public static Catalog of(List<List<List<@Nullable String>>> results) {
    return new Catalog(results);
  }

  /** The script's own effects, and those of all that it may reach at any depth. */
  public Effects effectsOf(Script script) {
    if (script.runsNoUserCode()) {
      return script.effects();
    }
    var found = new Effects.Builder().add(script.effects()).add(named(Use.ANY, ""));
    Graph.forEachUse(
        script.mentions(),
        (use, name) -> found.add(Mentions.isGarbled(name) ? ofNonAsciiNames : named(use, name)));
    script
        .mentions()
        .definedCalls()
        .forEach(name -> found.add(named(Use.CALL, name).settingsAnd()));
    if (!script.mentions().certainCalls().stream().allMatch(this::isCallable)) {
      found.add(OF_UNKNOWN_ROUTINE);
    }
    Effects reached = found.build();
    return withDynamicSql(
        reached.has(Effect.DYNAMIC) ? reached.plus(script.quotedEffects()) : reached);
  }

  /** The effects of a fastpath call, whose arguments are not read. */
  public Effects effectsOfFunction(long oid) {
    return withDynamicSql(
        byOid.getOrDefault(oid, oid < FIRST_USER_OID ? WRITES : OF_UNKNOWN_ROUTINE));
  }

  /** The effects of all the routines, triggers, views and so on in the database together. */
  public Effects everything() {
    return everything;
  }

  /** Dynamic SQL may call any routine, and a backend cannot list its custom settings. */
  private Effects withDynamicSql(Effects reached) {
    return reached.has(Effect.DYNAMIC) ? reached.plus(ofDynamicSql) : reached;
  }

  private Effects named(Use use, String name) {
    return requireNonNull(effects.get(use)).getOrDefault(name, Effects.NONE);
  }

  private boolean isCallable(String name) {
    return Arrays.binarySearch(callableNames, name.hashCode()) >= 0;
  }

  /** Besides a use, an edge may end in "x", a side effect, or "s", a tree that calls set_config. */
  private static void addEdges(Graph graph, List<List<@Nullable String>> edges) {
    for (List<@Nullable String> row : edges) {
      Graph.Node from = graph.node(Use.of(column(row, 0)), text(row, 1));
      String reached = column(row, 2);
      switch (reached) {
        case "x" -> graph.give(from, WRITES);
        case "s" -> graph.give(from, SetConfigCalls.effectsIn(text(row, 3)));
        default -> graph.link(from, graph.node(Use.of(reached), text(row, 3)));
      }
    }
  }

  private static void addRoutines(Graph graph, List<List<@Nullable String>> routines) {
    for (List<@Nullable String> row : routines) {
      Graph.Node routine = graph.node(Use.CALL, text(row, 1));
      graph.give(routine, column(row, 2).equals("v") ? WRITES : Effects.NONE);
      graph.give(routine, column(row, 5).equals("t") ? OF_PRIVATE_C_CODE : Effects.NONE);
    }
    Graph.Node readSetting = graph.node(Use.CALL, "current_setting");
    for (List<@Nullable String> row : routines) {
      if (row.get(4) != null) {
        Script body = Script.ofRoutine(text(row, 3), text(row, 4));
        graph.addBody(graph.node(Use.CALL, text(row, 1)), body);
      }
    }
    Set<Graph.Node> readSettings = graph.callersOf(readSetting);
    for (List<@Nullable String> row : routines) {
      Graph.Node routine = graph.node(Use.CALL, text(row, 1));
      if (column(row, 2).equals("i") && readSettings.contains(routine)) {
        graph.give(routine, OF_SETTING_IN_PLAN);
      }
    }
  }

  private static String column(List<@Nullable String> row, int index) {
    return requireNonNull(row.get(index));
  }

  private static String text(List<@Nullable String> row, int index) {
    return new String(HexFormat.of().parseHex(column(row, index)), UTF_8);
  }
}
