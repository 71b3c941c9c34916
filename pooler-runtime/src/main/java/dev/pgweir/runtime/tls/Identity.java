package dev.pgweir.runtime.tls;

import java.security.PrivateKey;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.List;
import org.slf4j.LoggerFactory;

/** A certificate chain and the private key that is known to belong to it. */
record Identity(List<X509Certificate> chain, PrivateKey key) {
  static Identity read(String side, String cert, String key) {
    var chain = Pem.certificates("the " + side + " TLS certificate", cert);
    var identity =
        new Identity(chain, Pem.privateKey("the " + side + " TLS key", key, chain.getFirst()));
    try {
      chain.getFirst().checkValidity();
    } catch (CertificateException e) {
      // Refusing it would also lock out the peers that do not verify certificates.
      LoggerFactory.getLogger(Identity.class)
          .warn("the {} TLS certificate is not valid now: {}", side, e.getMessage());
    }
    return identity;
  }

  @Override
  public String toString() {
    return chain.getFirst().getSubjectX500Principal().getName();
  }
}
