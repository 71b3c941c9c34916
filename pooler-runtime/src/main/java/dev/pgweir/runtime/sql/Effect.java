package dev.pgweir.runtime.sql;

/** Something that running a text may do. A text that has an effect need not really cause it. */
public enum Effect {
  /** Not known to be a plain read without side effects, so it is never batched or sent twice. */
  WRITES,
  /** May change the catalog, or the settings and rights that a new session gets. */
  DDL,
  /** May leave state that an inspection of the backend finds: temporary objects, locks, LISTEN. */
  HOLDS,
  /** May give up such state. */
  RELEASES,
  /** Runs SQL that cannot be read beforehand. */
  DYNAMIC,
  /** Calls a routine that the catalog lacks, and that a newer look at it may know. */
  UNKNOWN_ROUTINE,
  /** May change, for the session, a setting whose name cannot be read. */
  OPAQUE,
  /** May leave state that no reset clears, such as a loaded library or a random seed. */
  PERMANENT,
  /** May change what {@code currval} and {@code lastval} return. */
  ADVANCES_SEQUENCE,
  /** May call {@code currval} or {@code lastval}. */
  READS_SEQUENCE,
  /** May read {@code pg_prepared_statements}. */
  LISTS_PREPARED,
  /** Has a literal such as {@code 'now'}, whose value is fixed when the text is parsed. */
  TIME_LITERAL;

  @SuppressWarnings("EnumOrdinal") // The bits never leave this process.
  int bit() {
    return 1 << ordinal();
  }
}
