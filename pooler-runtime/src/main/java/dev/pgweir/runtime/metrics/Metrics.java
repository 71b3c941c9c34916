package dev.pgweir.runtime.metrics;

import dev.pgweir.runtime.hosts.HostView;
import dev.pgweir.runtime.hosts.Role;
import dev.pgweir.runtime.hosts.Topology;
import dev.pgweir.runtime.ini.LiveConfig;
import dev.pgweir.runtime.log.Log;
import dev.pgweir.runtime.login.Logins;
import dev.pgweir.runtime.pool.Closes;
import dev.pgweir.runtime.pool.Pools;
import dev.pgweir.runtime.session.Sessions;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.snapshots.Labels;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What /metrics answers. */
public final class Metrics {
  public static final String CONTENT_TYPE = PrometheusTextFormatWriter.CONTENT_TYPE;

  private final LiveConfig config;
  private final Pools pools;
  private final Sessions sessions;
  private final Logins logins;
  private final Topology topology;
  private final PoolMetrics poolMetrics = new PoolMetrics();

  public Metrics(
      LiveConfig config, Pools pools, Sessions sessions, Logins logins, Topology topology) {
    this.config = config;
    this.pools = pools;
    this.sessions = sessions;
    this.logins = logins;
    this.topology = topology;
  }

  /** Blocks until every event loop has counted its pools. */
  public byte[] scrape() {
    var scrape = new Scrape();
    poolMetrics.addTo(scrape, pools.snapshot(false).join());
    scrape.gauge(
        "pgweir_client_connections",
        "Clients that count against max_client_conn.",
        sessions.count());
    scrape.gauge(
        "pgweir_max_client_connections",
        "The value of max_client_conn.",
        config.get().limits().maxClientConn());
    scrape.gauge("pgweir_pending_logins", "Clients that are logging in.", logins.pending());
    scrape.counter("pgweir_logins_total", "Logins by method and result.", logins());
    scrape.counter(
        "pgweir_client_closes_total", "Closed clients by cause.", byCause(pools.clientCloses()));
    scrape.counter(
        "pgweir_server_closes_total", "Closed servers by cause.", byCause(pools.serverCloses()));
    scrape.gauge(
        "pgweir_paused", "1 while all databases are paused.", pools.isPaused(null) ? 1 : 0);
    scrape.gauge(
        "pgweir_config_revision",
        "The revision of the operator's configuration.",
        config.get().revision());
    scrape.counter(
        "pgweir_config_failures_total",
        "Changes of configuration that were refused.",
        config.failures());
    scrape.counter(
        "pgweir_log_dropped_lines_total",
        "Log lines that could not be written.",
        Log.droppedLines());
    List<HostView> hosts = topology.snapshot();
    scrape.gauge(
        "pgweir_host_up",
        "1 if PostgreSQL answered when it was last tried.",
        byHost(hosts, host -> flag(host.up())));
    scrape.gauge(
        "pgweir_host_primary",
        "1 for a primary and 0 for a standby.",
        byHost(
            hosts, host -> host.role() == Role.UNKNOWN ? null : flag(host.role() == Role.PRIMARY)));
    scrape.gauge(
        "pgweir_host_lag_seconds",
        "How far a standby is behind.",
        byHost(hosts, HostView::lagSeconds));
    scrape.gauge(
        "pgweir_host_servers", "Server connections to a host.", byHost(hosts, HostView::servers));
    ProcessMetrics.addTo(scrape);
    return scrape.text();
  }

  private Map<Labels, Long> logins() {
    var values = new HashMap<Labels, Long>();
    logins
        .counts()
        .forEach(count ->
            values.put(
                Labels.of("method", count.method(), "result", count.result()), count.count()));
    return values;
  }

  private static Map<Labels, Long> byCause(Closes closes) {
    var values = new HashMap<Labels, Long>();
    closes.byCause().forEach((cause, count) -> values.put(Labels.of("cause", cause), count));
    return values;
  }

  /** What is not known of a host has no sample. */
  private static Map<Labels, Number> byHost(
      List<HostView> hosts, Function<HostView, @Nullable Number> value) {
    var values = new HashMap<Labels, Number>();
    for (HostView host : hosts) {
      Number known = value.apply(host);
      if (known != null) {
        values.put(
            Labels.of(
                "host",
                host.host(),
                "port",
                String.valueOf(host.port()),
                "address",
                host.address()),
            known);
      }
    }
    return values;
  }

  private static @Nullable Integer flag(@Nullable Boolean value) {
    return value == null ? null : value ? 1 : 0;
  }
}
