package dev.pgweir.operator;

import com.sun.net.httpserver.HttpExchange;
import dev.pgweir.operator.desired.Names;
import dev.pgweir.operator.status.Finding;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The operator's own metrics. Only the condition gauge has a series for each resource. */
final class OperatorMetrics {
  private final PrometheusRegistry registry = new PrometheusRegistry();
  private final Map<Names, List<Finding>> findings = new ConcurrentHashMap<>();
  private volatile boolean reconciled;

  private final Histogram reconciles =
      Histogram.builder()
          .name("pgweir_operator_reconcile_seconds")
          .help("Time that each reconcile took, calls to pods included")
          .classicOnly()
          .withoutExemplars()
          .register(registry);

  private final Counter writes =
      Counter.builder()
          .name("pgweir_operator_api_writes_total")
          .help("Writes to the API server, by the kind of object")
          .labelNames("kind")
          .withoutExemplars()
          .register(registry);

  private final Counter errors =
      Counter.builder()
          .name("pgweir_operator_api_errors_total")
          .help("Requests that the API server refused or did not answer, conflicts aside")
          .withoutExemplars()
          .register(registry);

  OperatorMetrics() {
    GaugeWithCallback.builder()
        .name("pgweir_operator_condition")
        .help("1 while a ConnectionPooler's condition is true, 0 while false, absent while unknown")
        .labelNames("pooler_namespace", "pooler", "condition")
        .callback(series ->
            findings.forEach((names, conditions) -> {
              for (Finding finding : conditions) {
                if (finding.holds() != null) {
                  series.call(
                      finding.holds() ? 1 : 0, names.namespace(), names.name(), finding.type());
                }
              }
            }))
        .register(registry);
  }

  void reconciled(long nanos) {
    reconciled = true;
    reconciles.observe(nanos / 1e9);
  }

  boolean hasReconciled() {
    return reconciled;
  }

  void found(Names names, List<Finding> conditions) {
    findings.put(names, conditions);
  }

  void forget(Names names) {
    findings.remove(names);
  }

  void wrote(String kind) {
    writes.labelValues(kind).inc();
  }

  void failed() {
    errors.inc();
  }

  void serve(HttpExchange exchange) throws IOException {
    try (exchange) {
      var writer = PrometheusTextFormatWriter.create();
      exchange.getResponseHeaders().set("Content-Type", writer.getContentType());
      exchange.sendResponseHeaders(200, 0);
      writer.write(exchange.getResponseBody(), registry.scrape());
    }
  }
}
