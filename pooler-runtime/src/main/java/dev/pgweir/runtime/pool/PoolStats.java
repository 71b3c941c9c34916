package dev.pgweir.runtime.pool;

/** What a pool has done since it was made. Only its event loop writes here. */
public final class PoolStats {
  public final Histogram waits = new Histogram();
  public final Histogram queryTimes = new Histogram();
  public long logins;
  public long transactions;
  public long transactionNanos;
  public long queries;
  public long assignments;
  public long bytesReceived;
  public long bytesSent;
  public long clientParses;
  public long serverParses;
  public long binds;
  public long batches;
  public long batchedQueries;
  public long batchRetries;

  PoolView.Totals totals() {
    return new PoolView.Totals(
        logins,
        transactions,
        transactionNanos,
        queries,
        assignments,
        bytesReceived,
        bytesSent,
        clientParses,
        serverParses,
        binds,
        batches,
        batchedQueries,
        batchRetries,
        waits.counts(),
        queryTimes.counts());
  }
}
