package dev.pgweir.runtime.hosts;

import static java.util.Objects.requireNonNull;
import static org.awaitility.Awaitility.await;

import dev.pgweir.api.control.Database;
import dev.pgweir.api.control.Monitor;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.Host;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.api.settings.Target;
import dev.pgweir.runtime.auth.Credential;
import dev.pgweir.runtime.budget.Budget;
import dev.pgweir.runtime.connect.Connector;
import dev.pgweir.runtime.connect.Greeting;
import dev.pgweir.runtime.net.Transport;
import dev.pgweir.testkit.TestPostgres;
import io.netty.util.concurrent.Future;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.awaitility.core.ConditionFactory;
import org.jspecify.annotations.Nullable;

/** A topology with a name service of its own, and the least of a pool that can use it. */
final class TestTopology implements AutoCloseable {
  static final Monitor SUPERUSER =
      new Monitor(TestPostgres.USER, TestPostgres.PASSWORD, "postgres");

  final Map<String, List<String>> names = new ConcurrentHashMap<>();
  private final Transport transport = new Transport(1);
  private final Connector connector = new Connector(transport);
  private PoolerConfig config = Settings.defaults(PoolerConfig.class);
  final Budget budget = new Budget(config);
  final Topology topology = new Topology(transport, connector, budget, this::resolve);

  TestTopology() {
    var _ = transport.group().scheduleWithFixedDelay(budget::tick, 0, 100, TimeUnit.MILLISECONDS);
  }

  static ConditionFactory eventually() {
    return await()
        .atMost(Duration.ofSeconds(30))
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(10));
  }

  static Database entry(@Nullable Target target, int... ports) {
    return entry(
        target,
        Arrays.stream(ports)
            .mapToObj(port -> new Host(TestPostgres.HOST, port))
            .toArray(Host[]::new));
  }

  static Database entry(@Nullable Target target, Host... hosts) {
    Database entry = Settings.with(Settings.defaults(Database.class), "hosts", List.of(hosts));
    entry = Settings.with(entry, "dbname", "postgres");
    entry = Settings.with(entry, "routing.healthCheckInterval", 0.1);
    return Settings.with(entry, "routing.target", target);
  }

  TestTopology set(String path, Object value) {
    config = Settings.with(config, path, value);
    connector.prepare(config).run();
    budget.apply(config);
    topology.apply(config);
    return this;
  }

  /** Makes this the only entry, and returns its route. */
  Route use(Database entry) {
    return set("databases", Map.of("db", entry)).route("db");
  }

  Route route(String name) {
    return requireNonNull(topology.route(name));
  }

  /** Opens servers as a pool does until one is accepted, and returns its endpoint. */
  Endpoint connect(Route route) {
    return requireNonNull(eventually().until(() -> tryConnect(route), Objects::nonNull));
  }

  @Nullable Endpoint tryConnect(Route route) {
    Endpoint endpoint = route.pick(_ -> 0);
    if (endpoint == null) {
      return null;
    }
    Credential password = Credential.ofSecret(TestPostgres.PASSWORD);
    var startup = Map.of("user", TestPostgres.USER, "database", "postgres");
    Future<Greeting> opening =
        connector.open(transport.loops().getFirst(), endpoint.destination(), startup, password);
    if (!opening.awaitUninterruptibly().isSuccess()) {
      route.failed(endpoint, opening.cause());
      return null;
    }
    opening.getNow().channel().close();
    return route.connected(endpoint, opening.getNow(), "db", TestPostgres.USER, password)
        ? endpoint
        : null;
  }

  static List<Integer> ports(Route route) {
    return route.endpoints().stream().map(TestTopology::port).toList();
  }

  static int port(Endpoint endpoint) {
    return endpoint.node.host.port();
  }

  HostView view(int port) {
    return topology.snapshot().stream()
        .filter(view -> view.port() == port)
        .findFirst()
        .orElseThrow();
  }

  private InetAddress[] resolve(String name) throws UnknownHostException {
    List<String> addresses = names.get(name);
    if (addresses == null) {
      throw new UnknownHostException(name + ": Name or service not known");
    }
    return addresses.stream().map(InetAddress::ofLiteral).toArray(InetAddress[]::new);
  }

  @Override
  public void close() {
    topology.close();
    transport.close();
  }
}
