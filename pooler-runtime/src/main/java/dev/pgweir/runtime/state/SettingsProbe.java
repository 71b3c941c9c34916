package dev.pgweir.runtime.state;

import static dev.pgweir.runtime.state.SettingsSql.IDENTITY;
import static dev.pgweir.runtime.state.SqlText.hex;

import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * Reads settings back from a server after a transaction that may have changed them. PostgreSQL has
 * then already applied rollbacks, savepoints and LOCAL, refused bad values and chosen the spelling.
 *
 * <p>Each setting is also reset locally. That gives its default, and it fails if the login user may
 * not make the setting, in which case it could not be replayed either.
 */
public final class SettingsProbe {
  /** The most settings that one client may have changed and still share servers. */
  public static final int MAX_SETTINGS = 500;

  private static final String TIMEOUT = "statement_timeout";

  private final Parameters before;
  private final List<String> names = new ArrayList<>();

  public SettingsProbe(Parameters before, Collection<String> touched) {
    this.before = before;
    if (IDENTITY.stream().anyMatch(name -> before.has(name) || touched.contains(name))) {
      names.addAll(IDENTITY);
    }
    touched.stream().filter(name -> !IDENTITY.contains(name)).forEach(names::add);
  }

  public String sql() {
    var columns = new StringJoiner(",");
    // Both identities are read before either is reset, and the rest as the login user.
    List<String> identity = names.stream().filter(IDENTITY::contains).toList();
    for (List<String> group : List.of(identity, names.subList(identity.size(), names.size()))) {
      group.forEach(name -> columns.add(hex(current(name))));
      for (String name : group) {
        columns.add(
            "CASE WHEN %s IS NOT NULL THEN %s END"
                .formatted(current(name), hex(SettingsSql.setConfig(name, null, true))));
      }
    }
    // The client's own timeout must not cut the probe short.
    return "SHOW statement_timeout;SET LOCAL statement_timeout=0;SELECT " + columns;
  }

  /** The session's settings, given the rows that {@link #sql} returned. */
  public Parameters read(List<List<@Nullable String>> rows) {
    var values = new LinkedHashMap<>(before.values());
    List<@Nullable String> row = rows.getLast();
    int identities = names.containsAll(IDENTITY) ? IDENTITY.size() : 0;
    for (int i = 0; i < names.size(); i++) {
      String name = names.get(i);
      int column = i < identities ? i : i + identities;
      int group = i < identities ? identities : names.size() - identities;
      String value = name.equals(TIMEOUT) ? rows.getFirst().getFirst() : decode(row.get(column));
      if (value == null) {
        values.remove(name);
      } else if (!value.equals(decode(row.get(column + group)))) {
        values.put(name, value);
      } else if (Parameters.isCustom(name)) {
        values.put(name, Parameters.DEFAULT);
      } else {
        values.remove(name);
      }
    }
    return new Parameters(values);
  }

  private static String current(String name) {
    return "pg_catalog.current_setting(" + SettingsSql.nameLiteral(name) + ",true)";
  }

  private static @Nullable String decode(@Nullable String hex) {
    return hex == null ? null : SqlText.unhex(hex);
  }
}
