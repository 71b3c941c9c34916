package dev.pgweir.runtime.metrics;

import dev.pgweir.runtime.pool.PoolView.Totals;
import java.util.Locale;
import java.util.function.ToLongFunction;

/** PgBouncer's statistics, in the order of its columns. Times are microseconds. */
public enum Stat {
  SERVER_ASSIGNMENT_COUNT,
  XACT_COUNT,
  QUERY_COUNT,
  RECEIVED,
  SENT,
  XACT_TIME,
  QUERY_TIME,
  WAIT_TIME,
  CLIENT_PARSE_COUNT,
  SERVER_PARSE_COUNT,
  BIND_COUNT,
  CLIENT_LOGIN_COUNT;

  public String label() {
    return name().toLowerCase(Locale.ROOT);
  }

  long of(Totals totals) {
    return switch (this) {
      case SERVER_ASSIGNMENT_COUNT -> totals.assignments();
      case XACT_COUNT -> totals.transactions();
      case QUERY_COUNT -> totals.queries();
      case RECEIVED -> totals.bytesReceived();
      case SENT -> totals.bytesSent();
      case XACT_TIME -> totals.transactionNanos() / 1000;
      case QUERY_TIME -> totals.queryTimes().totalNanos() / 1000;
      case WAIT_TIME -> totals.waits().totalNanos() / 1000;
      case CLIENT_PARSE_COUNT -> totals.clientParses();
      case SERVER_PARSE_COUNT -> totals.serverParses();
      case BIND_COUNT -> totals.binds();
      case CLIENT_LOGIN_COUNT -> totals.logins();
    };
  }

  /** A time is averaged over the events that it was spent on, and the rest over the seconds. */
  long average(ToLongFunction<Stat> increase, double seconds) {
    double divisor =
        switch (this) {
          case XACT_TIME -> (double) increase.applyAsLong(XACT_COUNT);
          case QUERY_TIME -> (double) increase.applyAsLong(QUERY_COUNT);
          case WAIT_TIME -> (double) increase.applyAsLong(SERVER_ASSIGNMENT_COUNT);
          default -> seconds;
        };
    return divisor == 0 ? 0 : (long) (increase.applyAsLong(this) / divisor);
  }
}
