package dev.pgweir.operator.pki;

import java.io.IOException;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.SecureRandom;
import java.security.cert.Certificate;
import java.security.cert.X509Certificate;
import java.security.spec.ECGenParameterSpec;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Stream;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.ExtendedKeyUsage;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.KeyPurposeId;
import org.bouncycastle.asn1.x509.KeyUsage;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509ExtensionUtils;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.jspecify.annotations.Nullable;

/**
 * One resource's CA and what it has signed. Only the operator's certificate is good for client
 * authentication, so the keys that pods hold do not open another pod's control port.
 *
 * <p>The CA is renewed with its old key. Old and new certificates then trust each other, and pods
 * and clients can take the new ones in any order.
 *
 * @param pod what the control port presents
 * @param service what the client port presents, unless the user gives a certificate
 */
public record Certificates(Identity ca, Identity operator, Identity pod, Identity service) {
  /** The subject of every control port's certificate. */
  public static final String POD_SUBJECT = "CN=pgweir pod";

  private static final String CA_SUBJECT = "CN=pgweir CA";
  private static final int CA_LIFETIMES = 10;
  private static final Duration CLOCK_SKEW = Duration.ofHours(1);
  private static final SecureRandom RANDOM = new SecureRandom();

  /** What {@link #toData} stored, unless a part is missing or damaged. */
  public static Optional<Certificates> fromData(Map<String, String> data) {
    List<Identity> parts =
        Stream.of("ca", "operator", "pod", "service")
            .flatMap(
                part -> Identity.parse(data.get(part + ".crt"), data.get(part + ".key")).stream())
            .toList();
    return parts.size() == 4
        ? Optional.of(new Certificates(parts.get(0), parts.get(1), parts.get(2), parts.get(3)))
        : Optional.empty();
  }

  public Map<String, String> toData() {
    var data = new TreeMap<String, String>();
    Map.of("ca", ca, "operator", operator, "pod", pod, "service", service)
        .forEach((part, identity) -> {
          data.put(part + ".crt", identity.certificatePem());
          data.put(part + ".key", identity.keyPem());
        });
    return data;
  }

  /**
   * The current certificates while more than a third of their lifetime is left, or else new ones.
   *
   * @param serviceNames the DNS names that clients use
   */
  public static Certificates fresh(
      @Nullable Certificates current, List<String> serviceNames, Duration lifetime, Instant now) {
    if (current != null && lasts(current.pod, now.plus(lifetime.dividedBy(3)))) {
      return current;
    }
    Instant end = now.plus(lifetime);
    try {
      Identity ca =
          current != null && lasts(current.ca, now.plus(lifetime.multipliedBy(CA_LIFETIMES / 2)))
              ? current.ca
              : authority(current, now, now.plus(lifetime.multipliedBy(CA_LIFETIMES)));
      return new Certificates(
          ca,
          leaf(ca, "CN=pgweir operator", KeyPurposeId.id_kp_clientAuth, List.of(), now, end),
          leaf(ca, POD_SUBJECT, KeyPurposeId.id_kp_serverAuth, List.of(), now, end),
          leaf(ca, "CN=pgweir", KeyPurposeId.id_kp_serverAuth, serviceNames, now, end));
    } catch (GeneralSecurityException | IOException | OperatorCreationException e) {
      throw new IllegalStateException("cannot issue certificates", e);
    }
  }

  /** Changes only when the CA's key does, which is when running pods can no longer be reached. */
  public String caKeyId() {
    return UUID.nameUUIDFromBytes(ca.certificate().getPublicKey().getEncoded()).toString();
  }

  /** For connections to the control ports. */
  public SSLContext operatorContext() {
    try {
      char[] noPassword = {};
      KeyStore own = emptyStore();
      own.setKeyEntry(
          "operator", operator.key(), noPassword, new Certificate[] {operator.certificate()});
      var keys = KeyManagerFactory.getInstance("SunX509");
      keys.init(own, noPassword);
      KeyStore trusted = emptyStore();
      trusted.setCertificateEntry("ca", ca.certificate());
      var trust = TrustManagerFactory.getInstance("PKIX");
      trust.init(trusted);
      var context = SSLContext.getInstance("TLSv1.3");
      context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
      return context;
    } catch (GeneralSecurityException | IOException e) {
      throw new IllegalStateException("cannot set up TLS", e);
    }
  }

  /** JKS, as PKCS #12 would spend 10,000 rounds protecting a key that never leaves memory. */
  private static KeyStore emptyStore() throws GeneralSecurityException, IOException {
    var store = KeyStore.getInstance("JKS");
    store.load(null, null);
    return store;
  }

  private static boolean lasts(Identity identity, Instant until) {
    return identity.certificate().getNotAfter().toInstant().isAfter(until);
  }

  private static Identity authority(@Nullable Certificates former, Instant now, Instant end)
      throws GeneralSecurityException, IOException, OperatorCreationException {
    KeyPair keys =
        former == null
            ? newKeys()
            : new KeyPair(former.ca.certificate().getPublicKey(), former.ca.key());
    var draft = draft(CA_SUBJECT, keys.getPublic(), keys.getPublic(), now, end);
    draft.addExtension(Extension.basicConstraints, true, new BasicConstraints(0));
    draft.addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.keyCertSign));
    return new Identity(sign(draft, keys.getPrivate()), keys.getPrivate());
  }

  private static Identity leaf(
      Identity ca,
      String subject,
      KeyPurposeId purpose,
      List<String> names,
      Instant now,
      Instant end)
      throws GeneralSecurityException, IOException, OperatorCreationException {
    KeyPair keys = newKeys();
    var draft = draft(subject, keys.getPublic(), ca.certificate().getPublicKey(), now, end);
    draft.addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.digitalSignature));
    draft.addExtension(Extension.extendedKeyUsage, false, new ExtendedKeyUsage(purpose));
    if (!names.isEmpty()) {
      GeneralName[] alternatives =
          names.stream()
              .map(name -> new GeneralName(GeneralName.dNSName, name))
              .toArray(GeneralName[]::new);
      draft.addExtension(Extension.subjectAlternativeName, false, new GeneralNames(alternatives));
    }
    return new Identity(sign(draft, ca.key()), keys.getPrivate());
  }

  private static JcaX509v3CertificateBuilder draft(
      String subject, PublicKey key, PublicKey signer, Instant now, Instant end)
      throws GeneralSecurityException, IOException {
    var draft =
        new JcaX509v3CertificateBuilder(
            new X500Name(CA_SUBJECT),
            new BigInteger(127, RANDOM),
            Date.from(now.minus(CLOCK_SKEW)),
            Date.from(end),
            new X500Name(subject),
            key);
    var ids = new JcaX509ExtensionUtils();
    draft.addExtension(Extension.subjectKeyIdentifier, false, ids.createSubjectKeyIdentifier(key));
    draft.addExtension(
        Extension.authorityKeyIdentifier, false, ids.createAuthorityKeyIdentifier(signer));
    return draft;
  }

  private static X509Certificate sign(JcaX509v3CertificateBuilder draft, PrivateKey signer)
      throws GeneralSecurityException, OperatorCreationException {
    return new JcaX509CertificateConverter()
        .getCertificate(draft.build(new JcaContentSignerBuilder("SHA256withECDSA").build(signer)));
  }

  private static KeyPair newKeys() throws GeneralSecurityException {
    var generator = KeyPairGenerator.getInstance("EC");
    generator.initialize(new ECGenParameterSpec("secp256r1"));
    return generator.generateKeyPair();
  }
}
