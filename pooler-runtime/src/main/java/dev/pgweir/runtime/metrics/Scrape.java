package dev.pgweir.runtime.metrics;

import dev.pgweir.runtime.pool.Histogram;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.snapshots.ClassicHistogramBuckets;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.CounterSnapshot.CounterDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot.GaugeDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot.HistogramDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The metrics of one request, on their way to Prometheus's text format. */
final class Scrape {
  private static final List<Double> BOUNDS =
      Stream.concat(Histogram.BOUNDS_IN_SECONDS.stream(), Stream.of(Double.POSITIVE_INFINITY))
          .toList();

  private final List<MetricSnapshot> metrics = new ArrayList<>();

  void gauge(String name, String help, Number value) {
    gauge(name, help, Map.of(Labels.EMPTY, value));
  }

  void gauge(String name, String help, Map<Labels, ? extends Number> values) {
    GaugeSnapshot.Builder metric = GaugeSnapshot.builder().name(name).help(help);
    values.forEach((labels, value) ->
        metric.dataPoint(
            GaugeDataPointSnapshot.builder().labels(labels).value(value.doubleValue()).build()));
    metrics.add(metric.build());
  }

  void counter(String name, String help, Number value) {
    counter(name, help, Map.of(Labels.EMPTY, value));
  }

  void counter(String name, String help, Map<Labels, ? extends Number> values) {
    // The library adds the suffix again.
    CounterSnapshot.Builder metric =
        CounterSnapshot.builder().name(name.replaceFirst("_total$", "")).help(help);
    values.forEach((labels, value) ->
        metric.dataPoint(
            CounterDataPointSnapshot.builder().labels(labels).value(value.doubleValue()).build()));
    metrics.add(metric.build());
  }

  /** Each label set gets the sum of its histograms. */
  void histogram(String name, String help, Map<Labels, List<Histogram.Counts>> values) {
    HistogramSnapshot.Builder metric = HistogramSnapshot.builder().name(name).help(help);
    values.forEach((labels, parts) -> {
      List<Long> counts =
          IntStream.range(0, BOUNDS.size())
              .mapToObj(i -> parts.stream().mapToLong(part -> part.counts().get(i)).sum())
              .toList();
      metric.dataPoint(
          HistogramDataPointSnapshot.builder()
              .labels(labels)
              .classicHistogramBuckets(ClassicHistogramBuckets.of(BOUNDS, counts))
              .sum(parts.stream().mapToDouble(part -> part.totalNanos() / 1e9).sum())
              .build());
    });
    metrics.add(metric.build());
  }

  byte[] text() {
    var out = new ByteArrayOutputStream();
    try {
      PrometheusTextFormatWriter.create().write(out, new MetricSnapshots(metrics));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return out.toByteArray();
  }
}
