package dev.pgweir.runtime.hosts;

import java.util.List;

/**
 * What a host answers to a check.
 *
 * @param started when its postmaster started, which tells one server's addresses from two servers
 * @param system the identifier that a primary shares with its standbys, or "" if not known
 * @param timeline a primary's, which goes up at each promotion, or 0 if not known
 * @param written how far a primary has flushed its log, or a standby received it
 * @param replayed how far a standby has applied it
 * @param replayAge seconds since the last commit that a standby applied was made
 */
record Reading(
    Role role,
    String started,
    String system,
    long timeline,
    long written,
    long replayed,
    double replayAge) {

  /** Any role may run this, whatever its search_path and date style. */
  static final String SQL =
      """
      SELECT standby, extract(epoch FROM pg_catalog.pg_postmaster_start_time()), system_identifier,
        CASE WHEN NOT standby THEN pg_catalog.pg_walfile_name(pg_catalog.pg_current_wal_lsn()) END,
        CASE WHEN standby THEN pg_catalog.pg_last_wal_receive_lsn()
          ELSE pg_catalog.pg_current_wal_flush_lsn() END,
        pg_catalog.pg_last_wal_replay_lsn(),
        extract(epoch FROM pg_catalog.now() OPERATOR(pg_catalog.-)
          pg_catalog.pg_last_xact_replay_timestamp())
      FROM pg_catalog.pg_is_in_recovery() standby, pg_catalog.pg_control_system()\
      """;

  /** For servers that hide or lack the log's functions. */
  static final String ROLE_SQL =
      """
      SELECT pg_catalog.pg_is_in_recovery(),
        extract(epoch FROM pg_catalog.pg_postmaster_start_time()), '', '', '', '', ''\
      """;

  /**
   * Reads the row of either query, with "" for null.
   *
   * @throws IllegalArgumentException if it is not such a row
   */
  static Reading of(List<String> row) {
    if (row.size() != 7) {
      throw new IllegalArgumentException("expected 7 columns, not " + row.size());
    }
    String walFile = row.get(3);
    return new Reading(
        row.get(0).equals("t") ? Role.STANDBY : Role.PRIMARY,
        row.get(1),
        row.get(2),
        walFile.length() < 8 ? 0 : Long.parseLong(walFile, 0, 8, 16),
        position(row.get(4)),
        position(row.get(5)),
        row.get(6).isEmpty() ? 0 : Double.parseDouble(row.get(6)));
  }

  private static long position(String lsn) {
    int slash = lsn.indexOf('/');
    return slash < 0
        ? 0
        : (Long.parseLong(lsn, 0, slash, 16) << 32)
            | Long.parseLong(lsn, slash + 1, lsn.length(), 16);
  }

  boolean sharesHistoryWith(Reading other) {
    return !system.isEmpty() && system.equals(other.system);
  }

  /** Whether this primary was promoted later than another of its cluster. */
  boolean succeeds(Reading other) {
    return sharesHistoryWith(other) && timeline > other.timeline;
  }

  boolean isSameServerAs(Reading other) {
    return started.equals(other.started) && system.equals(other.system);
  }
}
