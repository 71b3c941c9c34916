package dev.pgweir.operator.support;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.pgweir.api.control.PodContract;
import dev.pgweir.api.settings.SettingsModule;
import dev.pgweir.operator.desired.DesiredObjects;
import dev.pgweir.operator.desired.Names;
import dev.pgweir.testkit.Ports;
import io.fabric8.kubernetes.api.model.ContainerPort;
import io.fabric8.kubernetes.api.model.ContainerStateBuilder;
import io.fabric8.kubernetes.api.model.ContainerStateRunning;
import io.fabric8.kubernetes.api.model.ContainerStateTerminatedBuilder;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.ContainerStatusBuilder;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.OwnerReferenceBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodConditionBuilder;
import io.fabric8.kubernetes.api.model.PodStatusBuilder;
import io.fabric8.kubernetes.api.model.PodTemplateSpec;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.Resource;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.LoggerFactory;

/**
 * Does the work of the Deployment controller and the kubelet, which the mock lacks: each replica
 * becomes a pooler process on loopback, with a Pod that gives its ports. It does not roll out or
 * restart.
 */
final class StandInPods implements AutoCloseable {
  private static final String HOST = "127.0.0.1";
  private static final String HASH = "standin";

  private record Running(String pooler, String pod, Process process, int httpPort) {}

  private final KubernetesClient client;
  private final String namespace;
  private final Path folder = Files.createTempDirectory("pgweir-pods");
  private final List<Running> running = new ArrayList<>();
  private final ScheduledExecutorService clock = Executors.newSingleThreadScheduledExecutor();
  private int started;

  StandInPods(KubernetesClient client, String namespace) throws IOException {
    this.client = client;
    this.namespace = namespace;
    clock.scheduleWithFixedDelay(this::tick, 0, 200, TimeUnit.MILLISECONDS);
  }

  private void tick() {
    try {
      for (Running pod : List.copyOf(running)) {
        watch(pod);
      }
      for (Deployment deployment :
          client.apps().deployments().inNamespace(namespace).list().getItems()) {
        String name = deployment.getMetadata().getName();
        List<Running> own = running.stream().filter(pod -> pod.pooler().equals(name)).toList();
        if (own.size() < deployment.getSpec().getReplicas()) {
          start(deployment);
        } else if (own.size() > deployment.getSpec().getReplicas()) {
          resource(own.getLast()).delete();
        }
      }
    } catch (IOException | RuntimeException e) {
      LoggerFactory.getLogger(StandInPods.class).warn("A stand-in pod failed", e);
    }
  }

  private Resource<Pod> resource(Running pod) {
    return client.pods().inNamespace(namespace).withName(pod.pod());
  }

  private void watch(Running pod) throws IOException {
    Pod listed = resource(pod).get();
    if (listed == null) {
      pod.process().destroyForcibly().onExit().join();
      running.remove(pod);
    } else if (!pod.process().isAlive()) {
      var exit =
          new ContainerStateTerminatedBuilder()
              .withReason("Error")
              .withExitCode(pod.process().exitValue())
              .withMessage(Files.readString(folder.resolve(pod.pod() + ".log")));
      listed
          .getStatus()
          .getContainerStatuses()
          .getFirst()
          .setState(new ContainerStateBuilder().withTerminated(exit.build()).build());
      listed.getStatus().getConditions().clear();
      client.resource(listed).update();
    } else if (listed.getStatus().getConditions().isEmpty() && isReady(pod)) {
      listed
          .getStatus()
          .getConditions()
          .add(new PodConditionBuilder().withType("Ready").withStatus("True").build());
      client.resource(listed).update();
    }
  }

  private static boolean isReady(Running pod) {
    try {
      Poolers.fetch(HOST + ":" + pod.httpPort(), PodContract.READY);
      return true;
    } catch (IOException notYet) {
      return false;
    }
  }

  private void start(Deployment deployment) throws IOException {
    String pooler = deployment.getMetadata().getName();
    String name = pooler + "-" + ++started;
    PodTemplateSpec template = deployment.getSpec().getTemplate();
    var ports = new HashMap<String, Integer>();
    for (ContainerPort port : template.getSpec().getContainers().getFirst().getPorts()) {
      port.setContainerPort(Ports.free());
      ports.put(port.getName(), port.getContainerPort());
    }
    String secret = template.getSpec().getVolumes().getFirst().getSecret().getSecretName();
    String mounted =
        DesiredObjects.contentOf(client.secrets().inNamespace(namespace).withName(secret).require())
            .get(PodContract.CONFIG_FILE);
    var config = (ObjectNode) SettingsModule.mapper().readTree(mounted);
    config
        .withObjectProperty("listening")
        .put("listenPort", ports.get(Names.CLIENT_PORT))
        .put("httpPort", ports.get(Names.HTTP_PORT))
        .put("controlPort", ports.get(Names.CONTROL_PORT))
        .putArray("listenAddr")
        .add(HOST);
    Path file = Files.writeString(folder.resolve(name + ".json"), config.toString());
    Process process =
        command(file.toString())
            .redirectErrorStream(true)
            .redirectOutput(folder.resolve(name + ".log").toFile())
            .start();
    running.add(new Running(pooler, name, process, ports.get(Names.HTTP_PORT)));
    client.resource(pod(name, pooler, template)).inNamespace(namespace).create();
  }

  /** The pooler from this JVM's class path, less the operator's logger. */
  private static ProcessBuilder command(String file) {
    String classPath =
        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
            .filter(entry -> !entry.contains("slf4j-simple"))
            .collect(Collectors.joining(File.pathSeparator));
    return new ProcessBuilder(
        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
        "@../pooler-runtime/src/dist/lib/jvm.options",
        "-XX:TieredStopAtLevel=1",
        "-cp",
        classPath,
        "dev.pgweir.runtime.cli.Main",
        file);
  }

  private static Pod pod(String name, String pooler, PodTemplateSpec template) {
    ContainerStatus container =
        new ContainerStatusBuilder()
            .withName(Names.CONTAINER)
            .withRestartCount(0)
            .withState(
                new ContainerStateBuilder()
                    .withRunning(new ContainerStateRunning(Instant.now().toString()))
                    .build())
            .build();
    return new PodBuilder()
        .withMetadata(
            new ObjectMetaBuilder(template.getMetadata())
                .withName(name)
                .addToLabels("pod-template-hash", HASH)
                .withOwnerReferences(
                    new OwnerReferenceBuilder()
                        .withKind("ReplicaSet")
                        .withName(pooler + "-" + HASH)
                        .build())
                .build())
        .withSpec(template.getSpec())
        .withStatus(
            new PodStatusBuilder()
                .withPhase("Running")
                .withPodIP(HOST)
                .withContainerStatuses(container)
                .build())
        .build();
  }

  @Override
  public void close() throws IOException {
    clock.close();
    running.forEach(pod -> pod.process().destroyForcibly().onExit().join());
    try (Stream<Path> files = Files.list(folder)) {
      for (Path file : files.toList()) {
        Files.delete(file);
      }
    }
    Files.delete(folder);
  }
}
