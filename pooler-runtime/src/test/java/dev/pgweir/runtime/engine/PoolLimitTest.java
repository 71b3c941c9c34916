package dev.pgweir.runtime.engine;

import static dev.pgweir.runtime.engine.Rig.await;
import static dev.pgweir.testkit.Request.query;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pgweir.testkit.Login;
import dev.pgweir.testkit.TestPostgres;
import dev.pgweir.testkit.WireClient;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The limits on connections, with one event loop and with four. */
@ExtendWith(LeakCheck.class)
class PoolLimitTest {
  @AutoClose private final Rig rig = new Rig().set("pool_mode=transaction");

  @ParameterizedTest
  @ValueSource(ints = {1, 4})
  void aFullPoolServesItsClientsInTheOrderInWhichTheyAsked(int loops) {
    rig.set("event_loops=" + loops, "default_pool_size=2");
    assertFirstComeFirstServed(List.of(rig.login()));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 4})
  void theDatabaseLimitQueuesClientsOfAllUsersInOrder(int loops) {
    rig.set("event_loops=" + loops, "max_db_connections=2");
    Login superuser = rig.login().user(TestPostgres.USER);
    assertFirstComeFirstServed(List.of(rig.login(), rig.login().user(Rig.OTHER_USER), superuser));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 4})
  void theUserLimitQueuesClientsOfAllDatabasesInOrder(int loops) {
    rig.set("event_loops=" + loops, "max_user_connections=2");
    assertFirstComeFirstServed(
        List.of(
            rig.login(),
            rig.login().database(rig.newDatabase()),
            rig.login().database(rig.newDatabase())));
  }

  @ParameterizedTest
  @CsvSource({
    "max_db_connections, 1",
    "max_db_connections, 4",
    "max_user_connections, 1",
    "max_user_connections, 4"
  })
  void anotherPoolsIdleServerIsClosedToMakeRoomEvenBelowItsMinimum(String limit, int loops) {
    rig.set("event_loops=" + loops, limit + "=1", "min_pool_size=1");
    Login elsewhere =
        limit.contains("db")
            ? rig.login().user(Rig.OTHER_USER)
            : rig.login().database(rig.newDatabase());
    List<WireClient> clients = List.of(rig.client(), rig.connect(elsewhere));
    for (int i = 0; i < 4; i++) {
      clients.get(i % 2).run("SELECT 1");
      assertThat(rig.backends()).hasSizeLessThan(2);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "max_client_conn, 1",
    "max_client_conn, 4",
    "max_db_client_connections, 4",
    "max_user_client_connections, 4"
  })
  void aClientPastALimitOnClientsIsRefusedUntilOneLeaves(String limit, int loops) {
    rig.set("event_loops=" + loops, limit + "=3");
    List<WireClient> clients = rig.clients(3);
    assertThatThrownBy(rig::client).hasMessageContaining("FATAL 53300").hasMessageContaining(limit);
    clients.getFirst().reset();
    await().ignoreExceptions().until(() -> rig.client().value("SELECT 1").equals("1"));
    assertThatThrownBy(rig::client).hasMessageContaining(limit);
    rig.set(limit + "=1");
    assertThat(clients.getLast().value("SELECT 1")).isEqualTo("1");
  }

  @Test
  void aClientThatNeedsOnePoolTooManyIsRefused() {
    WireClient client = rig.set("max_pools=1").client();
    assertThatThrownBy(rig.login().user(Rig.OTHER_USER)::connect)
        .hasMessageContaining("53300")
        .hasMessageContaining("max_pools");
    assertThat(client.value("SELECT 1")).isEqualTo("1");
  }

  @Test
  void aBusyClientDoesNotStarveOthersOfAPoolOfOne() {
    rig.set("default_pool_size=1").given("CREATE SEQUENCE turn");
    WireClient busy = rig.client();
    WireClient patient = rig.client();
    busy.run("BEGIN");
    rig.enqueue(patient, "SELECT nextval('turn')");
    busy.run("COMMIT");
    assertThat(busy.value("SELECT nextval('turn')")).isEqualTo("2");
    assertThat(patient.readValue()).isEqualTo("1");
  }

  @Test
  void aLowerLimitClosesServersAsTheyComeFreeAndAHigherOneServesTheQueue() {
    rig.set("default_pool_size=3");
    List<WireClient> holders = List.of(rig.holder(), rig.holder(), rig.holder());
    rig.set("default_pool_size=1");
    holders.forEach(holder -> holder.run("SELECT 1; COMMIT"));
    rig.awaitBackends(1);
    holders.getFirst().run("BEGIN");
    rig.enqueue(holders.getLast(), "SELECT 1");
    rig.set("default_pool_size=0");
    assertThat(holders.getLast().readValue()).isEqualTo("1");
  }

  @Test
  void theSizeOfAPoolComesFromItsUserOrElseItsDatabase() {
    rig.set("default_pool_size=1").entry("pool_size=2").users(Rig.OTHER_USER + " = pool_size=3");
    for (Login login : List.of(rig.login(), rig.login().user(Rig.OTHER_USER))) {
      WireClient extra = rig.connect(login);
      for (int i = login.equals(rig.login()) ? 2 : 3; i > 0; i--) {
        rig.connect(login).run("BEGIN");
      }
      rig.enqueue(extra, "SELECT 1");
    }
    assertThat(rig.backends()).hasSize(5);
  }

  @Test
  void theMinimumPoolIsFilledAndOutlastsTheIdleTimeout() {
    rig.set("min_pool_size=2", "server_idle_timeout=0.1").client();
    rig.awaitBackends(2);
    rig.assertCanHold(4);
    rig.awaitBackends(2);
    List<String> kept = rig.backends();
    await()
        .during(Duration.ofMillis(400))
        .untilAsserted(() -> assertThat(rig.backends()).hasSameElementsAs(kept));
    rig.sql("SELECT pg_terminate_backend(" + kept.getFirst() + ", 30000)");
    rig.awaitBackends(2);
  }

  @Test
  void theReserveServesOnlyClientsThatHaveWaitedAndIsGivenBack() {
    rig.set("default_pool_size=1", "reserve_pool_size=1", "reserve_pool_timeout=1000");
    List<WireClient> late = rig.clients(2);
    WireClient holder = rig.holder();
    late.forEach(client -> rig.enqueue(client, "BEGIN"));
    assertThat(rig.backends()).hasSize(1);
    rig.set("reserve_pool_timeout=0.05");
    late.getFirst().readSuccess();
    assertThat(late.getLast().isSilentFor(Duration.ofMillis(300))).isTrue();
    late.getFirst().run("COMMIT");
    late.getLast().readSuccess();
    late.getLast().run("COMMIT");
    holder.run("COMMIT");
    rig.awaitBackends(1);
  }

  @Test
  void theQueryOfAClientThatLeftIsCancelledAndItsBackendCountsUntilItHasGone() {
    rig.set("default_pool_size=1").closeGate();
    WireClient next = rig.client();
    String stubborn =
        "DO $$BEGIN PERFORM pg_sleep(600); EXCEPTION WHEN query_canceled THEN %s; END$$"
            .formatted(
                "LOOP BEGIN "
                    + Rig.AT_GATE.replace("SELECT", "PERFORM")
                    + "; EXIT; EXCEPTION WHEN query_canceled THEN END; END LOOP");
    WireClient leaver = rig.client().send(query(stubborn));
    await().until(() -> !rig.backends("wait_event = 'PgSleep'").isEmpty());
    leaver.close();
    rig.awaitBlocked(1);
    next.send(query("SELECT 1"));
    assertThat(next.isSilentFor(Duration.ofMillis(300))).isTrue();
    assertThat(rig.backends()).hasSize(1);
    rig.openGate();
    assertThat(next.readValue()).isEqualTo("1");
  }

  /** Two servers are allowed in all, and one stays taken while the other goes down the queue. */
  private void assertFirstComeFirstServed(List<Login> logins) {
    List<WireClient> queue =
        IntStream.range(1, 7).mapToObj(i -> rig.connect(logins.get(i % logins.size()))).toList();
    rig.holder();
    WireClient served = rig.holder();
    queue.forEach(client -> rig.enqueue(client, "BEGIN; SELECT 1"));
    for (WireClient next : queue) {
      assertThat(rig.backends()).hasSize(2);
      served.run("COMMIT");
      next.readSuccess();
      served = next;
    }
  }
}
