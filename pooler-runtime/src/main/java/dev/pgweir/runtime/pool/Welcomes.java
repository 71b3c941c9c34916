package dev.pgweir.runtime.pool;

import dev.pgweir.runtime.server.Rows;
import dev.pgweir.runtime.state.Parameters;
import dev.pgweir.runtime.state.SettingsProbe;
import dev.pgweir.runtime.state.SettingsSql;
import dev.pgweir.runtime.wire.PgError;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Tries each new set of startup parameters on a server, so that a login gets PostgreSQL's own
 * verdict and spelling. The outcome is remembered, and later logins need no server.
 */
public final class Welcomes {
  /** The outcome for one set of startup parameters. */
  public sealed interface Outcome {}

  /**
   * The parameters can follow the client.
   *
   * @param settings the session's settings at its start, to which RESET returns
   * @param reported the ParameterStatus values to greet it with
   */
  public record Accepted(Parameters settings, Parameters reported) implements Outcome {}

  /** Only a startup packet can set them. */
  public record NeedsOwnServer() implements Outcome {}

  /** The login fails. */
  public record Refused(PgError error) implements Outcome {}

  private record Known(Outcome outcome, long at) {}

  private static final String APPLICATION = "application_name";
  private static final String STANDBY = "in_hot_standby";
  private static final Pattern KEPT_AS_IT_IS = Pattern.compile("[ -~]{0,63}");
  private static final int MAX_KNOWN = 256;
  private static final long RECHECK_NANOS = 5_000_000_000L;

  private final Pool pool;
  private final Map<Map<String, String>, Known> known = new HashMap<>();
  private final Map<Map<String, String>, List<Consumer<Outcome>>> pending = new HashMap<>();
  private @Nullable Parameters lastGreeting;

  Welcomes(Pool pool) {
    this.pool = pool;
  }

  /** Calls {@code then} once, perhaps before it returns. */
  public void find(Map<String, String> settings, Consumer<Outcome> then) {
    // Many programs put a host or a thread in their name, and PostgreSQL takes any such name.
    var key = new LinkedHashMap<>(settings);
    String name = key.get(APPLICATION);
    if (name == null || !KEPT_AS_IT_IS.matcher(name).matches()) {
      lookUp(key, then);
      return;
    }
    key.remove(APPLICATION);
    lookUp(
        key,
        outcome ->
            then.accept(
                outcome instanceof Accepted(Parameters made, Parameters reported)
                    ? new Accepted(named(made, name), named(reported, name))
                    : outcome));
  }

  private Parameters named(Parameters parameters, String name) {
    return pool.parameters().intern(parameters.with(APPLICATION, name));
  }

  private void lookUp(Map<String, String> key, Consumer<Outcome> then) {
    long now = System.nanoTime();
    Known found = known.get(key);
    // A login that has been tried before does not queue just to be tried again.
    boolean canRecheck = !pool.idle.isEmpty() || (pool.servers.isEmpty() && !pool.paused());
    if (found != null && (!canRecheck || (isRecent(found, now) && pool.catalog().fresh(now)))) {
      then.accept(found.outcome);
      return;
    }
    boolean first = !pending.containsKey(key);
    pending.computeIfAbsent(key, _ -> new ArrayList<>()).add(then);
    if (first) {
      request(key);
    }
  }

  private static boolean isRecent(Known found, long now) {
    return now - found.at < RECHECK_NANOS;
  }

  private void request(Map<String, String> key) {
    Consumer<PooledServer> job =
        server -> {
          if (pool.catalog().fresh(System.nanoTime())) {
            tryOn(server, key);
          } else {
            pool.catalog().refresh(server, () -> tryOn(server, key));
          }
        };
    pool.request(new Errand(job, error -> answer(key, new Refused(error))), System.nanoTime());
  }

  private void tryOn(PooledServer server, Map<String, String> key) {
    long now = System.nanoTime();
    Known found = known.get(key);
    if (server.closing() || server.retired()) {
      pool.release(server, now);
      request(key);
      return;
    }
    if (found != null && isRecent(found, now) && hasSameRole(found, server)) {
      pool.release(server, now);
      answer(key, found.outcome);
      return;
    }
    Replay.send(server, pool.cleanup.baseline(), Replay.ANY_SEQUENCES);
    server.query(SettingsSql.apply(key), applied -> readBack(server, key, applied));
  }

  /** A standby that is promoted keeps its connections. */
  private static boolean hasSameRole(Known found, PooledServer server) {
    return !(found.outcome instanceof Accepted accepted)
        || Objects.equals(accepted.reported.get(STANDBY), server.reported().get(STANDBY));
  }

  private void readBack(PooledServer server, Map<String, String> key, Rows applied) {
    PgError error = applied.error();
    if (server.closing()) {
      request(key);
    } else if (error != null) {
      pool.release(server, System.nanoTime());
      boolean onlyAtStartup = error.sqlState().equals("55P02");
      answer(key, onlyAtStartup ? new NeedsOwnServer() : new Refused(error.asFatal()));
    } else {
      var probe = new SettingsProbe(server.settings(), key.keySet());
      server.query(probe.sql(), rows -> conclude(server, key, probe, rows));
    }
  }

  private void conclude(
      PooledServer server, Map<String, String> key, SettingsProbe probe, Rows rows) {
    if (server.closing()) {
      request(key);
      return;
    }
    Outcome outcome;
    if (rows.error() == null) {
      server.settings(probe.read(rows.all()));
      outcome = new Accepted(server.settings(), server.reported());
      pool.release(server, System.nanoTime());
    } else {
      outcome = new NeedsOwnServer();
      pool.reclaim(server);
    }
    if (known.size() >= MAX_KNOWN) {
      known.clear();
    }
    known.put(key, new Known(outcome, System.nanoTime()));
    answer(key, outcome);
  }

  private void answer(Map<String, String> key, Outcome outcome) {
    List<Consumer<Outcome>> logins = pending.remove(key);
    if (logins != null) {
      logins.forEach(login -> login.accept(outcome));
    }
  }

  /** Notes a new server's greeting. One that differs, as after a failover, outdates the rest. */
  void greeted(Parameters greeting) {
    if (!greeting.equals(lastGreeting)) {
      clear();
    }
    lastGreeting = greeting;
  }

  void clear() {
    known.clear();
  }
}
