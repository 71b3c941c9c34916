package dev.pgweir.runtime.login;

import dev.pgweir.api.control.Auth;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.AuthType;
import dev.pgweir.runtime.auth.Denied;
import dev.pgweir.runtime.auth.Hba;
import dev.pgweir.runtime.auth.Ident;
import dev.pgweir.runtime.auth.Kerberos;
import dev.pgweir.runtime.auth.Ldap;
import dev.pgweir.runtime.auth.Method;
import dev.pgweir.runtime.auth.Oauth;
import dev.pgweir.runtime.auth.Options;
import dev.pgweir.runtime.auth.Pam;
import dev.pgweir.runtime.login.Attempt.Step;
import dev.pgweir.runtime.tls.TlsOffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Which challenge each client gets: auth_type as a single rule, or the hba rules. */
final class Rules {
  record Rule(Predicate<Hba.Client> matches, Method method, Step<Attempt> challenge) {}

  private final Auth auth;
  private final boolean managed;
  private final boolean checksCertificates;
  private final List<Rule> rules = new ArrayList<>();

  /** Throws IllegalArgumentException for a rule that could never work. */
  Rules(PoolerConfig config, @Nullable TlsOffer tls) {
    auth = config.auth();
    managed = config.managed();
    checksCertificates = tls != null && tls.checksCertificates();
    AuthType type = auth.settings().authType();
    if (type != AuthType.HBA) {
      Method method = type == AuthType.PLAIN ? Method.PASSWORD : Method.valueOf(type.name());
      rules.add(new Rule(_ -> true, method, challenge(method, Options.NONE, new Ident(""), 0)));
      return;
    }
    var ident = new Ident(auth.ident());
    for (Hba.Rule rule : Hba.parse(auth.hba(), auth.hbaFiles())) {
      try {
        var challenge = challenge(rule.method(), rule.options(), ident, rule.line());
        rules.add(new Rule(rule.matches(), rule.method(), challenge));
      } catch (IllegalArgumentException e) {
        throw new IllegalArgumentException(
            Hba.SOURCE + " line " + rule.line() + ": " + e.getMessage(), e);
      }
    }
    if (rules.isEmpty()) {
      throw new IllegalArgumentException(
          "auth_type is hba, but there are no rules (auth_hba_file)");
    }
  }

  @Nullable Rule match(Hba.Client client) {
    for (Rule rule : rules) {
      if (rule.matches.test(client)) {
        return rule;
      }
    }
    return null;
  }

  /** {@code line} is 0 for the rule that stands for auth_type. */
  private Step<Attempt> challenge(Method method, Options options, Ident ident, int line) {
    var map = ident.map(options.get("map"));
    Step<Attempt> challenge =
        switch (method) {
          case TRUST -> Identities::trust;
          case ANY -> Identities::anyone;
          case REJECT ->
              _ -> {
                throw new Denied("by hba line " + line);
              };
          case PASSWORD -> Passwords::cleartext;
          case MD5 -> Passwords::md5;
          case SCRAM_SHA_256 -> Passwords::scram;
          case DELEGATE -> attempt -> attempt.policy.delegation.check(attempt);
          case CERT -> Identities::admitProven;
          case PEER -> attempt -> Identities.peer(attempt, map);
          case LDAP -> Passwords.ldap(new Ldap(ldapOptions(options), auth.ldapCa()));
          case PAM -> Passwords.pam(pam(options));
          case GSS -> Tokens.gss(new Kerberos(auth.keytab()), options, map, line == 0);
          case OAUTH -> Tokens.oauth(new Oauth(auth.oauth(), options, auth.oauthJwks()), map);
        };
    String clientCert = options.choice("clientcert", "verify-ca", "verify-full");
    String nameKind = options.choice("clientname", "CN", "DN");
    if (method != Method.CERT && clientCert.isEmpty()) {
      return challenge;
    }
    if (!checksCertificates) {
      String lack = "checking client certificates needs client TLS with a CA (client_tls_ca_file)";
      if (line == 0) {
        throw new IllegalArgumentException(lack);
      }
      // The other rules still work, and this one errs on the safe side.
      LoggerFactory.getLogger(Rules.class).warn("hba line {} will admit no one: {}", line, lack);
    }
    boolean byName = method == Method.CERT || clientCert.equals("verify-full");
    return attempt -> {
      Identities.checkCertificate(attempt, nameKind, byName ? map : (_, _) -> true);
      challenge.take(attempt);
    };
  }

  /** A rule with no LDAP options of its own takes the global ones, which may come from a Secret. */
  private Options ldapOptions(Options own) {
    return own.values().keySet().stream().anyMatch(name -> name.startsWith("ldap"))
        ? own
        : Options.parse("auth_ldap_options", Method.LDAP, auth.ldapOptions());
  }

  private Pam pam(Options options) {
    if (managed) {
      throw new IllegalArgumentException("the method pam is not supported in a pod");
    }
    return new Pam(options);
  }
}
