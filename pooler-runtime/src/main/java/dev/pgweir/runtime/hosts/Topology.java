package dev.pgweir.runtime.hosts;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.pgweir.api.control.Monitor;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.Host;
import dev.pgweir.runtime.auth.Credential;
import dev.pgweir.runtime.budget.Budget;
import dev.pgweir.runtime.connect.Connector;
import dev.pgweir.runtime.connect.Destination;
import dev.pgweir.runtime.connect.Greeting;
import dev.pgweir.runtime.net.Transport;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.Future;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.security.Security;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * All the hosts in the configuration, their checks, and a {@link Route} for each database entry.
 *
 * <p>It is thread-safe. Its lock guards everything in this package, and is never taken for a
 * transaction. Checks run on one event loop, and name lookups on threads of their own.
 */
public final class Topology implements AutoCloseable {
  /** The system's resolver, so that names mean what they mean to libpq. It blocks. */
  @FunctionalInterface
  interface Resolver {
    InetAddress[] resolve(String name) throws UnknownHostException;
  }

  private static final long EPOCH = System.nanoTime();

  private final Transport transport;
  private final Connector connector;
  private final Budget budget;
  private final Resolver resolver;
  private final EventLoop loop;
  private final ExecutorService lookups =
      Executors.newCachedThreadPool(Thread.ofPlatform().daemon().name("pgweir-dns").factory());
  private final Map<Node, Check> checks = new HashMap<>();
  private final Map<String, WalClock> clocks = new HashMap<>();
  private volatile Map<String, Route> routes = Map.of();
  private Map<Host, HostName> hosts = Map.of();
  private @Nullable PoolerConfig config;
  private @Nullable CheckLogin monitor;
  private @Nullable Future<?> ticker;
  private boolean awake;
  private boolean outdated;
  private boolean closed;

  public Topology(Transport transport, Connector connector, Budget budget) {
    this(transport, connector, budget, InetAddress::getAllByName);
  }

  Topology(Transport transport, Connector connector, Budget budget, Resolver resolver) {
    this.transport = transport;
    this.connector = connector;
    this.budget = budget;
    this.resolver = resolver;
    this.loop = transport.loops().getLast();
  }

  /** Leaves {@code dns_max_ttl} as the only cache. The JVM reads this once, at its first lookup. */
  public static void disableJvmNameCache() {
    Security.setProperty("networkaddress.cache.ttl", "0");
    Security.setProperty("networkaddress.cache.negative.ttl", "0");
  }

  /**
   * Takes a configuration. What is known about hosts that stay is kept, and so are their servers.
   */
  public synchronized void apply(PoolerConfig next) {
    config = next;
    monitor = next.monitor() == null ? null : monitorLogin(next.monitor(), next);
    var nextHosts = new LinkedHashMap<Host, HostName>();
    var nextRoutes = new LinkedHashMap<String, Route>();
    next.databases()
        .forEach((name, entry) -> {
          var own = new ArrayList<HostName>();
          for (Host host : entry.hosts().stream().distinct().toList()) {
            own.add(
                nextHosts.computeIfAbsent(
                    host, h -> hosts.containsKey(h) ? hosts.get(h) : new HostName(h)));
          }
          Route route =
              routes.containsKey(name) ? routes.get(name) : new Route(this, name, entry, own);
          route.configure(entry, own);
          route.select(now());
          nextRoutes.put(name, route);
        });
    hosts = nextHosts;
    routes = nextRoutes;
    if (ticker == null) {
      ticker = loop.scheduleWithFixedDelay(this::tick, 50, 50, MILLISECONDS);
    }
    changed();
  }

  private static CheckLogin monitorLogin(Monitor monitor, PoolerConfig config) {
    String secret =
        monitor.password().isEmpty()
            ? config.auth().users().get(monitor.user())
            : monitor.password();
    String entry =
        config.databases().entrySet().stream()
            .filter(named -> named.getValue().dbname().equals(monitor.database()))
            .map(Map.Entry::getKey)
            .filter(_ -> !config.databases().containsKey(monitor.database()))
            .min(String::compareTo)
            .orElse(monitor.database());
    return new CheckLogin(
        entry,
        monitor.database(),
        monitor.user(),
        secret == null ? Credential.none() : Credential.ofSecret(secret));
  }

  /** The route of the entry that serves a name, or null. It lasts as long as the entry does. */
  public @Nullable Route route(String database) {
    Map<String, Route> current = routes;
    return current.getOrDefault(database, current.get(PoolerConfig.FALLBACK));
  }

  public synchronized List<HostView> snapshot() {
    return hosts.values().stream().flatMap(host -> views(host).stream()).toList();
  }

  @Override
  public synchronized void close() {
    closed = true;
    lookups.shutdownNow();
    if (ticker != null) {
      ticker.cancel(false);
    }
    post(() -> checks.values().forEach(Check::close));
  }

  List<HostView> views(HostName name) {
    Host host = name.host;
    if (name.nodes().isEmpty()) {
      Health health = name.awaitsFirstLookup() ? Health.UNKNOWN : Health.DOWN;
      return List.of(
          new HostView(host.host(), host.port(), "", Role.UNKNOWN, health, null, 0, name.problem));
    }
    return name.nodes().stream()
        .map(node ->
            new HostView(
                host.host(),
                host.port(),
                node.address(),
                node.health == Health.DOWN || node.health == Health.STARTING
                    ? Role.UNKNOWN
                    : node.role,
                node.health,
                node.health.isServing() ? node.lag : null,
                node.endpoint.servers(),
                node.problem.isEmpty() && !name.problem.isEmpty() ? name.problem : detail(node)))
        .toList();
  }

