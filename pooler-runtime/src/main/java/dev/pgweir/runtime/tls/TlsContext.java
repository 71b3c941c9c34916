package dev.pgweir.runtime.tls;

import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.ssl.ApplicationProtocolConfig;
import io.netty.handler.ssl.OpenSsl;
import io.netty.handler.ssl.OpenSslContextOption;
import io.netty.handler.ssl.OpenSslSessionContext;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslProvider;
import io.netty.util.ReferenceCountUtil;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.List;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;

/** Makes the TLS handlers of one side. Building one loads BoringSSL, so it is done only at need. */
public final class TlsContext {
  /** The ALPN name of PostgreSQL's protocol. */
  public static final String ALPN = "postgresql";

  private static final Cleaner CLEANER = Cleaner.create();

  static {
    // As PostgreSQL does: its clients never resume, and a resumed session would skip a changed CA.
    // Netty and the JDK both take this only from a system property.
    System.setProperty("jdk.tls.server.enableSessionTicketExtension", "false");
  }

  private final SslContext context;
  private final List<String> jdkGroups;

  /** {@code usualGroups} are BoringSSL's if the policy names none. If empty, Netty chooses. */
  TlsContext(SslContextBuilder builder, TlsPolicy policy, List<String> usualGroups) {
    // BoringSSL's TLS 1.3 suites cannot be chosen.
    boolean boring = policy.tls13Ciphers().isEmpty() && OpenSsl.isAvailable();
    builder
        .sslProvider(boring ? SslProvider.OPENSSL_REFCNT : SslProvider.JDK)
        .protocols(policy.protocols())
        .ciphers(policy.suites())
        .option(OpenSslContextOption.USE_TASKS, false)
        .applicationProtocolConfig(
            new ApplicationProtocolConfig(
                ApplicationProtocolConfig.Protocol.ALPN,
                ApplicationProtocolConfig.SelectorFailureBehavior.NO_ADVERTISE,
                ApplicationProtocolConfig.SelectedListenerFailureBehavior.ACCEPT,
                ALPN));
    List<String> groups = policy.groups().isEmpty() ? usualGroups : policy.groups();
    if (!groups.isEmpty()) {
      builder.option(OpenSslContextOption.GROUPS, groups.toArray(String[]::new));
    }
    jdkGroups = boring ? List.of() : policy.groups();
    try {
      SslContext built = builder.build();
      context = built;
      // Each open connection holds its own reference, so a replaced context outlives this object.
      CLEANER.register(this, () -> ReferenceCountUtil.release(built));
    } catch (SSLException e) {
      throw new IllegalArgumentException(policy.side() + " TLS setup failed: " + e.getMessage(), e);
    }
    if (context.sessionContext() instanceof OpenSslSessionContext sessions) {
      sessions.setSessionCacheEnabled(false);
    }
  }

  /** A handler with no time limit of its own. {@code host} names the server, when connecting. */
  public SslHandler newHandler(ByteBufAllocator allocator, @Nullable String host) {
    try {
      SslHandler handler = context.newHandler(allocator, host, -1);
      handler.setHandshakeTimeoutMillis(0);
      if (!jdkGroups.isEmpty()) {
        SSLParameters parameters = handler.engine().getSSLParameters();
        parameters.setNamedGroups(jdkGroups.toArray(String[]::new));
        handler.engine().setSSLParameters(parameters);
      }
      return handler;
    } finally {
      Reference.reachabilityFence(this);
    }
  }
}
