package dev.pgweir.api.control;

import dev.pgweir.api.settings.AuthSettings;
import dev.pgweir.api.settings.OauthSettings;
import java.util.Map;

/**
 * Everything that decides who may log in. Files appear as their content, and "" means unset.
 *
 * @param users each user's plain password, md5 hash or SCRAM verifier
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
    OauthSettings oauth,
    Map<String, String> users,
    String hba,
    Map<String, String> hbaFiles,
    String ident,
    String ldapOptions,
    String ldapCa,
    String oauthJwks,
    String keytab) {

  @Override
  public String toString() {
    return "Auth[" + settings.authType() + ", " + users.size() + " users]";
  }
}
