package dev.pgweir.operator;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.pgweir.api.ConnectionPooler;
import dev.pgweir.api.ConnectionPoolerSpec;
import dev.pgweir.api.control.PodContract;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.SettingsModule;
import dev.pgweir.operator.control.PodFacts;
import dev.pgweir.operator.control.PodGroup;
import dev.pgweir.operator.control.Revisions;
import dev.pgweir.operator.desired.DesiredConfig;
import dev.pgweir.operator.desired.DesiredObjects;
import dev.pgweir.operator.desired.Names;
import dev.pgweir.operator.desired.Problem;
import dev.pgweir.operator.pki.Certificates;
import dev.pgweir.operator.status.Observation;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.apps.DeploymentCondition;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The reconcile of one ConnectionPooler, with what it remembers between runs. All of that can be
 * rebuilt from the cluster. Runs for one resource never overlap.
 */
final class ManagedPooler {
  private static final Logger LOG = LoggerFactory.getLogger(ManagedPooler.class);
  private static final Duration WHILE_UNSETTLED = Duration.ofMillis(200);
  private static final Duration AFTER_PROBLEM = Duration.ofSeconds(5);
  private static final int CONFLICT = 409;

  private final Names names;
  private final String uid;
  private final Watches watches;
  private final OperatorSettings settings;
  private final OperatorMetrics metrics;
  private final OwnedObjects owned;
  private final PodGroup pods;
  private final StatusWriter status;

  private @Nullable Revisions revisions;
  private @Nullable Certificates certificates;

  /** The first thing that went wrong in this run. */
  private @Nullable Problem problem;

  /** Whether this run met a conflict or a slow pod, so that it has nothing to report yet. */
  private boolean unsettled;

  ManagedPooler(
      ConnectionPooler resource,
      KubernetesClient client,
      Watches watches,
      OperatorSettings settings,
      ExecutorService threads,
      OperatorMetrics metrics) {
    this.names = Names.of(resource);
    this.uid = resource.getMetadata().getUid();
    this.watches = watches;
    this.settings = settings;
    this.metrics = metrics;
    this.owned = new OwnedObjects(client, watches, metrics, resource);
    this.pods = new PodGroup(threads, Instant.now());
    this.status = new StatusWriter(client, metrics, resource);
  }

  String uid() {
    return uid;
  }

  /** Returns how soon to run again. A step that fails does not stop the pods' shares being kept. */
  Duration reconcile(ConnectionPooler resource) {
    problem = null;
    unsettled = false;
    var objects = new DesiredObjects(resource);
    ConnectionPoolerSpec spec = readSpec(resource);
    attempt(this::recall);
    if (revisions != null) {
      attempt(() -> renewCertificates(objects));
    }
    if (revisions != null && certificates != null) {
      converge(spec, objects, revisions, certificates);
    }
    PoolerConfig config = revisions == null ? null : revisions.good();
    unsettled |= pods.awaitsFirstAnswer();
    if (!unsettled) {
      int replicas = spec != null ? spec.replicas() : replicasOf(config);
      var seen = new Observation(replicas, config, problem, pods.view(), deploymentFailure());
      String ca = certificates == null ? null : certificates.ca().certificatePem();
      attempt(() -> status.publish(resource, seen, ca));
    }
    return unsettled ? WHILE_UNSETTLED : config == null ? AFTER_PROBLEM : pods.nextPoll(config);
  }

  private void converge(
      @Nullable ConnectionPoolerSpec spec,
      DesiredObjects objects,
      Revisions history,
      Certificates keys) {
    List<PodFacts> running = PodFacts.of(names, watches.pods(names));
    pods.poll(running, keys, spec != null ? spec.replicas() : replicasOf(history.good()));
    if (spec != null) {
      attempt(() ->
          offer(DesiredConfig.of(spec, watches.userSecrets(names.namespace()), keys), history));
    }
    PoolerConfig good = history.good();
    if (good == null || pods.awaitsVerdict(history.newest())) {
      return;
    }
    // Scaling goes on while a Secret is missing, and control certificates are still renewed.
    int replicas = spec != null ? spec.replicas() : replicasOf(good);
    PoolerConfig kept =
        history.amend(
            DesiredConfig.kept(good, replicas, keys), pods.newestRevision(), Instant.now());
    // What the first push took back from one pod, this one can give to another.
    pods.push(kept, replicas);
    attempt(() -> {
      owned.ensure(objects.configSecret(kept));
      if (spec != null) {
        ensureWorkload(spec, objects, keys, kept);
      }
    });
  }

