package dev.pgweir.runtime.engine;

import static dev.pgweir.runtime.engine.Requests.join;
import static dev.pgweir.runtime.engine.Requests.unnamed;
import static dev.pgweir.runtime.engine.Rig.assertEndedBy;
import static dev.pgweir.runtime.engine.Rig.await;
import static dev.pgweir.testkit.Request.flush;
import static dev.pgweir.testkit.Request.query;
import static dev.pgweir.testkit.Request.sync;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.testkit.Reply;
import dev.pgweir.testkit.TcpProxy;
import dev.pgweir.testkit.WireClient;
import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each timeout ends what it names, and nothing else. */
@ExtendWith(LeakCheck.class)
class TimeoutTest {
  /** Several times as long as the timeouts here. */
  private static final Duration WELL_PAST = Duration.ofMillis(500);

  @AutoClose private final Rig rig = new Rig().set("pool_mode=transaction", "default_pool_size=1");

  @Test
  void aClientThatWaitsTooLongIsWarnedAndThenToldWhy() {
    WireClient waiter = rig.client();
    WireClient holder = rig.holder();
    rig.set("query_wait_notify=0.05");
    Reply notice = waiter.send(query("SELECT 1")).read();
    assertThat(notice.toString()).startsWith("NOTICE").contains("queued");
    rig.set("query_wait_timeout=0.1");
    assertEndedBy(waiter, "", "query_wait_timeout");
    holder.run("COMMIT");
  }

  @Test
  void theWaitTimeoutCanBeSetForOneUser() {
    WireClient waiter = rig.client();
    rig.holder();
    rig.users(Rig.USER + " = query_wait_timeout=0.1");
    assertEndedBy(waiter.send(query("SELECT 1")), "", "query_wait_timeout");
  }

  @ParameterizedTest
  @ValueSource(strings = {"session", "transaction"})
  void aQueryThatRunsTooLongIsCancelledAndItsClientDisconnected(String mode) {
    WireClient client = rig.set("pool_mode=" + mode).client();
    client.run("SELECT 1");
    rig.set("query_timeout=0.1");
    assertEndedBy(client.send(query("SELECT pg_sleep(600)")), "57014", "query timeout");
    await().until(() -> rig.backends("wait_event = 'PgSleep'").isEmpty());
    assertThat(rig.set("query_timeout=0").client().value("SELECT 1")).isEqualTo("1");
  }

  @Test
  void theQueryTimeoutRunsOnlyWhileAQueryDoes() {
    WireClient client = rig.holder();
    client.send(join(unnamed("SELECT 1"), flush())).readUntil("C");
    rig.set("query_timeout=0.1");
    assertThat(client.isSilentFor(WELL_PAST)).isTrue();
    rig.set("query_timeout=0");
    client.send(sync()).readSuccess();
    rig.set("query_timeout=0.1");
    assertThat(client.isSilentFor(WELL_PAST)).isTrue();
  }

  @ParameterizedTest
  @CsvSource({
    "idle_transaction_timeout, idle transaction timeout",
    "transaction_timeout, transaction timeout"
  })
  void aTransactionLeftOpenIsRolledBack(String setting, String words) {
    rig.given("CREATE TABLE t (n int)");
    WireClient idle = rig.client();
    idle.run("SELECT 1");
    WireClient client = rig.holder();
    client.run("INSERT INTO t VALUES (1)");
    rig.set(setting + "=0.1");
    assertEndedBy(client, "25P0", words);
    rig.set(setting + "=0");
    assertThat(idle.value("SELECT count(*) FROM t")).isEqualTo("0");
  }

  @Test
  void onlyTheTransactionTimeoutEndsATransactionThatIsWorking() {
    rig.closeGate();
    WireClient client = rig.holder().send(query(Rig.AT_GATE));
    rig.awaitBlocked(1);
    rig.set("idle_transaction_timeout=0.1", "client_idle_timeout=0.1");
    assertThat(client.isSilentFor(WELL_PAST)).isTrue();
    rig.set("transaction_timeout=0.1");
    assertEndedBy(client, "25P04", "transaction timeout");
    rig.awaitBlocked(0);
  }

  @Test
  void anIdleClientIsDisconnectedButNotOneThatWaitsOrIsInATransaction() {
    WireClient idle = rig.client();
    WireClient waiter = rig.client();
    WireClient holder = rig.holder();
    rig.enqueue(waiter, "SELECT 1");
    rig.set("client_idle_timeout=0.1");
    assertEndedBy(idle, "57P05", "client_idle_timeout");
    assertThat(holder.isSilentFor(WELL_PAST)).isTrue();
    holder.run("COMMIT");
    assertThat(waiter.readValue()).isEqualTo("1");
  }

  @Test
  void anIdleServerIsClosedWithoutItsClientsNoticing() {
    WireClient client = rig.set("server_idle_timeout=0.1").client();
    client.run("SET work_mem = 100");
    rig.awaitBackends(0);
    assertThat(client.value("SHOW work_mem")).isEqualTo("100kB");
  }

  @Test
  void anOldServerIsClosedOnlyOnceItIsFree() {
    WireClient client = rig.holder();
    String backend = client.value("SELECT pg_backend_pid()");
    rig.set("server_lifetime=0.1");
    assertThat(client.isSilentFor(WELL_PAST)).isTrue();
    client.run("COMMIT");
    assertThat(client.value("SELECT pg_backend_pid()")).isNotEqualTo(backend);
  }

  @Test
  void aLifetimeOfZeroUsesEachServerOnce() {
    WireClient client = rig.set("server_lifetime=0").client();
    assertThat(
            IntStream.range(0, 3).mapToObj(_ -> client.value("SELECT pg_backend_pid()")).toList())
        .doesNotHaveDuplicates();
  }

  @Test
  void aServerThatFailsItsCheckIsReplacedUnnoticed() {
    rig.set(
        "server_check_delay=0",
        "server_check_query=SELECT 1 / count(*) WHERE pg_backend_pid() NOT IN (TABLE sick)");
    rig.given("CREATE TABLE sick (pid int)");
    WireClient client = rig.client();
    String backend = client.value("SELECT pg_backend_pid()");
    assertThat(client.value("INSERT INTO sick VALUES (pg_backend_pid()) RETURNING pid"))
        .isEqualTo(backend);
    assertThat(client.value("SELECT pg_backend_pid()")).isNotEqualTo(backend);
  }

  @Test
  void aConnectionAttemptThatHangsIsGivenUpAndTriedAgain() {
    TcpProxy link = rig.link();
    WireClient client = rig.client();
    client.run("SELECT 1");
    rig.set("server_connect_timeout=0.1", "server_login_retry=0.1");
    link.blackHole();
    link.reset();
    rig.awaitBackends(0);
    rig.awaitServers(0);
    int attempts = link.accepted();
    client.send(query("SELECT 1"));
    await().until(() -> link.accepted() >= attempts + 2);
    rig.set("server_connect_timeout=15");
    link.resume();
    link.reset();
    assertThat(client.readValue()).isEqualTo("1");
  }

  @ParameterizedTest
  @ValueSource(strings = {"pool_idle_timeout", "autodb_idle_timeout"})
  void anUnusedPoolIsDroppedAndComesBackWhenNeeded(String setting) {
    WireClient client = rig.set(setting + "=0.1", "server_idle_timeout=0.1").client();
    assertThat(client.isSilentFor(WELL_PAST)).isTrue();
    assertThat(rig.pools()).hasSize(1);
    client.close();
    await().until(() -> rig.pools().isEmpty());
    assertThat(rig.client().value("SELECT 1")).isEqualTo("1");
  }
}
