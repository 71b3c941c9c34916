package dev.pgweir.runtime.hosts;

/**
 * What the entries that list a host need from its checks.
 *
 * @param role whether a choice depends on its role, so that checks must log in
 * @param several whether it is one of several
 * @param urgent whether clients wait because their entry has no host to use
 * @param interval seconds between checks
 * @param hosts how many hosts' checks may count against the same limit
 */
record Needs(boolean role, boolean several, boolean urgent, double interval, int hosts) {
  static Needs of(Route route, double now) {
    return new Needs(
        route.needsRoles(),
        route.hasSeveral(),
        route.endpoints().isEmpty() && route.clientsWait(now),
        route.routing().healthCheckInterval(),
        route.nodes().size());
  }

  Needs and(Needs other) {
    return new Needs(
        role || other.role,
        several || other.several,
        urgent || other.urgent,
        Math.min(interval, other.interval),
        Math.max(hosts, other.hosts));
  }

  /** Seconds without an answer after which the host counts as down. */
  double timeout() {
    return Math.max(3, 3 * interval);
  }
}
