package dev.pgweir.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.pgweir.api.settings.AuthSettings;
import dev.pgweir.api.settings.LdapSettings;
import dev.pgweir.api.settings.OauthSettings;
import io.fabric8.generator.annotation.Size;
import io.fabric8.generator.annotation.ValidationRule;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Who may log in, and how. */
@ValidationRule(
    value = "self.authType != 'pam'",
    message = "authType pam needs the system's PAM modules, which a pod does not have")
@ValidationRule(
    value =
        "!(self.authType in ['scram-sha-256', 'md5', 'plain', 'trust'])"
            + " || (has(self.userSecrets) && size(self.userSecrets) > 0) || has(self.authUser)",
    message = "nobody could log in: list userSecrets, or set authType to delegate")
@ValidationRule(
    value = "(self.authType == 'hba') == has(self.hba)",
    message = "hba rules are used if and only if authType is hba: set both or neither")
@ValidationRule(
    value = "self.authType != 'ldap' || has(self.ldap)",
    message = "authType ldap needs ldap.url")
@ValidationRule(
    value = "self.authType != 'oauth' || has(self.oauth)",
    message = "authType oauth needs oauth.issuer and oauth.audience")
@ValidationRule(
    value = "self.authType != 'gss' || has(self.keytabSecret)",
    message = "authType gss needs keytabSecret")
public record AuthSpec(
    @JsonPropertyDescription(
            "Secrets that hold users: each has username and password keys, or a userlist.txt key."
                + " Like every Secret named here, it must be in this namespace and have the label"
                + " pgweir.dev/pooler-secret: \"true\".")
        @Size(max = 1000)
        List<String> userSecrets,
    @JsonUnwrapped AuthSettings settings,
    @JsonPropertyDescription("Rules in the form of pg_hba.conf, for authType hba.") String hba,
    @JsonPropertyDescription("User name maps in the form of pg_ident.conf.") String ident,
    @JsonPropertyDescription("The directory that checks passwords, for authType ldap.")
        @Nullable LdapSpec ldap,
    @JsonPropertyDescription("What a bearer token must show, for authType oauth.") OauthSpec oauth,
    @JsonPropertyDescription("A Secret whose keytab key holds the Kerberos keytab, for gss.")
        String keytabSecret) {

  /** The directory that checks passwords. */
  public record LdapSpec(
      @JsonUnwrapped LdapSettings settings,
      @JsonPropertyDescription("A Secret whose password key is the password of bindDn.")
          String bindPasswordSecret,
      @JsonPropertyDescription("A Secret whose ca.crt vouches for the directory's certificate.")
          String caSecret) {}

  /** What a bearer token must show. */
  public record OauthSpec(
      @JsonUnwrapped OauthSettings settings,
      @JsonPropertyDescription(
              "A Secret whose jwks.json holds the signing keys, in place of the published ones.")
          String jwksSecret) {}
}
