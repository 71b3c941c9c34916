package dev.pgweir.operator.cluster;

import static dev.pgweir.operator.support.Poolers.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.pgweir.api.ConnectionPooler;
import dev.pgweir.operator.support.Poolers;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** One small node cannot run 200 poolers, so their pods exist but are never scheduled. */
class TwoHundredResourcesIT extends ClusterTestBase {
  private static final int RESOURCES = 200;

  @Test
  void twoHundredResourcesFitInTheOperatorsMemoryLimitAndCauseNoWritesWhenIdle()
      throws IOException {
    Pod operator = operatorPods().getFirst();
    for (int i = 0; i < RESOURCES; i++) {
      poolers.create(
          "p" + i,
          "{postgres: {hosts: [{host: %s}]}, auth: {userSecrets: [shop-app]}, pods: {nodeSelector: {absent: node}}}",
          host);
    }
    eventually()
        .atMost(Duration.ofMinutes(5))
        .pollInterval(Duration.ofSeconds(3))
        .until(this::reported, count -> count == RESOURCES);

    // Each resource is reconciled every five seconds, so this covers three rounds.
    var writes = new AtomicReference<>(-1.0);
    eventually()
        .pollInterval(Duration.ofSeconds(1))
        .during(Duration.ofSeconds(15))
        .until(() -> {
          double now = sum(operator, "pgweir_operator_api_writes_total");
          return writes.getAndSet(now) == now;
        });

    Pod after = operatorPods().getFirst();
    assertThat(after.getSpec().getContainers().getFirst().getResources().getLimits())
        .containsEntry("memory", new Quantity("256Mi"));
    assertThat(after.getStatus().getContainerStatuses())
        .isEqualTo(operator.getStatus().getContainerStatuses());
    JsonNode usage =
        new ObjectMapper()
            .readTree(
                client.raw(
                    "/api/v1/nodes/" + after.getSpec().getNodeName() + "/proxy/stats/summary"));
    for (JsonNode pod : usage.path("pods")) {
      if (pod.at("/podRef/uid").asText().equals(after.getMetadata().getUid())) {
        figure(
            "the operator's working set with %d resources: %d MiB"
                .formatted(RESOURCES, pod.at("/memory/workingSetBytes").asLong() >> 20));
      }
    }
  }

  private long reported() {
    return client.resources(ConnectionPooler.class).list().getItems().stream()
        .flatMap(pooler -> Stream.ofNullable(pooler.getStatus()))
        .filter(
            status -> status.condition("Ready").orElseThrow().getReason().equals("PodsCannotStart"))
        .count();
  }

  private static double sum(Pod operator, String metric) throws IOException {
    return Poolers.fetch(Poolers.address(operator, "metrics"), "/metrics")
        .lines()
        .filter(line -> line.startsWith(metric))
        .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
        .sum();
  }
}
