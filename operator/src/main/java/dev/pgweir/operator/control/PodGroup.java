package dev.pgweir.operator.control;

import static java.util.Objects.requireNonNull;

import dev.pgweir.api.control.Fleet;
import dev.pgweir.api.control.Peer;
import dev.pgweir.api.control.PodContract;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.control.PoolerReport;
import dev.pgweir.api.control.Share;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.operator.pki.Certificates;
import dev.pgweir.operator.shares.Holder.Lease;
import dev.pgweir.operator.shares.Shares;
import dev.pgweir.operator.shares.Total;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The pods of one resource, which are called side by side. Only its reconcile touches it. */
public final class PodGroup {
  private static final Duration PATIENCE = Duration.ofSeconds(3);

  /** A pod that is starting or lost must not hold up the others. Its answer is collected later. */
  private static final Duration PATIENCE_IF_SILENT = Duration.ofMillis(50);

  /** How long PostgreSQL gets to notice that a process is gone, before its share is given away. */
  private static final double LINGER_SECONDS = 2;

  private static final double FIRST_ANSWER_SECONDS = 10;
  private static final double STARTING_SECONDS = 60;

  private final ExecutorService threads;
  private final Instant since;
  private final Map<String, PodLink> links = new LinkedHashMap<>();
  private List<PodFacts> pods = List.of();
  private @Nullable Certificates certificates;
  private @Nullable ControlClient client;

  /** Pods that started before {@code since} may hold a share from a former operator. */
  public PodGroup(ExecutorService threads, Instant since) {
    this.threads = threads;
    this.since = since;
  }

  /** Asks each running pod for its report. */
  public void poll(List<PodFacts> current, Certificates keys, int replicas) {
    if (client == null || !keys.equals(certificates)) {
      certificates = keys;
      client = new ControlClient(keys);
    }
    track(current, Math.max(1, replicas));
    ControlClient caller = client;
    var called = new ArrayList<PodLink>();
    for (PodLink link : links.values()) {
      PodFacts pod = link.facts();
      if (link.departed() && links.values().stream().anyMatch(other -> tookOver(other, pod))) {
        link.giveUp("another process has its address");
      } else {
        link.begin(threads, () -> caller.report(pod));
        called.add(link);
      }
    }
    finish(called);
  }

  private static boolean tookOver(PodLink link, PodFacts former) {
    return !link.departed()
        && link.facts().address().equals(former.address())
        && link.facts().controlPort() == former.controlPort();
  }

  private void track(List<PodFacts> current, int replicas) {
    pods = current;
    Set<String> running = current.stream().map(PodFacts::process).collect(Collectors.toSet());
    links.forEach((process, link) -> {
      if (!running.contains(process)) {
        link.missed();
      }
    });
    for (PodFacts pod : current) {
      if (pod.running()) {
        links
            .computeIfAbsent(pod.process(), _ -> new PodLink(pod, assumed(pod, replicas)))
            .seen(pod);
      }
    }
    links.values().removeIf(link -> link.report() == null && link.secondsGone() > LINGER_SECONDS);
  }

  private Lease assumed(PodFacts pod, int replicas) {
    return pod.started().isBefore(since)
        ? new Lease(new Share(replicas, 1, Map.of(), Map.of()), 0)
        : new Lease(
            Share.withheld(replicas),
            Math.max(0, Duration.between(pod.started(), Instant.now()).toSeconds()));
  }

  /** The highest revision that an answering pod runs. */
  public long newestRevision() {
    return reports().mapToLong(PoolerReport::revision).max().orElse(0);
  }

  /**
   * Sends each answering pod what it lacks: the configuration, its peers and its next share.
   *
   * @return the reason, if a pod refused the configuration
   */
  public Optional<String> push(PoolerConfig config, int replicas) {
    ControlClient caller = requireNonNull(client);
    List<PodLink> all = List.copyOf(links.values());
    List<Peer> peers = peers();
    List<Share> shares = Shares.next(config, replicas, all.stream().map(PodLink::holder).toList());
    var called = new ArrayList<PodLink>();
    for (int i = 0; i < all.size(); i++) {
      PodLink link = all.get(i);
      PoolerReport report = link.report();
      boolean behind = report != null && report.revision() < config.revision();
      if (behind || (report != null && link.needs(peers, shares.get(i)))) {
        PodFacts pod = link.facts();
        Fleet fleet = link.send(peers, shares.get(i));
        link.begin(
            threads,
            () ->
                behind
                    ? caller.put(pod, PodContract.CONFIG, Settings.with(config, "fleet", fleet))
                    : caller.put(pod, PodContract.FLEET, fleet));
        called.add(link);
      }
    }
    return finish(called);
  }

