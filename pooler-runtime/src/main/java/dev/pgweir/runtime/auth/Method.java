package dev.pgweir.runtime.auth;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** A way to log in, with the pg_hba options that it takes. */
public enum Method {
  TRUST(""),
  REJECT(""),
  PASSWORD(""),
  MD5(""),
  SCRAM_SHA_256(""),
  DELEGATE(""),
  CERT("map"),
  PEER("map"),
  LDAP(
      "ldapurl ldapserver ldapport ldapscheme ldaptls ldapprefix ldapsuffix ldapbasedn ldapbinddn"
          + " ldapbindpasswd ldapsearchattribute ldapsearchfilter"),
  PAM("pamservice pamconfdir"),
  GSS("map include_realm krb_realm"),
  OAUTH("map issuer scope audience jwks_uri user_claim"),
  /** Only as auth_type. */
  ANY("");

  private final String options;
  private final String spelling = name().toLowerCase(Locale.ROOT).replace('_', '-');

  Method(String options) {
    this.options = options;
  }

  static Method inRule(String name) {
    String wanted = name.equalsIgnoreCase("plain") ? "password" : name;
    List<Method> known = Arrays.stream(values()).filter(method -> method != ANY).toList();
    return known.stream()
        .filter(method -> method.spelling.equalsIgnoreCase(wanted))
        .findAny()
        .orElseThrow(() ->
            new IllegalArgumentException(
                "the method \"%s\" is not supported; there are %s"
                    .formatted(
                        name,
                        known.stream().map(Method::toString).collect(Collectors.joining(", ")))));
  }

  boolean takes(String option) {
    return option.equals("clientcert")
        || option.equals("clientname")
        || (!option.isEmpty() && List.of(options.split(" ")).contains(option));
  }

  @Override
  public String toString() {
    return spelling;
  }
}
