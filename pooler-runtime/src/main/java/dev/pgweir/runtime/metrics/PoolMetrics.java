package dev.pgweir.runtime.metrics;

import dev.pgweir.runtime.pool.PoolView;
import dev.pgweir.runtime.pool.PoolView.Counts;
import dev.pgweir.runtime.pool.PoolView.Totals;
import io.prometheus.metrics.model.snapshots.Labels;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.ToLongFunction;

/**
 * The metrics of each pool. Clients choose database and user names, so only so many pools get
 * labels of their own, and the rest are summed. A pool keeps its labels for life, so no counter
 * jumps.
 */
final class PoolMetrics {
  static final int MAX_LABELLED = 200;
  private static final Labels OTHERS = Labels.of("database", "(other)", "user", "(other)");

  private Map<Labels, Labels> shownAs = Map.of();
  private Map<Labels, List<PoolView>> groups = Map.of();

  synchronized void addTo(Scrape scrape, List<PoolView> pools) {
    group(pools);
    scrape.gauge(
        "pgweir_clients",
        "Clients that have a server (active), wait for one, or need none (idle).",
        split("state", pool -> clientStates(pool.counts())));
    scrape.gauge(
        "pgweir_servers",
        "Server connections by state.",
        split("state", pool -> serverStates(pool.counts())));
    scrape.gauge(
        "pgweir_pins",
        "Pinned servers by reason. A server may have several.",
        split("reason", PoolView::pins));
    scrape.gauge(
        "pgweir_pool_size",
        "The pool's size, or 0 if it is unlimited.",
        each(group -> group.stream().mapToLong(PoolView::size).sum()));
    scrape.gauge(
        "pgweir_max_wait_seconds",
        "How long the first client in the queue has waited.",
        each(group -> group.stream().mapToLong(PoolView::maxWaitNanos).max().orElse(0) / 1e9));
    scrape.counter("pgweir_transactions_total", "Transactions.", sum(Totals::transactions));
    scrape.counter("pgweir_queries_total", "Queries.", sum(Totals::queries));
    scrape.counter(
        "pgweir_received_bytes_total", "Bytes from clients.", sum(Totals::bytesReceived));
    scrape.counter("pgweir_sent_bytes_total", "Bytes to clients.", sum(Totals::bytesSent));
    scrape.counter(
        "pgweir_batches_total",
        "Writes that carried the reads of several clients.",
        sum(Totals::batches));
    scrape.counter(
        "pgweir_batched_queries_total", "Reads sent in batches.", sum(Totals::batchedQueries));
    scrape.counter(
        "pgweir_batch_retries_total",
        "Reads taken out of a batch and sent again.",
        sum(Totals::batchRetries));
    scrape.histogram(
        "pgweir_wait_seconds",
        "Time spent waiting for a server.",
        each(group -> group.stream().map(pool -> pool.totals().waits()).toList()));
    scrape.histogram(
        "pgweir_query_seconds",
        "Time that queries took.",
        each(group -> group.stream().map(pool -> pool.totals().queryTimes()).toList()));
  }

  private static Map<String, Integer> clientStates(Counts counts) {
    // The queue also holds logins, and a batch is one server for several clients.
    int waiting = Math.min(counts.clients(), counts.waiting());
    int active = Math.min(counts.clients() - waiting, counts.active());
    return Map.of(
        "active", active, "waiting", counts.waiting(), "idle", counts.clients() - waiting - active);
  }

  private static Map<String, Integer> serverStates(Counts counts) {
    return Map.of(
        "active", counts.active() - counts.pinned(),
        "pinned", counts.pinned(),
        "idle", counts.idle(),
        "opening", counts.opening(),
        "other", counts.tidying() + counts.closing());
  }

  private void group(List<PoolView> pools) {
    var next = new HashMap<Labels, Labels>();
    groups = new HashMap<>();
    long free =
        MAX_LABELLED
            - pools.stream()
                .map(PoolMetrics::labels)
                .filter(own -> own.equals(shownAs.get(own)))
                .count();
    for (PoolView pool : pools) {
      Labels own = labels(pool);
      Labels shown = shownAs.get(own);
      if (shown == null) {
        shown = free-- > 0 ? own : OTHERS;
      }
      next.put(own, shown);
      groups.computeIfAbsent(shown, _ -> new ArrayList<>()).add(pool);
    }
    shownAs = next;
  }

  private static Labels labels(PoolView pool) {
    return Labels.of("database", pool.database(), "user", pool.user());
  }

  private <V> Map<Labels, V> each(Function<List<PoolView>, V> value) {
    var values = new HashMap<Labels, V>();
    groups.forEach((labels, group) -> values.put(labels, value.apply(group)));
    return values;
  }

  private Map<Labels, Long> sum(ToLongFunction<Totals> total) {
    return each(group -> group.stream().map(PoolView::totals).mapToLong(total).sum());
  }

  private Map<Labels, Integer> split(String label, Function<PoolView, Map<String, Integer>> parts) {
    var values = new HashMap<Labels, Integer>();
    groups.forEach((labels, group) ->
        group.forEach(pool ->
            parts
                .apply(pool)
                .forEach(
                    (part, count) -> values.merge(labels.add(label, part), count, Integer::sum))));
    return values;
  }
}