  /** Whether a ready pod may be about to say what it thinks of this revision, and none has yet. */
  public boolean awaitsVerdict(long revision) {
    return reports().noneMatch(report -> report.revision() == revision)
        && links.values().stream().anyMatch(link -> link.facts().ready() && link.isSlow());
  }

  /** Whether a ready pod has only just been called for the first time, as after a restart. */
  public boolean awaitsFirstAnswer() {
    return links.values().stream()
        .anyMatch(link ->
            link.facts().ready() && link.isSlow() && link.secondsKnown() < FIRST_ANSWER_SECONDS);
  }

  /** Only pods that have shown their certificate become peers. */
  private List<Peer> peers() {
    var peers = new ArrayList<Peer>();
    for (PodLink link : links.values()) {
      while (link.peerId() == 0 && link.report() != null) {
        int id = ThreadLocalRandom.current().nextInt(Fleet.MAX_PEER_ID) + 1;
        if (links.values().stream().noneMatch(other -> other.peerId() == id)) {
          link.peerId(id);
        }
      }
      if (link.peerId() != 0 && (!link.departed() || link.report() != null)) {
        peers.add(new Peer(link.peerId(), link.facts().address(), link.facts().clientPort()));
      } else if (link.peerId() == 0 && link.facts().started().isBefore(since)) {
        listedBefore(link.facts()).ifPresent(peers::add);
      }
    }
    peers.sort(Comparator.comparingInt(Peer::id));
    return peers;
  }

  /** A pod that has yet to answer this operator stays the peer that the former one made it. */
  private Optional<Peer> listedBefore(PodFacts pod) {
    return reports()
        .flatMap(report -> report.fleet().peers().stream())
        .filter(peer -> peer.host().equals(pod.address()) && peer.port() == pod.clientPort())
        .findFirst();
  }

  private static Optional<String> finish(List<PodLink> called) {
    long start = System.nanoTime();
    Optional<String> refusal = Optional.empty();
    for (PodLink link : called) {
      Duration patience = link.report() != null ? PATIENCE : PATIENCE_IF_SILENT;
      Optional<String> reason = link.finish(start + patience.toNanos());
      refusal = refusal.or(() -> reason);
    }
    return refusal;
  }

  /** The pods that Kubernetes lists, and any process that outlived its pod and still answers. */
  public List<PodView> view() {
    var views = new ArrayList<PodView>();
    for (PodFacts pod : pods) {
      PodLink link = links.get(pod.process());
      views.add(link == null ? new PodView(pod, null, "") : link.view());
    }
    links.values().stream()
        .filter(link -> link.departed() && link.report() != null)
        .forEach(link -> views.add(new PodView(link.facts().asLeaving(), link.report(), "")));
    return views;
  }

  /** How soon the pods should be asked again. */
  public Duration nextPoll(PoolerConfig config) {
    boolean starting =
        links.values().stream()
            .anyMatch(link -> link.report() == null && link.secondsKnown() < STARTING_SECONDS);
    boolean pausing = config.paused() && reports().anyMatch(report -> !report.paused());
    if (starting || pausing) {
      return Duration.ofMillis(250);
    }
    boolean busy = reports().anyMatch(report -> report.clients() > 0);
    boolean hasTotals =
        Stream.of(Total.values()).anyMatch(kind -> !kind.declared(config).isEmpty());
    if (hasTotals && (links.size() > 1 || config.fleet().share().replicas() > 1)) {
      return Duration.ofMillis(busy ? 500 : 2000);
    }
    boolean unsure =
        reports().anyMatch(report -> report.hosts().stream().anyMatch(host -> host.up() == null));
    return Duration.ofSeconds(busy || unsure ? 2 : 5);
  }

  private Stream<PoolerReport> reports() {
    return links.values().stream().flatMap(link -> Stream.ofNullable(link.report()));
  }
}
