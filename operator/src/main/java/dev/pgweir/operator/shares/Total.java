package dev.pgweir.operator.shares;

import static java.util.Objects.requireNonNullElse;

import dev.pgweir.api.control.Database;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.control.PoolerReport;
import dev.pgweir.api.control.PoolerReport.Usage;
import dev.pgweir.api.control.Share;
import dev.pgweir.api.settings.PoolMode;
import dev.pgweir.api.settings.UserOverrides;
import java.util.HashSet;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;

/** The two kinds of limit that hold over all pods. */
public enum Total {
  DATABASE,
  USER;

  /** The field of the spec that sets it. */
  public String setting() {
    return this == DATABASE ? "maxDbConnections" : "maxUserConnections";
  }

  /** The total for one name, or 0 if it has none. */
  public int of(PoolerConfig config, String name) {
    if (this == DATABASE) {
      Database database = config.database(name);
      Integer own = database == null ? null : database.overrides().maxDbConnections();
      return requireNonNullElse(own, config.limits().maxDbConnections());
    }
    UserOverrides user = config.users().get(name);
    Integer own = user == null ? null : user.maxUserConnections();
    return requireNonNullElse(own, config.limits().maxUserConnections());
  }

  /** Each total above 0 that the configuration sets, by name, with "*" for all other names. */
  public Map<String, Integer> declared(PoolerConfig config) {
    var names = new HashSet<>((this == DATABASE ? config.databases() : config.users()).keySet());
    names.add(PoolerConfig.FALLBACK);
    var totals = new TreeMap<String, Integer>();
    names.forEach(name -> totals.put(name, of(config, name)));
    totals.values().removeIf(total -> total == 0);
    return totals;
  }

  public Map<String, Usage> usage(PoolerReport report) {
    return this == DATABASE ? report.databases() : report.users();
  }

  Map<String, Integer> grants(Share share) {
    return this == DATABASE ? share.databases() : share.users();
  }

  int part(Share share, String name, int total, double age) {
    return this == DATABASE ? share.ofDatabase(name, total, age) : share.ofUser(name, total, age);
  }

  /** Whether some pool under this name may be in session mode, where a server is held for long. */
  boolean mayHoldSessions(PoolerConfig config, String name) {
    Function<Database, PoolMode> modeOf =
        database -> requireNonNullElse(database.overrides().poolMode(), config.poolMode());
    if (this == DATABASE) {
      Database database = config.database(name);
      return (database != null && modeOf.apply(database) == PoolMode.SESSION)
          || config.users().values().stream().anyMatch(user -> user.poolMode() == PoolMode.SESSION);
    }
    UserOverrides user = config.users().get(name);
    return (user != null && user.poolMode() != null)
        ? user.poolMode() == PoolMode.SESSION
        : config.databases().values().stream().map(modeOf).anyMatch(PoolMode.SESSION::equals);
  }
}
