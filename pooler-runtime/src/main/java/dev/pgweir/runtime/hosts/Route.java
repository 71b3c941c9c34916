package dev.pgweir.runtime.hosts;

import dev.pgweir.api.control.Database;
import dev.pgweir.api.settings.Balance;
import dev.pgweir.api.settings.Routing;
import dev.pgweir.api.settings.Setting;
import dev.pgweir.api.settings.Target;
import dev.pgweir.runtime.auth.Credential;
import dev.pgweir.runtime.connect.Greeting;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Where one database entry's connections go. It is thread-safe. What a pool asks for each
 * transaction takes no lock; the rest takes the topology's.
 */
public final class Route {
  private static final Logger LOG = LoggerFactory.getLogger(Route.class);

  /** How long the first choice waits for every host to answer, as a later one may be the better. */
  private static final double SURVEY = 1;

  /** Waiting pools are called this often, and their asking again shows that they still wait. */
  private static final double REMINDER = 0.1;

  private final Topology topology;
  private final String name;
  private final Set<Runnable> watchers = ConcurrentHashMap.newKeySet();
  private volatile List<Endpoint> endpoints = List.of();
  private volatile Database entry;
  private List<HostName> hosts;
  private List<Node> nodes = List.of();
  private Selection selection = Selection.NONE;
  private double surveyEnds = Double.POSITIVE_INFINITY;
  private double refusedAt = Node.NEVER;
  private double remindedAt = Node.NEVER;
  private boolean used;
  private boolean changed;
  private int turn;

  Route(Topology topology, String name, Database entry, List<HostName> hosts) {
    this.topology = topology;
    this.name = name;
    this.entry = entry;
    this.hosts = hosts;
  }

  /**
   * Where to open a server now. Null means wait: the watchers will be called.
   *
   * @param own how many servers the caller has at an endpoint
   */
  public @Nullable Endpoint pick(ToIntFunction<Endpoint> own) {
    synchronized (topology) {
      used = true;
      double now = Topology.now();
      Node node = choose(own, now);
      if (node == null) {
        refusedAt = now;
        return null;
      }
      if (node.health != Health.UP) {
        node.backoff.retry(now);
      }
      return node.endpoint;
    }
  }

  private @Nullable Node choose(ToIntFunction<Endpoint> own, double now) {
    // Where no check can find out what a host is, a pool's own connection has to.
    for (Node node : nodes) {
      boolean worthTrying =
          selection.accepted().isEmpty()
              ? node.health != Health.UNKNOWN || !hasSeveral()
              : node.health == Health.REACHABLE && hasSeveral();
      if (worthTrying
          && !selection.accepted().contains(node)
          && mayRetry(node, now)
          && topology.explore(node, now)) {
        return node;
      }
    }
    var open = new ArrayList<>(selection.accepted());
    if (open.stream().anyMatch(node -> !node.health.isFailing())) {
      open.removeIf(node -> node.health.isFailing());
    }
    open.removeIf(node -> !mayRetry(node, now));
    Collections.rotate(open, turn--);
    return open.stream()
        .min(
            Comparator.comparingInt((Node node) -> own.applyAsInt(node.endpoint))
                .thenComparingInt(node -> node.endpoint.servers()))
        .orElse(null);
  }

  private boolean mayRetry(Node node, double now) {
    return !node.health.isFailing() || node.mayRetry(now, topology.longestBackoff(), true);
  }

  /** Why {@link #pick} has nothing, for the error of a client that waited too long. */
  public String whyNone() {
    synchronized (topology) {
      var states = new ArrayList<String>();
      for (HostName host : hosts) {
        for (HostView view : topology.views(host)) {
          String state =
              view.health() == Health.UP ? view.role().toString() : view.health().toString();
          String detail = view.detail().isEmpty() ? "" : " (" + view.detail() + ")";
          states.add("%s:%d is %s%s".formatted(view.host(), view.port(), state, detail));
        }
      }
      String wanted =
          target() == Target.ANY || target() == Target.PREFER_STANDBY
              ? "host"
              : Setting.spell(target());
      return "no " + wanted + " is available: " + String.join(", ", states);
    }
  }

  /** The endpoints that may serve now. */
  public List<Endpoint> endpoints() {
    return endpoints;
  }

  /** Whether servers at this endpoint may be given more work. */
  public boolean accepts(Endpoint endpoint) {
    return endpoints.contains(endpoint);
  }

  /** Whether an endpoint is failing while others serve, so that waiting for it is pointless. */
  public boolean hasPassedOver(Endpoint endpoint) {
    return !endpoint.takesMore() && !endpoints.isEmpty() && !accepts(endpoint);
  }

  public boolean balances() {
    return endpoints.size() > 1;
  }

  /** Negative if {@code one} should get the next transaction, positive if {@code other} should. */
  public int compare(Endpoint one, Endpoint other) {
    int byWork = routing().loadBalanceHosts() == Balance.LEAST_WORK ? one.work() - other.work() : 0;
    return byWork != 0 ? byWork : Long.signum(one.lastUsed() - other.lastUsed());
  }

