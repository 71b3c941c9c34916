package dev.pgweir.runtime.login;

import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.runtime.auth.KeyCache;
import dev.pgweir.runtime.net.Cidr;
import dev.pgweir.runtime.tls.TlsOffer;
import java.net.InetAddress;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A configuration, checked and made ready for logins. The parts that did not change are taken from
 * the previous policy, with their TLS contexts and caches.
 */
final class Policy {
  final PoolerConfig config;
  final @Nullable TlsOffer tls;
  final Rules rules;
  final Secrets secrets;
  final Delegation delegation;
  private final List<Cidr> proxies;

  Policy(PoolerConfig config, @Nullable Policy old, KeyCache keys) {
    this.config = config;
    boolean sameTls = old != null && same(old, PoolerConfig::clientTls);
    boolean sameAuth = old != null && same(old, PoolerConfig::auth);
    tls = old != null && sameTls ? old.tls : TlsOffer.of(config.clientTls());
    rules = old != null && sameAuth && sameTls ? old.rules : new Rules(config, tls);
    secrets = new Secrets(config, keys);
    delegation =
        old != null && sameAuth && same(old, PoolerConfig::databases)
            ? old.delegation
            : new Delegation(config.auth().settings().delegateCacheTtl());
    try {
      proxies = config.network().proxyProtocolSources().stream().map(Cidr::parse).toList();
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException("proxy_protocol_sources: " + e.getMessage(), e);
    }
  }

  private boolean same(Policy old, Function<PoolerConfig, Object> part) {
    return part.apply(old.config).equals(part.apply(config));
  }

  boolean expectsProxyHeader(@Nullable InetAddress address) {
    return address != null
        && !proxies.isEmpty()
        && proxies.stream().anyMatch(range -> range.contains(address));
  }
}
