package dev.pgweir.runtime.hosts;

import static dev.pgweir.runtime.hosts.TestTopology.SUPERUSER;
import static dev.pgweir.runtime.hosts.TestTopology.entry;
import static dev.pgweir.runtime.hosts.TestTopology.eventually;
import static dev.pgweir.runtime.hosts.TestTopology.port;
import static dev.pgweir.runtime.hosts.TestTopology.ports;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.api.control.Monitor;
import dev.pgweir.api.settings.Balance;
import dev.pgweir.api.settings.Host;
import dev.pgweir.api.settings.Network;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.api.settings.Target;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import dev.pgweir.testkit.Ports;
import dev.pgweir.testkit.TcpProxy;
import dev.pgweir.testkit.TestPostgres;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What the checks make of real servers, without a pool. */
class TopologyTest {
  private static TestPostgres primary;
  private static TestPostgres standby;

  @AutoClose private final TestTopology hosts = new TestTopology();

  @BeforeAll
  static void start() {
    primary = TestPostgres.builder().set("listen_addresses", "127.0.0.1,127.0.0.2").start();
    standby = TestPostgres.builder().startStandbyOf(primary);
  }

  @AfterAll
  static void stop() {
    standby.close();
    primary.close();
  }

  @Test
  void oneHostIsSeenToBeReachableWithoutALoginOrALineInItsLog() {
    int closed = Ports.free();
    try (var postgres = TestPostgres.builder().start()) {
      String log = postgres.log();
      hosts.set("managed", true);
      hosts.set(
          "databases", Map.of("*", entry(null, postgres.port()), "gone", entry(null, closed)));

      eventually().until(() -> hosts.view(postgres.port()).health() == Health.REACHABLE);
      eventually().until(() -> hosts.view(closed).health() == Health.DOWN);

      assertThat(hosts.view(postgres.port()).detail()).contains("the role is not known until");
      assertThat(hosts.view(closed).detail()).contains("refused");
      assertThat(postgres.sql("postgres", "SELECT 1")).isEqualTo("1");
      assertThat(postgres.log().substring(log.length()))
          .doesNotContain("startup packet", "FATAL", "client");
    }
  }

  @Test
  void oneHostServesWhateverItsRoleAndGetsNoCheckConnection() {
    try (var link = TcpProxy.to(standby.port())) {
      hosts.connect(hosts.use(entry(null, link.port())));

      assertThat(hosts.view(link.port()).role()).isEqualTo(Role.STANDBY);
      assertThat(hosts.budget.snapshot().databases()).isEmpty();
    }
  }

  @Test
  void withoutAMonitorTheFirstClientsLoginFindsThePrimary() {
    Route route = hosts.use(entry(null, Ports.free(), standby.port(), primary.port()));

    assertThat(port(hosts.connect(route))).isEqualTo(primary.port());
    eventually().until(() -> hosts.view(standby.port()).lagSeconds() != null);
  }

  @Test
  void eachTargetGetsItsHostsAndAllShareOneCheckOfEach() {
    String role = primary.newRole("secret");
    int[] both = {standby.port(), primary.port()};
    hosts.set("monitor", new Monitor(role, "secret", "postgres"));
    eventually()
        .until(() ->
            "1"
                .equals(
                    standby.sql(
                        "postgres", "SELECT 1 FROM pg_roles WHERE rolname = '" + role + "'")));
    hosts.set(
        "databases",
        Map.of(
            "rw", entry(null, both),
            "ro", entry(Target.STANDBY, both),
            "prefer", entry(Target.PREFER_STANDBY, both),
            "fallback", entry(Target.PREFER_STANDBY, Ports.free(), primary.port()),
            "any", entry(Target.ANY, both)));

    eventually()
        .untilAsserted(() -> {
          assertThat(ports(hosts.route("rw"))).containsExactly(primary.port());
          assertThat(ports(hosts.route("ro"))).containsExactly(standby.port());
          assertThat(ports(hosts.route("prefer"))).containsExactly(standby.port());
          assertThat(ports(hosts.route("fallback"))).containsExactly(primary.port());
          assertThat(ports(hosts.route("any"))).hasSize(2);
          assertThat(hosts.view(standby.port()).lagSeconds()).isZero();
          assertThat(hosts.budget.snapshot().users())
              .extractingByKey(role)
              .returns(2, usage -> usage.open());
        });
    assertThat(
            primary.sql(
                "postgres", "SELECT count(*) FROM pg_stat_activity WHERE usename = '" + role + "'"))
        .isEqualTo("1");
  }

  @Test
  void aMonitorThatIsRefusedIsReportedAndAClientsLoginStandsIn() {
    hosts.set("monitor", new Monitor("nobody", "wrong-secret", "postgres"));
    Route route = hosts.use(entry(Target.STANDBY, primary.port(), standby.port()));

    assertThat(port(hosts.connect(route))).isEqualTo(standby.port());

    eventually().until(() -> hosts.view(standby.port()).lagSeconds() != null);
    assertThat(hosts.view(standby.port()).detail())
        .contains("checks cannot log in as nobody")
        .doesNotContain("wrong-secret");
  }

