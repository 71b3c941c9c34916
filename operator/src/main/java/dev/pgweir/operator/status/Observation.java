package dev.pgweir.operator.status;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.pgweir.api.ConnectionPoolerStatus.HostStatus;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.control.PoolerReport;
import dev.pgweir.api.control.PoolerReport.CrowdedPool;
import dev.pgweir.api.control.PoolerReport.HostState;
import dev.pgweir.operator.control.PodView;
import dev.pgweir.operator.desired.Problem;
import dev.pgweir.operator.shares.Total;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one reconcile found.
 *
 * @param replicas as asked for
 * @param config the configuration that pods should be running, if there has ever been a good one
 * @param problem why this generation cannot be applied
 * @param deploymentFailure why the Deployment cannot create pods; "" if it can
 */
public record Observation(
    int replicas,
    @Nullable PoolerConfig config,
    @Nullable Problem problem,
    List<PodView> pods,
    String deploymentFailure) {
  private static final String READY = "Ready";
  private static final String APPLIED = "ConfigApplied";
  private static final String REACHABLE = "PostgresReachable";
  private static final String WITHIN_LIMITS = "WithinLimits";
  private static final String PINS = "PinsFillPool";
  private static final String PAUSED = "Paused";

  public List<Finding> findings() {
    return List.of(ready(), applied(), reachable(), withinLimits(), pins(), paused());
  }

  List<PodView> staying() {
    return pods.stream().filter(pod -> !pod.facts().leaving()).toList();
  }

  int readyPods() {
    return (int) staying().stream().filter(pod -> pod.facts().ready()).count();
  }

  Stream<PoolerReport> reports() {
    return pods.stream().flatMap(pod -> Stream.ofNullable(pod.report()));
  }

  private Finding ready() {
    String count = "%d of %d pods take clients.".formatted(readyPods(), replicas);
    if (replicas > 0 && readyPods() >= replicas) {
      return Finding.note(READY, true, "PodsReady", count);
    } else if (problem != null) {
      return Finding.note(READY, false, problem.reason(), String.valueOf(problem.getMessage()));
    } else if (replicas == 0) {
      return Finding.note(READY, false, "ScaledToZero", "No pods are asked for.");
    }
    return obstacle()
        .map(why -> Finding.note(READY, false, "PodsCannotStart", count + " " + why))
        .orElse(Finding.note(READY, false, "PodsStarting", count));
  }

  private Optional<String> obstacle() {
    if (!deploymentFailure.isEmpty()) {
      return Optional.of("Pods cannot be created: " + deploymentFailure);
    }
    return staying().stream()
        .map(PodView::facts)
        .filter(pod -> !pod.obstacle().isEmpty())
        .findFirst()
        .map(pod ->
            "Pod %1$s cannot start (see kubectl describe pod %1$s): %2$s"
                .formatted(pod.name(), pod.obstacle()));
  }

  private Finding applied() {
    if (problem != null || config == null) {
      Problem cause = requireNonNull(problem);
      return Finding.warning(APPLIED, false, cause.reason(), cause.getMessage());
    }
    long revision = config.revision();
    List<PodView> behind =
        pods.stream()
            .filter(pod -> !pod.runs(revision) && !(pod.facts().leaving() && pod.report() == null))
            .toList();
    if (behind.isEmpty() && staying().size() >= replicas) {
      return Finding.note(APPLIED, true, "Applied", "Every pod runs this generation.");
    }
    Optional<String> obstacle = obstacle();
    if (obstacle.isPresent()) {
      return Finding.warning(APPLIED, false, "PodsCannotStart", obstacle.get());
    }
    // A pod turns ready after a push or a wait for one, so a ready pod that is silent is cut off.
    return behind.stream()
        .filter(pod -> pod.facts().ready() && !pod.failure().isEmpty())
        .findFirst()
        .map(pod ->
            Finding.warning(
                APPLIED,
                false,
                "PodUnreachable",
                "The operator cannot reach port %d of pod %s. Check network policies. %s"
                    .formatted(pod.facts().controlPort(), pod.facts().name(), pod.failure())))
        .orElse(
            Finding.note(
                APPLIED, false, "Pending", "Not every pod has confirmed this generation yet."));
  }

  private Finding reachable() {
    List<HostStatus> hosts = hosts();
    List<String> down =
        hosts.stream()
            .filter(host -> host.health().equals("down"))
            .map(host -> "%s:%d: %s".formatted(host.host(), host.port(), host.detail()))
            .toList();
    if (hosts.stream().anyMatch(host -> host.health().equals("up"))) {
      String lastError =
          reports()
              .map(PoolerReport::lastConnectError)
              .filter(error -> !error.isEmpty())
              .findFirst()
              .map(error -> " The last connect failed: " + error)
              .orElse("");
      return down.isEmpty()
          ? Finding.note(
              REACHABLE, true, "Reachable", "PostgreSQL answers." + unknownRoles(hosts) + lastError)
          : Finding.warning(
              REACHABLE,
              true,
              "SomeHostsDown",
              "Some hosts do not answer: " + String.join("; ", down));
    }
    return down.isEmpty()
        ? Finding.note(REACHABLE, null, "NotYetKnown", "No pod has tried PostgreSQL yet.")
        : Finding.warning(
            REACHABLE,
            false,
            "Unreachable",
            "No PostgreSQL host answers. Check spec.postgres.hosts and that PostgreSQL is running. "
                + String.join("; ", down));
  }

  private static String unknownRoles(List<HostStatus> hosts) {
    return hosts.size() > 1 && hosts.stream().anyMatch(host -> host.role().equals("unknown"))
        ? " Some roles stay unknown until a client logs in, unless spec.postgres.monitor is set."
        : "";
  }

  /** Each address once. Where pods disagree, the worse news wins. */
  List<HostStatus> hosts() {
    Comparator<HostState> newsworthiness =
        Comparator.<HostState, Boolean>comparing(host -> Boolean.FALSE.equals(host.up()))
            .thenComparing(host -> !host.role().equals("unknown"))
            .thenComparing(host -> host.up() != null)
            .thenComparing(host -> requireNonNullElse(host.lagSeconds(), -1.0));
    var worst = new TreeMap<String, HostState>();
    reports()
        .flatMap(report -> report.hosts().stream())
        .forEach(host ->
            worst.merge(
                host.host() + " " + host.port() + " " + host.address(),
                host,
                BinaryOperator.maxBy(newsworthiness)));
    return worst.values().stream()
        .map(host ->
            new HostStatus(
                host.host(),
                host.port(),
                host.address().isEmpty() ? null : host.address(),
                host.role(),
                host.up() == null ? "unknown" : host.up() ? "up" : "down",
                host.lagSeconds() == null ? null : Math.round(host.lagSeconds()),
                host.detail().isEmpty() ? null : host.detail()))
        .toList();
  }

  private Finding withinLimits() {
    var tooSmall = new ArrayList<String>();
    var over = new ArrayList<String>();
    for (Total kind : config == null ? List.<Total>of() : List.of(Total.values())) {
      PoolerConfig limits = requireNonNull(config);
      kind.declared(limits)
          .forEach((name, total) -> {
            if (total < replicas) {
              tooSmall.add("%s of %s is %d".formatted(kind.setting(), name, total));
            }
          });
      var open = new TreeMap<String, Integer>();
      reports()
          .forEach(report ->
              kind.usage(report)
                  .forEach((name, use) -> open.merge(name, use.open(), Integer::sum)));
      open.forEach((name, count) -> {
        int total = kind.of(limits, name);
        if (total > 0 && count > total) {
          over.add("%s has %d servers and %s is %d".formatted(name, count, kind.setting(), total));
        }
      });
    }
    crowded()
        .filter(pool -> pool.size() > 0 && pool.servers() > pool.size())
        .forEach(pool ->
            over.add(
                "a pool of %s has %d servers and its size is %d"
                    .formatted(name(pool), pool.servers(), pool.size())));
    if (!tooSmall.isEmpty()) {
      return Finding.warning(
          WITHIN_LIMITS,
          false,
          "TotalTooSmall",
          "Clients of some of the %d pods will get no server. Raise the total or lower replicas: %s."
              .formatted(replicas, String.join("; ", tooSmall)));
    }
    return over.isEmpty()
        ? Finding.note(WITHIN_LIMITS, true, "WithinLimits", "No pool or total is above its limit.")
        : Finding.note(
            WITHIN_LIMITS,
            false,
            "ServersStillHeld",
            "Nobody is dropped, and servers close as clients release them: "
                + String.join("; ", over)
                + ".");
  }

  private Finding pins() {
    List<String> full =
        crowded()
            .filter(pool -> !pool.pins().isEmpty())
            .map(pool -> name(pool) + " " + new TreeMap<>(pool.pins()))
            .distinct()
            .toList();
    return full.isEmpty()
        ? Finding.note(PINS, false, "ServersCirculate", "No pool is filled by pinned servers.")
        : Finding.warning(
            PINS,
            true,
            "AllServersPinned",
            "Clients wait while session state pins every server. Raise the pool size, or see SHOW PINS: "
                + String.join("; ", full));
  }

  private Finding paused() {
    if (config == null || !config.paused()) {
      return Finding.note(PAUSED, false, "Running", "No pause is in force.");
    }
    long revision = config.revision();
    boolean released =
        pods.stream()
            .filter(pod -> pod.facts().running())
            .allMatch(pod -> pod.runs(revision) && pod.report() != null && pod.report().paused());
    return released
        ? Finding.note(
            PAUSED, true, "ServersReleased", "Clients are held, and all servers are released.")
        : Finding.note(PAUSED, false, "Pausing", "Waiting for clients to release their servers.");
  }

  private Stream<CrowdedPool> crowded() {
    return reports().flatMap(report -> report.crowded().stream());
  }

  private static String name(CrowdedPool pool) {
    return pool.user() + "@" + pool.database();
  }
}
