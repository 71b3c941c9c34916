package dev.pgweir.operator;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.pgweir.api.ConnectionPooler;
import dev.pgweir.operator.desired.Problem;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.PodTemplateSpec;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.UUID;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;

/**
 * Keeps one resource's objects as they should be, and touches none that it does not own.
 *
 * <p>An object is written when what is wanted, or what is there, differs from the last write.
 * Comparing with the API server's own answer catches any drift, and yet starts no fight with its
 * defaults or with a webhook. Labels and annotations that others have added are left alone.
 */
final class OwnedObjects {
  /** Lists the label and annotation keys that the operator set, so that it can remove them. */
  private static final String OWN_KEYS = "pgweir.dev/own-keys";

  /**
   * Bounds the requests of a burst of new resources. Reconciles themselves are not bounded, so the
   * others go on renewing their pods' shares meanwhile.
   */
  private static final Semaphore REQUESTS = new Semaphore(16, true);

  private record Written(UUID wanted, UUID answered, long version) {}

  private final KubernetesClient client;
  private final Watches watches;
  private final OperatorMetrics metrics;
  private final String namespace;
  private final String ownerUid;
  private final Map<String, Written> written = new HashMap<>();

  OwnedObjects(
      KubernetesClient client, Watches watches, OperatorMetrics metrics, ConnectionPooler owner) {
    this.client = client;
    this.watches = watches;
    this.metrics = metrics;
    this.namespace = owner.getMetadata().getNamespace();
    this.ownerUid = owner.getMetadata().getUid();
  }

  /**
   * The object, asking the API server if the cache lacks it: it may be new or have lost its labels.
   *
   * @throws Problem if it belongs to someone else
   */
  <R extends HasMetadata> Optional<R> find(Class<R> type, String name) {
    Optional<R> found =
        watches
            .cached(type, namespace, name)
            .or(() ->
                Optional.ofNullable(
                    inTurn(client.resources(type).inNamespace(namespace).withName(name)::get)));
    if (found.isPresent() && !found.get().hasOwnerReferenceFor(ownerUid)) {
      throw new Problem(
          "NameTaken",
          "%s %s exists and does not belong to this ConnectionPooler. Delete it, or choose another name."
              .formatted(type.getSimpleName(), name));
    }
    return found;
  }

  void ensure(HasMetadata wanted) {
    String key = wanted.getKind() + "/" + wanted.getMetadata().getName();
    ObjectMeta own = new ObjectMetaBuilder(wanted.getMetadata()).build();
    UUID wish = digest(wanted, own);
    HasMetadata actual = find(wanted.getClass(), own.getName()).orElse(null);
    Written last = written.get(key);
    if (actual != null
        && last != null
        && last.wanted().equals(wish)
        && (version(actual) <= last.version() || last.answered().equals(digest(actual, own)))) {
      return;
    }
    listOwnKeys(wanted.getMetadata());
    if (wanted instanceof Deployment deployment) {
      listOwnKeys(deployment.getSpec().getTemplate().getMetadata());
    }
    metrics.wrote(wanted.getKind());
    HasMetadata answer =
        inTurn(
            actual == null
                ? client.resource(wanted)::create
                : client.resource(over(actual, wanted))::update);
    written.put(key, new Written(wish, digest(answer, own), version(answer)));
  }

  void remove(Class<? extends HasMetadata> type, String name) {
    watches
        .cached(type, namespace, name)
        .filter(object -> object.hasOwnerReferenceFor(ownerUid) && !object.isMarkedForDeletion())
        .ifPresent(object -> {
          metrics.wrote(object.getKind());
          client.resource(object).delete();
        });
  }

  private static <T> T inTurn(Supplier<T> request) {
    REQUESTS.acquireUninterruptibly();
    try {
      return request.get();
    } finally {
      REQUESTS.release();
    }
  }

  /** The wanted object, with what others may rightly have added to the actual one. */
  private static HasMetadata over(HasMetadata actual, HasMetadata wanted) {
    wanted.setMetadata(over(actual.getMetadata(), wanted.getMetadata()));
    if (actual instanceof Deployment was && wanted instanceof Deployment next) {
      PodTemplateSpec pods = next.getSpec().getTemplate();
      pods.setMetadata(over(was.getSpec().getTemplate().getMetadata(), pods.getMetadata()));
    } else if (actual instanceof Service was
        && wanted instanceof Service next
        && next.getSpec().getType().equals(was.getSpec().getType())) {
      // An admission webhook sets this at creation, and it cannot be changed.
      next.getSpec().setLoadBalancerClass(was.getSpec().getLoadBalancerClass());
    }
    return wanted;
  }

  private static ObjectMeta over(ObjectMeta actual, ObjectMeta wanted) {
    ObjectMeta merged = new ObjectMetaBuilder(actual).build();
    for (String key : merged.getAnnotations().getOrDefault(OWN_KEYS, "").split(" ", -1)) {
      merged.getAnnotations().remove(key);
      if (key.startsWith("label:")) {
        merged.getLabels().remove(key.substring("label:".length()));
      }
    }
    merged.getLabels().putAll(wanted.getLabels());
    merged.getAnnotations().putAll(wanted.getAnnotations());
    return merged;
  }

  private static void listOwnKeys(ObjectMeta own) {
    var keys = new TreeSet<String>();
    own.getLabels().keySet().forEach(label -> keys.add("label:" + label));
    keys.addAll(own.getAnnotations().keySet());
    own.getAnnotations().put(OWN_KEYS, String.join(" ", keys));
  }

  /** Covers an object's content, and its values for the labels and annotations in {@code own}. */
  private UUID digest(HasMetadata object, ObjectMeta own) {
    ObjectNode content = client.getKubernetesSerialization().convertValue(object, ObjectNode.class);
    var text = new StringBuilder(content.remove(List.of("metadata", "status")).toString());
    ObjectMeta metadata = object.getMetadata();
    own.getLabels()
        .keySet()
        .forEach(key -> text.append("\0" + key + "=" + metadata.getLabels().get(key)));
    own.getAnnotations()
        .keySet()
        .forEach(key -> text.append("\1" + key + "=" + metadata.getAnnotations().get(key)));
    return UUID.nameUUIDFromBytes(text.toString().getBytes(UTF_8));
  }

  /** Versions of one kind are ordered, which shows a cache that has not caught up with a write. */
  private static long version(HasMetadata object) {
    return Long.parseLong(object.getMetadata().getResourceVersion());
  }
}
