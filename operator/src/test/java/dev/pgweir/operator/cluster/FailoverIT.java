package dev.pgweir.operator.cluster;

import static dev.pgweir.operator.support.Poolers.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.api.ConnectionPoolerStatus.HostStatus;
import dev.pgweir.testkit.TestPostgres;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A primary and two streaming standbys behind one pooler. */
class FailoverIT extends ClusterTestBase {
  @Test
  void aSwitchoverUnderPauseFailsNoTransactionAndStatusShowsTheNewPrimary() throws SQLException {
    try (TestPostgres second = reachablePostgres().startStandbyOf(postgres);
        TestPostgres third = reachablePostgres().startStandbyOf(postgres)) {
      poolers.login("monitor", TestPostgres.USER, TestPostgres.PASSWORD);
      start(
          """
          postgres:
            hosts: [{host: %1$s, port: %2$d}, {host: %1$s, port: %3$d}, {host: %1$s, port: %4$d}]
            monitor: {secret: monitor}
          databases: {reads: {dbname: %5$s, target: standby}}
          """,
          host, postgres.port(), second.port(), third.port(), shop.database());
      eventually().until(() -> portsOf("primary"), List.of(postgres.port())::equals);
      eventually().until(() -> portsOf("standby").size() == 2);
      assertThat(shop.withDatabase("reads").ask(service(), "SELECT pg_is_in_recovery()"))
          .isEqualTo("t");

      try (var load = new Transfers(shop, service(), 12)) {
        poolers.edit(NAME, "paused: true");
        poolers.await(NAME, "Paused", "True");
        postgres.stop();
        second.promote();
        third.follow(second);
        poolers.edit(NAME, "paused: false");
        load.awaitProgress();

        load.assertCommittedOn(second);
        assertThat(load.cut).isEmpty();
        assertThat(load.refused).isEmpty();
      }
      eventually().until(() -> portsOf("primary"), List.of(second.port())::equals);
      poolers.await(NAME, "PostgresReachable", "SomeHostsDown");
    }
  }

  private List<Integer> portsOf(String role) {
    return poolers.status(NAME).hosts().stream()
        .filter(seen -> seen.role().equals(role) && seen.health().equals("up"))
        .map(HostStatus::port)
        .toList();
  }
}
