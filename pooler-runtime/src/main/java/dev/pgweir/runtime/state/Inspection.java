package dev.pgweir.runtime.state;

import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a backend says that it holds.
 *
 * @param changed the settings that the session has set, as far as pg_settings lists them
 * @param unchanged the custom settings that pg_settings lists as not set by the session
 * @param prepared the names of its prepared statements, with one character a byte
 */
public record Inspection(
    Set<PinReason> pins, Set<String> changed, Set<String> unchanged, Set<String> prepared) {

  /** Frees the pooler's own queries of the settings that a client left in force. */
  public static final String NEUTRAL =
      """
      SET LOCAL statement_timeout=0;\
      SET TRANSACTION ISOLATION LEVEL READ COMMITTED;\
      SET LOCAL SESSION AUTHORIZATION DEFAULT;\
      SET LOCAL search_path=pg_catalog,pg_temp;\
      SET LOCAL jit=off;\
      """;

  public static final String SQL =
      NEUTRAL
          + """
          SELECT 'TEMPORARY_OBJECT', '' WHERE EXISTS (SELECT FROM pg_depend
            WHERE refclassid = 'pg_namespace'::regclass AND refobjid = pg_my_temp_schema())
          UNION ALL SELECT 'HELD_CURSOR', '' WHERE EXISTS (SELECT FROM pg_cursors WHERE is_holdable)
          UNION ALL SELECT 'LISTEN', '' WHERE EXISTS (SELECT FROM pg_listening_channels())
          UNION ALL SELECT 'ADVISORY_LOCK', '' WHERE EXISTS (SELECT FROM pg_locks
            WHERE locktype = 'advisory' AND pid = pg_backend_pid())
          UNION ALL SELECT CASE source WHEN 'session' THEN 'changed' ELSE 'unchanged' END, %1$s
            FROM pg_settings WHERE (source = 'session' OR name LIKE '%%.%%') AND name NOT IN
              ('transaction_isolation', 'transaction_read_only', 'transaction_deferrable')
          UNION ALL SELECT 'prepared', %1$s FROM pg_prepared_statements\
          """
              .formatted(SqlText.hex("name"));

  public static Inspection read(List<List<@Nullable String>> rows) {
    var found =
        new Inspection(
            EnumSet.noneOf(PinReason.class), new HashSet<>(), new HashSet<>(), new HashSet<>());
    for (List<@Nullable String> row : rows) {
      String kind = Objects.requireNonNull(row.get(0));
      String name = SqlText.unhex(Objects.requireNonNull(row.get(1)));
      switch (kind) {
        case "changed" -> found.changed.add(name.toLowerCase(Locale.ROOT));
        case "unchanged" -> found.unchanged.add(name.toLowerCase(Locale.ROOT));
        case "prepared" -> found.prepared.add(name);
        default -> found.pins.add(PinReason.valueOf(kind));
      }
    }
    return found;
  }
}
