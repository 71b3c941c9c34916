package dev.pgweir.runtime.auth;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pgweir.runtime.auth.Credential.Password;
import dev.pgweir.runtime.auth.ScramVerifier.Salt;
import dev.pgweir.runtime.wire.PgException;
import dev.pgweir.testkit.TestPostgres;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ScramTest {
  private static final byte[] NONE = {};
  private static final byte[] BINDING = {1, 2, 3};
  private static final List<String> BOTH = List.of(Scram.MECHANISM_PLUS, Scram.MECHANISM);
  static final ScramKeys KEYS = ScramKeys.derive(new Password("pencil"), Salt.of(BINDING, 2));

  private static ScramChecker checker(ScramProver prover, ScramVerifier verifier, byte[] binding) {
    var checker = new ScramChecker(verifier, binding, prover.mechanism(), prover.firstMessage());
    assertThat(prover.challenge(checker.firstMessage())).isEqualTo(verifier.salt());
    return checker;
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"plain", "pässwörd", "I\u00ADX", "\u2168 ﬁ", "bell\u0007é", "\u00AD", "🔑"})
  void keysAreDerivedAsPostgresDerivesThem(String password) {
    var postgres = TestPostgres.shared();
    String role = postgres.newRole(password);
    var stored =
        (ScramVerifier)
            Credential.ofSecret(
                postgres.sql(
                    "postgres",
                    "SELECT rolpassword FROM pg_authid WHERE rolname = '" + role + "'"));
    assertThat(ScramKeys.derive(Password.of(password.getBytes(UTF_8)), stored.salt()).verifier())
        .isEqualTo(stored);
  }

  @Test
  void onlyTheRightPasswordPassesAndItsKeysAreRecovered() {
    var random = new Random(1);
    for (int round = 0; round < 300; round++) {
      byte[] password = new byte[1 + random.nextInt(100)];
      random.nextBytes(password);
      var salt = Salt.of(password, 1 + random.nextInt(3));
      var right = ScramKeys.derive(Password.of(password), salt);
      password[0] ^= 1;
      var used = random.nextBoolean() ? right : ScramKeys.derive(Password.of(password), salt);
      byte[] binding = random.nextBoolean() ? BINDING : NONE;
      var prover = new ScramProver(BOTH, binding);
      var checker = checker(prover, right.verifier(), binding);

      ScramKeys recovered = checker.check(prover.finalMessage(used));

      assertThat(recovered == null ? null : recovered.clientKey)
          .isEqualTo(used == right ? right.clientKey : null);
      assertThat(prover.accepts(checker.finalMessage())).isEqualTo(used == right);
    }
  }

  @Test
  void anExchangeBoundToAnotherCertificateFails() {
    var prover = new ScramProver(BOTH, new byte[] {9});
    var checker = checker(prover, KEYS.verifier(), BINDING);
    assertThatThrownBy(() -> checker.check(prover.finalMessage(KEYS)))
        .hasMessage("SCRAM channel binding check failed");
  }

  @Test
  void strippingTheOfferOfBindingIsNoticed() {
    var prover = new ScramProver(List.of(Scram.MECHANISM), BINDING);
    assertThatThrownBy(() -> checker(prover, KEYS.verifier(), BINDING))
        .hasMessage("SCRAM channel binding negotiation error");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "n,,n=",
        "n,,n=,r=",
        "x,,n=,r=a",
        "n,a=root,n=,r=a",
        "n,,m=x,n=,r=a",
        "n,,n=,r=a b",
        "p=tls-server-end-point,,n=,r=a"
      })
  void aMalformedFirstMessageIsRefused(String message) {
    assertThatThrownBy(() -> new ScramChecker(KEYS.verifier(), NONE, Scram.MECHANISM, message))
        .isInstanceOf(PgException.class);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"x,s=AA==,i=0", "x,s=AA==,i=99999999999", "x,s=!,i=1", ",s=AA==,i=1", "x"})
  void aMalformedChallengeIsRefused(String afterNonce) {
    var prover = new ScramProver(BOTH, NONE);
    String nonce = prover.firstMessage().substring("n,,n=,".length());
    assertThatThrownBy(() -> prover.challenge(nonce + afterNonce)).isInstanceOf(PgException.class);
  }

  @Test
  void noCredentialShowsItsSecret() {
    var password = new Password("pencil");
    assertThat(
            List.of(
                    password,
                    new Credential.Trial(password),
                    Credential.Md5.of(password, "u"),
                    KEYS)
                .toString())
        .isEqualTo("[Password, Trial[password=Password], Md5, ScramKeys]");
  }
}
