package dev.pgweir.api.settings;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** A ConnectionPooler's typed form of {@code auth_ldap_options}. */
public record LdapSettings(
    @JsonPropertyDescription(
            "The directory, as ldap[s]://host[:port]/basedn[?attribute[?scope[?filter]]]. With a"
                + " base DN the user is searched for, and then bound as.")
        String url,
    @JsonPropertyDescription("For a simple bind: the part of the DN before the user name.")
        @Nullable String prefix,
    @JsonPropertyDescription("For a simple bind: the part of the DN after the user name.")
        @Nullable String suffix,
    @JsonPropertyDescription("The DN that searches. Unset searches anonymously.")
        @Nullable String bindDn,
    @JsonPropertyDescription("Whether to upgrade an ldap:// connection with StartTLS.")
        @Nullable Boolean startTls) {

  /** These settings as pg_hba options, with the password of {@link #bindDn} ("" for none). */
  public String toOptions(String bindPassword) {
    var options = new StringJoiner(" ");
    add(options, "ldapurl", url);
    add(options, "ldapprefix", prefix);
    add(options, "ldapsuffix", suffix);
    add(options, "ldapbinddn", bindDn);
    add(options, "ldapbindpasswd", bindPassword);
    add(options, "ldaptls", Boolean.TRUE.equals(startTls) ? "1" : null);
    return options.toString();
  }

  private static void add(StringJoiner options, String name, @Nullable String value) {
    if (value != null && !value.isEmpty()) {
      options.add(name + "=\"" + value.replace("\"", "\"\"") + "\"");
    }
  }
}
