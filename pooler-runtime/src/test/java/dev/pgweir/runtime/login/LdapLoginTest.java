package dev.pgweir.runtime.login;

import static dev.pgweir.runtime.connect.LoginPostgres.PASSWORD;
import static dev.pgweir.runtime.tls.Certificates.CA;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.unboundid.ldap.listener.InMemoryDirectoryServer;
import com.unboundid.ldap.listener.InMemoryDirectoryServerConfig;
import com.unboundid.ldap.listener.InMemoryListenerConfig;
import dev.pgweir.api.settings.AuthType;
import dev.pgweir.api.settings.LdapSettings;
import dev.pgweir.runtime.tls.Certificates;
import dev.pgweir.testkit.Fields;
import dev.pgweir.testkit.Login;
import dev.pgweir.testkit.Request;
import java.net.InetAddress;
import java.net.ServerSocket;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class LdapLoginTest {
  private static final String READER_PASSWORD = "a \"quoted\", #odd one";

  @AutoClose private static InMemoryDirectoryServer directory;
  @AutoClose private final Gate gate = new Gate().set("auth.ldapCa", CA.getCertificatePEM());

  @BeforeAll
  static void startDirectory() throws Exception {
    var tls = SSLContext.getInstance("TLS");
    tls.init(Certificates.LOCALHOST.toKeyManagerFactory().getKeyManagers(), null, null);
    var loopback = InetAddress.getLoopbackAddress();
    var config = new InMemoryDirectoryServerConfig("dc=example");
    config.addAdditionalBindCredentials("cn=reader", READER_PASSWORD);
    config.setListenerConfigs(
        InMemoryListenerConfig.createLDAPConfig("ldap", loopback, 0, tls.getSocketFactory()),
        InMemoryListenerConfig.createLDAPSConfig(
            "ldaps", loopback, 0, tls.getServerSocketFactory(), null));
    directory = new InMemoryDirectoryServer(config);
    directory.add("dn: dc=example", "objectClass: domain", "dc: example");
    directory.add(
        "dn: uid=salted,dc=example",
        "objectClass: inetOrgPerson",
        "uid: salted",
        "cn: salted",
        "sn: s",
        "userPassword: " + PASSWORD);
    directory.startListening();
  }

  private void rule(String options) {
    gate.hba(
        "host all all all ldap "
            + options
                .replace("PLAIN", "" + directory.getListenPort("ldap"))
                .replace("SECURE", "" + directory.getListenPort("ldaps")));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "ldapserver=localhost ldapport=PLAIN ldapprefix=\"uid=\" ldapsuffix=\",dc=example\"",
        "ldapserver=localhost ldapport=PLAIN ldapbasedn=\"dc=example\" ldaptls=1",
        "ldapserver=\"127.0.0.2 localhost\" ldapport=PLAIN ldapbasedn=dc=example ldapsearchattribute=cn",
        "ldapurl=\"ldaps://localhost:SECURE/dc=example??sub?(|(uid=$username)(mail=$username))\""
      })
  void theDirectoryDecides(String options) throws Exception {
    rule(options);
    assertThat(gate.logIn("salted", PASSWORD)).isEqualTo("salted");
    assertThat(gate.refusal("salted", "wrong"))
        .isEqualTo("28P01 FATAL: LDAP authentication failed")
        .isEqualTo(gate.refusal("nobody", PASSWORD))
        .isEqualTo(gate.refusal("salt*", PASSWORD));
    assertThatThrownBy(() -> gate.wire("salted", "").connect())
        .hasMessageContaining("empty password");
  }

  @Test
  void theResourcesTypedSettingsWorkAsOptions() throws Exception {
    String url = "ldap://localhost:" + directory.getListenPort("ldap") + "/dc=example?uid?sub";
    var settings = new LdapSettings(url, null, null, "cn=reader", true);
    gate.method(AuthType.LDAP).set("auth.ldapOptions", settings.toOptions(READER_PASSWORD));
    assertThat(gate.logIn("salted", PASSWORD)).isEqualTo("salted");
    assertThat(
            gate.set("auth.ldapOptions", settings.toOptions("stale")).refusal("salted", PASSWORD))
        .startsWith("08006");
  }

  @Test
  void aDirectoryWithAnUnknownCertificateIsNotGivenThePassword() {
    gate.set("auth.ldapCa", Certificates.OTHER_CA.getCertificatePEM());
    rule("ldapurl=\"ldaps://localhost:SECURE/dc=example?uid?sub\"");
    assertThat(gate.refusal("salted", PASSWORD)).startsWith("08006");
  }

  @Test
  void aSilentDirectoryDoesNotHoldUpOtherClients() throws Exception {
    try (var silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      gate.set("listening.eventLoops", 1).user("trusted", "");
      gate.hba(
          "host all trusted all trust\nhost all all all ldap ldapserver=127.0.0.1 ldapprefix=uid= ldapport="
              + silent.getLocalPort());
      Login login = gate.wire("salted", "");
      try (var waiting = login.open().sendBytes(login.startupPacket())) {
        waiting.send(Request.of('p', new Fields().string("x"))).read();
        try (var _ = silent.accept()) {
          assertThat(gate.logIn("trusted", "")).isEqualTo("trusted");
        }
        assertThat(waiting.read().sqlState()).isEqualTo("08006");
      }
    }
  }

  @ParameterizedTest
  @CsvSource({
    "ldapbasedn=dc=example, needs ldapserver",
    "ldapserver=a, either ldapprefix",
    "ldapserver=a ldapprefix=uid= ldapport=x, port number",
    "ldapserver=a ldapbasedn=dc=a ldapsearchfilter=(uid=bob), must hold $username"
  })
  void optionsThatCannotWorkAreRefusedAtLoad(String options, String message) {
    rule(options);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Logins.check(gate.config()))
        .withMessageContaining(message);
  }
}
