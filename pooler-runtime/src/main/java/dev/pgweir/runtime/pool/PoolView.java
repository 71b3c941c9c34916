package dev.pgweir.runtime.pool;

import dev.pgweir.api.settings.PoolMode;
import java.net.SocketAddress;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A pool at one moment, for the console, the metrics and the operator.
 *
 * @param size 0 if it is unlimited
 * @param pins pinned servers by reason; a server may have several
 * @param filledByPins whether clients wait while every server is pinned
 * @param lastConnectError why the latest attempt to open a server failed; "" if it succeeded
 * @param clients empty unless the connections were asked for, as is {@code servers}
 */
public record PoolView(
    String database,
    String user,
    PoolMode mode,
    int size,
    Counts counts,
    long maxWaitNanos,
    Totals totals,
    Map<String, Integer> pins,
    boolean filledByPins,
    String lastConnectError,
    List<Client> clients,
    List<Server> servers) {

  /**
   * Connections by state.
   *
   * @param clients all of them, waiting ones included
   * @param waiting clients and logins in the queue
   * @param active servers that a client or a batch has, pinned and cancelling ones included
   * @param used the part of {@code idle} that will be checked before it is used
   * @param tidying servers that run a query of the pooler's own, such as the reset query
   */
  public record Counts(
      int clients,
      int waiting,
      int active,
      int pinned,
      int cancelling,
      int idle,
      int used,
      int tidying,
      int opening,
      int closing) {
    /** All server connections. */
    public int servers() {
      return active + idle + tidying + opening + closing;
    }
  }

  /**
   * Totals since the pool was made.
   *
   * @param batchRetries reads that were taken out of a batch and sent again
   */
  public record Totals(
      long logins,
      long transactions,
      long transactionNanos,
      long queries,
      long assignments,
      long bytesReceived,
      long bytesSent,
      long clientParses,
      long serverParses,
      long binds,
      long batches,
      long batchedQueries,
      long batchRetries,
      Histogram.Counts waits,
      Histogram.Counts queryTimes) {}

  /**
   * What clients and servers have in common.
   *
   * @param state PgBouncer's word for it
   * @param link the id of the connection that it is paired with, or 0
   * @param tls "" without TLS
   */
  public record Connection(
      long id,
      String state,
      @Nullable SocketAddress remote,
      @Nullable SocketAddress local,
      Instant connected,
      Instant lastRequest,
      long link,
      String tls,
      String applicationName,
      int preparedStatements,
      String replication,
      List<String> pins) {}

  /** One client, with the name that it logged in under. */
  public record Client(Connection connection, String user, long waitNanos) {}

  /** One server, with its backend's process id. */
  public record Server(Connection connection, int processId, boolean closeNeeded) {}

  /** The time of day for a reading of {@link System#nanoTime}. */
  public static Instant instant(long nanoTime) {
    return Instant.now().minusNanos(System.nanoTime() - nanoTime);
  }
}
