package dev.pgweir.runtime.hosts;

import dev.pgweir.api.settings.Balance;
import dev.pgweir.api.settings.Routing;
import dev.pgweir.api.settings.Target;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Which of an entry's addresses may serve, as a function of what is known and the last selection.
 *
 * @param primary the one that gets the writes, whether or not this entry wants it
 * @param late the standbys that are beyond the lag limit
 * @param condemned those whose busy servers should be closed too
 * @param successors the newer primary, for each that has been replaced
 * @param reasons why an address that is up, and of the right role, is left out
 */
record Selection(
    List<Node> accepted,
    @Nullable Node primary,
    Set<Node> late,
    Set<Node> condemned,
    Map<Node, Node> successors,
    Map<Node, String> reasons) {

  static final Selection NONE =
      new Selection(List.of(), null, Set.of(), Set.of(), Map.of(), Map.of());

  /** With one host there is nowhere else to go, so failures do not retire its servers. */
  Selection ofOnlyHost(List<Node> nodes, Target target, Routing routing) {
    var reasons = new HashMap<Node, String>();
    Set<Node> late = target == Target.STANDBY ? late(nodes, routing, reasons) : Set.of();
    List<Node> accepted =
        switch (target) {
          case ANY, PREFER_STANDBY -> nodes;
          case PRIMARY -> withRole(nodes, Role.PRIMARY);
          case STANDBY -> without(withRole(nodes, Role.STANDBY), late);
        };
    return new Selection(accepted, null, late, Set.of(), Map.of(), reasons);
  }

  Selection ofSeveral(List<Node> nodes, Target target, Routing routing) {
    var reasons = new HashMap<Node, String>();
    var condemned = new HashSet<Node>();
    List<Node> serving = nodes.stream().filter(node -> node.health.isServing()).toList();
    Set<Node> late = target == Target.PRIMARY ? Set.of() : late(nodes, routing, reasons);
    List<Node> standbys = without(withRole(serving, Role.STANDBY), late);

    var nextSuccessors = new HashMap<Node, Node>();
    for (Node claimant : withRole(nodes, Role.PRIMARY)) {
      // A successor that is down may have left its name's addresses.
      var others = Stream.concat(Stream.ofNullable(successors.get(claimant)), nodes.stream());
      for (Node other : withRole(others.toList(), Role.PRIMARY)) {
        if (replaces(other, claimant)) {
          condemned.add(claimant);
          nextSuccessors.put(claimant, other);
          reasons.put(
              claimant,
              "not used: "
                  + other
                  + " is kept as primary, as it was promoted later (its timeline is newer)");
        }
      }
    }
    List<Node> claimants = without(withRole(serving, Role.PRIMARY), condemned);
    Node kept =
        claimants.stream()
            .min(
                Comparator.comparing((Node node) -> node != primary)
                    .thenComparing(node -> !node.chosen))
            .orElse(null);
    var primaries = new ArrayList<Node>();
    for (Node claimant : claimants) {
      if (kept == null || mayServeBeside(claimant, kept, target)) {
        primaries.add(claimant);
      } else {
        reasons.put(
            claimant,
            "not used: "
                + kept
                + " is kept as primary, as it was chosen first and neither is known to be newer");
      }
    }

    List<Node> fit =
        switch (target) {
          case PRIMARY -> primaries;
          case STANDBY -> standbys;
          case PREFER_STANDBY -> standbys.isEmpty() ? primaries : standbys;
          case ANY -> without(serving, reasons.keySet());
        };
    for (Node node : nodes) {
      // A silent primary's transactions may yet finish, until another has taken its place.
      if (node.silences >= 2 && (node.role == Role.PRIMARY ? kept != null : !serving.isEmpty())) {
        condemned.add(node);
      }
    }
    return new Selection(balanced(fit, routing), kept, late, condemned, nextSuccessors, reasons);
  }

  Selection withoutSuccessors() {
    return new Selection(accepted, primary, late, condemned, Map.of(), reasons);
  }

  private List<Node> balanced(List<Node> fit, Routing routing) {
    if (routing.loadBalanceHosts() != Balance.DISABLE || fit.isEmpty()) {
      return fit;
    }
    return List.of(fit.stream().filter(accepted::contains).findFirst().orElse(fit.getFirst()));
  }

  /**
   * Whether one primary has taken over from another. That holds even while the newer is down, as
   * the older lacks its commits, unless the older has been promoted since.
   */
  private static boolean replaces(Node newer, Node older) {
    return newer.reading != null
        && older.reading != null
        && newer.reading.succeeds(older.reading)
        && (newer.health.isServing() || older.promotedAt <= newer.seenAt);
  }

  /** Another address of the same server may; so may an unrelated server, if any host will do. */
  private static boolean mayServeBeside(Node claimant, Node kept, Target target) {
    if (claimant.reading == null || kept.reading == null) {
      return claimant == kept || target == Target.ANY;
    }
    return claimant == kept
        || claimant.reading.isSameServerAs(kept.reading)
        || (target == Target.ANY && !claimant.reading.sharesHistoryWith(kept.reading));
  }

  /** A late standby returns at half the limit, so that one near it does not come and go. */
  private Set<Node> late(List<Node> nodes, Routing routing, Map<Node, String> reasons) {
    var now = new HashSet<Node>();
    for (Node node : withRole(nodes, Role.STANDBY)) {
      double limit = late.contains(node) ? routing.maxLag() / 2 : routing.maxLag();
      if (limit > 0 && node.lag != null && node.lag > limit) {
        now.add(node);
        reasons.put(node, "not used: it has fallen behind by more than max_lag");
      }
    }
    return now;
  }

  private static List<Node> withRole(List<Node> nodes, Role role) {
    return nodes.stream().filter(node -> node.role == role).toList();
  }

  private static List<Node> without(List<Node> nodes, Set<Node> excluded) {
    return nodes.stream().filter(node -> !excluded.contains(node)).toList();
  }
}
