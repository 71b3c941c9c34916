package dev.pgweir.runtime.tls;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.Signature;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSocketFactory;

/**
 * Reads PEM text. Each method throws IllegalArgumentException, naming {@code what} was read. The
 * JDK reads only PKCS #8 keys, while OpenSSL and cert-manager also write PKCS #1 and SEC 1.
 */
public final class Pem {
  private static final Pattern CERTIFICATE = Pattern.compile("-----BEGIN CERTIFICATE-----([^-]*)");
  private static final Pattern KEY =
      Pattern.compile("-----BEGIN (RSA |EC |)PRIVATE KEY-----([^-]*)-----END");
  private static final int SEQUENCE = 0x30;
  private static final int OCTET_STRING = 0x04;
  private static final byte[] VERSION_0 = {0x02, 0x01, 0x00};

  private Pem() {}

  /** The certificates in {@code text}: at least one. */
  public static List<X509Certificate> certificates(String what, String text) {
    var found = new ArrayList<X509Certificate>();
    try {
      var factory = CertificateFactory.getInstance("X.509");
      for (Matcher block = CERTIFICATE.matcher(text); block.find(); ) {
        var der = new ByteArrayInputStream(Base64.getMimeDecoder().decode(block.group(1)));
        found.add((X509Certificate) factory.generateCertificate(der));
      }
    } catch (CertificateException | IllegalArgumentException e) {
      throw new IllegalArgumentException(what + " is damaged: " + e.getMessage(), e);
    }
    if (found.isEmpty()) {
      throw new IllegalArgumentException(what + " holds no PEM certificate");
    }
    return found;
  }

  /** Blocking sockets that trust the certificates in {@code text}, or with "" the JDK's roots. */
  public static SSLSocketFactory socketsTrusting(String what, String text) {
    var builder = SslContextBuilder.forClient().sslProvider(SslProvider.JDK);
    if (!text.isEmpty()) {
      builder.trustManager(certificates(what, text));
    }
    try {
      return ((JdkSslContext) builder.build()).context().getSocketFactory();
    } catch (SSLException e) {
      throw new IllegalArgumentException(what + " is unusable: " + e.getMessage(), e);
    }
  }

  /** The private key in {@code text}, which must be the one for {@code certificate}. */
  public static PrivateKey privateKey(String what, String text, X509Certificate certificate) {
    Matcher block = KEY.matcher(text);
    if (!block.find()) {
      throw new IllegalArgumentException(
          what
              + (text.contains("ENCRYPTED")
                  ? " is protected by a passphrase; remove it with openssl pkey"
                  : " holds no PEM private key"));
    }
    PublicKey publicKey = certificate.getPublicKey();
    try {
      byte[] der = Base64.getMimeDecoder().decode(block.group(2));
      byte[] pkcs8 =
          block.group(1).isEmpty()
              ? der
              : encode(SEQUENCE, VERSION_0, algorithmOf(publicKey), encode(OCTET_STRING, der));
      PrivateKey key =
          KeyFactory.getInstance(publicKey.getAlgorithm())
              .generatePrivate(new PKCS8EncodedKeySpec(pkcs8));
      if (arePair(key, publicKey)) {
        return key;
      }
    } catch (GeneralSecurityException | IllegalArgumentException e) {
      throw new IllegalArgumentException(
          what + " is damaged, or is not the certificate's " + publicKey.getAlgorithm() + " key",
          e);
    }
    throw new IllegalArgumentException(what + " does not match the certificate");
  }

  private static boolean arePair(PrivateKey key, PublicKey publicKey)
      throws GeneralSecurityException {
    var signature =
        Signature.getInstance(
            switch (publicKey.getAlgorithm()) {
              case "RSA", "RSASSA-PSS" -> "SHA256withRSA";
              case "EC" -> "SHA256withECDSA";
              default -> publicKey.getAlgorithm();
            });
    byte[] probe = "probe".getBytes(US_ASCII);
    signature.initSign(key);
    signature.update(probe);
    byte[] signed = signature.sign();
    signature.initVerify(publicKey);
    signature.update(probe);
    return signature.verify(signed);
  }

  /** The AlgorithmIdentifier, which a public key and its PKCS #8 private key share. */
  private static byte[] algorithmOf(PublicKey key) {
    byte[] info = key.getEncoded();
    int start = info[1] < 0 ? 2 + (info[1] & 0x7f) : 2;
    return Arrays.copyOfRange(info, start, start + 2 + info[start + 1]);
  }

  private static byte[] encode(int tag, byte[]... parts) {
    int length = Arrays.stream(parts).mapToInt(part -> part.length).sum();
    var out = new ByteArrayOutputStream();
    out.write(tag);
    if (length > 0xff) {
      out.write(0x82);
      out.write(length >> 8);
    } else if (length > 0x7f) {
      out.write(0x81);
    }
    out.write(length);
    Arrays.stream(parts).forEach(out::writeBytes);
    return out.toByteArray();
  }
}
