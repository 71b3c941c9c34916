package dev.pgweir.runtime.tls;

import dev.pgweir.api.control.ServerTls;
import dev.pgweir.api.settings.ServerTlsSettings;
import dev.pgweir.api.settings.SslMode;
import dev.pgweir.runtime.net.Offload;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The TLS that the pooler asks of PostgreSQL. */
public final class TlsDemand {
  private final ServerTls tls;
  private final TlsPolicy policy;
  private @Nullable CompletableFuture<TlsContext> context;

  /**
   * Checks the settings.
   *
   * @throws IllegalArgumentException if a setting, key or certificate is unusable
   */
  public TlsDemand(ServerTls tls) {
    this.tls = tls;
    var settings = tls.settings();
    policy =
        TlsPolicy.parse(
            "server", settings.protocols(), settings.ciphers(), settings.tls13Ciphers(), "");
    if (settings.direct() && !required()) {
      throw new IllegalArgumentException(
          "server_tls_direct needs a server_tls_sslmode of require, verify-ca or verify-full");
    }
    if (settings.sslmode() == SslMode.VERIFY_CA && tls.ca().isEmpty()) {
      // Any public CA would sign a certificate for someone else's host.
      throw new IllegalArgumentException(
          "server_tls_sslmode verify-ca needs a CA (server_tls_ca_file); only verify-full can use"
              + " the JDK's roots");
    }
    // With nothing that could be wrong, BoringSSL is not loaded until a server agrees to TLS.
    boolean plain = (tls.cert() + tls.key() + tls.ca()).isEmpty();
    if (settings.sslmode() != SslMode.DISABLE && !plain) {
      context = CompletableFuture.completedFuture(build());
    }
  }

  public ServerTls source() {
    return tls;
  }

  public ServerTlsSettings settings() {
    return tls.settings();
  }

  public boolean required() {
    return settings().sslmode().compareTo(SslMode.REQUIRE) >= 0;
  }

  public synchronized CompletableFuture<TlsContext> context() {
    if (context == null || context.isCompletedExceptionally()) {
      context = Offload.COMPUTE.call(this::build);
    }
    return context;
  }

  private TlsContext build() {
    SslMode mode = settings().sslmode();
    var builder =
        SslContextBuilder.forClient()
            .endpointIdentificationAlgorithm(mode == SslMode.VERIFY_FULL ? "HTTPS" : null);
    if (mode.compareTo(SslMode.VERIFY_CA) < 0) {
      builder.trustManager(InsecureTrustManagerFactory.INSTANCE);
    } else if (!tls.ca().isEmpty()) {
      builder.trustManager(Pem.certificates("the server TLS CA", tls.ca()));
    }
    if (!tls.cert().isEmpty() || !tls.key().isEmpty()) {
      var identity = Identity.read("server", tls.cert(), tls.key());
      builder.keyManager(identity.key(), identity.chain());
    }
    return new TlsContext(builder, policy, List.of());
  }
}