  @Test
  void aMonitorThatMayNotReadTheLogsPositionStillLearnsTheRole() {
    String database = primary.newDatabase();
    primary.sql(database, "REVOKE EXECUTE ON FUNCTION pg_control_system FROM PUBLIC");
    hosts.set("monitor", new Monitor(primary.newRole("secret"), "secret", database));
    Route route = hosts.use(entry(null, Ports.free(), primary.port()));

    eventually().until(() -> ports(route).equals(List.of(primary.port())));
  }

  @Test
  void withNoPrimaryClientsWaitAndTheReasonNamesEachHost() {
    int closed = Ports.free();
    Route route = hosts.set("monitor", SUPERUSER).use(entry(null, standby.port(), closed));
    var calls = new AtomicInteger();
    route.watch(calls::incrementAndGet);

    eventually()
        .untilAsserted(() ->
            assertThat(route.whyNone())
                .startsWith("no primary is available")
                .contains(standby.port() + " is standby", closed + " is down"));
    assertThat(route.pick(_ -> 0)).isNull();
    eventually().until(() -> calls.get() > 0);
  }

  @Test
  void addingAndRemovingHostsLeavesTheOthersServersAlone() {
    Route route = hosts.use(entry(null, primary.port()));
    Endpoint endpoint = hosts.connect(route);

    assertThat(hosts.use(entry(null, standby.port(), primary.port()))).isSameAs(route);
    assertThat(route.accepts(endpoint)).isTrue();
    hosts.use(entry(null, primary.port(), Ports.free()));
    assertThat(route.accepts(endpoint)).isTrue();

    hosts.use(entry(null, standby.port()));
    assertThat(route.accepts(endpoint)).isFalse();
    assertThat(endpoint.down()).isFalse();
  }

  @Test
  void aNameWithAnAddressInEachFamilyIsOneServerWhicheverItListensOn() {
    hosts.names.put("four", List.of("::1", "127.0.0.1"));
    Route route = hosts.use(entry(null, new Host("four", standby.port())));

    assertThat(hosts.connect(route).node.address()).isEqualTo("127.0.0.1");
    assertThat(hosts.topology.snapshot()).hasSize(1);

    var name = new HostName(new Host("six", 5432));
    name.resolved(List.of(InetAddress.ofLiteral("127.0.0.1"), InetAddress.ofLiteral("::1")), 0);
    name.nodes().getFirst().failed(Health.DOWN, new ConnectException("refused"), 0);
    name.nodes().getLast().up(Role.PRIMARY, 0);
    assertThat(name.nodes()).map(Node::address).containsExactly("::1");
    assertThat(name.checkedNodes()).map(Node::address).containsExactly("::1", "127.0.0.1");
  }

  @Test
  void aNameThatHasGoneWithItsServerIsLookedUpTwiceASecond() {
    var name = new HostName(new Host("pg-0", 5432));
    name.resolved(List.of(InetAddress.ofLiteral("127.0.0.1")), 0);
    name.nodes().getFirst().failed(Health.DOWN, new ConnectException("refused"), 0);
    for (double now = 1; now < 30; now += 0.6) {
      assertThat(name.beginLookup(Settings.defaults(Network.class), now)).isTrue();
      name.notResolved(new UnknownHostException("pg-0"), now);
    }
  }

  @Test
  void aChangedAddressRetiresTheOldOneButAnOutageOfDnsDoesNot() {
    Route route =
        hosts.set("network.dnsMaxTtl", 0.1).use(entry(null, new Host("pg", primary.port())));
    eventually().until(() -> hosts.view(primary.port()).detail().contains("DNS lookup failed"));
    hosts.names.put("pg", List.of("127.0.0.1"));
    Endpoint old = hosts.connect(route);

    hosts.names.clear();
    eventually().until(() -> hosts.view(primary.port()).detail().contains("DNS lookup failed"));
    assertThat(route.accepts(old)).isTrue();

    hosts.names.put("pg", List.of("127.0.0.2"));
    eventually().until(() -> !route.accepts(old));
    assertThat(hosts.connect(route).node.address()).isEqualTo("127.0.0.2");
  }

  @Test
  void twoAddressesOfOneServerAreNotTwoPrimaries() {
    hosts.names.put("pg", List.of("127.0.0.1", "127.0.0.2"));
    Route route = hosts.use(entry(null, new Host("pg", primary.port())));
    hosts.connect(route);

    eventually().until(route::balances);
    assertThat(hosts.topology.snapshot()).map(HostView::detail).containsExactly("", "");
  }

