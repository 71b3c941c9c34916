package dev.pgweir.runtime.catalog;

import dev.pgweir.runtime.sql.Builtins;
import dev.pgweir.runtime.sql.Effect;
import dev.pgweir.runtime.sql.Effects;
import dev.pgweir.runtime.sql.Mentions;
import dev.pgweir.runtime.sql.Script;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;

/**
 * What reaches what, by name. Objects of one name in several schemas, and overloads, are one node:
 * that spares following the search path, and errs to the safe side.
 */
final class Graph {
  private final Map<Use, Map<String, Node>> nodes = new EnumMap<>(Use.class);
  private final Deque<Node> changed = new ArrayDeque<>();

  static final class Node {
    private final List<Node> reachedFrom = new ArrayList<>(1);
    private Effects effects = Effects.NONE;
    private Effects quotedEffects = Effects.NONE;
    private boolean queued;
  }

  /** Gives each use of a name that a text with these mentions may make. */
  static void forEachUse(Mentions mentions, BiConsumer<Use, String> action) {
    mentions.calls().forEach(name -> action.accept(Use.CALL, name));
    for (String name : mentions.names()) {
      action.accept(Use.READ, name);
      if (mentions.modifiesRows()) {
        action.accept(Use.WRITE, name);
      }
    }
    if (mentions.definesObjects()) {
      action.accept(Use.DEFINE, "");
    }
  }

  /** The node for a use of a name, made if it is new. */
  Node node(Use use, String name) {
    Node node = named(use).get(name);
    if (node == null) {
      node = new Node();
      named(use).put(name, node);
      switch (use) {
        case CALL -> give(node, Builtins.ofCalling(name));
        case READ -> give(node, Builtins.ofReading(name));
        case WRITE -> give(node, Builtins.ofModifying(name));
        case VALUE -> link(node(Use.READ, name), node);
        case DEFINE, ANY -> {}
      }
    }
    return node;
  }

  void link(Node from, Node to) {
    to.reachedFrom.add(from);
  }

  void give(Node node, Effects effects) {
    Effects more = node.effects.plus(effects);
    if (more.has(Effect.DYNAMIC)) {
      more = more.plus(node.quotedEffects);
    }
    if (!more.equals(node.effects)) {
      node.effects = more;
      if (!node.queued) {
        node.queued = true;
        changed.add(node);
      }
    }
  }

  /** Adds a routine's body. All other nodes must exist by now: most of its words name nothing. */
  void addBody(Node routine, Script body) {
    routine.quotedEffects = routine.quotedEffects.plus(body.quotedEffects());
    give(routine, body.effects());
    forEachUse(
        body.mentions(),
        (use, name) -> {
          Node reached = named(use).get(name);
          if (reached != null) {
            link(routine, reached);
          }
        });
  }

  /** The routines that call this one, at any depth. */
  Set<Node> callersOf(Node routine) {
    Set<Node> routines = new HashSet<>(named(Use.CALL).values());
    Set<Node> callers = new HashSet<>();
    for (var next = new ArrayDeque<>(List.of(routine)); !next.isEmpty(); ) {
      for (Node from : next.remove().reachedFrom) {
        if (routines.contains(from) && callers.add(from)) {
          next.add(from);
        }
      }
    }
    return callers;
  }

  /** For each use, the names that have any effect, with all the effects that they reach. */
  Map<Use, Map<String, Effects>> close() {
    named(Use.WRITE)
        .forEach((name, written) -> {
          Node read = named(Use.READ).get(name);
          if (read != null) {
            link(written, read);
          }
        });
    for (Node node = changed.poll(); node != null; node = changed.poll()) {
      node.queued = false;
      for (Node from : node.reachedFrom) {
        give(from, node.effects);
      }
    }
    Map<Use, Map<String, Effects>> result = new EnumMap<>(Use.class);
    Map<Effects, Effects> shared = new HashMap<>();
    for (Use use : Use.values()) {
      Map<String, Effects> byName = new HashMap<>();
      named(use)
          .forEach((name, node) -> {
            if (!node.effects.equals(Effects.NONE)) {
              byName.put(name, shared.computeIfAbsent(node.effects, effects -> effects));
            }
          });
      result.put(use, byName);
    }
    return result;
  }

  private Map<String, Node> named(Use use) {
    return nodes.computeIfAbsent(use, _ -> new HashMap<>());
  }
}
