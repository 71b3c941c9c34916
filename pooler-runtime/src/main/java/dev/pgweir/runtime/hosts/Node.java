package dev.pgweir.runtime.hosts;

import dev.pgweir.api.settings.Host;
import dev.pgweir.runtime.connect.Destination;
import dev.pgweir.runtime.wire.PgException;
import io.netty.util.NetUtil;
import java.io.FileNotFoundException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.NoRouteToHostException;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What is known about one address of one host, shared by every entry that lists the host. Pools and
 * checks both report to it. Guarded by the topology's lock; times are in seconds.
 */
final class Node {
  private static final Logger LOG = LoggerFactory.getLogger(Node.class);
  private static final Pattern NATIVE_CALL = Pattern.compile("^\\w+\\(\\.\\.\\) failed[^:]*: ");
  static final double NEVER = Double.NEGATIVE_INFINITY;

  /** How long an address that has turned into a standby is expected to lead to a primary again. */
  private static final double DEMOTION_WATCH = 600;

  final Host host;
  final Destination destination;
  final Backoff backoff = new Backoff();
  volatile Endpoint endpoint = new Endpoint(this);
  volatile Health health = Health.UNKNOWN;
  Role role = Role.UNKNOWN;
  String problem = "";
  @Nullable Reading reading;
  @Nullable Double lag;

  /** Checks in a row that got no answer in time. */
  int silences;

  double seenAt = NEVER;
  double promotedAt = NEVER;

  /** Whether some entry sends its writes here. */
  boolean chosen;

  /** Whether no entry lists it beside others, so that it may be an address in front of several. */
  boolean alone = true;

  /** Whether there is reason to check it before its time. */
  boolean suspect;

  /** Servers opened to a primary before this, by {@link System#nanoTime}, are on a replaced one. */
  volatile long replacedBefore = System.nanoTime();

  private @Nullable Reading lastPrimary;
  private long lastPrimaryAt;
  private double failedAt = NEVER;
  private double demotedAt = NEVER;
  private boolean unreachable;
  private boolean disturbed;

  Node(Host host, Destination destination) {
    this.host = host;
    this.destination = destination;
  }

  /** The health that a failure to connect implies, or null if it is only that login's. */
  static @Nullable Health healthAfter(Throwable cause) {
    if (cause instanceof PgException refusal) {
      return switch (refusal.error().sqlState()) {
        case "53300" -> Health.FULL;
        case "57P01", "57P02", "57P03" -> Health.STARTING;
        default -> null;
      };
    }
    return Health.DOWN;
  }

  void failed(Health after, Throwable cause, double now) {
    unreachable =
        cause instanceof ConnectException
            || cause instanceof NoRouteToHostException
            || cause instanceof FileNotFoundException;
    disturbed |= after != Health.FULL;
    failedAt = now;
    backoff.failed(now);
    // A host that was down may have come back in another role, which this answer does not give.
    if (after == Health.FULL && !health.isServing()) {
      role = Role.UNKNOWN;
      reading = null;
    }
    String why = Objects.requireNonNullElse(cause.getMessage(), cause.toString());
    setHealth(after, NATIVE_CALL.matcher(why).replaceFirst(""));
  }

  /** Its port took a connection, which says nothing against a recent failure to log in. */
  void reached(double now) {
    if (health == Health.UNKNOWN || (health.isFailing() && (unreachable || now > failedAt + 30))) {
      answered();
    }
  }

  /** PostgreSQL spoke, if only to refuse a login. */
  void answered() {
    silences = 0;
    if (!health.isServing()) {
      setHealth(Health.REACHABLE, "");
    }
  }

  void lostConnection() {
    suspect = true;
    disturbed = true;
  }

  /** A new login succeeded, or a check did. The role is unknown if the host did not say. */
  void up(Role claimed, double now) {
    silences = 0;
    seenAt = now;
    backoff.reset();
    setHealth(Health.UP, "");
    if (claimed != Role.UNKNOWN && claimed != role) {
      changeRole(claimed, now);
    }
    disturbed &= claimed != Role.PRIMARY;
  }

  /**
   * An address such as a Service's can lead to the old primary for a while after a switchover, and
   * connections made then would stay there. So when it leads to a primary again, they are retired,
   * by replacing the endpoint. An address that merely balances over both roles is left alone.
   */
  private void changeRole(Role next, double now) {
    LOG.info("host {} is {}", this, next == Role.PRIMARY ? "a primary" : "a standby");
    if (role == Role.PRIMARY && (disturbed || endpoint.servers() <= 1)) {
      demotedAt = now;
    } else if (role == Role.STANDBY) {
      promotedAt = now;
      if (isDemoted(now) && alone) {
        endpoint = new Endpoint(this);
      }
      demotedAt = NEVER;
    }
    role = next;
    reading = null;
    lag = null;
    suspect = true;
  }

  /** The connections that were made to the standby are now on a primary, and may stay. */
  void promotedInPlace(double now) {
    demotedAt = NEVER;
    changeRole(Role.PRIMARY, now);
  }

  /** An address such as a Service's can move on from a primary that never closed a connection. */
  void read(Reading latest) {
    reading = latest;
    if (latest.role() == Role.PRIMARY) {
      if (lastPrimary != null && latest.succeeds(lastPrimary)) {
        LOG.info("host {} leads to a primary that was promoted later", this);
        replacedBefore = lastPrimaryAt;
      }
      lastPrimary = latest;
      lastPrimaryAt = System.nanoTime();
    }
  }

  long timeline() {
    return reading == null ? 0 : reading.timeline();
  }

  boolean isDemoted(double now) {
    return now < demotedAt + DEMOTION_WATCH;
  }

  /**
   * Whether the back-off allows another attempt. An attempt that costs PostgreSQL nothing, or whose
   * failure says that it will soon be over, is repeated more often while clients wait.
   */
  boolean mayRetry(double now, double longest, boolean clientsWait) {
    if (health == Health.DOWN && !unreachable) {
      return backoff.isDue(now, longest);
    }
    return backoff.isDue(now, Math.min(longest, clientsWait ? 0.5 : 5));
  }

  private void setHealth(Health next, String why) {
    if (next != health && next.isFailing()) {
      LOG.warn("host {} is {}: {}", this, next, why);
    } else if (next != health && health.isFailing()) {
      LOG.info("host {} is {}", this, next);
    }
    health = next;
    problem = why;
  }

  String address() {
    return destination.address() instanceof InetSocketAddress inet
        ? NetUtil.toAddressString(inet.getAddress())
        : destination.address().toString();
  }

  @Override
  public String toString() {
    String name = NetUtil.toSocketAddressString(host.host(), host.port());
    boolean named =
        destination.address() instanceof InetSocketAddress && !address().equals(host.host());
    return named ? name + " (" + address() + ")" : name;
  }
}
