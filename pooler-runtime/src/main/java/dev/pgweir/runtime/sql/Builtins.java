package dev.pgweir.runtime.sql;

/**
 * What the functions and views of PostgreSQL and its common extensions do to a session. Functions
 * that are merely volatile are left out, as the catalog lists them.
 */
public final class Builtins {
  /** The effects of running SQL that cannot be read. */
  public static final Effects DYNAMIC_SQL = Effects.of(Effect.DYNAMIC, Effect.ADVANCES_SEQUENCE);

  private static final Effects WRITES = Effects.of(Effect.WRITES);
  private static final Effects HOLDS = Effects.of(Effect.HOLDS);
  private static final Effects PERMANENT = Effects.of(Effect.PERMANENT);

  private Builtins() {}

  /** The effects of calling a function, whatever its arguments. */
  public static Effects ofCalling(String function) {
    return switch (function) {
      case "pg_advisory_lock",
          "pg_advisory_lock_shared",
          "pg_try_advisory_lock",
          "pg_try_advisory_lock_shared" ->
          HOLDS;
      case "pg_advisory_unlock", "pg_advisory_unlock_shared", "pg_advisory_unlock_all" ->
          Effects.of(Effect.RELEASES);
      case "nextval", "setval" -> Effects.of(Effect.ADVANCES_SEQUENCE);
      case "currval", "lastval" -> Effects.of(Effect.READS_SEQUENCE);
      case "pg_prepared_statement" -> Effects.of(Effect.LISTS_PREPARED);
      case "set_limit" -> Effects.ofSetConfig("pg_trgm.similarity_threshold", false);
      case "setseed",
          "pg_backup_start",
          "pg_start_backup",
          "pg_replication_origin_session_setup",
          "dblink_connect",
          "dblink_connect_u",
          "isn_weak",
          "sepgsql_setcon",
          "hypopg_create_index",
          "hypopg_hide_index",
          "pgv_set",
          "pgv_insert" ->
          PERMANENT;
      case "query_to_xml",
          "query_to_xml_and_xmlschema",
          "table_to_xml",
          "table_to_xml_and_xmlschema",
          "schema_to_xml",
          "schema_to_xml_and_xmlschema",
          "database_to_xml",
          "database_to_xml_and_xmlschema",
          "ts_stat",
          "ts_rewrite",
          "crosstab",
          "crosstab2",
          "crosstab3",
          "crosstab4",
          "connectby",
          "xpath_table" ->
          DYNAMIC_SQL;
      // Several of these are declared stable, yet assign an id or tell one backend from another.
      case "set_config",
          "pg_backend_pid",
          "pg_my_temp_schema",
          "pg_listening_channels",
          "pg_cursor",
          "pg_notify",
          "inet_client_port" ->
          WRITES;
      default -> isOfDoubtfulFamily(function) ? WRITES : Effects.NONE;
    };
  }

  /** The effects of reading a relation. */
  public static Effects ofReading(String relation) {
    return relation.equals("pg_prepared_statements")
        ? Effects.of(Effect.LISTS_PREPARED)
        : Effects.NONE;
  }

  /** The effects of changing a relation's rows. */
  public static Effects ofModifying(String relation) {
    return relation.equals("pg_settings") ? HOLDS : Effects.NONE;
  }

  /** Whether the function makes a replication slot, with "temporary" as its third argument. */
  static boolean makesSlot(String function) {
    return function.endsWith("_replication_slot")
        && (function.startsWith("pg_create_") || function.startsWith("pg_copy_"));
  }

  private static boolean isOfDoubtfulFamily(String function) {
    return function.startsWith("txid_")
        || function.startsWith("pg_current_")
        || function.startsWith("pg_sleep")
        || function.startsWith("pg_stat_")
        || function.startsWith("pg_advisory_")
        || function.startsWith("pg_try_advisory_");
  }
}
