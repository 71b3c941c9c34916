package dev.pgweir.runtime.login;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.pgweir.runtime.auth.Credential;
import dev.pgweir.runtime.auth.Credential.Md5;
import dev.pgweir.runtime.auth.Credential.Password;
import dev.pgweir.runtime.auth.Denied;
import dev.pgweir.runtime.auth.Digests;
import dev.pgweir.runtime.auth.Ldap;
import dev.pgweir.runtime.auth.Pam;
import dev.pgweir.runtime.auth.Scram;
import dev.pgweir.runtime.auth.ScramChecker;
import dev.pgweir.runtime.auth.ScramKeys;
import dev.pgweir.runtime.auth.ScramVerifier;
import dev.pgweir.runtime.login.Attempt.Step;
import dev.pgweir.runtime.login.Secrets.Found;
import dev.pgweir.runtime.net.Handshake;
import dev.pgweir.runtime.net.Offload;
import dev.pgweir.runtime.wire.PgError;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.net.InetAddress;
import java.security.MessageDigest;
import java.util.List;

/**
 * The methods that check a password. A user without a usable secret is taken through the same
 * exchange as any other, and fails only at its end.
 */
final class Passwords {
  static final PgError WRONG = PgError.fatal("28P01", "password authentication failed");

  private static final PgError WRONG_SASL = PgError.fatal("28P01", "SASL authentication failed");
  private static final List<String> UNBOUND = List.of(Scram.MECHANISM);
  private static final List<String> BOUND = List.of(Scram.MECHANISM_PLUS, Scram.MECHANISM);

  private Passwords() {}

  static void cleartext(Attempt attempt) {
    attempt.denial = WRONG;
    attempt.askPassword(
        Handshake.AUTH_CLEARTEXT, Attempt.NO_DATA, given -> checkStored(attempt, given));
  }

  /** Checks a password that the client has sent against the stored secret. */
  static void checkStored(Attempt attempt, Password given) {
    attempt.await(attempt.policy.secrets.find(attempt), found -> compare(attempt, found, given));
  }

  private static void compare(Attempt attempt, Found found, Password given) throws Denied {
    if (found.secret() instanceof Password stored) {
      conclude(attempt, found, MessageDigest.isEqual(given.bytes(), stored.bytes()), given);
    } else if (usesScram(attempt, found)) {
      ScramVerifier verifier = verifier(attempt, found);
      attempt.offload(
          Offload.COMPUTE,
          () -> ScramKeys.derive(given, verifier.salt()).verifier().equals(verifier),
          matches -> conclude(attempt, found, matches, given));
    } else {
      byte[] answer = Md5.of(given, attempt.user()).answer(Attempt.NO_DATA);
      conclude(attempt, found, answersMd5(attempt, found, Attempt.NO_DATA, answer), given);
    }
  }

  static void md5(Attempt attempt) {
    attempt.await(
        attempt.policy.secrets.find(attempt),
        found -> {
          if (usesScram(attempt, found)) {
            scram(attempt, found);
            return;
          }
          byte[] salt = Digests.random(4);
          attempt.denial = WRONG;
          attempt.askPassword(
              Handshake.AUTH_MD5,
              salt,
              given ->
                  conclude(
                      attempt,
                      found,
                      answersMd5(attempt, found, salt, given.bytes()),
                      found.secret()));
        });
  }

  private static boolean answersMd5(Attempt attempt, Found found, byte[] salt, byte[] answer) {
    Credential secret =
        found.secret() instanceof Password plain ? Md5.of(plain, attempt.user()) : found.secret();
    return secret instanceof Md5 hash && MessageDigest.isEqual(answer, hash.answer(salt));
  }

  static void scram(Attempt attempt) {
    attempt.await(attempt.policy.secrets.find(attempt), found -> scram(attempt, found));
  }

  private static void scram(Attempt attempt, Found found) {
    attempt.denial = WRONG_SASL;
    if (found.secret() instanceof Password stored) {
      attempt.await(
          attempt.policy.secrets.keysFor(attempt.user(), stored),
          keys -> exchange(attempt, found, keys.verifier()));
    } else {
      exchange(attempt, found, verifier(attempt, found));
    }
  }

  private static void exchange(Attempt attempt, Found found, ScramVerifier verifier) {
    byte[] binding = attempt.channelBinding();
    Sasl.begin(
        attempt,
        binding.length == 0 ? UNBOUND : BOUND,
        Scram.MAX_MESSAGE,
        first -> {
          var checker = new ScramChecker(verifier, binding, first.mechanism(), first.message());
          attempt.ask(
              Handshake.AUTH_SASL_CONTINUE,
              checker.firstMessage().getBytes(ISO_8859_1),
              Scram.MAX_MESSAGE,
              last -> finish(attempt, found, checker, last));
        });
  }

  private static void finish(Attempt attempt, Found found, ScramChecker checker, ByteBuf last)
      throws Denied {
    ScramKeys keys = checker.check(last.toString(ISO_8859_1));
    if (keys == null) {
      throw found.secret() instanceof Md5
          ? new Denied("the stored secret is an md5 hash, which SCRAM cannot use")
          : denied(found);
    }
    attempt.tell(Handshake.AUTH_SASL_FINAL, checker.finalMessage().getBytes(ISO_8859_1));
    // Keys made with our own salt are of no use to PostgreSQL.
    attempt.admit(found.secret() instanceof Password ? found.secret() : keys);
  }

  private static boolean usesScram(Attempt attempt, Found found) {
    return found.secret() instanceof ScramVerifier
        || (found.secret() instanceof Credential.None && attempt.policy.secrets.scramIsUsual());
  }

  private static ScramVerifier verifier(Attempt attempt, Found found) {
    return found.secret() instanceof ScramVerifier stored
        ? stored
        : ScramVerifier.decoy(attempt.policy.secrets.saltFor(attempt.user()));
  }

  private static void conclude(Attempt attempt, Found found, boolean matches, Credential forServer)
      throws Denied {
    if (!matches) {
      throw denied(found);
    }
    attempt.admit(forServer);
  }

  private static Denied denied(Found found) {
    if (!found.whyUnknown().isEmpty()) {
      return new Denied(found.whyUnknown());
    }
    return new Denied(
        found.secret() instanceof Credential.None ? "the user has no password" : "wrong password");
  }

  static Step<Attempt> ldap(Ldap ldap) {
    return attempt -> askOthers(attempt, "LDAP", given -> ldap.check(attempt.user(), given));
  }

  static Step<Attempt> pam(Pam pam) {
    return attempt -> {
      InetAddress address = attempt.address();
      String host = address == null ? "[local]" : address.getHostAddress();
      askOthers(attempt, "PAM", given -> pam.check(attempt.user(), given, host));
    };
  }

  private interface BlockingCheck {
    void check(Password given) throws Denied, IOException;
  }

  private static void askOthers(Attempt attempt, String name, BlockingCheck others) {
    attempt.denial = PgError.fatal("28P01", name + " authentication failed");
    attempt.askPassword(
        Handshake.AUTH_CLEARTEXT,
        Attempt.NO_DATA,
        given ->
            attempt.offload(
                Offload.BLOCKING,
                () -> {
                  others.check(given);
                  // PostgreSQL may know this user by a stored password rather than by that one.
                  Credential stored = attempt.policy.secrets.listed(attempt.user());
                  return stored.canLogIn() ? stored : given;
                },
                attempt::admit));
  }
}
