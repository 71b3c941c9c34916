package dev.pgweir.api.control;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.pgweir.api.settings.AuthSettings;
import dev.pgweir.api.settings.Ini;
import dev.pgweir.api.settings.OauthSettings;
import java.util.Map;

/**
 * Everything that decides who may log in. Files appear as their content, and "" means unset.
 *
 * @param users each user's plain password, md5 hash or SCRAM verifier
 * @param userFile whether the users came from a file, which limits logins even when it is empty
 * @param hba rules in the form of pg_hba.conf
 * @param hbaFiles the content of each file that the rules name as {@code @file}, by that name
 * @param ident user name maps in the form of pg_ident.conf
 * @param ldapOptions pg_hba options for {@code auth_type = ldap}; they may hold a password
 * @param ldapCa the PEM certificates that vouch for LDAP servers, in place of the JDK's
 * @param oauthJwks a JSON key set to use in place of the issuer's published one
 * @param keytab the Kerberos keytab, in Base64
 */
public record Auth(
    AuthSettings settings,
    @Ini("oauth_") OauthSettings oauth,
    @JsonPropertyDescription(
            "The file of user names and their passwords, md5 hashes or SCRAM verifiers.")
        @Ini(value = "auth_file", file = true)
        Map<String, String> users,
    @Ini(Ini.NONE) boolean userFile,
    @JsonPropertyDescription("The file of pg_hba.conf rules, for auth_type = hba.")
        @Ini(value = "auth_hba_file", file = true)
        String hba,
    @Ini(Ini.NONE) Map<String, String> hbaFiles,
    @JsonPropertyDescription("The file of pg_ident.conf user name maps, for those rules.")
        @Ini(value = "auth_ident_file", file = true)
        String ident,
    @JsonPropertyDescription("The pg_hba.conf options for auth_type = ldap.")
        @Ini(value = "auth_ldap_options", secret = true)
        String ldapOptions,
    @JsonPropertyDescription("The PEM file of the CAs that vouch for LDAP servers.")
        @Ini(value = "auth_ldap_ca_file", file = true)
        String ldapCa,
    @JsonPropertyDescription("A JSON key set to use in place of the issuer's published one.")
        @Ini(value = "oauth_jwks_file", file = true)
        String oauthJwks,
    @JsonPropertyDescription("The Kerberos keytab, for gss logins.")
        @Ini(value = "krb_server_keyfile", file = true)
        String keytab) {

  @Override
  public String toString() {
    return "Auth[" + settings.authType() + ", " + users.size() + " users]";
  }
}
