package dev.pgweir.runtime.tls;

import dev.pgweir.api.control.ClientTls;
import dev.pgweir.api.settings.SslMode;
import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.ssl.ClientAuth;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The TLS that the pooler offers to its clients. */
public final class TlsOffer {
  /**
   * In the order in which clients guess them. Netty puts P-256 first, and each handshake with libpq
   * would then take a second round trip and key exchange.
   */
  private static final List<String> GROUPS =
      List.of("X25519MLKEM768", "x25519", "secp256r1", "secp384r1", "secp521r1");

  private final TlsContext context;
  private final byte[] channelBinding;
  private final boolean required;
  private final boolean checksCertificates;

  /**
   * The offer that {@code tls} describes, or null if there is none.
   *
   * @throws IllegalArgumentException if a setting, key or certificate is unusable
   */
  public static @Nullable TlsOffer of(ClientTls tls) {
    var settings = tls.settings();
    var policy =
        TlsPolicy.parse(
            "client",
            settings.protocols(),
            settings.ciphers(),
            settings.tls13Ciphers(),
            settings.ecdhcurve());
    boolean required = settings.sslmode().compareTo(SslMode.REQUIRE) >= 0;
    if (settings.sslmode() == SslMode.DISABLE
        || (!required && tls.cert().isEmpty() && tls.key().isEmpty())) {
      return null;
    }
    if (tls.cert().isEmpty() || tls.key().isEmpty()) {
      throw new IllegalArgumentException(
          "client TLS needs both a certificate and a key (client_tls_cert_file and"
              + " client_tls_key_file)");
    }
    return new TlsOffer(tls, policy, required);
  }

  private TlsOffer(ClientTls tls, TlsPolicy policy, boolean required) {
    this.required = required;
    var identity = Identity.read("client", tls.cert(), tls.key());
    var builder = SslContextBuilder.forServer(identity.key(), identity.chain());
    boolean verify = tls.settings().sslmode().compareTo(SslMode.VERIFY_CA) >= 0;
    checksCertificates = !tls.ca().isEmpty();
    if (checksCertificates) {
      builder
          .trustManager(Pem.certificates("the client TLS CA", tls.ca()))
          .clientAuth(verify ? ClientAuth.REQUIRE : ClientAuth.OPTIONAL);
    } else if (verify) {
      throw new IllegalArgumentException(
          "verifying client certificates needs a CA (client_tls_ca_file)");
    } else {
      // Never consulted. Without one, Netty would read all of the JDK's roots.
      builder.trustManager(identity.chain());
    }
    context = new TlsContext(builder, policy, GROUPS);
    channelBinding = ChannelBinding.of(identity.chain().getFirst());
  }

  public SslHandler newHandler(ByteBufAllocator allocator) {
    return context.newHandler(allocator, null);
  }

  /** See {@link ChannelBinding#of}. The caller must not change it. */
  public byte[] channelBinding() {
    return channelBinding;
  }

  /** Whether TCP clients must use TLS. */
  public boolean required() {
    return required;
  }

  /** Whether clients are asked for a certificate. */
  public boolean checksCertificates() {
    return checksCertificates;
  }
}
