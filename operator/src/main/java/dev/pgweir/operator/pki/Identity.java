package dev.pgweir.operator.pki;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.security.GeneralSecurityException;
import java.security.PrivateKey;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.Optional;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.openssl.jcajce.JcaPEMKeyConverter;
import org.bouncycastle.util.io.pem.PemObject;
import org.bouncycastle.util.io.pem.PemWriter;
import org.jspecify.annotations.Nullable;

/** A certificate and its private key. */
public record Identity(X509Certificate certificate, PrivateKey key) {

  static Optional<Identity> parse(@Nullable String certificate, @Nullable String key) {
    if (certificate == null || key == null) {
      return Optional.empty();
    }
    try (var parser = new PEMParser(new StringReader(key))) {
      var parsed =
          (X509Certificate)
              CertificateFactory.getInstance("X.509")
                  .generateCertificate(new ByteArrayInputStream(certificate.getBytes(UTF_8)));
      return parser.readObject() instanceof PrivateKeyInfo info
          ? Optional.of(new Identity(parsed, new JcaPEMKeyConverter().getPrivateKey(info)))
          : Optional.empty();
    } catch (IOException | GeneralSecurityException | IllegalStateException damaged) {
      return Optional.empty();
    }
  }

  public String certificatePem() {
    try {
      return pem("CERTIFICATE", certificate.getEncoded());
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("cannot encode a certificate", e);
    }
  }

  public String keyPem() {
    return pem("PRIVATE KEY", key.getEncoded());
  }

  private static String pem(String type, byte[] content) {
    var text = new StringWriter();
    try (var writer = new PemWriter(text)) {
      writer.writeObject(new PemObject(type, content));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return text.toString();
  }

  @Override
  public String toString() {
    return certificate.getSubjectX500Principal().getName();
  }
}
