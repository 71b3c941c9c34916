package dev.pgweir.testkit;

import static dev.pgweir.testkit.Request.bind;
import static dev.pgweir.testkit.Request.describePortal;
import static dev.pgweir.testkit.Request.execute;
import static dev.pgweir.testkit.Request.parse;
import static dev.pgweir.testkit.Request.query;
import static dev.pgweir.testkit.Request.sync;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class TestkitTest {
  private final TestPostgres postgres = TestPostgres.shared();

  @Test
  void aSplitPipelineReadsAsATranscript() {
    try (WireClient client = postgres.login(postgres.newDatabase()).connect().splitInto(3)) {
      var replies =
          client.exchange(
              parse("", "SELECT $1::int AS n, NULL AS t"),
              bind("", "", "7"),
              describePortal(""),
              execute(""),
              sync());
      assertThat(Reply.transcript(replies))
          .containsExactly(
              "ParseComplete",
              "BindComplete",
              "Columns n:23 t:25",
              "DataRow 7|NULL",
              "Complete SELECT 1",
              "Ready I");
    }
  }

  @Test
  void aWrongPasswordIsThrown() {
    Login login = postgres.login("postgres").user(postgres.newRole("right"));
    login.password("right").connect().close();
    assertThatThrownBy(login.password("wrong")::connect).hasMessageContaining("28P01");
  }

  @Test
  void aQueryCanBeCancelledWithALongKey() {
    try (WireClient client = postgres.login("postgres").minorVersion(2).connect()) {
      client.send(query("DO $$BEGIN RAISE NOTICE 'running'; PERFORM pg_sleep(60); END$$")).read();
      client.cancel();
      assertThat(client.read().sqlState()).isEqualTo("57014");
    }
  }

  @Test
  void aStandbyStreamsTakesOverAndLeavesNothingBehind() {
    TestPostgres primary =
        TestPostgres.builder()
            .set("password_encryption", "md5")
            .hba("host all all 127.0.0.1/32 md5")
            .start();
    try (primary;
        TestPostgres standby = TestPostgres.builder().startStandbyOf(primary)) {
      Login md5 = standby.login("postgres").user(primary.newRole("pw")).password("pw");
      await()
          .atMost(Duration.ofSeconds(30))
          .ignoreExceptions()
          .untilAsserted(() -> md5.connect().close());
      primary.kill();
      standby.promote();
      assertThat(standby.sql("postgres", "SELECT pg_is_in_recovery()")).isEqualTo("f");
      primary.start();
      primary.follow(standby);
      assertThat(primary.sql("postgres", "SELECT pg_is_in_recovery()")).isEqualTo("t");
    }
    assertThat(primary.socketDirectory()).doesNotExist();
  }

  @Test
  void theProxyStallsResumesAndResets() {
    try (TcpProxy proxy = TcpProxy.to(postgres.port());
        WireClient client = postgres.login("postgres").port(proxy.port()).connect()) {
      proxy.stall();
      assertThat(client.send(query("SELECT 1")).isSilentFor(Duration.ofMillis(100))).isTrue();
      proxy.resume();
      assertThat(client.readValue()).isEqualTo("1");
      proxy.blackHole();
      assertThat(client.send(query("SELECT 2")).isSilentFor(Duration.ofMillis(100))).isTrue();
      proxy.reset();
      assertThat(client.readUntilClosed()).isEmpty();
    }
  }
}
