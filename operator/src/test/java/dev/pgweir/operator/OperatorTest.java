package dev.pgweir.operator;

import static dev.pgweir.operator.support.Poolers.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.api.control.PodContract;
import dev.pgweir.operator.desired.DesiredObjects;
import dev.pgweir.operator.desired.Names;
import dev.pgweir.operator.pki.Certificates;
import dev.pgweir.operator.support.MockCluster;
import dev.pgweir.operator.support.Poolers;
import dev.pgweir.operator.support.Shop;
import dev.pgweir.testkit.TestPostgres;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServiceBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The operator against the mock API server, with two real pooler processes and PostgreSQL. */
class OperatorTest {
  private static final String NAME = "shop";

  private static MockCluster cluster;
  private static Poolers poolers;
  private static KubernetesClient client;
  private static Shop shop;

  @BeforeAll
  static void start() throws IOException {
    shop = Shop.on(TestPostgres.shared());
    cluster = new MockCluster();
    poolers = cluster.poolers();
    client = poolers.client();
    poolers.create(
        poolers.read(
            Poolers.EXAMPLES.resolve("transaction.yaml"),
            TestPostgres.HOST,
            shop.postgres().port()));

    assertThat(poolers.await(NAME, "Ready", "SecretMissing").getMessage())
        .contains("kubectl label secret shop-app");
    poolers.login("shop-app", shop.user(), shop.password());
    poolers.awaitSettled(NAME);
  }

  @AfterAll
  static void stop() throws IOException {
    cluster.close();
  }

  @AfterEach
  void restoreTheSpec() {
    poolers.edit(
        NAME,
        "{poolMode: transaction, paused: false, limits: {defaultPoolSize: 20, maxDbConnections: 50}, tls: null}");
    poolers.awaitSettled(NAME);
  }

  private static String pod(int index) {
    return Poolers.address(poolers.pods(NAME).get(index), Names.CLIENT_PORT);
  }

  private static void apply(String edit) {
    poolers.edit(NAME, edit);
    poolers.await(NAME, "ConfigApplied", "True");
  }

  private static String bootCopy() {
    return DesiredObjects.contentOf(client.secrets().withName("shop-pgweir-config").require())
        .get(PodContract.CONFIG_FILE);
  }

  private static List<Connection> clientsInTransactions(int count) throws SQLException {
    var clients = new ArrayList<Connection>();
    for (int i = 0; i < count; i++) {
      clients.add(shop.connect(pod(0)));
      clients.getLast().setAutoCommit(false);
      Shop.ask(clients.getLast(), "SELECT 1");
    }
    return clients;
  }

  private static void close(List<Connection> clients) throws SQLException {
    for (Connection connection : clients) {
      connection.close();
    }
  }

  @Test
  void eachPodServesAndPostgresIsReported() throws SQLException {
    assertThat(shop.ask(pod(0), "SELECT current_user")).isEqualTo(shop.user());
    assertThat(shop.ask(pod(1), "SELECT current_user")).isEqualTo(shop.user());
    poolers.await(NAME, "PostgresReachable", "True");
    assertThat(poolers.eventReasons(NAME)).contains("SecretMissing");
  }

  @Test
  void twentyQuickEditsEndOnTheLastOne() throws IOException {
    for (int size = 101; size <= 120; size++) {
      poolers.edit(NAME, "limits: {maxClientConn: %d}", size);
    }
    poolers.await(NAME, "ConfigApplied", "True");

    for (Pod pod : poolers.pods(NAME)) {
      assertThat(Poolers.fetch(Poolers.address(pod, Names.HTTP_PORT), PodContract.METRICS))
          .contains("pgweir_max_client_connections 120");
    }
  }

  @Test
  void sessionsAboveALoweredLimitKeepTheirServersAndStatusSaysSo() throws SQLException {
    apply("poolMode: session");
    List<Connection> clients = clientsInTransactions(4);

    apply("limits: {defaultPoolSize: 2}");

    assertThat(poolers.await(NAME, "WithinLimits", "ServersStillHeld").getMessage())
        .contains("its size is 2");
    for (Connection connection : clients) {
      assertThat(Shop.ask(connection, "SELECT 1")).isEqualTo("1");
    }
    close(clients);
    poolers.await(NAME, "WithinLimits", "True");
  }

