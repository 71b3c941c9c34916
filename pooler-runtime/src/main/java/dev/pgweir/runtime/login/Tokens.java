package dev.pgweir.runtime.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pgweir.runtime.auth.Denied;
import dev.pgweir.runtime.auth.Kerberos;
import dev.pgweir.runtime.auth.Oauth;
import dev.pgweir.runtime.auth.Options;
import dev.pgweir.runtime.login.Attempt.Step;
import dev.pgweir.runtime.net.Handshake;
import dev.pgweir.runtime.net.Offload;
import dev.pgweir.runtime.wire.PgError;
import io.netty.buffer.ByteBufUtil;
import java.io.IOException;
import java.util.List;
import java.util.function.BiPredicate;
import java.util.regex.Pattern;

/** The methods in which the client shows what a third party has signed: gss and oauth. */
final class Tokens {
  private static final Pattern BEARER = Pattern.compile("(?i)Bearer +([A-Za-z0-9._~+/-]+=*)");
  private static final String SEPARATOR = "\u0001";

  private Tokens() {}

  /**
   * Without a rule to say otherwise ({@code global}), users are the keytab realm's, unqualified.
   */
  static Step<Attempt> gss(
      Kerberos kerberos, Options options, BiPredicate<String, String> map, boolean global) {
    String realm = global ? kerberos.realm() : options.get("krb_realm");
    boolean withRealm = !global && !options.choice("include_realm", "0", "1").equals("0");
    return attempt -> {
      attempt.denial = PgError.fatal("28000", "GSSAPI authentication failed");
      Step<Kerberos.Accepted> admit =
          client -> {
            if (!realm.isEmpty() && !realm.equals(client.realm())) {
              throw new Denied("the realm " + client.realm() + " is not " + realm);
            }
            String identity = withRealm ? client.name() + "@" + client.realm() : client.name();
            Identities.requireMapped(attempt, identity, map);
            if (client.reply().length > 0) {
              attempt.tell(Handshake.AUTH_GSS_CONTINUE, client.reply());
            }
            admitWithStoredSecret(attempt);
          };
      attempt.ask(
          Handshake.AUTH_GSS,
          Attempt.NO_DATA,
          Attempt.MAX_TOKEN,
          body -> {
            byte[] token = ByteBufUtil.getBytes(body);
            attempt.offload(Offload.COMPUTE, () -> kerberos.accept(token), admit);
          });
    };
  }

  static Step<Attempt> oauth(Oauth oauth, BiPredicate<String, String> map) {
    return attempt -> {
      attempt.denial = PgError.fatal("28000", "OAuth bearer authentication failed");
      Sasl.begin(
          attempt,
          List.of("OAUTHBEARER"),
          Attempt.MAX_TOKEN,
          first -> {
            String authorization = authorization(first.message());
            attempt.offload(
                Offload.BLOCKING,
                () -> whyNot(attempt, oauth, map, authorization),
                reason -> conclude(attempt, oauth, reason));
          });
    };
  }

  /** The reason to keep the client out, or "". */
  private static String whyNot(
      Attempt attempt, Oauth oauth, BiPredicate<String, String> map, String authorization)
      throws IOException {
    var bearer = BEARER.matcher(authorization);
    if (!bearer.matches()) {
      return authorization.isEmpty() ? "the client asked where to get a token" : "malformed token";
    }
    try {
      Identities.requireMapped(attempt, oauth.identify(bearer.group(1)), map);
      return "";
    } catch (Denied e) {
      return String.valueOf(e.getMessage());
    }
  }

  private static void conclude(Attempt attempt, Oauth oauth, String reason) {
    if (reason.isEmpty()) {
      admitWithStoredSecret(attempt);
      return;
    }
    // RFC 7628: the client is told where to get a token, and acknowledges that before it fails.
    attempt.ask(
        Handshake.AUTH_SASL_CONTINUE,
        oauth.challenge().getBytes(UTF_8),
        SEPARATOR.length(),
        _ -> {
          throw new Denied(reason);
        });
  }

  /** The value of the one auth key in an OAUTHBEARER message. */
  static String authorization(String message) {
    List<String> pairs = List.of(message.split(SEPARATOR, -1));
    List<String> found = pairs.stream().filter(pair -> pair.startsWith("auth=")).toList();
    if (!List.of("n,,", "y,,").contains(pairs.getFirst())
        || !message.endsWith(SEPARATOR + SEPARATOR)
        || found.size() != 1) {
      throw Sasl.violation("malformed OAUTHBEARER message");
    }
    return found.getFirst().substring("auth=".length());
  }

  private static void admitWithStoredSecret(Attempt attempt) {
    attempt.admit(attempt.policy.secrets.listed(attempt.user()));
  }
}
