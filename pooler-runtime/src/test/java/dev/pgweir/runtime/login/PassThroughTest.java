package dev.pgweir.runtime.login;

import static dev.pgweir.runtime.connect.LoginPostgres.PASSWORD;
import static dev.pgweir.runtime.connect.LoginPostgres.SERVER;
import static dev.pgweir.runtime.connect.LoginPostgres.sql;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.pgweir.api.settings.AuthType;
import dev.pgweir.api.settings.Host;
import dev.pgweir.api.settings.PoolMode;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.testkit.Ports;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Logins by users that the pooler has never been told about. */
class PassThroughTest {
  @AutoClose private final Gate gate = new Gate();
  private final String role = SERVER.newRole("first");

  private void lookUpAsSuperuser() {
    gate.user("postgres", "postgres-secret").set("auth.settings.authUser", "postgres");
  }

  @Test
  void theAuthQueryFollowsEveryChangeToARole() throws Exception {
    lookUpAsSuperuser();
    String wrong = gate.refusal(role, "wrong");
    assertThat(wrong).startsWith("28P01").isEqualTo(gate.refusal("nobody", "first"));
    assertThat(gate.logIn(role, "first")).isEqualTo(role);

    try (var holdsTheOldServer = gate.jdbc(role, "first")) {
      Gate.currentUser(holdsTheOldServer);
      sql("ALTER ROLE " + role + " PASSWORD 'second'");
      assertThat(gate.refusal(role, "first")).isEqualTo(wrong);
      assertThat(gate.logIn(role, "second")).isEqualTo(role);
    }
    sql("ALTER ROLE " + role + " VALID UNTIL '2001-01-01'");
    assertThat(gate.refusal(role, "second")).isEqualTo(wrong);
    sql("ALTER ROLE " + role + " VALID UNTIL 'infinity' NOLOGIN");
    assertThat(gate.refusal(role, "second")).isEqualTo(wrong);
    sql("ALTER ROLE " + role + " LOGIN PASSWORD NULL");
    assertThat(gate.refusal(role, "second")).isEqualTo(wrong);
  }

  @Test
  void anMd5HashPassesThrough() throws Exception {
    lookUpAsSuperuser();
    assertThat(gate.method(AuthType.MD5).logIn("hashed", PASSWORD)).isEqualTo("hashed");
  }

  @Test
  void theShippedFunctionServesOrdinaryRolesToTheLookupUserAlone() throws Exception {
    String database = SERVER.newDatabase();
    SERVER.sql(database, Files.readString(Path.of("../deploy/sql/auth-query.sql")));
    sql("ALTER ROLE pgweir_auth PASSWORD 'lookup'");
    gate.set("databases", Map.of("*", Gate.ENTRY))
        .user("pgweir_auth", "lookup")
        .set("auth.settings.authUser", "pgweir_auth")
        .set("auth.settings.authDbname", database)
        .set(
            "auth.settings.authQuery", "SELECT username, password FROM pgweir.lookup_password($1)");

    assertThat(gate.logIn(role, "first")).isEqualTo(role);
    assertThat(gate.refusal("postgres", "postgres-secret")).startsWith("28P01");
    try (var client = gate.wire(role, "first").database(database).connect()) {
      assertThatThrownBy(() -> client.run("SELECT pgweir.lookup_password('salted')"))
          .hasMessageContaining("permission denied");
    }
    sql("ALTER ROLE " + role + " VALID UNTIL '2001-01-01'");
    assertThat(gate.refusal(role, "first")).startsWith("28P01");
  }

  @Test
  void noClientsSettingsReachTheAuthQuery() throws Exception {
    lookUpAsSuperuser();
    gate.set("poolMode", PoolMode.TRANSACTION).set("limits.defaultPoolSize", 1);
    gate.set(
        "auth.settings.authQuery",
        "SELECT rolname, rolpassword FROM pg_authid WHERE rolname = $1"
            + " AND current_setting('search_path') NOT LIKE '%planted%'");
    try (var sharesThePool = gate.wire("postgres", "postgres-secret").connect()) {
      sharesThePool.run("SET search_path = planted");
      assertThat(gate.logIn(role, "first", "options=-c search_path=planted")).isEqualTo(role);
    }
  }

  @Test
  void aUserNameIsOnlyEverAParameter() {
    lookUpAsSuperuser();
    assertThat(gate.refusal("' OR rolname = 'salted", PASSWORD)).startsWith("28P01");
  }

