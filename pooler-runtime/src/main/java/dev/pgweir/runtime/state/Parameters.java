package dev.pgweir.runtime.state;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * An immutable set of PostgreSQL run-time parameters: either those that a session has changed, by
 * lower-case name, or those that a server reports. Values have one character a byte.
 */
public final class Parameters {
  /** It cannot be set again once a backend has used a temporary table. */
  public static final String TEMP_BUFFERS = "temp_buffers";

  /** The value of a custom parameter that exists in the session, but has its default value. */
  static final String DEFAULT = "\0";

  private static final int MAX_REPLAYED_BYTES = 64 * 1024;

  /** The parameters that change what a statement's text means when it is parsed. */
  private static final Set<String> PARSING =
      Set.of(
          "array_nulls",
          "backslash_quote",
          "client_encoding",
          "datestyle",
          "intervalstyle",
          "lc_monetary",
          "search_path",
          "standard_conforming_strings",
          "timezone",
          "timezone_abbreviations",
          "transform_null_equals",
          "xmloption");

  /** Encodings in which a character's second byte can look like a quote or a backslash. */
  private static final Set<String> UNLEXABLE =
      Set.of("SJIS", "SHIFT_JIS_2004", "BIG5", "GBK", "UHC", "GB18030", "JOHAB");

  public static final Parameters NONE = new Parameters(Map.of());

  private final Map<String, String> values;
  private final int hash;
  private final boolean standardStrings;
  private final boolean lexable;
  private @Nullable String dialect;

  public Parameters(Map<String, String> values) {
    this.values = Collections.unmodifiableMap(new LinkedHashMap<>(values));
    hash = this.values.hashCode();
    standardStrings = !"off".equals(values.get("standard_conforming_strings"));
    lexable = !UNLEXABLE.contains(values.getOrDefault("client_encoding", ""));
  }

  /** Whether a parsed statement keeps the value that this parameter had. */
  public static boolean affectsParsing(String name) {
    // PostgreSQL parses a statement again by itself when the search path has changed.
    return PARSING.contains(name) && !name.equals("search_path");
  }

  static boolean affectsLexing(String name) {
    return name.equals("standard_conforming_strings") || name.equals("client_encoding");
  }

  /** Whether a name is an extension's or an application's own, which pg_settings may not list. */
  public static boolean isCustom(String name) {
    return name.indexOf('.') >= 0;
  }

  public Map<String, String> values() {
    return values;
  }

  public @Nullable String get(String name) {
    return values.get(name);
  }

  public boolean has(String name) {
    return values.containsKey(name);
  }

  public Parameters with(String name, String value) {
    var changed = new LinkedHashMap<>(values);
    changed.put(name, value);
    return new Parameters(changed);
  }

  /** A text that is equal for two sessions exactly when they parse statements alike. */
  public String dialect() {
    if (dialect == null) {
      var parsing = new TreeMap<>(values);
      parsing.keySet().retainAll(PARSING);
      dialect = parsing.toString();
    }
    return dialect;
  }

  /** Whether there are too many, or they are too long, to send again for each transaction. */
  public boolean isTooLargeToReplay() {
    return values.size() > SettingsProbe.MAX_SETTINGS
        || values.values().stream().mapToLong(String::length).sum() > MAX_REPLAYED_BYTES;
  }

  public boolean standardStrings() {
    return standardStrings;
  }

  /** Whether SQL in the reported client encoding can be read byte by byte. */
  public boolean lexable() {
    return lexable;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Parameters that && hash == that.hash && values.equals(that.values);
  }

  @Override
  public int hashCode() {
    return hash;
  }
}