  /** Pushes before storing, so that a pod never boots from what running pods have refused. */
  private void offer(PoolerConfig content, Revisions history) {
    Instant now = Instant.now();
    PoolerConfig config = history.number(content, pods.newestRevision(), now);
    Optional<String> refusal = history.standingRefusal(now);
    if (refusal.isEmpty()) {
      refusal = pods.push(config, replicasOf(config));
      refusal.ifPresent(reason -> history.refused(reason, now));
    }
    if (refusal.isPresent()) {
      throw new Problem(
          "ConfigRefused",
          "The pods keep their last good configuration, as they refused this one: "
              + refusal.get());
    }
    // Pods that are all silent for a moment have not vouched for anything yet.
    if (history.good() != null
        && !config.equals(history.good())
        && pods.awaitsVerdict(config.revision())) {
      unsettled = true;
    } else {
      history.accepted(config);
    }
  }

  private void ensureWorkload(
      ConnectionPoolerSpec spec, DesiredObjects objects, Certificates keys, PoolerConfig stored) {
    owned.ensure(objects.service(spec.service()));
    if (spec.networkPolicy().enabled()) {
      owned.ensure(objects.networkPolicy(spec.networkPolicy(), settings.namespace()));
    } else {
      owned.remove(NetworkPolicy.class, names.name());
    }
    owned.ensure(objects.deployment(spec, settings.image(), keys, stored.listening().eventLoops()));
    if (spec.replicas() > 1) {
      owned.ensure(objects.disruptionBudget());
    } else {
      owned.remove(PodDisruptionBudget.class, names.name());
    }
  }

  private @Nullable ConnectionPoolerSpec readSpec(ConnectionPooler resource) {
    try {
      return resource.readSpec();
    } catch (IllegalArgumentException e) {
      problem = new Problem("InvalidSpec", e.getMessage());
      return null;
    }
  }

  /** Reads, once, what a former operator stored. After that, memory repairs the Secrets. */
  private void recall() {
    if (revisions != null) {
      return;
    }
    certificates = Certificates.fromData(stored(names.caSecret())).orElse(null);
    PoolerConfig config = null;
    String json = stored(names.configSecret()).get(PodContract.CONFIG_FILE);
    try {
      config = json == null ? null : SettingsModule.mapper().readValue(json, PoolerConfig.class);
    } catch (JsonProcessingException e) {
      // The exception would quote the content.
      LOG.warn(
          "{}/{} cannot be read and will be replaced", names.namespace(), names.configSecret());
    }
    revisions = new Revisions(config);
  }

  private Map<String, String> stored(String secret) {
    return owned.find(Secret.class, secret).map(DesiredObjects::contentOf).orElse(Map.of());
  }

  private void renewCertificates(DesiredObjects objects) {
    Certificates fresh =
        Certificates.fresh(
            certificates, names.serviceDnsNames(), settings.certificateLifetime(), Instant.now());
    owned.ensure(objects.caSecret(fresh));
    certificates = fresh;
  }

  private String deploymentFailure() {
    return watches
        .cached(Deployment.class, names.namespace(), names.name())
        .map(Deployment::getStatus)
        .stream()
        .flatMap(deployment -> deployment.getConditions().stream())
        .filter(condition ->
            condition.getType().equals("ReplicaFailure") && condition.getStatus().equals("True"))
        .map(DeploymentCondition::getMessage)
        .findAny()
        .orElse("");
  }

  private static int replicasOf(@Nullable PoolerConfig config) {
    return config == null ? 1 : config.fleet().share().replicas();
  }

  private void attempt(Runnable step) {
    try {
      step.run();
    } catch (Problem found) {
      problem = requireNonNullElse(problem, found);
    } catch (KubernetesClientException e) {
      if (e.getCode() == CONFLICT) {
        unsettled = true;
        return;
      }
      String cause =
          e.getStatus() != null ? e.getStatus().getMessage() : String.valueOf(e.getCause());
      LOG.warn("{}/{}: {}", names.namespace(), names.name(), cause);
      metrics.failed();
      problem =
          requireNonNullElse(
              problem, new Problem("ApiRefused", "The API server refused a request: " + cause));
    }
  }
}