  @Test
  void aSocketDirectoryIsAHost() {
    Route route =
        hosts.use(entry(null, new Host(primary.socketDirectory().toString(), primary.port())));
    assertThat(hosts.connect(route).node.address()).endsWith("/.s.PGSQL." + primary.port());
  }

  @Test
  void withoutBalancingTheFirstHostThatWorksIsKeptUntilItFails() {
    try (var link = TcpProxy.to(primary.port())) {
      var entry =
          entry(
              Target.ANY,
              new Host("unresolvable", 5432),
              new Host(TestPostgres.HOST, link.port()),
              new Host(TestPostgres.HOST, standby.port()));
      hosts.set("monitor", SUPERUSER);
      Route route = hosts.use(Settings.with(entry, "routing.loadBalanceHosts", Balance.DISABLE));
      eventually().until(() -> ports(route).equals(List.of(link.port())));

      link.refuse();
      link.reset();
      eventually().until(() -> ports(route).equals(List.of(standby.port())));
      link.resume();
      eventually().until(() -> hosts.view(link.port()).health() == Health.UP);

      assertThat(ports(route)).containsExactly(standby.port());
    }
  }

  @Test
  void ofTwoPrimariesOnOneTimelineOneIsKept() {
    int[] both = {TestPostgres.shared().port(), primary.port()};
    hosts.set("monitor", SUPERUSER).set("databases", Map.of("db", entry(null, both)));

    eventually()
        .untilAsserted(() ->
            assertThat(hosts.topology.snapshot())
                .anyMatch(view -> view.detail().contains("is kept as primary")));
    assertThat(hosts.route("db").endpoints()).hasSize(1);
  }

  @Test
  void ofTwoPrimariesTheOnePromotedLaterIsKeptEvenWhileItIsDown() {
    try (var promoted = TestPostgres.builder().startStandbyOf(primary)) {
      Route route =
          hosts.set("monitor", SUPERUSER).use(entry(null, primary.port(), promoted.port()));
      Endpoint old = hosts.connect(route);

      promoted.promote();
      eventually().until(() -> ports(route).equals(List.of(promoted.port())));
      assertThat(old.down()).isTrue();
      assertThat(hosts.view(primary.port()).detail())
          .contains(promoted.port() + " is kept as primary", "promoted later");

      promoted.kill();
      eventually().until(() -> hosts.view(promoted.port()).health() != Health.UP);
      eventually().until(() -> route.pick(_ -> 0) == null);
      assertThat(route.whyNone()).contains("promoted later");

      hosts.use(entry(null, primary.port(), standby.port()));
      assertThat(port(hosts.connect(route))).isEqualTo(primary.port());
    }
  }

  @Test
  void aReplacedPrimaryStaysOutWhenItsSuccessorLeavesDns() {
    try (var promoted = TestPostgres.builder().startStandbyOf(primary)) {
      hosts.names.put("new", List.of("127.0.0.1"));
      var old = new Host(TestPostgres.HOST, primary.port());
      Route route =
          hosts.set("monitor", SUPERUSER).use(entry(null, old, new Host("new", promoted.port())));
      promoted.promote();
      eventually().until(() -> hosts.view(primary.port()).detail().contains("promoted later"));

      promoted.kill();
      hosts.names.put("new", List.of("127.0.0.2"));
      eventually()
          .until(() ->
              hosts.view(promoted.port()).address().equals("127.0.0.2")
                  && hosts.view(promoted.port()).health() == Health.DOWN);
      assertThat(route.endpoints()).isEmpty();

      hosts.use(entry(null, primary.port(), standby.port()));
      assertThat(port(hosts.connect(route))).isEqualTo(primary.port());
    }
  }

  @Test
  void startingUpAndTooManyConnectionsAreWaitedOutButARefusedLoginIsNot() {
    Route route = hosts.use(entry(null, primary.port()));
    Endpoint endpoint = hosts.connect(route);

    assertThat(route.failed(endpoint, new PgException(PgError.fatal("28P01", "password"))))
        .isFalse();
    assertThat(hosts.view(primary.port()).health()).isEqualTo(Health.UP);
    for (String state : List.of("57P03", "53300")) {
      assertThat(route.failed(endpoint, new PgException(PgError.fatal(state, "not now")))).isTrue();
      assertThat(route.accepts(endpoint)).isTrue();
      assertThat(hosts.connect(route)).isSameAs(endpoint);
    }
  }

  @Test
  void connectionsMadeWhileAnAddressLedToADemotedPrimaryAreRetired() {
    try (var service = TcpProxy.to(primary.port())) {
      Route route = hosts.use(entry(null, service.port()));
      route.lost(hosts.connect(route));
      service.redirect(standby.port());
      Endpoint stranded = hosts.connect(route);

      service.redirect(primary.port());

      eventually().until(() -> !route.accepts(stranded));
      assertThat(hosts.view(service.port()).role()).isEqualTo(Role.PRIMARY);
      assertThat(route.accepts(hosts.connect(route))).isTrue();
    }
  }
}
