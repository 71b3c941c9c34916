package dev.pgweir.operator.control;

import static java.util.Objects.requireNonNullElse;

import dev.pgweir.api.control.Fleet;
import dev.pgweir.api.control.Peer;
import dev.pgweir.api.control.PoolerReport;
import dev.pgweir.api.control.Share;
import dev.pgweir.operator.shares.Holder;
import dev.pgweir.operator.shares.Holder.Lease;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * The operator's line to one run of one pod. Only the resource's reconcile touches it; calls run on
 * other threads, one at a time, and may outlast the reconcile that began them.
 */
final class PodLink {
  /** A push that got no answer may still be on its way for this long. */
  private static final double DELIVERY_SECONDS = 10;

  private static final double RENEW_SECONDS = 3;

  private record Answer(PoolerReport report, long at) {}

  private record Sent(Fleet fleet, long at) {}

  private final long opened = System.nanoTime();
  private final List<Sent> unconfirmed = new ArrayList<>();

  /** What the pod may hold, until it says. */
  private final Lease assumed;

  private PodFacts facts;
  private @Nullable Future<Answer> call;
  private @Nullable Answer answer;
  private boolean answering;
  private String failure = "";
  private @Nullable Long departed;
  private int peerId;

  PodLink(PodFacts facts, Lease assumed) {
    this.facts = facts;
    this.assumed = assumed;
  }

  PodFacts facts() {
    return facts;
  }

  void seen(PodFacts latest) {
    if (latest.ready() && !facts.ready()) {
      // What failed while it was starting says nothing about the network.
      failure = "";
      call = answer == null ? null : call;
    }
    facts = latest;
    departed = null;
  }

  /** Kubernetes no longer lists this process, which after a forced delete may still be running. */
  void missed() {
    departed = requireNonNullElse(departed, System.nanoTime());
  }

  boolean departed() {
    return departed != null;
  }

  /** Seconds since there was any sign of a departed process. */
  double secondsGone() {
    return departed == null
        ? 0
        : Math.min(since(departed), answer == null ? Double.MAX_VALUE : since(answer.at()));
  }

  double secondsKnown() {
    return since(opened);
  }

  int peerId() {
    return peerId;
  }

  void peerId(int id) {
    peerId = id;
  }

  /** The latest report, if it is current. */
  @Nullable PoolerReport report() {
    return answering && answer != null ? answer.report() : null;
  }

  /** Whether a call is out, and the one before it did not fail. */
  boolean isSlow() {
    return call != null && failure.isEmpty();
  }

  PodView view() {
    return new PodView(facts, report(), failure);
  }

  void giveUp(String why) {
    answering = false;
    failure = why;
  }

  Holder holder() {
    var leases = new ArrayList<Lease>();
    leases.add(
        answer == null
            ? new Lease(assumed.share(), assumed.age() + secondsKnown())
            : new Lease(
                answer.report().fleet().share(),
                answer.report().secondsSinceApplied() + since(answer.at())));
    for (Sent sent : unconfirmed) {
      leases.add(new Lease(sent.fleet().share(), since(sent.at())));
      leases.add(new Lease(sent.fleet().share(), Math.max(0, since(sent.at()) - DELIVERY_SECONDS)));
    }
    PoolerReport last = answer == null ? null : answer.report();
    return new Holder(
        leases,
        last,
        answering,
        facts.leaving() || departed() || (last != null && last.draining()));
  }

  /** Whether the pod needs to hear this, because it is news or because its lease is running out. */
  boolean needs(List<Peer> peers, Share share) {
    if (answer == null || !unconfirmed.isEmpty()) {
      return true;
    }
    Fleet has = answer.report().fleet();
    boolean lasting =
        share.equals(new Share(share.replicas(), share.replicas(), Map.of(), Map.of()));
    return !has.equals(new Fleet(peerId, peers, share, has.sequence()))
        || (!lasting && answer.report().secondsSinceApplied() + since(answer.at()) > RENEW_SECONDS);
  }

  /** The fleet to send, which counts as held from now on. */
  Fleet send(List<Peer> peers, Share share) {
    // The clock keeps the sequence ahead of anything that a former operator left on its way.
    long last = answer == null ? 0 : answer.report().fleet().sequence();
    for (Sent sent : unconfirmed) {
      last = Math.max(last, sent.fleet().sequence());
    }
    var fleet = new Fleet(peerId, peers, share, Math.max(last + 1, System.currentTimeMillis()));
    unconfirmed.add(new Sent(fleet, System.nanoTime()));
    return fleet;
  }

  /** Starts a call, unless an earlier one is still out. */
  void begin(ExecutorService threads, Callable<PoolerReport> request) {
    if (call != null && call.isDone()) {
      finish(System.nanoTime());
    }
    if (call == null) {
      call = threads.submit(() -> new Answer(request.call(), System.nanoTime()));
    }
  }

  /** Waits for the call until the deadline, and gives the reason if the pod refused what it got. */
  Optional<String> finish(long deadline) {
    if (call == null) {
      return Optional.empty();
    }
    try {
      accept(call.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS));
    } catch (TimeoutException e) {
      answering = false;
      return Optional.empty();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      giveUp("the operator is stopping");
    } catch (ExecutionException e) {
      if (e.getCause() instanceof ControlClient.Refused refused) {
        call = null;
        unconfirmed.removeLast();
        return Optional.of(String.valueOf(refused.getMessage()));
      }
      giveUp(String.valueOf(e.getCause()));
    }
    call = null;
    return Optional.empty();
  }

  private void accept(Answer latest) {
    Fleet fleet = latest.report().fleet();
    if (departed() && (peerId == 0 || fleet.peerId() != peerId)) {
      giveUp("another process has its address");
      return;
    }
    answer = latest;
    answering = true;
    failure = "";
    unconfirmed.removeIf(sent -> sent.fleet().sequence() <= fleet.sequence());
    if (peerId == 0) {
      peerId = fleet.peerId();
    }
  }

  private static double since(long nanos) {
    return (System.nanoTime() - nanos) / 1e9;
  }
}