  @Test
  void onePodCanBorrowTheWholeBudget() throws SQLException {
    apply("limits: {maxDbConnections: 6}");
    eventually().until(() -> shop.servers() <= 6);

    List<Connection> clients = clientsInTransactions(6);

    assertThat(shop.servers()).isEqualTo(6);
    close(clients);
  }

  @Test
  void pinsThatFillAPoolAreNamedInACondition() throws Exception {
    apply("limits: {defaultPoolSize: 1}");
    try (Connection pinned = shop.connect(pod(0));
        Connection waiter = shop.connect(pod(0))) {
      Shop.ask(pinned, "SELECT pg_advisory_lock(1)");
      var waiting = new FutureTask<>(() -> Shop.ask(waiter, "SELECT 2"));
      Thread.startVirtualThread(waiting);

      assertThat(poolers.await(NAME, "PinsFillPool", "True").getMessage())
          .containsIgnoringCase("advisory");

      Shop.ask(pinned, "SELECT pg_advisory_unlock(1)");
      assertThat(waiting.get(1, TimeUnit.MINUTES)).isEqualTo("2");
    }
  }

  @Test
  void pausedTurnsTrueOnlyOnceEveryServerIsReleased() throws SQLException {
    List<Connection> clients = clientsInTransactions(1);

    apply("paused: true");
    poolers.await(NAME, "Paused", "Pausing");
    clients.getFirst().commit();
    poolers.await(NAME, "Paused", "True");
    eventually().until(() -> shop.servers() == 0);

    apply("paused: false");
    assertThat(Shop.ask(clients.getFirst(), "SELECT 1")).isEqualTo("1");
    close(clients);
  }

  @Test
  void aBrokenCertificateIsRefusedAndNeverReachesTheBootCopy() throws SQLException {
    poolers.secret("broken", Map.of("tls.crt", "not-a-certificate", "tls.key", "not-a-key"));

    poolers.edit(NAME, "tls: {certificateSecret: broken}");

    assertThat(poolers.await(NAME, "ConfigApplied", "ConfigRefused").getMessage())
        .containsIgnoringCase("cert")
        .doesNotContain("not-a-key");
    assertThat(bootCopy()).doesNotContain("not-a-certificate");
    assertThat(shop.ask(pod(0), "SELECT 1")).isEqualTo("1");
  }

  @Test
  void aSpecThatCannotBeReadIsReportedWhileThePodsServeOn() throws SQLException {
    poolers.edit(NAME, "limits: {defaultPoolSize: 99999999999}");

    assertThat(poolers.await(NAME, "ConfigApplied", "InvalidSpec").getMessage())
        .contains("defaultPoolSize");
    assertThat(shop.ask(pod(1), "SELECT 1")).isEqualTo("1");
  }

  private static Map<String, String> podAnnotations() {
    return client
        .apps()
        .deployments()
        .withName(NAME)
        .require()
        .getSpec()
        .getTemplate()
        .getMetadata()
        .getAnnotations();
  }

  @Test
  void thePodTemplateKeepsOthersAnnotationsAndFollowsTheSpecsOwn() {
    String restarted = "kubectl.kubernetes.io/restartedAt";
    apply("pods: {annotations: {%s: first}}".formatted(restarted));
    eventually().until(() -> "first".equals(podAnnotations().get(restarted)));
    client
        .apps()
        .deployments()
        .withName(NAME)
        .edit(deployment -> {
          deployment.getSpec().getTemplate().getMetadata().getAnnotations().put("theirs", "yes");
          return deployment;
        });

    apply("pods: {annotations: {%s: second}}".formatted(restarted));
    eventually().until(() -> "second".equals(podAnnotations().get(restarted)));
    apply("pods: null");
    eventually().until(() -> !podAnnotations().containsKey(restarted));
    assertThat(podAnnotations()).containsEntry("theirs", "yes");
  }

  @Test
  void podsRestartForNewEventLoopsOnlyOnceTheyWouldBootWithThem() {
    poolers.edit(NAME, "{pods: {eventLoops: 3}, auth: {userSecrets: [shop-app, late]}}");
    poolers.await(NAME, "ConfigApplied", "SecretMissing");
    assertThat(podAnnotations()).doesNotContainEntry("pgweir.dev/event-loops", "3");

    poolers.login("late", "late", "secret");
    eventually().until(() -> "3".equals(podAnnotations().get("pgweir.dev/event-loops")));
    apply("{pods: null, auth: {userSecrets: [shop-app]}}");
  }

