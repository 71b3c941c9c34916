package dev.pgweir.operator;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.pgweir.operator.desired.Names;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.javaoperatorsdk.operator.Operator;
import io.javaoperatorsdk.operator.api.config.LeaderElectionConfigurationBuilder;
import io.javaoperatorsdk.operator.health.InformerHealthIndicator;
import io.javaoperatorsdk.operator.health.InformerWrappingEventSourceHealthIndicator;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** The running operator: its client, its controller and its HTTP port. */
public final class PgweirOperator implements AutoCloseable {
  /** A safety net: each reconcile asks for the next one within seconds. */
  private static final Duration RESYNC = Duration.ofMinutes(2);

  private final ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
  private final OperatorMetrics metrics = new OperatorMetrics();
  private final Operator operator;
  private final HttpServer http;
  private volatile boolean started;

  /** Field ownership is most of an object's size, and an update that leaves it out keeps it. */
  @JsonIgnoreProperties("managedFields")
  private abstract static class WithoutManagedFields {}

  public PgweirOperator(Config cluster, OperatorSettings settings) throws IOException {
    var mapper = new ObjectMapper().addMixIn(ObjectMeta.class, WithoutManagedFields.class);
    KubernetesClient client =
        new KubernetesClientBuilder()
            // A reconcile that waits out retries would let its pods' leases run out.
            .withConfig(new ConfigBuilder(cluster).withRequestRetryBackoffLimit(1).build())
            .withKubernetesSerialization(new KubernetesSerialization(mapper, true))
            .build();
    operator =
        new Operator(options -> {
          options
              .withKubernetesClient(client)
              .withExecutorService(Executors.newVirtualThreadPerTaskExecutor());
          if (settings.leaderElection()) {
            options.withLeaderElectionConfiguration(
                LeaderElectionConfigurationBuilder.aLeaderElectionConfiguration(Names.MANAGER)
                    .withLeaseNamespace(settings.namespace())
                    .build());
          }
        });
    operator.register(
        new PoolerReconciler(settings, threads, metrics),
        options -> {
          options.withReconciliationMaxInterval(RESYNC).withTriggerReconcilerOnAllEvents(true);
          if (!settings.watched().isEmpty()) {
            options.settingNamespaces(settings.watched());
          }
        });
    http = HttpServer.create(settings.http(), 0);
    http.setExecutor(threads);
    http.createContext("/livez", exchange -> probe(exchange, isHealthy()));
    http.createContext("/readyz", exchange -> probe(exchange, started));
    http.createContext("/metrics", metrics::serve);
  }

  public void start() {
    http.start();
    operator.start();
    started = true;
  }

  public int httpPort() {
    return http.getAddress().getPort();
  }

  /** A watch that has stopped for good needs a restart. One that waits to lead has none yet. */
  private boolean isHealthy() {
    return !metrics.hasReconciled()
        || operator
            .getRuntimeInfo()
            .unhealthyInformerWrappingEventSourceHealthIndicator()
            .values()
            .stream()
            .flatMap(sources -> sources.values().stream())
            .<InformerWrappingEventSourceHealthIndicator<?>>map(source -> source)
            .flatMap(source -> source.informerHealthIndicators().values().stream())
            .allMatch(InformerHealthIndicator::isRunning);
  }

  private static void probe(HttpExchange exchange, boolean good) throws IOException {
    try (exchange) {
      exchange.sendResponseHeaders(good ? 200 : 503, -1);
    }
  }

  @Override
  public void close() {
    operator.stop();
    http.stop(0);
    threads.shutdownNow();
  }
}
