package dev.pgweir.operator.cluster;

import static dev.pgweir.operator.support.Poolers.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.pgweir.api.ConnectionPooler;
import dev.pgweir.api.control.PodContract;
import dev.pgweir.operator.support.Poolers;
import dev.pgweir.operator.support.Shop;
import dev.pgweir.testkit.TestPostgres;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.NamespaceBuilder;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.readiness.Readiness;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestInstance.Lifecycle;

/** Gives a test class a namespace under the restricted Pod Security profile, and a PostgreSQL. */
@TestInstance(Lifecycle.PER_CLASS)
abstract class ClusterTestBase {
  static final String NAME = "shop";
  static final String OPERATOR = "pgweir-operator";
  static final String OPERATOR_NAMESPACE = "pgweir-system";

  /** This machine's address, as pods see it. */
  final String host = property("cluster.host");

  final String namespace = "pgweir-test-" + UUID.randomUUID().toString().substring(0, 8);
  KubernetesClient client;
  Poolers poolers;
  TestPostgres postgres;
  Shop shop;

  static String property(String name) {
    return requireNonNull(System.getProperty(name), "set -D" + name);
  }

  TestPostgres.Builder reachablePostgres() {
    return TestPostgres.builder()
        .set("listen_addresses", TestPostgres.HOST + "," + host)
        .hba("host all all all scram-sha-256");
  }

  @BeforeAll
  void prepare() {
    Config config = Config.fromKubeconfig(new File(property("cluster.kubeconfig")));
    config.setNamespace(namespace);
    client = new KubernetesClientBuilder().withConfig(config).build();
    var labelled =
        new ObjectMetaBuilder()
            .withName(namespace)
            .addToLabels("pod-security.kubernetes.io/enforce", "restricted");
    client.resource(new NamespaceBuilder().withMetadata(labelled.build()).build()).create();
    poolers = new Poolers(client, namespace);
    postgres = reachablePostgres().start();
    shop = Shop.on(postgres);
    poolers.login("shop-app", shop.user(), shop.password());
  }

  @AfterEach
  void restoreTheOperator() {
    scaleOperator(1);
  }

  @AfterAll
  void cleanUp() {
    client.resources(ConnectionPooler.class).delete();
    client.namespaces().withName(namespace).delete();
    client.close();
    postgres.close();
  }

  /** Applies the transaction example with these changes, and waits for its pods. */
  @SuppressWarnings("AnnotateFormatMethod")
  void start(String changes, Object... arguments) {
    ConnectionPooler pooler =
        poolers.read(Poolers.EXAMPLES.resolve("transaction.yaml"), host, postgres.port());
    try {
      new YAMLMapper().readerForUpdating(pooler.getSpec()).readValue(changes.formatted(arguments));
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException(e);
    }
    poolers.create(pooler);
    awaitServing(NAME);
  }

  /** Also waits for the Service, whose rules follow the pods' readiness a moment later. */
  void awaitServing(String name) {
    poolers.awaitSettled(name);
    eventually()
        .ignoreExceptions()
        .until(() -> {
          try (var socket = new Socket()) {
            socket.connect(
                new InetSocketAddress(serviceAddress(name), PodContract.CLIENT_PORT), 1000);
            return true;
          }
        });
  }

  String serviceAddress(String name) {
    return client.services().withName(name).require().getSpec().getClusterIP();
  }

  String service() {
    return serviceAddress(NAME) + ":" + PodContract.CLIENT_PORT;
  }

  /** Each pod's name and restart count. */
  List<String> processes() {
    return poolers.pods(NAME).stream()
        .map(pod ->
            pod.getMetadata().getName()
                + "/"
                + pod.getStatus().getContainerStatuses().stream()
                    .mapToInt(ContainerStatus::getRestartCount)
                    .sum())
        .toList();
  }

  List<Pod> operatorPods() {
    return client
        .pods()
        .inNamespace(OPERATOR_NAMESPACE)
        .withLabel("app.kubernetes.io/name", OPERATOR)
        .list()
        .getItems();
  }

  void scaleOperator(int replicas) {
    client.apps().deployments().inNamespace(OPERATOR_NAMESPACE).withName(OPERATOR).scale(replicas);
    eventually()
        .until(
            this::operatorPods,
            pods -> pods.size() == replicas && pods.stream().allMatch(Readiness::isPodReady));
  }

  String kubectl(String... arguments) {
    return tool("kubectl", arguments);
  }

  /** Runs kubectl or helm against this test's cluster and namespace. */
  String tool(String program, String... arguments) {
    var command =
        new ArrayList<>(
            List.of(
                program, "--kubeconfig", property("cluster.kubeconfig"), "--namespace", namespace));
    command.addAll(List.of(arguments));
    return run(new ProcessBuilder(command));
  }

  /** The output of a command, which must succeed. */
  static String run(ProcessBuilder command) {
    try {
      Process process = command.redirectErrorStream(true).start();
      String output = new String(process.getInputStream().readAllBytes(), UTF_8);
      assertThat(process.onExit().join().exitValue())
          .as("%s:%n%s", command.command(), output)
          .isZero();
      return output;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Prints a measurement. Tests do not assert speed. */
  static void figure(String text) {
    System.out.println("figure: " + text);
  }
}
