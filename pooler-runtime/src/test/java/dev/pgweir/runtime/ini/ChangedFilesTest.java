package dev.pgweir.runtime.ini;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.pgweir.api.settings.UserList;
import dev.pgweir.runtime.TestPooler;
import dev.pgweir.testkit.TestPostgres;
import dev.pgweir.testkit.WireClient;
import io.netty.pkitesting.CertificateBuilder;
import io.netty.pkitesting.X509Bundle;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ChangedFilesTest {
  private static final String TLS = "client_tls_cert_file = tls.crt\nclient_tls_key_file = tls.key";

  @AutoClose private final TestPooler pooler = TestPooler.start("");

  private static void until(Callable<Boolean> condition) {
    await().atMost(Duration.ofSeconds(30)).until(condition);
  }

  private X509Bundle save(String name) throws Exception {
    X509Bundle bundle =
        new CertificateBuilder()
            .subject("CN=localhost")
            .setIsCertificateAuthority(true)
            .buildSelfSigned();
    pooler.write(name + ".crt", bundle.getCertificatePEM());
    pooler.write(name + ".key", bundle.getPrivateKeyPEM());
    return bundle;
  }

  private boolean serves(X509Bundle bundle) {
    return pooler.config().clientTls().cert().equals(bundle.getCertificatePEM());
  }

  @Test
  void aNewPasswordAppliesWithoutAReloadWhileEditsOfTheIniWait() {
    try (WireClient connected = pooler.console()) {
      pooler.writeIni("max_client_conn = 1");
      pooler.write("userlist.txt", UserList.format(Map.of(TestPostgres.USER, "new")));
      until(() -> pooler.config().auth().users().containsValue("new"));
      pooler.login("pgbouncer").password("new").connect().close();
      assertThatThrownBy(pooler::console).hasMessageContaining("authentication failed");
      assertThat(connected.rows("SHOW CONFIG")).contains("max_client_conn|5000|5000|yes");
    }
  }

  @Test
  void aBrokenUserListLeavesTheLastGoodOne() {
    pooler.write("userlist.txt", "\"postgres\" \"half");
    until(() -> pooler.pooler().liveConfig().failures() > 0);
    pooler.console().close();
  }

  @Test
  void aBrokenCertificateHoldsUpNothingAndItsRenewalApplies() throws Exception {
    X509Bundle first = save("tls");
    pooler.reconfigure(TLS);
    pooler.write("tls.crt", "broken");
    pooler.write("userlist.txt", "\"late\" \"x\"");
    until(() ->
        pooler.pooler().liveConfig().failures() > 0
            && pooler.config().auth().users().containsKey("late"));
    assertThat(serves(first)).isTrue();
    X509Bundle renewed = save("tls");
    until(() -> serves(renewed));
  }

  @Test
  void aKeyAndItsCertificateCanBeSetOneAfterTheOther() throws Exception {
    X509Bundle first = save("tls");
    X509Bundle second = save("next");
    pooler.reconfigure(TLS);
    try (WireClient console = pooler.console()) {
      assertThat(console.run("SET client_tls_key_file = 'next.key'").getFirst().message())
          .contains("does not match");
      assertThat(serves(first)).isTrue();
      console.run("SET client_tls_cert_file = 'next.crt'");
      assertThat(serves(second)).isTrue();
    }
  }
}
