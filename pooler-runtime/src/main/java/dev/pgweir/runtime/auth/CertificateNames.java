package dev.pgweir.runtime.auth;

import java.security.cert.CertificateParsingException;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.List;
import javax.naming.InvalidNameException;
import javax.naming.ldap.LdapName;
import javax.naming.ldap.Rdn;

/** The names by which a client certificate may be matched to a user. */
public final class CertificateNames {
  private static final Integer DNS_NAME = 2;

  private CertificateNames() {}

  /**
   * The names of one kind.
   *
   * @param kind "CN", "DN", or "" for the common name and the DNS names, as in PgBouncer
   */
  public static List<String> of(X509Certificate certificate, String kind) {
    String subject = certificate.getSubjectX500Principal().getName();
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
