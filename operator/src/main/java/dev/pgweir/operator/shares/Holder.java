package dev.pgweir.operator.shares;

import dev.pgweir.api.control.PoolerReport;
import dev.pgweir.api.control.PoolerReport.Usage;
import dev.pgweir.api.control.Share;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What is known of one running pod.
 *
 * @param leases the share in force, then any that were sent and may yet arrive
 * @param report the latest, which is old unless the pod is answering
 * @param answering whether its share can be changed now
 * @param leaving whether it is terminating
 */
public record Holder(
    List<Lease> leases, @Nullable PoolerReport report, boolean answering, boolean leaving) {
  /** A share counts as risen this many seconds early, which leaves time to make room for it. */
  private static final double FORESIGHT = 5;

  private static final Usage UNUSED = new Usage(0, 0, 0, -1);

  /** A share, and the seconds since it was applied. */
  public record Lease(Share share, double age) {}

  Usage usage(Total kind, String name) {
    return report == null ? UNUSED : kind.usage(report).getOrDefault(name, UNUSED);
  }

  double age() {
    return leases.getFirst().age();
  }

  /** The limit in force. */
  int granted(Total kind, String name, int total) {
    return kind.part(leases.getFirst().share(), name, total, age());
  }

  /** The most connections that the pod has, or may open before it is told otherwise. */
  int held(Total kind, String name, int total) {
    int most = usage(kind, name).open();
    for (Lease lease : leases) {
      most = Math.max(most, kind.part(lease.share(), name, total, lease.age()));
      most = Math.max(most, kind.part(lease.share(), name, total, lease.age() + FORESIGHT));
    }
    return most;
  }
}
