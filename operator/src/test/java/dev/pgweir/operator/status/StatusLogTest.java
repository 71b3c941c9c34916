package dev.pgweir.operator.status;

import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.api.control.Fleet;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.control.PoolerReport;
import dev.pgweir.api.control.PoolerReport.CrowdedPool;
import dev.pgweir.api.control.PoolerReport.HostState;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.api.settings.UserOverrides;
import dev.pgweir.operator.control.PodFacts;
import dev.pgweir.operator.control.PodView;
import dev.pgweir.operator.desired.Names;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class StatusLogTest {
  private static final Instant START = Instant.parse("2030-01-01T00:00:00Z");
  private static final PoolerConfig CONFIG =
      Settings.with(Settings.defaults(PoolerConfig.class), "revision", 7L);

  private final StatusLog log = new StatusLog(null);

  private static PodView pod(
      long revision, int clients, List<CrowdedPool> crowded, HostState... hosts) {
    var report =
        new PoolerReport(
            revision,
            Fleet.ALONE,
            0,
            Map.of(),
            Map.of(),
            clients,
            0,
            0,
            crowded,
            false,
            false,
            List.of(hosts),
            "");
    return new PodView(
        new PodFacts("shop-1", "1", START, "10.0.0.1", 5432, 9128, true, false, ""), report, "");
  }

  private static Observation seen(PodView... pods) {
    return new Observation(pods.length, CONFIG, null, List.of(pods), "");
  }

  private static Finding finding(Observation seen, String type) {
    return seen.findings().stream()
        .filter(finding -> finding.type().equals(type))
        .findAny()
        .orElseThrow();
  }

  private Optional<StatusLog.Update> publish(Observation seen, int second) {
    Instant now = START.plusSeconds(second);
    Optional<StatusLog.Update> update = log.next(new Names("shop", "store"), 1, seen, null, now);
    update.ifPresent(written -> log.wrote(written.status(), now));
    return update;
  }

  @Test
  void numbersAreWrittenSeldomAndAnUnchangedStatusNever() {
    assertThat(publish(seen(pod(7, 1, List.of())), 0)).isPresent();
    assertThat(publish(seen(pod(7, 2, List.of())), 5)).isEmpty();
    assertThat(publish(seen(pod(7, 3, List.of())), 11).orElseThrow().status().clients())
        .isEqualTo(3);
    assertThat(publish(seen(pod(7, 3, List.of())), 500)).isEmpty();
  }

  @Test
  void pinsThatFillAPoolAreWrittenAtOnceWithTheirReasonsAndWarnOnce() {
    List<CrowdedPool> pinned = List.of(new CrowdedPool("shop", "app", 2, 2, Map.of("listen", 2)));
    publish(seen(pod(7, 1, List.of())), 0);

    StatusLog.Update update = publish(seen(pod(7, 1, pinned)), 1).orElseThrow();

    assertThat(update.warnings())
        .singleElement()
        .satisfies(warning -> assertThat(warning.message()).contains("app@shop {listen=2}"));
    assertThat(update.status().condition("PinsFillPool").orElseThrow().getLastTransitionTime())
        .isEqualTo("2030-01-01T00:00:01Z");
    assertThat(update.status().condition("Ready").orElseThrow().getLastTransitionTime())
        .isEqualTo("2030-01-01T00:00:00Z");
    assertThat(publish(seen(pod(7, 9, pinned)), 20).orElseThrow().warnings()).isEmpty();
  }

  @Test
  void onePodThatIsBehindKeepsConfigAppliedFalse() {
    assertThat(finding(seen(pod(7, 0, List.of()), pod(6, 0, List.of())), "ConfigApplied").holds())
        .isFalse();
    assertThat(finding(seen(pod(7, 0, List.of()), pod(7, 0, List.of())), "ConfigApplied").holds())
        .isTrue();
  }

  @Test
  void aHostThatAnyPodCannotReachIsDown() {
    var up = new HostState("db", 5432, "10.0.0.9", "primary", true, null, "");
    var down = new HostState("db", 5432, "10.0.0.9", "unknown", false, null, "timed out");

    Finding reachable =
        finding(seen(pod(7, 0, List.of(), up), pod(7, 0, List.of(), down)), "PostgresReachable");

    assertThat(reachable.holds()).isFalse();
    assertThat(reachable.message()).contains("db:5432: timed out");
  }

  @Test
  void anOverrideTooSmallForTheReplicasIsReported() {
    UserOverrides one =
        Settings.with(Settings.defaults(UserOverrides.class), "maxUserConnections", 1);
    var seen =
        new Observation(2, Settings.with(CONFIG, "users", Map.of("ann", one)), null, List.of(), "");

    assertThat(finding(seen, "WithinLimits").message()).contains("maxUserConnections of ann is 1");
  }
}