  @Test
  void aDatabaseThatPostgresLacksIsNotRevealedByTheLookup() {
    lookUpAsSuperuser();
    gate.set("databases", Map.of("*", Gate.ENTRY));
    assertThat(gate.refusal(role, "wrong", "database=nowhere"))
        .isEqualTo(gate.refusal(role, "wrong"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"SELECT secret_column FROM no_table WHERE x = $1", "SELECT $1::text"})
  void aBrokenAuthQueryIsReportedWithoutItsText(String query) {
    lookUpAsSuperuser();
    assertThat(gate.set("auth.settings.authQuery", query).refusal(role, "first"))
        .startsWith("F0000 FATAL: bouncer config error")
        .doesNotContain("no_table");
  }

  @Test
  void delegateLetsPostgresDecideAndOnlyOverTls() throws Exception {
    gate.tls().method(AuthType.DELEGATE);
    assertThat(gate.logIn(role, "first")).isEqualTo(role);
    assertThat(gate.logIn("cleartext", PASSWORD)).isEqualTo("cleartext");
    assertThat(gate.refusal(role, "wrong"))
        .isEqualTo("28P01 FATAL: password authentication failed")
        .isEqualTo(gate.refusal("nobody", "wrong"))
        .isEqualTo(gate.refusal(role, "wrong", "database=nowhere"));
    assertThat(gate.refusal(role, "first", "sslmode=disable"))
        .startsWith("28000 FATAL: SSL required");
    assertThat(gate.logIn(role, "first")).isEqualTo(role);
  }

  @Test
  void delegateIsNotFooledByAServerThatTrustsThePooler() {
    assertThat(gate.tls().method(AuthType.DELEGATE).refusal("trusted", "anything"))
        .contains("did not ask for the password");
  }

  @Test
  void delegateTriesTheClientsOwnUserEvenWhereAnotherIsForced() throws Exception {
    gate.tls().method(AuthType.DELEGATE).user("salted", PASSWORD);
    gate.set("databases", Map.of("postgres", Settings.with(Gate.ENTRY, "user", "salted")));
    assertThat(gate.logIn(role, "first")).isEqualTo("salted");
    assertThat(gate.refusal(role, PASSWORD)).startsWith("28P01");
  }

  @Test
  void delegateForgetsAPasswordOnceANewOneWorksOrItsTimeIsUp() throws Exception {
    gate.tls().method(AuthType.DELEGATE).set("auth.settings.delegateCacheTtl", 600.0);
    assertThat(gate.logIn(role, "first")).isEqualTo(role);
    sql("ALTER ROLE " + role + " PASSWORD 'second'");
    assertThat(gate.logIn(role, "second")).isEqualTo(role);
    assertThat(gate.refusal(role, "first")).startsWith("28P01");

    assertThat(gate.set("auth.settings.delegateCacheTtl", 0.3).logIn(role, "second"))
        .isEqualTo(role);
    sql("ALTER ROLE " + role + " NOLOGIN");
    await()
        .atMost(Duration.ofSeconds(30))
        .until(() -> gate.refusal(role, "second").contains("not permitted to log in"));
  }

  @Test
  void aStormOfDelegatedLoginsIsNotAStormOnPostgres() throws Exception {
    gate.tls().method(AuthType.DELEGATE).set("auth.settings.delegateCacheTtl", 600.0);
    gate.set("poolMode", PoolMode.TRANSACTION).set("limits.defaultPoolSize", 2).port();
    Callable<String> login = () -> gate.logIn(role, "first");
    try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      for (var result : threads.invokeAll(Collections.nCopies(40, login))) {
        assertThat(result.get()).isEqualTo(role);
      }
    }
    assertThat(SERVER.log().lines().filter(line -> line.contains("authorized: user=" + role + " ")))
        .hasSizeBetween(1, 4);
  }

  @Test
  void strangersLeaveNoPoolsBehindByGuessingNames() throws Exception {
    gate.tls().method(AuthType.DELEGATE).set("limits.maxPools", 3);
    for (int guess = 0; guess < 6; guess++) {
      assertThat(gate.refusal("guess" + guess, "wrong")).isNotEqualTo("let in");
    }
    await()
        .atMost(Duration.ofSeconds(30))
        .until(() -> gate.refusal(role, "first").equals("let in"));
  }

  @Test
  void delegateRefusesAPasswordThatPostgresWouldHangUpOn() throws Exception {
    gate.tls().method(AuthType.DELEGATE);
    assertThat(gate.refusal("cleartext", "x".repeat(65_530))).startsWith("28P01");
    // The client may find the socket closed before it has written everything and read the error.
    assertThat(gate.refusal("cleartext", "x".repeat(65_531))).matches("(?s)08(P01|001) .*");
    assertThat(gate.logIn("cleartext", PASSWORD)).isEqualTo("cleartext");
  }

  @Test
  void delegateMakesRoomWhenItsOwnServersFillTheRolesLimit() throws Exception {
    sql("ALTER ROLE " + role + " CONNECTION LIMIT 2");
    gate.tls().method(AuthType.DELEGATE).set("auth.settings.delegateCacheTtl", 0.0);
    gate.set("poolMode", PoolMode.TRANSACTION);
    for (int login = 0; login < 5; login++) {
      assertThat(gate.logIn(role, "first")).isEqualTo(role);
    }
  }

  @Test
  void lookupsWhoseClientsHaveGoneHoldUpNoOtherDatabase() throws Exception {
    lookUpAsSuperuser();
    var nowhere = List.of(new Host("127.0.0.1", Ports.free()));
    gate.set(
        "databases",
        Map.of("postgres", Gate.ENTRY, "down", Settings.with(Gate.ENTRY, "hosts", nowhere)));
    gate.set("limits.maxPendingLogins", 2).set("timeouts.clientLoginTimeout", 0.1);
    for (int login = 0; login < 2; login++) {
      assertThat(gate.refusal(role, "first", "database=down")).startsWith("57014");
    }
    assertThat(gate.set("timeouts.clientLoginTimeout", 60.0).logIn(role, "first")).isEqualTo(role);
  }

  @ParameterizedTest
  @EnumSource(names = {"DELEGATE", "SCRAM_SHA_256"})
  void anAdministratorIsToldWhenThePauseKeepsItsLoginFromBeingChecked(AuthType method) {
    lookUpAsSuperuser();
    gate.tls().method(method).set("auth.settings.authDbname", "postgres").set("paused", true);
    assertThat(gate.refusal(role, "first", "database=pgbouncer"))
        .startsWith("57P03 FATAL: authentication database \"postgres\" is paused");
  }
}
