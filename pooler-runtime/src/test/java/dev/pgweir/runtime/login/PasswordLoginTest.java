package dev.pgweir.runtime.login;

import static dev.pgweir.runtime.connect.LoginPostgres.PASSWORD;
import static dev.pgweir.runtime.connect.LoginPostgres.SERVER;
import static dev.pgweir.runtime.connect.LoginPostgres.secretOf;
import static dev.pgweir.runtime.connect.LoginPostgres.sql;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pgweir.api.settings.AuthType;
import dev.pgweir.api.settings.PoolMode;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.testkit.Fields;
import dev.pgweir.testkit.Login;
import dev.pgweir.testkit.Request;
import dev.pgweir.testkit.ServerError;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class PasswordLoginTest {
  @AutoClose private final Gate gate = new Gate().user("salted", PASSWORD);

  @ParameterizedTest
  @CsvSource({
    "SCRAM_SHA_256, salted, false, SASL",
    "SCRAM_SHA_256, hashed, false, SASL",
    "SCRAM_SHA_256, salted, true, SASL",
    "MD5, salted, false, password",
    "MD5, hashed, true, password",
    "MD5, salted, true, SASL",
    "PLAIN, salted, false, password",
    "PLAIN, hashed, true, password",
    "PLAIN, salted, true, password"
  })
  void theRightPasswordGetsInAndAnUnknownUserLooksLikeAWrongOne(
      AuthType method, String user, boolean storedAsHash, String words) throws Exception {
    gate.method(method).user(user, storedAsHash ? secretOf(user) : PASSWORD);
    assertThat(gate.logIn(user, PASSWORD)).isEqualTo(user);
    assertThat(gate.refusal(user, "wrong"))
        .isEqualTo("28P01 FATAL: " + words + " authentication failed")
        .isEqualTo(gate.refusal("nobody", PASSWORD))
        .isEqualTo(gate.refusal(user, "wrong", "database=nowhere"));
    assertThat(gate.refusal(user, PASSWORD, "database=nowhere"))
        .isEqualTo("3D000 FATAL: no such database: nowhere");
  }

  @Test
  void anMd5HashCannotServeScramAndIsNotItselfThePassword() {
    gate.user("hashed", secretOf("hashed"));
    assertThat(gate.refusal("hashed", PASSWORD)).startsWith("28P01");
    assertThat(gate.method(AuthType.PLAIN).refusal("hashed", secretOf("hashed")))
        .startsWith("28P01");
  }

  @ParameterizedTest
  @EnumSource(names = {"SCRAM_SHA_256", "MD5", "PLAIN"})
  void aUserWithAnEmptySecretHasNoPassword(AuthType method) {
    gate.method(method).user("trusted", "");
    assertThatThrownBy(() -> gate.wire("trusted", "\1").connect()).isInstanceOf(ServerError.class);
    assertThat(gate.refusal("trusted", "md5")).startsWith("28P01");
  }

  @Test
  void anUnknownUsersSaltIsSteadyAndItsOwn() {
    assertThat(saltShownTo("nobody"))
        .isEqualTo(saltShownTo("nobody"))
        .isNotEqualTo(saltShownTo("other"));
    assertThat(saltShownTo("nobody")).hasSameSizeAs(saltShownTo("salted"));
  }

  private String saltShownTo(String user) {
    Login login = gate.wire(user, "");
    try (var client = login.open().sendBytes(login.startupPacket())) {
      client.read();
      var first = new Fields().string("SCRAM-SHA-256").int32(9).bytes("n,,n=,r=a".getBytes(UTF_8));
      String challenge = UTF_8.decode(client.send(Request.of('p', first)).read().body()).toString();
      return challenge.substring(challenge.indexOf(",s="));
    }
  }

  @Test
  void trustAdmitsOnlyKnownUsers() throws Exception {
    gate.method(AuthType.TRUST);
    assertThat(gate.logIn("salted", "anything")).isEqualTo("salted");
    assertThat(gate.refusal("trusted", ""))
        .isEqualTo("28000 FATAL: \"trust\" authentication failed");
  }

  @Test
  void anyAdmitsEveryoneButOnlyAsAForcedUser() throws Exception {
    assertThat(gate.method(AuthType.ANY).refusal("salted", "")).contains("bouncer config error");
    gate.set("databases", Map.of("postgres", Settings.with(Gate.ENTRY, "user", "salted")));
    assertThat(gate.logIn("whoever", "")).isEqualTo("salted");
  }

  @Test
  void hbaRulesChooseTheMethodByUserAndTls() throws Exception {
    gate.tls().user("trusted", "").user("hashed", PASSWORD);
    gate.hba(
        """
        hostssl postgres trusted 127.0.0.0/8 trust
        host all hashed all reject
        host all salted all scram-sha-256
        """);
    assertThat(gate.logIn("trusted", "")).isEqualTo("trusted");
    assertThat(gate.refusal("trusted", "", "sslmode=disable")).contains("no authentication method");
    assertThat(gate.refusal("hashed", PASSWORD)).isEqualTo("28000 FATAL: login rejected");
    assertThat(gate.logIn("salted", PASSWORD)).isEqualTo("salted");
  }

  @Test
  void aNameIsCutAsPostgresCutsItBeforeRulesSeeIt() {
    String name = "n".repeat(63);
    gate.user(name + "x", "").hba("host all " + name + " all reject\nhost all all all trust");
    assertThat(gate.refusal(name + "x", "")).isEqualTo("28000 FATAL: login rejected");
  }

  @Test
  void brokenRulesLeaveTheLastGoodOnesServing() throws Exception {
    gate.port();
    assertThatIllegalArgumentException()
        .isThrownBy(() -> gate.hba("host all all all radius").port())
        .withMessageContaining("hba line 1: the method \"radius\" is not supported");
    assertThat(gate.logIn("salted", PASSWORD)).isEqualTo("salted");
  }

  @Test
  void theLongestPasswordMayArriveInPieces() {
    String longest = "x".repeat(65_530);
    gate.method(AuthType.PLAIN).user("trusted", longest);
    try (var client = gate.wire("trusted", longest).open().splitInto(999).logIn()) {
      assertThat(client.value("SELECT 1")).isEqualTo("1");
    }
    Login login = gate.wire("trusted", "");
    try (var client = login.open().sendBytes(login.startupPacket())) {
      client.sendBytes(new Fields().int8('p').int32(65_536).toBytes());
      assertThat(client.readUntilClosed().getLast().message()).contains("invalid message length");
    }
  }

  @Test
  void aRotatedPasswordServesNewServersOfClientsThatStayConnected() throws Exception {
    String role = SERVER.newRole("old");
    gate.user(role, "old").set("poolMode", PoolMode.TRANSACTION);
    try (var first = gate.wire(role, "old").connect();
        var second = gate.wire(role, "old").connect()) {
      first.run("BEGIN; SELECT 1");
      sql("ALTER ROLE " + role + " PASSWORD 'new'");
      gate.user(role, "new").port();
      assertThat(second.value("SELECT current_user")).isEqualTo(role);
      first.run("COMMIT");
    }
    assertThat(gate.refusal(role, "old")).startsWith("28P01");
    assertThat(gate.logIn(role, "new")).isEqualTo(role);
  }

  @Test
  void aRuleForReplicationOpensNeitherTheConsoleNorAnOrdinarySession() {
    gate.hba("host replication all all trust\nhost all all all reject");
    gate.set("auth.settings.adminUsers", List.of("salted"));
    Login toConsole =
        gate.wire("salted", "").database("pgbouncer").parameter("replication", "true");
    assertThatThrownBy(toConsole::connect).hasMessageContaining("28000");
    gate.set("pooling.ignoreStartupParameters", List.of("replication"));
    Login ordinary = gate.wire("salted", "").parameter("replication", "true");
    assertThatThrownBy(ordinary::connect).hasMessageContaining("28000");
  }

  @Test
  void theConsoleTellsNoOneWhoMayUseItUntilTheyHaveLoggedIn() {
    gate.user("hashed", PASSWORD).set("auth.settings.statsUsers", List.of("hashed"));
    assertThat(gate.refusal("salted", "wrong", "database=pgbouncer"))
        .isEqualTo(gate.refusal("hashed", "wrong", "database=pgbouncer"))
        .isEqualTo(gate.refusal("pgbouncer", "wrong", "database=pgbouncer"));
    assertThat(gate.refusal("salted", PASSWORD, "database=pgbouncer")).contains("not allowed");
    try (var console = gate.wire("hashed", PASSWORD).database("pgbouncer").connect()) {
      assertThat(console.rows("SHOW VERSION")).hasSize(1);
      assertThatThrownBy(() -> console.run("PAUSE")).isInstanceOf(ServerError.class);
    }
  }
}