  @Test
  void driftIsRepairedAndWhatOthersAddedIsKept() {
    apply("service: {annotations: {ours: 'yes'}}");
    client
        .services()
        .withName(NAME)
        .edit(service ->
            service
                .edit()
                .editMetadata()
                .addToAnnotations("theirs", "yes")
                .endMetadata()
                .editSpec()
                .withSelector(Map.of("a", "b"))
                .endSpec()
                .build());
    client.network().v1().networkPolicies().withName(NAME).delete();

    apply("service: null");

    eventually()
        .untilAsserted(() -> {
          Service service = client.services().withName(NAME).require();
          assertThat(service.getSpec().getSelector()).isEqualTo(Map.of(Names.POOLER, NAME));
          assertThat(service.getMetadata().getAnnotations())
              .containsKey("theirs")
              .doesNotContainKey("ours");
          assertThat(client.network().v1().networkPolicies().withName(NAME).get()).isNotNull();
        });
  }

  @Test
  void someoneElsesServiceIsLeftAlone() {
    Service theirs =
        client
            .resource(
                new ServiceBuilder().withNewMetadata().withName("taken").endMetadata().build())
            .create();

    poolers.create("taken", "{postgres: {hosts: [{host: 127.0.0.1}]}, auth: {authType: delegate}}");

    assertThat(poolers.await("taken", "Ready", "NameTaken").getMessage()).contains("Service taken");
    assertThat(client.services().withName("taken").get()).isEqualTo(theirs);
    assertThat(client.apps().deployments().withName("taken").get()).isNull();
    poolers.resource("taken").delete();
  }

  @Test
  void aRestartedOperatorRenewsCertificatesInRunningPods() throws Exception {
    String served = servedCertificate();
    List<String> pods = List.of(pod(0), pod(1));

    cluster.stopOperator();
    assertThat(shop.ask(pod(0), "SELECT 1")).isEqualTo("1");
    // Against this lifetime, the year that the certificates have left is too little.
    cluster.startOperator(Duration.ofDays(4 * 365));

    eventually().until(() -> !servedCertificate().equals(served));

    apply("limits: {defaultPoolSize: 7}");
    assertThat(List.of(pod(0), pod(1))).isEqualTo(pods);
  }

  /** The control port's serial number, as the operator would see it. */
  private static String servedCertificate() throws IOException {
    Certificates keys =
        Certificates.fromData(
                DesiredObjects.contentOf(client.secrets().withName("shop-pgweir-ca").require()))
            .orElseThrow();
    URI control =
        URI.create("tls://" + Poolers.address(poolers.pods(NAME).getFirst(), Names.CONTROL_PORT));
    try (var socket =
        (SSLSocket)
            keys.operatorContext()
                .getSocketFactory()
                .createSocket(control.getHost(), control.getPort())) {
      return ((X509Certificate) socket.getSession().getPeerCertificates()[0])
          .getSerialNumber()
          .toString();
    }
  }

  @Test
  void theDashboardAndTheAlertsUseOnlyRealMetrics() throws Exception {
    String scraped;
    // Pins and lag have series only while there is a pin and a standby.
    try (TestPostgres standby = TestPostgres.builder().startStandbyOf(shop.postgres());
        Connection pinned = shop.connect(pod(0))) {
      Shop.ask(pinned, "SELECT pg_advisory_lock(2)");
      apply(
          "databases: {reads: {dbname: %s, target: standby, hosts: [{host: %s, port: %d}]}}"
              .formatted(shop.database(), TestPostgres.HOST, standby.port()));
      shop.withDatabase("reads").ask(pod(0), "SELECT 1");
      String metrics = Poolers.address(poolers.pods(NAME).getFirst(), Names.HTTP_PORT);
      scraped =
          eventually()
                  .until(
                      () -> Poolers.fetch(metrics, PodContract.METRICS),
                      text -> text.contains("_lag_"))
              + cluster.operatorMetrics();
      apply("databases: null");
    }
    Path files = Path.of("../deploy/helm/pgweir/files");
    String queries =
        Files.readString(files.resolve("dashboard.json"))
            + Files.readString(files.resolve("alerts.yaml"));
    List<String> used =
        Pattern.compile("\\b(pgweir|process|jvm)_\\w+")
            .matcher(queries)
            .results()
            .map(match -> match.group())
            .distinct()
            .toList();

    assertThat(scraped.lines().map(line -> line.replaceFirst("[{ ].*", ""))).containsAll(used);
    assertThat(used).hasSizeGreaterThan(15);
  }
}
