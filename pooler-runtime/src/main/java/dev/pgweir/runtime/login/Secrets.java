package dev.pgweir.runtime.login;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.pgweir.api.control.Database;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.AuthSettings;
import dev.pgweir.runtime.auth.Credential;
import dev.pgweir.runtime.auth.Credential.Password;
import dev.pgweir.runtime.auth.Digests;
import dev.pgweir.runtime.auth.KeyCache;
import dev.pgweir.runtime.auth.ScramKeys;
import dev.pgweir.runtime.auth.ScramVerifier;
import dev.pgweir.runtime.auth.ScramVerifier.Salt;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds a user's stored secret: in the user list, or else by the auth query. The query runs at each
 * login, so a password that was changed, expired or revoked counts at once.
 */
final class Secrets {
  /**
   * What is stored for a user.
   *
   * @param whyUnknown for the log, or "" if the user exists
   */
  record Found(Credential secret, String whyUnknown) {
    static Found unknown(String why) {
      return new Found(Credential.none(), why);
    }
  }

  private static final Logger LOG = LoggerFactory.getLogger(Secrets.class);
  private static final byte[] PROCESS_SEED = Digests.random(32);

  private final PoolerConfig config;
  private final AuthSettings settings;
  private final Map<String, String> users;
  private final KeyCache keys;
  private final byte[] saltSeed;
  private volatile boolean scramIsUsual;

  Secrets(PoolerConfig config, KeyCache keys) {
    this.config = config;
    this.keys = keys;
    settings = config.auth().settings();
    users = config.auth().users();
    if (settings.authDbname().equals(PoolerConfig.CONSOLE)) {
      throw new IllegalArgumentException(
          "cannot use the reserved \"pgbouncer\" database as an auth_dbname");
    }
    // Replicas share their TLS key. A made-up salt that differed between them would stand out.
    String tlsKey = config.clientTls().key();
    saltSeed = tlsKey.isEmpty() ? PROCESS_SEED : tlsKey.getBytes(UTF_8);
    long verifiers = users.values().stream().filter(s -> s.startsWith("SCRAM-SHA-256$")).count();
    scramIsUsual = verifiers * 2 >= users.size();
  }

  /** The user's entry in the user list, or none. */
  Credential listed(String user) {
    return Credential.ofSecret(users.getOrDefault(user, ""));
  }

  /** Whether there is any place in which the client's user could be found. */
  boolean knowsUsers(Attempt attempt) {
    return config.auth().userFile()
        || !users.isEmpty()
        || !setting(attempt, Database::authUser, settings.authUser()).isEmpty();
  }

  /** The database entry that can vouch for the client, or "" if there is none. */
  String authDatabase(Attempt attempt) {
    boolean exists = !attempt.toConsole() && config.database(attempt.database()) != null;
    String named = setting(attempt, Database::authDbname, settings.authDbname());
    return named.isEmpty() && exists ? attempt.database() : named;
  }

  CompletableFuture<Found> find(Attempt attempt) {
    String user = attempt.user();
    if (users.containsKey(user)) {
      return completedFuture(new Found(listed(user), ""));
    }
    String authUser = setting(attempt, Database::authUser, settings.authUser());
    String database = authDatabase(attempt);
    if (authUser.isEmpty() || database.isEmpty()) {
      String why = authUser.isEmpty() ? "" : ", and no database in which to look it up";
      return completedFuture(Found.unknown("no such user" + why));
    }
    if (database.equals(PoolerConfig.CONSOLE)) {
      throw misconfigured("cannot use the reserved \"pgbouncer\" database as an auth_dbname");
    }
    if (config.database(database) == null) {
      throw misconfigured("authentication database \"" + database + "\" is not configured");
    }
    String query = setting(attempt, Database::authQuery, settings.authQuery());
    boolean ownDatabase = database.equals(attempt.database());
    if (!ownDatabase && attempt.isDisabled(database)) {
      throw new PgException(
          PgError.fatal("57P03", "authentication database \"" + database + "\" is disabled"));
    }
    attempt.requireUnpausedForConsole(database);
    return attempt
        .askPostgres(pools ->
            attempt.whileHere(pools.lookup(database, authUser, listed(authUser), query, user)))
        .handle(
            (rows, failure) -> failure == null ? read(user, rows) : failed(failure, ownDatabase));
  }

  private Found read(String user, List<List<@Nullable String>> rows) {
    if (rows.isEmpty()) {
      return Found.unknown("no such user, or it has expired or may not log in");
    }
    List<@Nullable String> row = rows.getFirst();
    if (row.size() != 2 || rows.size() > 1) {
      throw misconfigured("auth_query must return at most one row, of a name and a password");
    }
    if (!user.equals(row.getFirst())) {
      return Found.unknown("auth_query returned the row of another user");
    }
    String secret = row.get(1);
    var found = new Found(Credential.ofSecret(secret == null ? "" : secret), "");
    if (!(found.secret instanceof Credential.None)) {
      scramIsUsual = found.secret instanceof ScramVerifier;
    }
    return found;
  }

  private static Found failed(Throwable failure, boolean ownDatabase) {
    Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
    if (!(cause instanceof PgException e)) {
      throw new CompletionException(cause);
    }
    PgError error = e.error();
    if (ownDatabase && error.sqlState().equals("3D000")) {
      // Only a client that has logged in may learn that a database does not exist.
      return Found.unknown(error.message());
    }
    boolean passing = List.of("08", "53", "57").stream().anyMatch(error.sqlState()::startsWith);
    throw passing ? e : misconfigured("error in auth_query: " + error);
  }

  static PgException misconfigured(String cause) {
    LOG.error("{}", cause);
    return new PgException(
        PgError.fatal("F0000", "bouncer config error").withHint("The pooler's log has the cause."));
  }

  private String setting(Attempt attempt, Function<Database, String> own, String global) {
    Database entry = attempt.toConsole() ? null : config.database(attempt.database());
    return entry == null || own.apply(entry).isEmpty() ? global : own.apply(entry);
  }

  /** Whether most users have a SCRAM verifier, so that an unknown one should seem to as well. */
  boolean scramIsUsual() {
    return scramIsUsual;
  }

  /** The salt shown for a user who has no verifier: the same at each login, and unpredictable. */
  Salt saltFor(String user) {
    byte[] salt = Digests.hmac(saltSeed, user.getBytes(UTF_8));
    return Salt.of(Arrays.copyOf(salt, 16), settings.scramIterations());
  }

  CompletableFuture<ScramKeys> keysFor(String user, Password stored) {
    return keys.keys(stored, saltFor(user));
  }

  /** What logs in to PostgreSQL for this client, given what its own login has left. */
  Credential forServer(Attempt attempt, Credential own) {
    Database entry = config.database(attempt.database());
    if (entry == null || entry.user().isEmpty()) {
      return own;
    }
    Credential stored =
        entry.password().isEmpty() ? listed(entry.user()) : Credential.ofSecret(entry.password());
    return !stored.canLogIn() && entry.user().equals(attempt.user()) ? own : stored;
  }
}
