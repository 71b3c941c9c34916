package dev.pgweir.operator.control;

import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.operator.desired.Names;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class PodFactsTest {
  private static Pod terminating(String name, Instant deadline) {
    String manifest =
        """
        metadata:
          name: %s
          deletionTimestamp: "%s"
          labels: {pod-template-hash: abc}
          ownerReferences: [{kind: ReplicaSet, name: shop-abc}]
        spec: {}
        status: {phase: Running}
        """
            .formatted(name, deadline);
    return new KubernetesSerialization().unmarshal(manifest, Pod.class);
  }

  @Test
  void aPodThatOutlastsItsGracePeriodNoLongerCounts() {
    var pods =
        List.of(
            terminating("draining", Instant.now().plusSeconds(300)),
            terminating("lost", Instant.now().minusSeconds(1)));

    assertThat(PodFacts.of(new Names("shop", "default"), pods))
        .map(PodFacts::name)
        .containsExactly("draining");
  }
}