  private String detail(Node node) {
    if (!node.problem.isEmpty()) {
      return node.problem;
    }
    Check check = checks.get(node);
    return routes.values().stream()
        .map(route -> route.selection().reasons().get(node))
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(check == null ? "" : check.detail(now()));
  }

  private void tick() {
    var watchers = new ArrayList<Runnable>();
    synchronized (this) {
      awake = false;
      if (closed) {
        return;
      }
      double now = now();
      for (HostName host : hosts.values()) {
        if (host.beginLookup(config().network(), now)) {
          lookups.execute(() -> lookUp(host));
        }
      }
      if (outdated || routes.values().stream().anyMatch(route -> route.endpoints().isEmpty())) {
        select();
      }
      runChecks(now);
      routes.values().forEach(route -> watchers.addAll(route.takeWatchers(now)));
    }
    watchers.forEach(Runnable::run);
  }

  private void runChecks(double now) {
    Map<Node, Needs> needs = needs(now);
    checks
        .entrySet()
        .removeIf(check -> {
          boolean gone = !needs.containsKey(check.getKey());
          if (gone) {
            check.getValue().close();
          }
          return gone;
        });
    checks.forEach((node, check) -> check.tick(Objects.requireNonNull(needs.get(node)), now));
  }

  /** What is needed of each address in use. Each has a check once this returns. */
  private Map<Node, Needs> needs(double now) {
    var needs = new HashMap<Node, Needs>();
    for (Route route : routes.values()) {
      Needs own = Needs.of(route, now);
      route.checkedNodes().forEach(node -> needs.merge(node, own, Needs::and));
    }
    needs.forEach((node, own) -> checks.computeIfAbsent(node, _ -> new Check(this, node, own)));
    return needs;
  }

  private void lookUp(HostName host) {
    try {
      List<InetAddress> addresses = List.of(resolver.resolve(host.host.host()));
      post(() -> host.resolved(addresses, now()));
    } catch (UnknownHostException | IllegalArgumentException e) {
      post(() -> host.notResolved(e, now()));
    }
    post(this::changed);
  }

  /** Something has been learnt: the routes follow at once, and their watchers soon. */
  void changed() {
    select();
    wake();
  }

  /** A check has ended: the routes follow at the next tick, once for all such checks. */
  void checked() {
    outdated = true;
  }

  private void select() {
    outdated = false;
    double now = now();
    var accepted = new HashSet<Node>();
    var chosen = new HashSet<@Nullable Node>();
    var condemned = new HashSet<Node>();
    for (Route route : routes.values()) {
      route.select(now);
      accepted.addAll(route.selection().accepted());
      condemned.addAll(route.selection().condemned());
      Node primary = route.selection().primary();
      if (primary != null) {
        primary.chosen = true;
        chosen.add(primary);
      }
    }
    for (Node node : needs(now).keySet()) {
      node.chosen = chosen.contains(node);
      node.endpoint.down = condemned.contains(node) && !accepted.contains(node);
    }
  }

  void wake() {
    if (!awake) {
      awake = true;
      execute(this::tick);
    }
  }

  /** Runs a task on the checks' loop, under the lock. */
  void post(Runnable task) {
    execute(() -> {
      synchronized (this) {
        task.run();
      }
    });
  }

  private void execute(Runnable task) {
    try {
      loop.execute(task);
    } catch (RejectedExecutionException _) {
      // The loop has stopped, and has closed the checks' connections.
    }
  }

  /** Takes a check's reading, and works out a standby's lag from those of its whole cluster. */
  void record(Node node, Reading reading) {
    double now = now();
    // An answer on an open connection does not show that there is room for a new one.
    if (node.health != Health.FULL
        || node.role != reading.role()
        || node.mayRetry(now - 5, 5, false)) {
      node.up(reading.role(), now);
    }
    node.read(reading);
    if (reading.system().isEmpty()) {
      return;
    }
    WalClock clock = clocks.computeIfAbsent(reading.system(), _ -> new WalClock());
    if (reading.role() == Role.STANDBY) {
      if (checks.keySet().stream().noneMatch(other -> leads(other, reading))) {
        clock.received(reading.written(), now);
      }
      node.lag = clock.lag(reading, now);
    } else if (checks.keySet().stream()
        .noneMatch(other -> leads(other, reading) && other.timeline() > reading.timeline())) {
      clock.written(reading.written(), now);
    }
  }

  private static boolean leads(Node node, Reading reading) {
    return node.role == Role.PRIMARY
        && node.health.isServing()
        && node.reading != null
        && node.reading.sharesHistoryWith(reading);
  }

  void lend(Node node, CheckLogin login) {
    Check check = checks.get(node);
    if (check != null && check.logins.borrow(login) && node.reading == null) {
      check.loginArrived();
      wake();
    }
  }

  boolean explore(Node node, double now) {
    Check check = checks.get(node);
    return check != null && check.explore(now);
  }

  void loginRefused(Node node) {
    Check check = checks.get(node);
    if (check != null) {
      check.forgetExploration();
    }
  }

  ChannelFuture knock(Destination destination) {
    return transport.connect(loop, destination.address(), new ChannelInboundHandlerAdapter());
  }

  Future<Greeting> open(
      Destination destination, Map<String, String> startup, Credential credential) {
    return connector.open(loop, destination, startup, credential);
  }

  Budget budget() {
    return budget;
  }

  @Nullable CheckLogin monitor() {
    return monitor;
  }

  boolean isManaged() {
    return config().managed();
  }

  double longestBackoff() {
    return Math.max(0.1, config().timeouts().serverLoginRetry());
  }

  private PoolerConfig config() {
    return Objects.requireNonNull(config, "no configuration has been applied");
  }

  /** Seconds on a monotonic clock. */
  static double now() {
    return (System.nanoTime() - EPOCH) / 1e9;
  }
}
