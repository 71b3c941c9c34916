package dev.pgweir.runtime.tls;

import io.netty.pkitesting.CertificateBuilder;
import io.netty.pkitesting.X509Bundle;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Callable;
import javax.net.ssl.SSLContext;

/** Certificates for tests, from two authorities that know nothing of each other. */
public final class Certificates {
  public static final X509Bundle CA = authority("ca");
  public static final X509Bundle OTHER_CA = authority("other ca");
  public static final X509Bundle LOCALHOST = server(CA);

  private Certificates() {}

  public static CertificateBuilder named(String name) {
    return new CertificateBuilder()
        .subject("CN=" + name + ",O=tests")
        .notBefore(Instant.now().minus(Duration.ofHours(1)))
        .notAfter(Instant.now().plus(Duration.ofDays(1)));
  }

  private static X509Bundle authority(String name) {
    return unchecked(() -> named(name).setIsCertificateAuthority(true).buildSelfSigned());
  }

  public static X509Bundle server(X509Bundle ca) {
    return unchecked(() -> named("localhost").addSanDnsName("localhost").buildIssuedBy(ca));
  }

  public static X509Bundle client(String name, X509Bundle ca) {
    return unchecked(() -> named(name).buildIssuedBy(ca));
  }

  /** A context that trusts {@link #CA} and has no certificate of its own. */
  public static SSLContext trusting() {
    return unchecked(() -> {
      var context = SSLContext.getInstance("TLS");
      context.init(null, CA.toTrustManagerFactory().getTrustManagers(), null);
      return context;
    });
  }

  private static <T> T unchecked(Callable<T> work) {
    try {
      return work.call();
    } catch (Exception e) {
      throw new IllegalStateException(e);
    }
  }
}
