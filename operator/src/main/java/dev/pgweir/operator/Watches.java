package dev.pgweir.operator;

import static java.util.Objects.requireNonNull;

import dev.pgweir.api.ConnectionPooler;
import dev.pgweir.operator.desired.Names;
import dev.pgweir.operator.desired.UserSecrets;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.javaoperatorsdk.operator.api.config.informer.InformerEventSourceConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.processing.event.ResourceID;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import io.javaoperatorsdk.operator.processing.event.source.informer.InformerEventSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The operator's caches of other objects. Each is selected by label, so none holds a whole cluster.
 */
final class Watches {
  private static final List<Class<? extends HasMetadata>> OWNED =
      List.of(
          Secret.class,
          Service.class,
          Deployment.class,
          PodDisruptionBudget.class,
          NetworkPolicy.class);
  private static final String BY_POOLER = "pooler";
  private static final String BY_SECRET = "secret";

  private final Map<Class<?>, InformerEventSource<?, ConnectionPooler>> owned = new HashMap<>();
  private final InformerEventSource<Pod, ConnectionPooler> pods;
  private final InformerEventSource<Secret, ConnectionPooler> userSecrets;

  Watches(EventSourceContext<ConnectionPooler> context) {
    OWNED.forEach(type -> owned.put(type, labelled(type, context)));
    pods = labelled(Pod.class, context);
    pods.addIndexer(BY_POOLER, pod -> poolerOf(pod).stream().map(Watches::key).toList());

    var poolers = context.getPrimaryCache();
    poolers.addIndexer(BY_SECRET, pooler -> secretsOf(pooler).stream().map(Watches::key).toList());
    userSecrets =
        new InformerEventSource<>(
            InformerEventSourceConfiguration.from(Secret.class, ConnectionPooler.class)
                .withName("user-secrets")
                .withLabelSelector(ConnectionPooler.SECRET_LABEL + "=true")
                .withPrimaryToSecondaryMapper(Watches::secretsOf)
                .withSecondaryToPrimaryMapper(secret ->
                    poolers.byIndex(BY_SECRET, key(ResourceID.fromResource(secret))).stream()
                        .map(ResourceID::fromResource)
                        .collect(Collectors.toSet()))
                .build(),
            context);
  }

  private static <R extends HasMetadata> InformerEventSource<R, ConnectionPooler> labelled(
      Class<R> type, EventSourceContext<ConnectionPooler> context) {
    return new InformerEventSource<>(
        InformerEventSourceConfiguration.from(type, ConnectionPooler.class)
            .withName(type.getSimpleName())
            .withLabelSelector(Names.MANAGED_BY + "=" + Names.MANAGER + "," + Names.POOLER)
            .withSecondaryToPrimaryMapper(Watches::poolerOf)
            .build(),
        context);
  }

  private static Set<ResourceID> poolerOf(HasMetadata object) {
    String name = object.getMetadata().getLabels().get(Names.POOLER);
    return name == null
        ? Set.of()
        : Set.of(new ResourceID(name, object.getMetadata().getNamespace()));
  }

  private static Set<ResourceID> secretsOf(ConnectionPooler pooler) {
    try {
      return UserSecrets.namedBy(pooler.readSpec()).stream()
          .map(name -> new ResourceID(name, pooler.getMetadata().getNamespace()))
          .collect(Collectors.toSet());
    } catch (IllegalArgumentException reportedByTheReconcile) {
      return Set.of();
    }
  }

  private static String key(ResourceID id) {
    return id.getNamespace().orElse("") + "/" + id.getName();
  }

  List<EventSource<?, ConnectionPooler>> sources() {
    var sources = new ArrayList<EventSource<?, ConnectionPooler>>(owned.values());
    sources.add(pods);
    sources.add(userSecrets);
    return sources;
  }

  <R extends HasMetadata> Optional<R> cached(Class<R> type, String namespace, String name) {
    return requireNonNull(owned.get(type)).get(new ResourceID(name, namespace)).map(type::cast);
  }

  List<Pod> pods(Names names) {
    return pods.byIndex(BY_POOLER, key(new ResourceID(names.name(), names.namespace())));
  }

  UserSecrets userSecrets(String namespace) {
    return new UserSecrets(name -> userSecrets.get(new ResourceID(name, namespace)));
  }
}
