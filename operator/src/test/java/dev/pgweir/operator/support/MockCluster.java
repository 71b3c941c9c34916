package dev.pgweir.operator.support;

import static java.util.Objects.requireNonNull;

import dev.pgweir.operator.OperatorSettings;
import dev.pgweir.operator.PgweirOperator;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.server.mock.KubernetesCrudDispatcher;
import io.fabric8.kubernetes.client.server.mock.KubernetesMockServer;
import io.fabric8.mockwebserver.Context;
import io.fabric8.mockwebserver.MockWebServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Set;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/** The real operator against fabric8's mock API server, with processes standing in for pods. */
public final class MockCluster implements AutoCloseable {
  private static final String NAMESPACE = "default";

  /** Held here, as a logger that nobody holds forgets its level. */
  private static final Logger REQUEST_LOG = Logger.getLogger("io.fabric8.mockwebserver");

  private final KubernetesMockServer server;
  private final KubernetesClient client;
  private final StandInPods pods;
  private @Nullable PgweirOperator operator;

  public MockCluster() throws IOException {
    REQUEST_LOG.setLevel(Level.WARNING);
    server =
        new KubernetesMockServer(
            new Context(),
            new MockWebServer(),
            new HashMap<>(),
            new KubernetesCrudDispatcher(),
            false);
    server.init(InetAddress.getLoopbackAddress(), 0);
    client = new KubernetesClientBuilder().withConfig(config()).build();
    client.resource(Files.readString(Path.of("../deploy/crd/connectionpoolers.yaml"))).create();
    pods = new StandInPods(client, NAMESPACE);
    startOperator(Duration.ofDays(365));
  }

  /** Starts from nothing, so that no kubeconfig or proxy is picked up. */
  private Config config() {
    return new ConfigBuilder(Config.empty())
        .withMasterUrl("http://127.0.0.1:" + server.getPort())
        .withNamespace(NAMESPACE)
        .withHttp2Disable(true)
        .build();
  }

  public Poolers poolers() {
    return new Poolers(client, NAMESPACE);
  }

  public void startOperator(Duration certificateLifetime) throws IOException {
    var settings =
        new OperatorSettings(
            "localhost/pgweir:test",
            "pgweir-system",
            Set.of(),
            /* leaderElection= */ false,
            new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
            certificateLifetime);
    operator = new PgweirOperator(config(), settings);
    operator.start();
  }

  public void stopOperator() {
    if (operator != null) {
      operator.close();
      operator = null;
    }
  }

  public String operatorMetrics() throws IOException {
    return Poolers.fetch("127.0.0.1:" + requireNonNull(operator).httpPort(), "/metrics");
  }

  @Override
  public void close() throws IOException {
    stopOperator();
    pods.close();
    client.close();
    server.destroy();
  }
}
