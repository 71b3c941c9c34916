package dev.pgweir.operator.desired;

import dev.pgweir.api.ConnectionPoolerSpec;
import dev.pgweir.api.PodsSpec;
import dev.pgweir.api.control.PodContract;
import io.fabric8.kubernetes.api.model.CapabilitiesBuilder;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.ContainerPort;
import io.fabric8.kubernetes.api.model.ContainerPortBuilder;
import io.fabric8.kubernetes.api.model.EmptyDirVolumeSource;
import io.fabric8.kubernetes.api.model.HTTPGetActionBuilder;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.PodSecurityContextBuilder;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodSpecBuilder;
import io.fabric8.kubernetes.api.model.Probe;
import io.fabric8.kubernetes.api.model.ProbeBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import io.fabric8.kubernetes.api.model.ResourceRequirementsBuilder;
import io.fabric8.kubernetes.api.model.SeccompProfileBuilder;
import io.fabric8.kubernetes.api.model.SecretVolumeSourceBuilder;
import io.fabric8.kubernetes.api.model.SecurityContextBuilder;
import io.fabric8.kubernetes.api.model.TopologySpreadConstraint;
import io.fabric8.kubernetes.api.model.TopologySpreadConstraintBuilder;
import io.fabric8.kubernetes.api.model.VolumeBuilder;
import io.fabric8.kubernetes.api.model.VolumeMountBuilder;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A pooler pod. It passes the restricted Pod Security profile, under any user id. */
final class DesiredPod {
  /** Pods leave as soon as they have drained, so one long period serves all shorter deadlines. */
  private static final long GRACE_SECONDS = 300;

  private static final long SECONDS_TO_EXIT = 10;

  private DesiredPod() {}

  static PodSpec of(Names names, ConnectionPoolerSpec spec, String image) {
    PodsSpec pods = spec.pods();
    long drain = (long) Math.ceil(spec.timeouts().drainDelay() + spec.timeouts().drainTimeout());
    return new PodSpecBuilder()
        .withContainers(container(image, pods.resources()))
        .withVolumes(
            new VolumeBuilder()
                .withName("config")
                .withSecret(
                    new SecretVolumeSourceBuilder().withSecretName(names.configSecret()).build())
                .build(),
            new VolumeBuilder().withName("tmp").withEmptyDir(new EmptyDirVolumeSource()).build())
        .withSecurityContext(
            new PodSecurityContextBuilder()
                .withRunAsNonRoot(true)
                .withSeccompProfile(new SeccompProfileBuilder().withType("RuntimeDefault").build())
                .build())
        .withAutomountServiceAccountToken(false)
        .withEnableServiceLinks(false)
        .withTerminationGracePeriodSeconds(Math.max(GRACE_SECONDS, drain + SECONDS_TO_EXIT))
        .withNodeSelector(pods.nodeSelector())
        .withAffinity(pods.affinity())
        .withTolerations(pods.tolerations())
        .withTopologySpreadConstraints(
            pods.topologySpreadConstraints().isEmpty()
                ? List.of(
                    spread(names, "kubernetes.io/hostname"),
                    spread(names, "topology.kubernetes.io/zone"))
                : pods.topologySpreadConstraints())
        .withPriorityClassName(pods.priorityClassName())
        .withImagePullSecrets(pods.imagePullSecrets())
        .build();
  }

  private static Container container(String image, @Nullable ResourceRequirements resources) {
    return new ContainerBuilder()
        .withName(Names.CONTAINER)
        .withImage(image)
        .withArgs(PodContract.CONFIG_DIRECTORY + "/" + PodContract.CONFIG_FILE)
        .withPorts(
            port(Names.CLIENT_PORT, PodContract.CLIENT_PORT),
            port(Names.HTTP_PORT, PodContract.HTTP_PORT),
            port(Names.CONTROL_PORT, PodContract.CONTROL_PORT))
        .withVolumeMounts(
            new VolumeMountBuilder()
                .withName("config")
                .withMountPath(PodContract.CONFIG_DIRECTORY)
                .withReadOnly(true)
                .build(),
            new VolumeMountBuilder().withName("tmp").withMountPath("/tmp").build())
        .withResources(resources != null ? resources : defaultResources())
        .withStartupProbe(probe(PodContract.LIVE, 1, 180))
        .withReadinessProbe(probe(PodContract.READY, 1, 5))
        .withLivenessProbe(probe(PodContract.LIVE, 10, 6))
        .withTerminationMessagePolicy("FallbackToLogsOnError")
        .withSecurityContext(
            new SecurityContextBuilder()
                .withAllowPrivilegeEscalation(false)
                .withReadOnlyRootFilesystem(true)
                .withCapabilities(new CapabilitiesBuilder().withDrop("ALL").build())
                .build())
        .build();
  }

  private static ResourceRequirements defaultResources() {
    return new ResourceRequirementsBuilder()
        .addToRequests("cpu", new Quantity("100m"))
        .addToRequests("memory", new Quantity("256Mi"))
        .addToLimits("memory", new Quantity("512Mi"))
        .build();
  }

  private static ContainerPort port(String name, int number) {
    return new ContainerPortBuilder().withName(name).withContainerPort(number).build();
  }

  private static Probe probe(String path, int periodSeconds, int failures) {
    return new ProbeBuilder()
        .withHttpGet(
            new HTTPGetActionBuilder()
                .withPath(path)
                .withPort(new IntOrString(Names.HTTP_PORT))
                .build())
        .withPeriodSeconds(periodSeconds)
        .withTimeoutSeconds(3)
        .withFailureThreshold(failures)
        .build();
  }

  private static TopologySpreadConstraint spread(Names names, String key) {
    return new TopologySpreadConstraintBuilder()
        .withTopologyKey(key)
        .withMaxSkew(1)
        .withWhenUnsatisfiable("ScheduleAnyway")
        .withLabelSelector(DesiredObjects.pods(names))
        .build();
  }
}
