package dev.pgweir.runtime.login;

import dev.pgweir.runtime.auth.Credential.Password;
import dev.pgweir.runtime.auth.Credential.Trial;
import dev.pgweir.runtime.auth.Denied;
import dev.pgweir.runtime.auth.Digests;
import dev.pgweir.runtime.net.Handshake;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import java.util.HexFormat;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The delegate method: a real login to PostgreSQL decides. Clients with the same claim share one
 * such login, and its verdict stands for a short time. Only a keyed hash of each password is kept
 * here. Thread-safe.
 */
final class Delegation {
  /** Seconds for which a wrong password stays wrong. Short, as it may be about to become right. */
  private static final double DENIAL_TTL = 0.5;

  private record Claim(String database, String user, String passwordHash) {}

  private final double ttl;
  private final byte[] hashKey = Digests.random(32);
  private final Map<Claim, CompletableFuture<Boolean>> verdicts = new ConcurrentHashMap<>();

  /** The claim that PostgreSQL accepted last, by user. An older password must not outlast it. */
  private final Map<Claim, Claim> latest = new ConcurrentHashMap<>();

  Delegation(double ttl) {
    this.ttl = ttl;
  }

  void check(Attempt attempt) {
    if (!attempt.isConfidential()) {
      throw new PgException(
          PgError.fatal("28000", "SSL required")
              .withDetail("The delegate method takes the password only over TLS."));
    }
    attempt.denial = Passwords.WRONG;
    attempt.askPassword(Handshake.AUTH_CLEARTEXT, Attempt.NO_DATA, given -> judge(attempt, given));
  }

  private void judge(Attempt attempt, Password given) throws Denied {
    if (attempt.toConsole() && attempt.policy.config.auth().users().containsKey(attempt.user())) {
      // So that the console is there when PostgreSQL is not.
      Passwords.checkStored(attempt, given);
      return;
    }
    boolean exists =
        !attempt.toConsole() && attempt.policy.config.database(attempt.database()) != null;
    String database = exists ? attempt.database() : attempt.policy.secrets.authDatabase(attempt);
    if (database.isEmpty() || attempt.policy.config.database(database) == null) {
      throw new Denied("no database in which to try the password");
    }
    attempt.requireUnpausedForConsole(database);
    String hash = HexFormat.of().formatHex(Digests.hmac(hashKey, given.bytes()));
    attempt.await(
        verdict(attempt, new Claim(database, attempt.user(), hash), given),
        accepted -> {
          if (!accepted) {
            throw new Denied("PostgreSQL refused the password");
          }
          attempt.admit(given);
        });
  }

  private CompletableFuture<Boolean> verdict(Attempt attempt, Claim claim, Password password) {
    var verdict = new CompletableFuture<Boolean>();
    var earlier = verdicts.putIfAbsent(claim, verdict);
    if (earlier != null) {
      return earlier;
    }
    attempt
        .askPostgres(pools -> pools.tryLogin(claim.database, claim.user, new Trial(password)))
        .whenComplete((_, failure) -> settle(claim, verdict, failure));
    return verdict;
  }

  private void settle(
      Claim claim, CompletableFuture<Boolean> verdict, @Nullable Throwable failure) {
    Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
    if (cause == null) {
      Claim replaced = latest.put(new Claim(claim.database, claim.user, ""), claim);
      if (replaced != null && !replaced.equals(claim)) {
        verdicts.remove(replaced);
      }
      forget(claim, verdict, ttl);
      verdict.complete(true);
    } else if (cause instanceof PgException e && isWrongPassword(e.error())) {
      forget(claim, verdict, Math.min(ttl, DENIAL_TTL));
      verdict.complete(false);
    } else {
      forget(claim, verdict, 0);
      verdict.completeExceptionally(cause);
    }
  }

  /** PostgreSQL gives 28000 when LDAP, PAM or RADIUS says no. */
  private static boolean isWrongPassword(PgError error) {
    return error.sqlState().equals("28P01") || error.message().contains("authentication failed");
  }

  private void forget(Claim claim, CompletableFuture<Boolean> verdict, double seconds) {
    Runnable removal =
        () -> {
          if (verdicts.remove(claim, verdict)) {
            latest.remove(new Claim(claim.database, claim.user, ""), claim);
          }
        };
    if (seconds > 0) {
      CompletableFuture.delayedExecutor((long) (seconds * 1e9), TimeUnit.NANOSECONDS, Runnable::run)
          .execute(removal);
    } else {
      removal.run();
    }
  }
}
