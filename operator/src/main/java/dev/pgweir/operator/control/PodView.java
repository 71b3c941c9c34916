package dev.pgweir.operator.control;

import dev.pgweir.api.control.PoolerReport;
import org.jspecify.annotations.Nullable;

/**
 * One pod, as Kubernetes and the pod itself describe it.
 *
 * @param report null unless the pod is answering
 * @param failure why the last call to it failed; "" if it did not
 */
public record PodView(PodFacts facts, @Nullable PoolerReport report, String failure) {
  public boolean runs(long revision) {
    return report != null && report.revision() == revision;
  }
}
