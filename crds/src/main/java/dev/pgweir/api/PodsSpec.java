package dev.pgweir.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.kubernetes.api.model.Affinity;
import io.fabric8.kubernetes.api.model.LocalObjectReference;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import io.fabric8.kubernetes.api.model.Toleration;
import io.fabric8.kubernetes.api.model.TopologySpreadConstraint;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The pods' size and placement. There is no image, volume, JVM flag or service account here, so the
 * right to write a ConnectionPooler is not the right to run code.
 */
public record PodsSpec(
    @JsonPropertyDescription("Extra labels on each pod.") Map<String, String> labels,
    @JsonPropertyDescription("Annotations on each pod.") Map<String, String> annotations,
    @JsonPropertyDescription(
            "Requests and limits. The default asks for 100m of CPU and 256Mi of memory, and limits"
                + " memory to 512Mi.")
        @Nullable ResourceRequirements resources,
    @JsonPropertyDescription(
            "Threads that carry traffic in each pod. 0 is one for each core that the pod may use.")
        @Default("2")
        @Min(0)
        @Max(256)
        int eventLoops,
    @JsonPropertyDescription("As in a pod.") Map<String, String> nodeSelector,
    @JsonPropertyDescription("As in a pod.") @Nullable Affinity affinity,
    @JsonPropertyDescription("As in a pod.") List<Toleration> tolerations,
    @JsonPropertyDescription(
            "As in a pod. The default spreads the pods over nodes and zones where it can.")
        List<TopologySpreadConstraint> topologySpreadConstraints,
    @JsonPropertyDescription("As in a pod.") @Nullable String priorityClassName,
    @JsonPropertyDescription("As in a pod.") List<LocalObjectReference> imagePullSecrets) {}
