package dev.pgweir.runtime.auth;

import java.security.cert.CertificateParsingException;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import javax.naming.InvalidNameException;
import javax.naming.ldap.LdapName;
import javax.naming.ldap.Rdn;
import javax.security.auth.x500.X500Principal;

/** The names by which a client certificate may be matched to a user. */
public final class CertificateNames {
  private static final Integer DNS_NAME = 2;

  /** The attributes that PostgreSQL spells as OpenSSL does, and the JDK otherwise or by number. */
  private static final Map<String, String> OPENSSL_NAMES =
      Map.of(
          "1.2.840.113549.1.9.1",
          "emailAddress",
          "2.5.4.4",
          "SN",
          "2.5.4.5",
          "serialNumber",
          "2.5.4.9",
          "street",
          "2.5.4.12",
          "title",
          "2.5.4.13",
          "description",
          "2.5.4.15",
          "businessCategory",
          "2.5.4.17",
          "postalCode",
          "2.5.4.42",
          "GN",
          "2.5.4.97",
          "organizationIdentifier");

  private CertificateNames() {}

  /**
   * The names of one kind.
   *
   * @param kind "CN", "DN", or "" for the common name and the DNS names, as in PgBouncer
   */
  public static List<String> of(X509Certificate certificate, String kind) {
    String subject =
        certificate.getSubjectX500Principal().getName(X500Principal.RFC2253, OPENSSL_NAMES);
    if (kind.equals("DN")) {
      return List.of(subject);
    }
    var names = new ArrayList<String>();
    try {
      for (Rdn part : new LdapName(subject).getRdns()) {
        if (names.isEmpty()
            && part.getType().equals("CN")
            && part.getValue() instanceof String cn) {
          names.add(cn);
        }
      }
      var alternatives = kind.isEmpty() ? certificate.getSubjectAlternativeNames() : null;
      if (alternatives != null) {
        alternatives.stream()
            .filter(entry -> DNS_NAME.equals(entry.getFirst()))
            .forEach(entry -> names.add((String) entry.get(1)));
      }
    } catch (InvalidNameException | CertificateParsingException unreadable) {
      return List.of();
    }
    return names;
  }
}
