package dev.pgweir.operator.shares;

import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.control.PoolerReport.Usage;
import dev.pgweir.api.control.Share;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.IntUnaryOperator;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;

/**
 * Works out each pod's next share. A pod is only ever given what no other pod {@link Holder#held
 * holds}, so the results may be applied in any order, or not at all. Moving connections from one
 * pod to another therefore takes two steps, with the giver's report in between.
 */
public final class Shares {
  /** The names that no share lists are split as if they were one, with a very large total. */
  private static final String UNLISTED = "\0";

  private static final int WHOLE = 1 << 30;

  /** An unused grant is given up over about this many seconds, to ride out a lull. */
  private static final double DECAY_SECONDS = 3;

  /**
   * From this even share up, a quiet pod keeps one connection, so its next client need not wait.
   */
  private static final int ROOMY = 5;

  private final PoolerConfig config;
  private final List<Holder> pods;
  private final int replicas;
  private final int parts;
  private final int[] divisors;

  private Shares(PoolerConfig config, int replicas, List<Holder> pods) {
    this.config = config;
    this.pods = pods;
    this.replicas = Math.max(1, replicas);
    this.parts = Math.max(this.replicas, (int) pods.stream().filter(pod -> !pod.leaving()).count());
    this.divisors = divisors();
  }

  /** One share for each pod, in order. Those of pods that are not answering mean nothing. */
  public static List<Share> next(PoolerConfig config, int replicas, List<Holder> pods) {
    var plan = new Shares(config, replicas, pods);
    List<Map<String, Integer>> databases = plan.grants(Total.DATABASE);
    List<Map<String, Integer>> users = plan.grants(Total.USER);
    return IntStream.range(0, pods.size())
        .mapToObj(i -> new Share(plan.replicas, plan.divisors[i], databases.get(i), users.get(i)))
        .toList();
  }

  private int[] divisors() {
    int[] allowed =
        affordable(
            Total.DATABASE, UNLISTED, WHOLE, each(i -> pods.get(i).leaving() ? 0 : WHOLE / parts));
    // The smallest divisor that stays within what is allowed. Crumbs are not worth handing out.
    return each(i -> allowed[i] < WHOLE / (4 * parts) ? 0 : WHOLE / (allowed[i] + 1) + 1);
  }

  private List<Map<String, Integer>> grants(Total kind) {
    var names = new TreeSet<String>();
    for (Holder pod : pods) {
      pod.leases().forEach(lease -> names.addAll(kind.grants(lease.share()).keySet()));
      if (pod.report() != null) {
        names.addAll(kind.usage(pod.report()).keySet());
      }
    }
    List<Map<String, Integer>> grants = new ArrayList<>();
    pods.forEach(_ -> grants.add(new TreeMap<>()));
    for (String name : names) {
      int total = kind.of(config, name);
      if (total == 0) {
        continue;
      }
      int[] unlisted = each(i -> divisors[i] == 0 ? 0 : total / divisors[i]);
      boolean used =
          pods.stream()
              .map(pod -> pod.usage(kind, name))
              .anyMatch(use -> use.open() + use.waiting() > 0);
      int[] next = affordable(kind, name, total, used ? fair(kind, name, total) : unlisted);
      for (int i = 0; i < next.length; i++) {
        if (next[i] != unlisted[i]) {
          grants.get(i).put(name, next[i]);
        }
      }
    }
    return grants;
  }

  /** Where the shares should end up: first what pods need, then what they had, then evenly. */
  private int[] fair(Total kind, String name, int total) {
    int even = total / parts;
    int most = kind.mayHoldSessions(config, name) ? Math.max(1, total / replicas) : total;
    int[] shares = new int[pods.size()];
    int left = total;
    for (Holder pod : pods) {
      int held = pod.answering() ? 0 : pod.held(kind, name, total);
      // That a pod never heard from might hold more stops others growing, but shrinks nobody.
      left -= pod.report() == null ? Math.min(held, total / replicas) : held;
    }
    List<ToIntFunction<Holder>> claims =
        List.of(
            pod -> need(pod, pod.usage(kind, name), pod.granted(kind, name, total), even),
            pod -> pod.leaving() ? 0 : decayed(pod.granted(kind, name, total), even, pod.age()),
            pod -> pod.leaving() ? 0 : even);
    for (ToIntFunction<Holder> claim : claims) {
      left =
          level(
              shares,
              each(
                  i -> pods.get(i).answering() ? Math.min(most, claim.applyAsInt(pods.get(i))) : 0),
              left);
    }
    return shares;
  }

  private static int need(Holder pod, Usage use, int granted, int even) {
    if (use.waiting() == 0) {
      int busy = use.open() - use.idle();
      boolean hasClients = pod.report() != null && pod.report().clients() > 0;
      return busy + ((use.open() > 0 && hasClients) || (even >= ROOMY && !pod.leaving()) ? 1 : 0);
    }
    // Clients that wait below the share wait for something else: a pool's size, or a connect.
    return use.open() >= granted
        ? use.open() + use.waiting()
        : decayed(granted, use.open() + 1, pod.age());
  }

  private static int decayed(int from, int to, double age) {
    return from <= to
        ? to
        : from - (int) Math.round((from - to) * Math.min(1, age / DECAY_SECONDS));
  }

  /** Raises the lowest shares first, each up to its claim, and returns what is left. */
  private static int level(int[] shares, int[] claims, int available) {
    int left = available;
    while (left > 0) {
      int[] wanting =
          IntStream.range(0, shares.length).filter(i -> shares[i] < claims[i]).toArray();
      if (wanting.length == 0) {
        break;
      }
      int lowest = Arrays.stream(wanting).map(i -> shares[i]).min().orElseThrow();
      int mark = lowest + Math.max(1, left / wanting.length);
      for (int i : wanting) {
        int raise = Math.clamp(Math.min(mark, claims[i]) - shares[i], 0, left);
        shares[i] += raise;
        left -= raise;
      }
    }
    return left;
  }

  /** As much of what is wanted as can be had without counting on any pod to give something up. */
  private int[] affordable(Total kind, String name, int total, int[] wanted) {
    int[] held = each(i -> pods.get(i).held(kind, name, total));
    long free = total - Arrays.stream(held).asLongStream().sum();
    int[] next = each(i -> Math.min(wanted[i], held[i]));
    level(next, each(i -> pods.get(i).answering() ? wanted[i] : 0), (int) Math.max(0, free));
    return next;
  }

  private int[] each(IntUnaryOperator ofPod) {
    return IntStream.range(0, pods.size()).map(ofPod).toArray();
  }
}
