package dev.pgweir.operator.cluster;

import static dev.pgweir.operator.support.Poolers.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pgweir.api.ConnectionPooler;
import dev.pgweir.api.control.PodContract;
import dev.pgweir.operator.desired.DesiredObjects;
import dev.pgweir.operator.desired.Names;
import dev.pgweir.operator.pki.Certificates;
import dev.pgweir.operator.pki.Identity;
import dev.pgweir.operator.support.Poolers;
import dev.pgweir.operator.support.Shop;
import dev.pgweir.testkit.TestPostgres;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import java.io.IOException;
import java.io.InputStream;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.FutureTask;
import java.util.function.Consumer;
import javax.net.ssl.HttpsURLConnection;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One pooler with two pods, edited while it serves. */
class LiveEditIT extends ClusterTestBase {
  private static final int CLIENTS = 12;

  @BeforeAll
  void applyTheExample() {
    start("{}");
    kubectl("wait", "--for=condition=Ready", "connectionpooler/shop", "--timeout=60s");
  }

  @AfterEach
  void restoreTheSpec() {
    poolers.edit(
        NAME,
        "{poolMode: transaction, limits: {defaultPoolSize: 20}, tls: null, auth: {authType: null, authUser: null, userSecrets: [shop-app]}}");
    poolers.await(NAME, "ConfigApplied", "True");
  }

  private void apply(String edit, Object... arguments) {
    poolers.edit(NAME, edit, arguments);
    poolers.await(NAME, "ConfigApplied", "True");
  }

  private ProcessBuilder pgbench(String arguments) {
    var command =
        new ProcessBuilder(
            "pgbench -h %s -U %s %s %s"
                .formatted(serviceAddress(NAME), shop.user(), arguments, shop.database())
                .split(" "));
    command.environment().put("PGPASSWORD", shop.password());
    return command;
  }

  @Test
  void pgbenchRunsThroughChangesOfModeAndSize() throws Exception {
    List<String> before = processes();
    run(pgbench("-i"));
    apply("poolMode: session");
    ProcessBuilder load = pgbench("-c " + CLIENTS + " -T 20 -R 200 -M prepared");
    var output = new FutureTask<>(() -> run(load));
    Thread.ofPlatform().start(output);
    try (var servers = new Sampler(shop)) {
      servers.time(() -> {}, count -> count >= CLIENTS);
      long down =
          servers.time(
              () -> poolers.edit(NAME, "{poolMode: transaction, limits: {defaultPoolSize: 2}}"),
              count -> count <= 4);
      poolers.await(NAME, "ConfigApplied", "True");
      long up =
          servers.time(
              () -> poolers.edit(NAME, "{poolMode: session, limits: {defaultPoolSize: 20}}"),
              count -> count >= CLIENTS);
      figure(
          "pg_stat_activity followed the edit to transaction mode in %d ms, and back in %d ms"
              .formatted(down, up));

      for (int size = 22; size >= 3; size--) {
        poolers.edit(NAME, "{poolMode: transaction, limits: {defaultPoolSize: %d}}", size);
      }
      poolers.await(NAME, "ConfigApplied", "True");
      servers.time(() -> {}, count -> count <= 6);
    }

    assertThat(output.get())
        .contains("number of failed transactions: 0 ")
        .doesNotContain("aborted");
    assertThat(processes()).isEqualTo(before);
    assertThat(kubectl("get", "poolers"))
        .containsPattern(
            "NAME +MODE +READY +APPLIED +POSTGRES +AGE\nshop +transaction +2/2 +True +True ");
  }

  @Test
  void everyEditIsConfirmed() {
    var edited = new ConcurrentHashMap<Long, Long>();
    var millis = new ConcurrentHashMap<Long, Double>();
    Consumer<ConnectionPooler> clock =
        pooler -> {
          long generation = pooler.getMetadata().getGeneration();
          long start = edited.computeIfAbsent(generation, _ -> System.nanoTime());
          pooler
              .getStatus()
              .condition("ConfigApplied")
              .filter(applied ->
                  applied.getObservedGeneration() == generation
                      && applied.getStatus().equals("True"))
              .ifPresent(_ -> millis.putIfAbsent(generation, (System.nanoTime() - start) / 1e6));
        };
    var times = new ArrayList<Double>();
    try (var _ =
        poolers
            .resource(NAME)
            .inform(
                new ResourceEventHandler<>() {
                  @Override
                  public void onAdd(ConnectionPooler pooler) {}

                  @Override
                  public void onUpdate(ConnectionPooler former, ConnectionPooler pooler) {
                    clock.accept(pooler);
                  }

                  @Override
                  public void onDelete(ConnectionPooler pooler, boolean unknown) {}
                })) {
      for (int edit = 0; edit < 100; edit++) {
        long generation = poolers.edit(NAME, "limits: {defaultPoolSize: %d}", 100 + edit);
        times.add(eventually().until(() -> millis.get(generation), Objects::nonNull));
      }
    }
    Collections.sort(times);
    assertThat(times).hasSize(100);
    figure(
        "from the event of an edit to the event of ConfigApplied, over 100 edits: p50 %.0f ms, p99 %.0f ms"
            .formatted(times.get(49), times.get(98)));
  }

