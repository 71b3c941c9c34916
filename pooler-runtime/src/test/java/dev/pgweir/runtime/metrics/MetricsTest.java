package dev.pgweir.runtime.metrics;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.pgweir.runtime.TestPooler;
import dev.pgweir.testkit.Ports;
import dev.pgweir.testkit.TestPostgres;
import dev.pgweir.testkit.WireClient;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class MetricsTest {
  private static final String POOL = "database=\"postgres\",";

  private final int port = Ports.free();

  @AutoClose
  private final TestPooler pooler =
      TestPooler.start(
          TestPooler.ini(
              TestPostgres.shared(),
              "pool_mode = transaction",
              "stats_period = 1",
              "http_port = " + port));

  private String scrape() throws IOException {
    try (InputStream in =
        URI.create("http://127.0.0.1:" + port + "/metrics").toURL().openStream()) {
      return new String(in.readAllBytes(), UTF_8);
    }
  }

  private static List<String> names(String pattern, String text) {
    return Pattern.compile(pattern, Pattern.MULTILINE)
        .matcher(text)
        .results()
        .map(found -> found.group(1))
        .toList();
  }

  @Test
  void theMetricsFollowTheTrafficAndAreThoseOfTheManual() throws IOException {
    assertThatThrownBy(() -> pooler.login("postgres").password("wrong").connect())
        .hasMessageContaining("authentication failed");
    try (WireClient client = pooler.login("postgres").connect();
        WireClient console = pooler.console()) {
      client.run("SELECT 1");
      client.run("LISTEN news");
      // The pin is found after the client has had its answer.
      await()
          .atMost(Duration.ofSeconds(30))
          .untilAsserted(() ->
              assertThat(scrape())
                  .contains(
                      "pgweir_queries_total{" + POOL + "user=\"postgres\"} 2.0",
                      "pgweir_query_seconds_count{" + POOL + "user=\"postgres\"} 2",
                      "pgweir_servers{" + POOL + "state=\"pinned\",user=\"postgres\"} 1.0",
                      "pgweir_pins{" + POOL + "reason=\"listen\",user=\"postgres\"} 1.0",
                      "pgweir_logins_total{method=\"scram-sha-256\",result=\"denied\"} 1.0",
                      "pgweir_client_connections 1.0"));
      console.run("KILL postgres");
    }
    List<String> documented =
        names(
            "^\\| `((?:pgweir|process|jvm)_\\w+)`",
            Files.readString(Path.of("../docs/monitoring.md")));
    await()
        .atMost(Duration.ofSeconds(30))
        .untilAsserted(() ->
            assertThat(documented)
                .containsAll(names("^# TYPE (\\w+)", scrape()))
                .filteredOn(
                    name -> !List.of("pgweir_pins", "pgweir_host_lag_seconds").contains(name))
                .isSubsetOf(names("^# TYPE (\\w+)", scrape())));
  }

  @Test
  void namesStayTextAndOnlySoManyPoolsGetLabels() throws IOException {
    pooler.pools().reserve("a\"}\\\n", "u");
    scrape();
    for (int i = 0; i < PoolMetrics.MAX_LABELLED + 9; i++) {
      pooler.pools().reserve("Z" + i, "u");
    }
    String text = scrape();
    assertThat(names("^(pgweir_pool_size)", text)).hasSize(PoolMetrics.MAX_LABELLED + 1);
    assertThat(text)
        .contains(
            "pgweir_pool_size{database=\"a\\\"}\\\\\\n\",user=\"u\"} 20.0",
            "pgweir_pool_size{database=\"(other)\",user=\"(other)\"} 200.0");
  }

  @Test
  void theAverageQueryTimeIsThatOfTheLastPeriod() {
    try (WireClient client = pooler.login("postgres").connect();
        WireClient console = pooler.console()) {
      await()
          .atMost(Duration.ofSeconds(30))
          .untilAsserted(() -> {
            client.run("SELECT pg_sleep(0.05)");
            assertThat(console.rows("SHOW STATS_AVERAGES"))
                .anyMatch(row ->
                    row.startsWith("postgres|")
                        && Long.parseLong(row.split("\\|", -1)[7]) >= 50_000);
          });
    }
  }
}
