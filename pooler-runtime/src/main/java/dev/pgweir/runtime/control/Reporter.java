package dev.pgweir.runtime.control;

import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.control.PoolerReport;
import dev.pgweir.api.control.PoolerReport.CrowdedPool;
import dev.pgweir.runtime.budget.Budget;
import dev.pgweir.runtime.budget.Usage;
import dev.pgweir.runtime.hosts.HostView;
import dev.pgweir.runtime.hosts.Topology;
import dev.pgweir.runtime.ini.LiveConfig;
import dev.pgweir.runtime.pool.PoolView;
import dev.pgweir.runtime.pool.Pools;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Tells the operator how the engine stands. */
public record Reporter(LiveConfig config, Pools pools, Budget budget, Topology topology) {
  private static final int MAX_CROWDED = 20;

  /**
   * The configuration is read first, so the counts are never older than the share that it names.
   */
  public PoolerReport report() {
    PoolerConfig inForce = config.get();
    double age = config.secondsSinceApplied();
    List<PoolView> views = pools.snapshot(false).join();
    Budget.Snapshot used = budget.snapshot();
    int servers = views.stream().mapToInt(pool -> pool.counts().servers()).sum();
    return new PoolerReport(
        inForce.revision(),
        inForce.fleet(),
        age,
        usage(used.databases()),
        usage(used.users()),
        views.stream().mapToInt(pool -> pool.counts().clients()).sum(),
        views.stream().mapToInt(pool -> pool.counts().waiting()).sum(),
        servers,
        views.stream()
            .filter(Reporter::isCrowded)
            .limit(MAX_CROWDED)
            .map(Reporter::crowded)
            .toList(),
        pools.isPaused(null) && servers == 0,
        pools.draining(),
        topology.snapshot().stream().map(HostView::state).toList(),
        views.stream()
            .map(PoolView::lastConnectError)
            .filter(error -> !error.isEmpty())
            .findFirst()
            .orElse(""));
  }

  /** Spare servers are about to close, so only those that clients hold count. */
  private static boolean isCrowded(PoolView pool) {
    return pool.filledByPins() || (pool.size() > 0 && pool.counts().active() > pool.size());
  }

  private static CrowdedPool crowded(PoolView pool) {
    return new CrowdedPool(
        pool.database(),
        pool.user(),
        pool.size(),
        pool.counts().servers(),
        pool.filledByPins() ? pool.pins() : Map.of());
  }

  private static Map<String, PoolerReport.Usage> usage(Map<String, Usage> limits) {
    var usage = new TreeMap<String, PoolerReport.Usage>();
    limits.forEach((name, use) ->
        usage.put(
            name,
            new PoolerReport.Usage(
                use.open(),
                use.idle(),
                use.waiting(),
                use.limit() == Budget.UNLIMITED ? -1 : use.limit())));
    return usage;
  }
}
