package dev.pgweir.operator.support;

import static dev.pgweir.operator.support.Poolers.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.pgweir.api.ConnectionPooler;
import dev.pgweir.api.ConnectionPoolerStatus;
import dev.pgweir.operator.desired.Names;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.NonDeletingOperation;
import io.fabric8.kubernetes.client.dsl.Resource;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/** The ConnectionPoolers and Secrets of one namespace, as a user handles them. */
@SuppressWarnings("AnnotateFormatMethod")
public record Poolers(KubernetesClient client, String namespace) {
  public static final Path EXAMPLES = Path.of("../examples");

  /** Waits long, as pods start slowly on a busy machine. */
  public static ConditionFactory eventually() {
    return Awaitility.await()
        .atMost(Duration.ofSeconds(Long.getLong("patience", 120)))
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(50))
        .pollInSameThread();
  }

  public Resource<ConnectionPooler> resource(String name) {
    return client.resources(ConnectionPooler.class).inNamespace(namespace).withName(name);
  }

  /** Creates or replaces a Secret that poolers may use. */
  public void secret(String name, Map<String, String> content) {
    var secret =
        new SecretBuilder()
            .withMetadata(
                new ObjectMetaBuilder()
                    .withName(name)
                    .addToLabels(ConnectionPooler.SECRET_LABEL, "true")
                    .build());
    content.forEach((key, value) ->
        secret.addToData(key, Base64.getEncoder().encodeToString(value.getBytes(UTF_8))));
    client
        .resource(secret.build())
        .inNamespace(namespace)
        .unlock()
        .createOr(NonDeletingOperation::update);
  }

  public void login(String secret, String user, String password) {
    secret(secret, Map.of("username", user, "password", password));
  }

  /** A manifest, with its hosts replaced by this one. */
  public ConnectionPooler read(Path manifest, String host, int port) {
    try {
      var pooler =
          client
              .getKubernetesSerialization()
              .unmarshal(Files.readString(manifest), ConnectionPooler.class);
      pooler
          .getSpec()
          .withObjectProperty("postgres")
          .putArray("hosts")
          .addObject()
          .put("host", host)
          .put("port", port);
      return pooler;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public void create(String name, String specYaml, Object... arguments) {
    var pooler = new ConnectionPooler();
    pooler.setMetadata(new ObjectMetaBuilder().withName(name).build());
    pooler.setSpec(yaml(specYaml.formatted(arguments)));
    create(pooler);
  }

  public void create(ConnectionPooler pooler) {
    client.resource(pooler).inNamespace(namespace).create();
  }

  /** Merges YAML into the spec, where null removes a field, and returns the new generation. */
  public long edit(String name, String specYaml, Object... arguments) {
    String patch = "{\"spec\":" + yaml(specYaml.formatted(arguments)) + "}";
    return resource(name)
        .patch(PatchContext.of(PatchType.JSON_MERGE), patch)
        .getMetadata()
        .getGeneration();
  }

  private ObjectNode yaml(String text) {
    try {
      return (ObjectNode) new YAMLMapper().readTree(text);
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException(e);
    }
  }

  public ConnectionPoolerStatus status(String name) {
    return resource(name).require().getStatus();
  }

  /** Waits for a condition of the latest generation to have this status, or this reason. */
  public Condition await(String name, String type, String statusOrReason) {
    return eventually()
        .alias(type + " " + statusOrReason)
        .until(
            () -> current(name, type),
            found ->
                found
                    .filter(it -> List.of(it.getStatus(), it.getReason()).contains(statusOrReason))
                    .isPresent())
        .orElseThrow();
  }

  private Optional<Condition> current(String name, String type) {
    ConnectionPooler pooler = resource(name).require();
    return Optional.ofNullable(pooler.getStatus())
        .flatMap(status -> status.condition(type))
        .filter(
            found -> found.getObservedGeneration().equals(pooler.getMetadata().getGeneration()));
  }

  /** Waits until the pods that were asked for, and no others, are ready and run the latest spec. */
  public void awaitSettled(String name) {
    int replicas = resource(name).require().readSpec().replicas();
    eventually().alias(replicas + " pods").until(() -> pods(name).size() == replicas);
    await(name, "Ready", "True");
    await(name, "ConfigApplied", "True");
  }

  public List<Pod> pods(String name) {
    return client.pods().inNamespace(namespace).withLabel(Names.POOLER, name).list().getItems();
  }

  public List<String> eventReasons(String name) {
    return client.v1().events().inNamespace(namespace).list().getItems().stream()
        .filter(event -> event.getInvolvedObject().getName().equals(name))
        .map(Event::getReason)
        .toList();
  }

  /** The address of a pod's named port, as host:port. */
  public static String address(Pod pod, String port) {
    return pod.getStatus().getPodIP()
        + ":"
        + pod.getSpec().getContainers().getFirst().getPorts().stream()
            .filter(declared -> declared.getName().equals(port))
            .findAny()
            .orElseThrow()
            .getContainerPort();
  }

  /** The body of a plain HTTP answer, which must be a success. */
  public static String fetch(String address, String path) throws IOException {
    try (InputStream body =
        URI.create("http://" + address + path)
            .toURL()
            .openConnection(Proxy.NO_PROXY)
            .getInputStream()) {
      return new String(body.readAllBytes(), UTF_8);
    }
  }
}
