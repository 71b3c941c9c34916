package dev.pgweir.operator;

import dev.pgweir.api.ConnectionPooler;
import dev.pgweir.api.ConnectionPoolerStatus;
import dev.pgweir.operator.desired.Names;
import dev.pgweir.operator.status.Finding;
import dev.pgweir.operator.status.Observation;
import dev.pgweir.operator.status.StatusLog;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.EventBuilder;
import io.fabric8.kubernetes.api.model.EventSourceBuilder;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.ObjectReferenceBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Writes one resource's status, and an event for each warning that begins. */
final class StatusWriter {
  private static final Logger LOG = LoggerFactory.getLogger(StatusWriter.class);

  private final KubernetesClient client;
  private final OperatorMetrics metrics;
  private final StatusLog log;

  StatusWriter(KubernetesClient client, OperatorMetrics metrics, ConnectionPooler resource) {
    this.client = client;
    this.metrics = metrics;
    this.log = new StatusLog(resource.getStatus());
  }

  void publish(ConnectionPooler resource, Observation seen, @Nullable String caCertificate) {
    Names names = Names.of(resource);
    Instant now = Instant.now();
    metrics.found(names, seen.findings());
    log.next(names, resource.getMetadata().getGeneration(), seen, caCertificate, now)
        .ifPresent(update -> {
          patch(resource, update.status());
          log.wrote(update.status(), now);
          update.warnings().forEach(warning -> announce(resource, warning, now));
        });
  }

  /** A patch without a resource version, which an edit of the spec cannot conflict with. */
  private void patch(ConnectionPooler resource, ConnectionPoolerStatus status) {
    List<Map<String, Object>> steps =
        List.of(
            Map.of("op", "test", "path", "/metadata/uid", "value", resource.getMetadata().getUid()),
            Map.of("op", "add", "path", "/status", "value", status));
    metrics.wrote(resource.getKind());
    client
        .resource(resource)
        .subresource("status")
        .patch(PatchContext.of(PatchType.JSON), client.getKubernetesSerialization().asJson(steps));
  }

  private void announce(ConnectionPooler resource, Finding warning, Instant now) {
    ObjectMeta metadata = resource.getMetadata();
    LOG.warn(
        "{}/{}: {}: {}",
        metadata.getNamespace(),
        metadata.getName(),
        warning.reason(),
        warning.message().replaceAll("\\p{Cntrl}", " "));
    String time = now.truncatedTo(ChronoUnit.SECONDS).toString();
    Event event =
        new EventBuilder()
            .withMetadata(
                new ObjectMetaBuilder()
                    .withName(metadata.getName() + "." + UUID.randomUUID())
                    .withNamespace(metadata.getNamespace())
                    .build())
            .withInvolvedObject(
                new ObjectReferenceBuilder()
                    .withApiVersion(resource.getApiVersion())
                    .withKind(resource.getKind())
                    .withNamespace(metadata.getNamespace())
                    .withName(metadata.getName())
                    .withUid(metadata.getUid())
                    .build())
            .withType("Warning")
            .withReason(warning.reason())
            .withMessage(warning.message())
            .withSource(new EventSourceBuilder().withComponent(Names.MANAGER).build())
            .withFirstTimestamp(time)
            .withLastTimestamp(time)
            .withCount(1)
            .build();
    metrics.wrote(event.getKind());
    client.resource(event).create();
  }
}
