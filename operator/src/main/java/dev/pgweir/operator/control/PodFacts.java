package dev.pgweir.operator.control;

import static java.util.Objects.requireNonNullElse;

import dev.pgweir.operator.desired.Names;
import io.fabric8.kubernetes.api.model.ContainerPort;
import io.fabric8.kubernetes.api.model.ContainerState;
import io.fabric8.kubernetes.api.model.ContainerStateRunning;
import io.fabric8.kubernetes.api.model.ContainerStateTerminated;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodStatus;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * What Kubernetes says of one pooler pod.
 *
 * @param process names one run of the container; "" if none is running
 * @param started when that run began
 * @param obstacle why it cannot start; "" if nothing is known to be wrong
 */
public record PodFacts(
    String name,
    String process,
    Instant started,
    String address,
    int clientPort,
    int controlPort,
    boolean ready,
    boolean leaving,
    String obstacle) {
  private static final Set<String> STARTING = Set.of("ContainerCreating", "PodInitializing");
  private static final int MAX_LOG_CHARS = 400;

  /** The pods of a resource's Deployment that have not ended, by name. */
  public static List<PodFacts> of(Names names, Collection<Pod> labelled) {
    return labelled.stream()
        .filter(pod -> belongsToDeployment(pod, names) && pod.getStatus() != null)
        .filter(pod -> !Arrays.asList("Succeeded", "Failed").contains(pod.getStatus().getPhase()))
        .filter(pod -> !isOverdue(pod))
        .map(PodFacts::of)
        .sorted(Comparator.comparing(PodFacts::name))
        .toList();
  }

  public boolean running() {
    return !process.isEmpty();
  }

  PodFacts asLeaving() {
    return new PodFacts(name, process, started, address, clientPort, controlPort, false, true, "");
  }

  /** A pod on a lost node stays listed as running for as long as its Node exists. */
  private static boolean isOverdue(Pod pod) {
    return pod.isMarkedForDeletion()
        && Instant.parse(pod.getMetadata().getDeletionTimestamp()).isBefore(Instant.now());
  }

  /** This only keeps a stray pod from being waited for. Trust comes from the certificate. */
  private static boolean belongsToDeployment(Pod pod, Names names) {
    String replicaSet = names.name() + "-" + pod.getMetadata().getLabels().get("pod-template-hash");
    return pod.getMetadata().getOwnerReferences().stream()
        .anyMatch(
            owner -> owner.getKind().equals("ReplicaSet") && owner.getName().equals(replicaSet));
  }

  private static PodFacts of(Pod pod) {
    PodStatus status = pod.getStatus();
    Optional<ContainerStatus> container =
        status.getContainerStatuses().stream()
            .filter(c -> c.getName().equals(Names.CONTAINER))
            .findAny();
    Optional<String> startedAt =
        container
            .filter(_ -> status.getPodIP() != null)
            .map(ContainerStatus::getState)
            .map(ContainerState::getRunning)
            .map(ContainerStateRunning::getStartedAt);
    return new PodFacts(
        pod.getMetadata().getName(),
        startedAt
            .map(_ -> pod.getMetadata().getUid() + "/" + container.orElseThrow().getRestartCount())
            .orElse(""),
        startedAt.map(Instant::parse).orElse(Instant.MAX),
        requireNonNullElse(status.getPodIP(), ""),
        port(pod, Names.CLIENT_PORT),
        port(pod, Names.CONTROL_PORT),
        condition(status, "Ready").filter(ready -> ready.getStatus().equals("True")).isPresent(),
        pod.isMarkedForDeletion(),
        container.flatMap(PodFacts::obstacle).or(() -> unschedulable(status)).orElse(""));
  }

  private static int port(Pod pod, String name) {
    return pod.getSpec().getContainers().stream()
        .filter(container -> container.getName().equals(Names.CONTAINER))
        .flatMap(container -> container.getPorts().stream())
        .filter(port -> name.equals(port.getName()))
        .mapToInt(ContainerPort::getContainerPort)
        .findAny()
        .orElse(0);
  }

  private static Optional<PodCondition> condition(PodStatus status, String type) {
    return status.getConditions().stream()
        .filter(condition -> condition.getType().equals(type))
        .findAny();
  }

  private static Optional<String> unschedulable(PodStatus status) {
    return condition(status, "PodScheduled")
        .filter(scheduled -> scheduled.getStatus().equals("False"))
        .map(scheduled -> scheduled.getReason() + ": " + scheduled.getMessage());
  }

  private static Optional<String> obstacle(ContainerStatus container) {
    Optional<ContainerState> state = Optional.ofNullable(container.getState());
    Optional<String> exit =
        state
            .map(ContainerState::getTerminated)
            .or(() ->
                Optional.ofNullable(container.getLastState()).map(ContainerState::getTerminated))
            .filter(_ -> state.map(ContainerState::getRunning).isEmpty())
            .map(PodFacts::describe);
    return exit.or(() ->
        state
            .map(ContainerState::getWaiting)
            .filter(
                waiting -> waiting.getReason() != null && !STARTING.contains(waiting.getReason()))
            .map(waiting ->
                waiting.getReason() + ": " + requireNonNullElse(waiting.getMessage(), "")));
  }

  private static String describe(ContainerStateTerminated exit) {
    String log = requireNonNullElse(exit.getMessage(), "").strip();
    return "%s, exit code %d. %s"
        .formatted(
            exit.getReason(),
            exit.getExitCode(),
            log.substring(Math.max(0, log.length() - MAX_LOG_CHARS)))
        .strip();
  }
}
