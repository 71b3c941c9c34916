package dev.pgweir.runtime.state;

import static dev.pgweir.runtime.state.SqlText.literal;

import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The SQL that puts a client's settings on a server. */
public final class SettingsSql {
  /** In the order in which they must be set: a new session user drops the role. */
  static final List<String> IDENTITY = List.of("session_authorization", "role");

  /** Lists of identifiers, which SET would quote as a single one. */
  private static final Set<String> QUOTED_LISTS =
      Set.of(
          "search_path",
          "temp_tablespaces",
          "local_preload_libraries",
          "session_preload_libraries");

  private static final Pattern PLAIN_NAME = Pattern.compile("[a-z_][a-z0-9_]*");

  private SettingsSql() {}

  /** The names whose values differ. */
  public static Set<String> differences(Parameters from, Parameters to) {
    var names = new LinkedHashSet<>(from.values().keySet());
    names.addAll(to.values().keySet());
    names.removeIf(name -> Objects.equals(from.get(name), to.get(name)));
    return names;
  }

  /**
   * The statements that turn {@code from} into {@code to}. Settings are made as the login user, who
   * may have rights that the client's role lacks, and the role is taken last.
   */
  public static List<String> replay(Parameters from, Parameters to) {
    // A library that was loaded later may forbid a custom setting, and then even its reset by name.
    boolean resetsAll =
        from.values().keySet().stream()
            .anyMatch(name -> Parameters.isCustom(name) && !to.has(name));
    var calls = calls();
    if (IDENTITY.stream().anyMatch(from::has)) {
      IDENTITY.forEach(name -> calls.add(setConfig(name, null, false)));
    }
    for (String name : differences(resetsAll ? Parameters.NONE : from, to)) {
      if (!IDENTITY.contains(name)) {
        calls.add(setConfig(name, to.get(name), false));
      }
    }
    for (String name : IDENTITY) {
      if (to.has(name)) {
        calls.add(setConfig(name, to.get(name), false));
      }
    }
    return resetsAll ? List.of("RESET ALL", calls.toString()) : List.of(calls.toString());
  }

  /** One statement that makes the settings of a startup packet, in its order. */
  public static String apply(Map<String, String> settings) {
    var calls = calls();
    settings.forEach((name, value) -> calls.add(setConfig(name, value, false)));
    return calls.toString();
  }

  /**
   * The statements that give {@code names} their values from {@code startup}. They run inside a
   * client's transaction, so SET is preferred: a SELECT would fix the transaction's snapshot.
   */
  public static List<String> restore(Collection<String> names, Parameters startup, boolean local) {
    var statements = new ArrayList<String>();
    for (String name : names) {
      String value = startup.get(name);
      if (value == null || value.equals(Parameters.DEFAULT)) {
        continue;
      }
      statements.add(
          QUOTED_LISTS.contains(name) || !PLAIN_NAME.matcher(name).matches()
              ? calls().add(setConfig(name, value, local)).toString()
              : "SET " + (local ? "LOCAL \"" : "\"") + name + "\"=" + literal(value));
    }
    return statements;
  }

  /** The settings that a reset of this one resets. */
  public static List<String> resetWith(String name) {
    return name.equals(IDENTITY.getFirst()) ? IDENTITY : List.of(name);
  }

  /** The statements that follow RESET ALL, or DISCARD ALL, which also resets the role. */
  public static List<String> restoreAll(Parameters startup, boolean withRole) {
    var names = new ArrayList<>(startup.values().keySet());
    names.removeAll(IDENTITY);
    if (withRole) {
      names.addAll(IDENTITY);
    }
    return restore(names, startup, false);
  }

  /** The results are left out, as they may not exist in the client's encoding. */
  private static StringJoiner calls() {
    return new StringJoiner(" IS NULL,", "SELECT ", " IS NULL").setEmptyValue("SELECT");
  }

  /**
   * One statement that gives back their startup values to those of {@code names} that were reset.
   */
  public static String restoreIfReset(Collection<String> names, Parameters startup) {
    StringJoiner calls = calls();
    for (String name : names) {
      calls.add(
          """
          (SELECT %s FROM pg_catalog.pg_settings
            WHERE pg_catalog.texteq(pg_catalog.lower(name), %s) AND pg_catalog.textne(source, 'session'))\
          """
              .formatted(setConfig(name, startup.get(name), false), nameLiteral(name)));
    }
    return calls.toString();
  }

  /** A call that sets {@code name}, or resets it if {@code value} is null. */
  static String setConfig(String name, @Nullable String value, boolean local) {
    boolean reset = value == null || value.equals(Parameters.DEFAULT);
    return "pg_catalog.set_config(%s,%s,%s)"
        .formatted(
            nameLiteral(name), reset ? "NULL" : literal(Objects.requireNonNull(value)), local);
  }

  static String nameLiteral(String name) {
    return literal(SqlText.bytesOf(name));
  }
}
