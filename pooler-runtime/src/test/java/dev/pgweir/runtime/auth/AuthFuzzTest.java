package dev.pgweir.runtime.auth;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import dev.pgweir.runtime.wire.PgException;
import java.net.InetAddress;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs on its seeds and kept findings, and fuzzes with JAZZER_FUZZ=1. */
class AuthFuzzTest {
  private static final String PROOF = ",p=" + "A".repeat(43) + "=";

  static Stream<byte[]> exchanges() {
    return Stream.of(
            "n,,n=,r=abc\nc=biws,r=NONCE" + PROOF,
            "y,,n=bob,r=abc,x=1\nc=eSws,r=NONCE,x=1" + PROOF,
            "r=NONCEabc,s=QSXCR+Q6sek8bf92,i=4096\nv=AAAA",
            "SCRAM-SHA-256$4096:AAAA$" + "A".repeat(43) + "=:" + "A".repeat(43) + "=")
        .map(text -> text.getBytes(ISO_8859_1));
  }

  @MethodSource("exchanges")
  @FuzzTest(maxDuration = "10m")
  void noScramMessageCrashesEitherEndOrProvesAnything(byte[] input) {
    String[] messages = Arrays.copyOf((new String(input, ISO_8859_1) + "\n").split("\n", -1), 2);
    assertThat(Credential.ofSecret(messages[0])).isNotInstanceOf(ScramKeys.class);
    try {
      var checker =
          new ScramChecker(ScramTest.KEYS.verifier(), new byte[0], Scram.MECHANISM, messages[0]);
      String nonce = checker.firstMessage().substring(2, checker.firstMessage().indexOf(','));
      assertThat(checker.check(messages[1].replace("NONCE", nonce))).isNull();
    } catch (PgException refused) {
      assertThat(refused.error().isFatal()).isTrue();
    }
    try {
      var prover = new ScramProver(List.of(Scram.MECHANISM), new byte[0]);
      String nonce = prover.firstMessage().substring("n,,n=,r=".length());
      assertThat(prover.challenge(messages[0].replace("NONCE", nonce)).iterations()).isPositive();
      assertThat(prover.finalMessage(ScramTest.KEYS)).contains(",p=");
      assertThat(prover.accepts(messages[1])).isFalse();
    } catch (PgException refused) {
      assertThat(refused.error().isFatal()).isTrue();
    }
  }

  static Stream<byte[]> files() {
    return Stream.of(
            "local all,sameuser \"a\"\"b\",@names peer map=m # note\n",
            "hostssl replication /^a(.*)$ 10.0.0.0 255.0.0.0 \\\n cert clientname=DN\n",
            "host all all fe80::1/64 ldap ldapurl=\"ldap://h/dc=a,dc=b?uid?sub\"\n",
            "m /^(.*)@x$ \\1\nm root all\n")
        .map(text -> text.getBytes(UTF_8));
  }

  @MethodSource("files")
  @FuzzTest(maxDuration = "10m")
  void anyHbaOrIdentTextGivesRulesOrNamesItsLine(byte[] input) {
    String text = new String(input, UTF_8);
    var client = new Hba.Client(InetAddress.getLoopbackAddress(), true, false, "db", "ab");
    try {
      var rules = Hba.parse(text, Map.of("names", "ann bob"));
      assertThat(rules.stream().filter(rule -> rule.matches().test(client)).count())
          .isLessThanOrEqualTo(text.lines().count());
    } catch (IllegalArgumentException refused) {
      assertThat(refused).hasMessageStartingWith("hba line ");
    }
    try {
      assertThat(new Ident("own a b\n" + text).map("own").test("a", "b")).isTrue();
    } catch (IllegalArgumentException refused) {
      assertThat(refused).hasMessageStartingWith("ident line ");
    }
  }
}