  @Test
  void aUserCreatedLaterLogsInByLookupAndByDelegation() throws SQLException {
    poolers.login("lookup", TestPostgres.USER, TestPostgres.PASSWORD);
    apply("auth: {userSecrets: [lookup], authUser: %s}", TestPostgres.USER);
    Shop looked = Shop.on(postgres);
    assertThat(looked.ask(service(), "SELECT current_user")).isEqualTo(looked.user());

    apply("auth: {userSecrets: null, authUser: null, authType: delegate}");
    Shop delegated = Shop.on(postgres);
    assertThat(delegated.ask(service(), "SELECT current_user")).isEqualTo(delegated.user());
    assertThatThrownBy(() -> delegated.withPassword("wrong").connect(service()))
        .hasMessageContaining("authentication failed");
  }

  @Test
  void aCertificateAndAPasswordRotateUnderLoad(@TempDir Path folder) throws Exception {
    List<String> before = processes();
    assertThat(verified(folder, poolers.status(NAME).caCertificate())).isEqualTo("1");
    try (var load = new Transfers(shop, service(), CLIENTS)) {
      apply("limits: {defaultPoolSize: 10}");
      for (int round = 0; round < 2; round++) {
        Certificates issued =
            Certificates.fresh(null, List.of("shop"), Duration.ofDays(1), Instant.now());
        poolers.secret(
            "shop-tls",
            Map.of(
                "tls.crt",
                issued.service().certificatePem(),
                "tls.key",
                issued.service().keyPem()));
        apply("tls: {certificateSecret: shop-tls}");
        eventually()
            .ignoreExceptions()
            .until(() -> verified(folder, issued.ca().certificatePem()), "1"::equals);
        load.awaitProgress();
      }

      Shop former = shop;
      shop = shop.withPassword("rotated");
      postgres.sql("postgres", "ALTER ROLE " + shop.user() + " PASSWORD 'rotated'");
      long start = System.nanoTime();
      poolers.login("shop-app", shop.user(), shop.password());
      for (Pod pod : poolers.pods(NAME)) {
        eventually()
            .ignoreExceptions()
            .until(
                () -> shop.ask(Poolers.address(pod, Names.CLIENT_PORT), "SELECT 1"), "1"::equals);
      }
      figure(
          "a rotated password logged in at both pods after %d ms"
              .formatted((System.nanoTime() - start) / 1_000_000));
      assertThatThrownBy(() -> former.connect(service()))
          .hasMessageContaining("authentication failed");
      load.awaitProgress();

      load.assertCommittedOn(postgres);
      assertThat(load.cut).isEmpty();
      assertThat(load.refused).isEmpty();
    }
    assertThat(processes()).isEqualTo(before);
  }

  private String verified(Path folder, String ca) throws IOException, SQLException {
    String url =
        shop.url(service())
            + "&sslmode=verify-ca&sslrootcert="
            + Files.writeString(folder.resolve("ca.crt"), ca);
    try (Connection connection = DriverManager.getConnection(url, shop.user(), shop.password())) {
      return Shop.ask(connection, "SELECT 1");
    }
  }

  @Test
  void aPodThatOnlyCopiesTheLabelsIsSentNothing() {
    Pod real = poolers.pods(NAME).getFirst();
    Pod copy =
        new PodBuilder()
            .withMetadata(
                new ObjectMetaBuilder()
                    .withName("copy")
                    .withLabels(new Names(NAME, namespace).labels())
                    .build())
            .withSpec(real.getSpec())
            .editSpec()
            .withTerminationGracePeriodSeconds(0L)
            .editFirstContainer()
            .withImage(System.getProperty("cluster.busybox", "localhost/busybox:1"))
            .withCommand("nc", "-l", "-p", String.valueOf(PodContract.CONTROL_PORT))
            .withArgs(List.of())
            .withStdin(true)
            .withVolumeMounts(List.of())
            .withStartupProbe(null)
            .withLivenessProbe(null)
            .editSecurityContext()
            .withRunAsUser(1000L)
            .endSecurityContext()
            .endContainer()
            .endSpec()
            .build();
    client.resource(copy).create();
    eventually().until(() -> client.resource(copy).get().getStatus().getPhase(), "Running"::equals);

    apply("limits: {defaultPoolSize: 9}");

    assertThat(client.pods().withName("copy").getLog()).isEmpty();
    assertThat(poolers.status(NAME).replicas()).isEqualTo(2);
    client.resource(copy).delete();
    eventually().until(() -> client.resource(copy).get() == null);
  }

  @Test
  void theControlPortAnswersOnlyTheOperatorsCertificate() throws IOException {
    String control = Poolers.address(poolers.pods(NAME).getFirst(), Names.CONTROL_PORT);
    Certificates own =
        Certificates.fromData(
                DesiredObjects.contentOf(client.secrets().withName("shop-pgweir-ca").require()))
            .orElseThrow();
    Certificates other = Certificates.fresh(null, List.of(), Duration.ofDays(1), Instant.now());

    assertThat(report(control, own, own.operator())).contains("revision");
    assertThatThrownBy(() -> Poolers.fetch(control, PodContract.REPORT))
        .isInstanceOf(IOException.class);
    assertThatThrownBy(() -> report(control, own, other.operator()))
        .isInstanceOf(IOException.class);
    assertThatThrownBy(() -> report(control, own, own.pod())).isInstanceOf(IOException.class);
  }

  private static String report(String address, Certificates trusted, Identity caller)
      throws IOException {
    var call =
        (HttpsURLConnection)
            URI.create("https://" + address + PodContract.REPORT)
                .toURL()
                .openConnection(Proxy.NO_PROXY);
    call.setSSLSocketFactory(
        new Certificates(trusted.ca(), caller, caller, caller)
            .operatorContext()
            .getSocketFactory());
    call.setHostnameVerifier((_, session) -> session.isValid());
    try (InputStream body = call.getInputStream()) {
      return new String(body.readAllBytes(), UTF_8);
    }
  }
}
