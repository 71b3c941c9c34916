package dev.pgweir.runtime.login;

import static dev.pgweir.runtime.connect.LoginPostgres.PASSWORD;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.pgweir.api.settings.AuthType;
import dev.pgweir.testkit.Ports;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import javax.security.auth.login.AppConfigurationEntry;
import javax.security.auth.login.AppConfigurationEntry.LoginModuleControlFlag;
import javax.security.auth.login.Configuration;
import org.apache.kerby.kerberos.kerb.server.SimpleKdcServer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KerberosLoginTest {
  @TempDir private static Path folder;
  private static SimpleKdcServer kdc;

  @AutoClose private final Gate gate = new Gate().method(AuthType.GSS);

  @BeforeAll
  static void startKdc() throws Exception {
    kdc = new SimpleKdcServer();
    kdc.setWorkDir(folder.toFile());
    kdc.setKdcHost("127.0.0.1");
    kdc.setKdcRealm("EXAMPLE.TEST");
    kdc.setAllowUdp(false);
    kdc.setKdcTcpPort(Ports.free());
    kdc.init();
    kdc.start();
    kdc.createPrincipal("trusted@EXAMPLE.TEST", "ticket");
    kdc.createAndExportPrincipals(
        folder.resolve("own").toFile(), "postgres/localhost@EXAMPLE.TEST");
    kdc.createPrincipal("other/localhost@EXAMPLE.TEST");
    // Whichever user pgjdbc asks for, it holds this principal's ticket.
    var options = Map.of("principal", "trusted@EXAMPLE.TEST", "refreshKrb5Config", "true");
    Configuration.setConfiguration(
        new Configuration() {
          @Override
          public AppConfigurationEntry[] getAppConfigurationEntry(String name) {
            return new AppConfigurationEntry[] {
              new AppConfigurationEntry(
                  "com.sun.security.auth.module.Krb5LoginModule",
                  LoginModuleControlFlag.REQUIRED,
                  options)
            };
          }
        });
  }

  @AfterAll
  static void stopKdc() throws Exception {
    Configuration.setConfiguration(null);
    kdc.stop();
  }

  KerberosLoginTest() throws IOException {
    gate.set(
        "auth.keytab",
        Base64.getEncoder().encodeToString(Files.readAllBytes(folder.resolve("own"))));
  }

  @Test
  void aTicketLogsInOnlyItsOwnerAndOnlyToThisService() throws Exception {
    assertThat(gate.logIn("trusted", "ticket")).isEqualTo("trusted");
    assertThat(gate.refusal("salted", "ticket")).contains("GSSAPI authentication failed");
    assertThat(gate.refusal("trusted", "ticket", "kerberosServerName=other"))
        .contains("GSSAPI authentication failed");
  }

  @Test
  void aRuleSeesTheRealmUnlessToldOtherwise() throws Exception {
    assertThat(gate.hba("host all all all gss").refusal("trusted", "ticket")).startsWith("28000");
    gate.hba("host all all all gss include_realm=0 krb_realm=ELSEWHERE.TEST");
    assertThat(gate.refusal("trusted", "ticket")).startsWith("28000");
    gate.hba("host all all all gss map=k").set("auth.ident", "k trusted@EXAMPLE.TEST salted");
    assertThat(gate.user("salted", PASSWORD).logIn("salted", "ticket")).isEqualTo("salted");
  }

  @Test
  void aMissingOrDamagedKeytabIsRefusedAtLoad() {
    for (String keytab : List.of("", "AAAA", gate.config().auth().keytab().substring(0, 40))) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> Logins.check(gate.set("auth.keytab", keytab).config()))
          .withMessageContaining("keytab");
    }
  }
}