  /**
   * Learns from a new server, and lends its login to the checks.
   *
   * @param database the name that the client asked for
   * @return whether the server may be used; if not, close it and pick again
   */
  public boolean connected(
      Endpoint endpoint, Greeting greeting, String database, String user, Credential credential) {
    Role role =
        switch (greeting.parameters().get("in_hot_standby")) {
          case null -> Role.UNKNOWN;
          case "on" -> Role.STANDBY;
          default -> Role.PRIMARY;
        };
    var login =
        new CheckLogin(
            database, entry.dbname().isEmpty() ? database : entry.dbname(), user, credential);
    synchronized (topology) {
      Node node = endpoint.node;
      boolean news = node.health != Health.UP || (role != Role.UNKNOWN && role != node.role);
      node.up(role, Topology.now());
      nodes.forEach(each -> topology.lend(each, login));
      // A check may have learnt the role first, and the selection only follows checks at a tick.
      if (news || needsRoles()) {
        topology.changed();
      }
      return accepts(endpoint);
    }
  }

  /**
   * Learns from a failure to open a server.
   *
   * @return true if the host is at fault, so that clients should wait; false if the login is
   */
  public boolean failed(Endpoint endpoint, Throwable cause) {
    Health after = Node.healthAfter(cause);
    synchronized (topology) {
      Health before = endpoint.node.health;
      if (after == null) {
        endpoint.node.answered();
        topology.loginRefused(endpoint.node);
      } else {
        endpoint.node.failed(after, cause, Topology.now());
      }
      if (endpoint.node.health != before) {
        topology.changed();
      }
    }
    return after != null;
  }

  /** An open server has reported that its host is no longer a standby. */
  public void promoted(Endpoint endpoint) {
    synchronized (topology) {
      if (endpoint.node.role == Role.STANDBY) {
        endpoint.node.promotedInPlace(Topology.now());
        topology.changed();
      }
    }
  }

  /** A server has closed unasked, so its host is checked at once. */
  public void lost(Endpoint endpoint) {
    synchronized (topology) {
      endpoint.node.lostConnection();
      topology.wake();
    }
  }

  /**
   * Calls {@code watcher}, on any thread, whenever {@link #pick} or {@link #accepts} may differ.
   */
  public void watch(Runnable watcher) {
    watchers.add(watcher);
  }

  public void unwatch(Runnable watcher) {
    watchers.remove(watcher);
  }

  void configure(Database next, List<HostName> nextHosts) {
    if (nextHosts.stream().noneMatch(hosts::contains)) {
      surveyEnds = Double.POSITIVE_INFINITY;
    }
    if (!nextHosts.equals(hosts)) {
      selection = selection.withoutSuccessors();
    }
    entry = next;
    hosts = nextHosts;
  }

  /** Works out anew which addresses may serve. */
  void select(double now) {
    nodes = hosts.stream().flatMap(host -> host.nodes().stream()).toList();
    Selection before = selection;
    if (!hasSeveral()) {
      selection = before.ofOnlyHost(nodes, target(), routing());
      surveyEnds =
          selection.accepted().stream().anyMatch(n -> n.health == Health.UP)
              ? Node.NEVER
              : surveyEnds;
    } else if (isSurveying(now)) {
      selection = Selection.NONE;
    } else {
      selection = before.ofSeveral(nodes, target(), routing());
    }
    List<Endpoint> next = selection.accepted().stream().map(node -> node.endpoint).toList();
    if (!next.equals(endpoints) && hasSeveral()) {
      LOG.info("database {} now uses {}", name, next.isEmpty() ? "no host" : next);
    }
    selection
        .reasons()
        .forEach((node, reason) -> {
          if (node.health.isServing() && !reason.equals(before.reasons().get(node))) {
            LOG.warn("database {}: host {} is {}", name, node, reason);
          }
        });
    changed |= !next.equals(endpoints) || !selection.condemned().equals(before.condemned());
    endpoints = next;
  }

  private boolean isSurveying(double now) {
    if (nodes.stream().anyMatch(node -> node.health == Health.UP)) {
      surveyEnds = Math.min(surveyEnds, now + SURVEY);
    }
    if (surveyEnds < Double.POSITIVE_INFINITY
        && hosts.stream().noneMatch(HostName::awaitsFirstLookup)
        && nodes.stream().allMatch(node -> node.reading != null || node.health.isFailing())) {
      surveyEnds = Node.NEVER;
    }
    return now < surveyEnds;
  }

  /** The watchers that are due a call. */
  Set<Runnable> takeWatchers(double now) {
    if (!changed
        && (refusedAt < remindedAt || refusedAt == Node.NEVER || now < remindedAt + REMINDER)) {
      return Set.of();
    }
    changed = false;
    remindedAt = now;
    return watchers;
  }

  /** Whether a choice depends on the hosts' roles. One that no client has asked for does not. */
  boolean needsRoles() {
    return (used || !watchers.isEmpty())
        && (hasSeveral() || target() == Target.PRIMARY || target() == Target.STANDBY);
  }

  boolean clientsWait(double now) {
    return now < refusedAt + 1;
  }

  boolean hasSeveral() {
    return hosts.size() > 1 || hosts.stream().anyMatch(HostName::hasHadSeveral);
  }

  Target target() {
    Target target = routing().target();
    return target != null ? target : hasSeveral() ? Target.PRIMARY : Target.ANY;
  }

  Routing routing() {
    return entry.routing();
  }

  List<Node> nodes() {
    return nodes;
  }

  List<Node> checkedNodes() {
    return hosts.stream().flatMap(HostName::checkedNodes).toList();
  }

  Selection selection() {
    return selection;
  }
}
