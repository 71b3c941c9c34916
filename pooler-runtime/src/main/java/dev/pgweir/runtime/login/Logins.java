package dev.pgweir.runtime.login;

import static java.util.Objects.requireNonNull;

import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.runtime.auth.KeyCache;
import dev.pgweir.runtime.pool.Pools;
import dev.pgweir.runtime.session.Sessions;
import dev.pgweir.runtime.wire.PgError;
import io.netty.channel.Channel;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/** What all logins share: the policy in force, the limits and the counts. Thread-safe. */
public final class Logins {
  /**
   * How many logins have ended in one way.
   *
   * @param method "none" for those that ended before a method was chosen
   * @param result "accepted", "denied", "refused", "timeout", "abandoned" or "error"
   */
  public record Count(String method, String result, long count) {}

  private record Kind(String method, Outcome outcome) {}

  final Sessions sessions;
  final ConsoleEntry console;
  final Pools pools;
  final Capacity capacity = new Capacity();
  volatile @Nullable PgError closed;

  private final KeyCache keys = new KeyCache();
  private final Map<Kind, LongAdder> counts = new ConcurrentHashMap<>();
  private volatile @Nullable Policy policy;

  public Logins(Sessions sessions, Pools pools, ConsoleEntry console) {
    this.sessions = sessions;
    this.pools = pools;
    this.console = console;
  }

  /**
   * Checks a configuration, and returns the step that puts it in force for new logins.
   *
   * @throws IllegalArgumentException if a rule, option, key or certificate is unusable
   */
  public Runnable prepare(PoolerConfig config) {
    var next = new Policy(config, policy, keys);
    return () -> policy = next;
  }

  /** Throws what {@link #prepare} would, without a running pooler. */
  public static void check(PoolerConfig config) {
    var _ = new Policy(config, null, new KeyCache());
  }

  /** From now on only cancel requests and the console get through. */
  public void refuseClients(PgError error) {
    closed = error;
  }

  /** The clients that are logging in now. */
  public int pending() {
    return capacity.pendingLogins();
  }

  public List<Count> counts() {
    return counts.entrySet().stream()
        .map(e -> new Count(e.getKey().method, e.getKey().outcome.toString(), e.getValue().sum()))
        .toList();
  }

  /** Starts the login of a client that has just connected. */
  void accept(Channel channel) {
    channel.pipeline().addLast(new LoginHandler(this));
  }

  Policy policy() {
    return requireNonNull(policy, "no configuration is in force");
  }

  void count(String method, Outcome outcome) {
    counts.computeIfAbsent(new Kind(method, outcome), _ -> new LongAdder()).increment();
  }
}
