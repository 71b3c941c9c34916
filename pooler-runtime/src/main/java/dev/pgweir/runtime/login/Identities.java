package dev.pgweir.runtime.login;

import dev.pgweir.api.control.Database;
import dev.pgweir.runtime.auth.CertificateNames;
import dev.pgweir.runtime.auth.Credential;
import dev.pgweir.runtime.auth.Denied;
import dev.pgweir.runtime.auth.UnixUsers;
import dev.pgweir.runtime.net.Offload;
import dev.pgweir.runtime.net.Peer;
import dev.pgweir.runtime.wire.PgError;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.function.BiPredicate;

/** The methods that ask the client nothing: they go by the connection, or by nothing at all. */
final class Identities {
  private Identities() {}

  static void anyone(Attempt attempt) {
    Database entry = attempt.policy.config.database(attempt.database());
    if (!attempt.toConsole() && entry != null && entry.user().isEmpty()) {
      throw Secrets.misconfigured("auth_type=any requires forced user");
    }
    attempt.admit(Credential.none());
  }

  static void trust(Attempt attempt) {
    attempt.denial = PgError.fatal("28000", "\"trust\" authentication failed");
    admitIfKnown(attempt);
  }

  /** Requires a certificate from the CA, with a name that {@code map} allows for the user. */
  static void checkCertificate(Attempt attempt, String nameKind, BiPredicate<String, String> map)
      throws Denied {
    attempt.denial = PgError.fatal("28000", "certificate authentication failed");
    X509Certificate certificate = Peer.certificate(attempt.channel());
    if (certificate == null) {
      attempt.denial = attempt.denial.withDetail("A client certificate is required, over TLS.");
      throw new Denied("the client showed no certificate");
    }
    List<String> names = CertificateNames.of(certificate, nameKind);
    if ((names.isEmpty() ? List.of("") : names)
        .stream().noneMatch(name -> map.test(name, attempt.user()))) {
      throw new Denied("the certificate's names " + names + " do not match the user");
    }
  }

  static void peer(Attempt attempt, BiPredicate<String, String> map) throws Denied {
    attempt.denial = PgError.fatal("28000", "unix socket login rejected");
    int uid =
        Peer.uid(attempt.channel())
            .orElseThrow(() -> new Denied("this system does not tell the client's user id"));
    attempt.offload(
        Offload.BLOCKING,
        () -> UnixUsers.nameOf(uid),
        name -> {
          requireMapped(attempt, name, map);
          admitProven(attempt);
        });
  }

  static void requireMapped(Attempt attempt, String identity, BiPredicate<String, String> map)
      throws Denied {
    if (!map.test(identity, attempt.user())) {
      throw new Denied("\"" + identity + "\" does not map to the user");
    }
  }

  /** As in PgBouncer, a user list or auth query also limits who may come in by these methods. */
  static void admitProven(Attempt attempt) {
    if (attempt.policy.secrets.knowsUsers(attempt)) {
      attempt.denial =
          attempt.denial.withDetail("The user is not in the pooler's user list or auth query.");
      admitIfKnown(attempt);
    } else {
      attempt.admit(Credential.none());
    }
  }

  private static void admitIfKnown(Attempt attempt) {
    attempt.await(
        attempt.policy.secrets.find(attempt),
        found -> {
          if (!found.whyUnknown().isEmpty()) {
            throw new Denied(found.whyUnknown());
          }
          attempt.admit(found.secret());
        });
  }
}
