package dev.pgweir.runtime.metrics;

import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.Logging;
import dev.pgweir.runtime.pool.PoolView;
import dev.pgweir.runtime.pool.Pools;
import java.util.Collection;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.ToLongFunction;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Totals by database, and their averages over the last whole {@code stats_period}. */
public final class Statistics {
  private static final Logger LOG = LoggerFactory.getLogger(Statistics.class);

  /** One database's figures, or the sum of them all. */
  public record Row(String database, ToLongFunction<Stat> total, ToLongFunction<Stat> average) {}

  private record Sample(long nanoTime, Map<String, Map<Stat, Long>> databases) {
    long get(String database, Stat stat) {
      return databases.getOrDefault(database, Map.of()).getOrDefault(stat, 0L);
    }
  }

  private record Period(Sample start, Sample end) {
    long average(Collection<String> databases, Stat stat) {
      // A pool that is dropped takes its totals with it.
      return stat.average(
          counted ->
              databases.stream()
                  .mapToLong(name -> Math.max(0, end.get(name, counted) - start.get(name, counted)))
                  .sum(),
          (end.nanoTime - start.nanoTime) / 1e9);
    }
  }

  private final Pools pools;
  private final Map<Stat, Long> console = new EnumMap<>(Stat.class);
  private volatile Period last;

  public Statistics(Pools pools) {
    this.pools = pools;
    var start = new Sample(System.nanoTime(), Map.of());
    last = new Period(start, start);
  }

  /** Counts an event in the console, which has a row like any other database. */
  public synchronized void countInConsole(Stat stat) {
    console.merge(stat, 1L, Long::sum);
  }

  /** Ends the period if it is due. One thread calls this, several times a second. */
  public void tick(Logging logging) {
    if ((System.nanoTime() - last.end.nanoTime) / 1e9 < logging.statsPeriod()) {
      return;
    }
    last = new Period(last.end, sample());
    if (logging.logStats()) {
      ToLongFunction<Stat> average = stat -> last.average(last.end.databases.keySet(), stat);
      LOG.info(
          "stats: {} xacts/s, {} queries/s, {} client parses/s, {} server parses/s, {} binds/s, in {} B/s, out {} B/s, xact {} us, query {} us, wait {} us",
          average.applyAsLong(Stat.XACT_COUNT),
          average.applyAsLong(Stat.QUERY_COUNT),
          average.applyAsLong(Stat.CLIENT_PARSE_COUNT),
          average.applyAsLong(Stat.SERVER_PARSE_COUNT),
          average.applyAsLong(Stat.BIND_COUNT),
          average.applyAsLong(Stat.RECEIVED),
          average.applyAsLong(Stat.SENT),
          average.applyAsLong(Stat.XACT_TIME),
          average.applyAsLong(Stat.QUERY_TIME),
          average.applyAsLong(Stat.WAIT_TIME));
    }
  }

  public List<Row> byDatabase() {
    Sample now = sample();
    return now.databases.keySet().stream().map(name -> row(name, List.of(name), now)).toList();
  }

  public Row overall() {
    Sample now = sample();
    return row("", now.databases.keySet(), now);
  }

  private Row row(String title, Collection<String> databases, Sample now) {
    Period period = last;
    return new Row(
        title,
        stat -> databases.stream().mapToLong(name -> now.get(name, stat)).sum(),
        stat -> period.average(databases, stat));
  }

  private Sample sample() {
    var databases = new TreeMap<String, Map<Stat, Long>>();
    for (PoolView pool : pools.snapshot(false).join()) {
      Map<Stat, Long> sums =
          databases.computeIfAbsent(pool.database(), _ -> new EnumMap<>(Stat.class));
      for (Stat stat : Stat.values()) {
        sums.merge(stat, stat.of(pool.totals()), Long::sum);
      }
    }
    synchronized (this) {
      databases.put(PoolerConfig.CONSOLE, Map.copyOf(console));
    }
    return new Sample(System.nanoTime(), databases);
  }
}
