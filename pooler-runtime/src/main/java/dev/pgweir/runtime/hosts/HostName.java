package dev.pgweir.runtime.hosts;

import dev.pgweir.api.settings.Host;
import dev.pgweir.api.settings.Network;
import dev.pgweir.runtime.connect.Destination;
import io.netty.channel.unix.DomainSocketAddress;
import io.netty.util.NetUtil;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One configured host and the addresses that it stands for. Guarded by the topology's lock.
 *
 * <p>A name's IPv4 and IPv6 addresses are taken to be the same servers, so only one family is in
 * use: IPv4, unless all of it is down.
 */
final class HostName {
  private static final Logger LOG = LoggerFactory.getLogger(HostName.class);

  final Host host;

  /** Why the last lookup failed, or "". */
  String problem = "";

  private final Backoff backoff = new Backoff();
  private final boolean needsLookup;
  private Map<SocketAddress, Node> nodes = Map.of();
  private boolean several;
  private boolean lookingUp;
  private double resolvedAt = Node.NEVER;

  HostName(Host host) {
    this.host = host;
    String name = host.host();
    InetAddress literal = NetUtil.createInetAddressFromIpAddressString(name);
    boolean socket = name.startsWith("/") || name.startsWith("@");
    needsLookup = !socket && literal == null;
    if (socket) {
      String path = name.replaceFirst("^@", "\0") + "/.s.PGSQL." + host.port();
      setAddresses(List.of(new DomainSocketAddress(path)));
    } else if (literal != null) {
      setAddresses(List.of(new InetSocketAddress(literal, host.port())));
    }
  }

  /** Whether a lookup should start now. Failing addresses are a reason not to wait for the TTL. */
  boolean beginLookup(Network network, double now) {
    if (!needsLookup || lookingUp) {
      return false;
    }
    boolean inDoubt = nodes().stream().anyMatch(node -> node.health == Health.DOWN);
    if (problem.isEmpty()) {
      lookingUp = now >= resolvedAt + Math.max(0.5, inDoubt ? 0 : network.dnsMaxTtl());
    } else {
      lookingUp = backoff.isDue(now, Math.max(0.5, inDoubt ? 0 : network.dnsNxdomainTtl()));
    }
    return lookingUp;
  }

  void resolved(List<InetAddress> addresses, double now) {
    lookingUp = false;
    resolvedAt = now;
    problem = "";
    backoff.reset();
    setAddresses(addresses.stream().map(ip -> new InetSocketAddress(ip, host.port())).toList());
  }

  /** The last addresses stay in use: an outage of DNS should not be one of the database. */
  void notResolved(Exception cause, double now) {
    if (problem.isEmpty()) {
      LOG.warn("server DNS lookup failed: {}", cause.getMessage());
    }
    lookingUp = false;
    problem = "server DNS lookup failed: " + cause.getMessage();
    backoff.retry(now);
    backoff.failed(now);
  }

  private void setAddresses(List<? extends SocketAddress> addresses) {
    var next = new LinkedHashMap<SocketAddress, Node>();
    for (SocketAddress address : addresses) {
      Node known = nodes.get(address);
      next.put(
          address, known != null ? known : new Node(host, new Destination(host.host(), address)));
    }
    if (!nodes.isEmpty() && !next.keySet().equals(nodes.keySet())) {
      LOG.info("host {} now stands for {}", host.host(), next.values());
    }
    nodes = next;
    several |= family(false).size() > 1 || family(true).size() > 1;
  }

  /** Whether it has ever had several addresses: the one that is left may well be a standby. */
  boolean hasHadSeveral() {
    return several;
  }

  boolean awaitsFirstLookup() {
    return nodes.isEmpty() && problem.isEmpty();
  }

  /** The addresses in use. */
  List<Node> nodes() {
    List<Node> first = family(false);
    List<Node> second = family(true);
    if (first.stream().anyMatch(node -> node.health != Health.DOWN)) {
      return first;
    }
    if (second.stream().allMatch(n -> n.health == Health.DOWN || n.health == Health.UNKNOWN)) {
      second.addAll(0, first);
    }
    return second;
  }

  /** Those in use, and the IPv4 ones, whose return must be seen. */
  Stream<Node> checkedNodes() {
    return Stream.concat(nodes().stream(), family(false).stream()).distinct();
  }

  private List<Node> family(boolean six) {
    var family = new ArrayList<Node>();
    nodes.forEach((address, node) -> {
      if (six
          == (address instanceof InetSocketAddress inet
              && inet.getAddress() instanceof Inet6Address)) {
        family.add(node);
      }
    });
    return family;
  }
}
