package dev.pgweir.runtime.login;

import static dev.pgweir.runtime.connect.LoginPostgres.PASSWORD;
import static dev.pgweir.runtime.connect.LoginPostgres.sql;
import static dev.pgweir.runtime.tls.Certificates.CA;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.pgweir.api.settings.AuthType;
import dev.pgweir.api.settings.SslMode;
import dev.pgweir.runtime.net.Handshake;
import dev.pgweir.runtime.tls.Certificates;
import dev.pgweir.testkit.Fields;
import dev.pgweir.testkit.Login;
import dev.pgweir.testkit.Reply;
import dev.pgweir.testkit.Request;
import dev.pgweir.testkit.WireClient;
import io.netty.pkitesting.X509Bundle;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClientTlsTest {
  @AutoClose private final Gate gate = new Gate().tls().user("salted", PASSWORD);
  @TempDir private Path folder;

  private String[] showing(X509Bundle own) throws Exception {
    Path store = folder.resolve("client.p12");
    var keys = KeyStore.getInstance("PKCS12");
    keys.load(null, null);
    keys.setKeyEntry(
        "user", own.getKeyPair().getPrivate(), "x".toCharArray(), own.getCertificatePath());
    try (var out = Files.newOutputStream(store)) {
      keys.store(out, "x".toCharArray());
    }
    return new String[] {"sslmode=require", "sslkey=" + store, "sslpassword=x"};
  }

  private String trusting(X509Bundle ca) throws IOException {
    return "sslrootcert=" + Files.writeString(folder.resolve("ca.crt"), ca.getCertificatePEM());
  }

  private SSLSocket handshake(String... protocols) throws IOException {
    var socket =
        (SSLSocket)
            Certificates.trusting().getSocketFactory().createSocket("localhost", gate.port());
    var parameters = socket.getSSLParameters();
    parameters.setApplicationProtocols(protocols);
    socket.setSSLParameters(parameters);
    socket.setSoTimeout(30_000);
    socket.startHandshake();
    return socket;
  }

  @ParameterizedTest
  @CsvSource({
    "DISABLE, true, false",
    "ALLOW, true, true",
    "PREFER, true, true",
    "REQUIRE, false, true",
    "VERIFY_CA, false, false",
    "VERIFY_FULL, false, false"
  })
  void eachSslmodeAdmitsWhatItShould(SslMode mode, boolean plain, boolean tls) throws Exception {
    gate.set("clientTls.settings.sslmode", mode).set("clientTls.ca", CA.getCertificatePEM());
    assertThat(gate.refusal("salted", PASSWORD, "sslmode=disable"))
        .isEqualTo(plain ? "let in" : "28000 FATAL: SSL required");
    assertThat(gate.refusal("salted", PASSWORD, "sslmode=require").equals("let in")).isEqualTo(tls);
    assertThat(
            gate.refusal("salted", PASSWORD, showing(Certificates.client("x", CA)))
                .equals("let in"))
        .isEqualTo(mode != SslMode.DISABLE);
  }

  @ParameterizedTest
  @CsvSource({
    "postgres, ''",
    "direct, ''",
    "postgres, TLS_AES_256_GCM_SHA384",
    "direct, TLS_AES_256_GCM_SHA384"
  })
  void scramIsBoundToTheCertificateWithBoringSslAndTheJdk(String negotiation, String jdkSuite)
      throws Exception {
    gate.set("clientTls.settings.tls13Ciphers", jdkSuite);
    String[] options = {
      "sslmode=verify-full", trusting(CA), "channelBinding=require", "sslNegotiation=" + negotiation
    };
    assertThat(gate.logIn("salted", PASSWORD, options)).isEqualTo("salted");
    assertThat(gate.refusal("salted", "wrong", options)).startsWith("28P01");
  }

  @Test
  void theVersionSuiteAndGroupSettingsAreObeyed() throws Exception {
    gate.set("clientTls.settings.tls13Ciphers", "TLS_CHACHA20_POLY1305_SHA256");
    try (var socket = handshake("postgresql")) {
      assertThat(socket.getSession().getCipherSuite()).isEqualTo("TLS_CHACHA20_POLY1305_SHA256");
    }
    gate.set("clientTls.settings.tls13Ciphers", "").set("clientTls.settings.protocols", "TLSv1.2");
    gate.set("clientTls.settings.ciphers", "ECDHE+AESGCM:!AES128")
        .set("clientTls.settings.ecdhcurve", "secp384r1");
    try (var socket = handshake("postgresql")) {
      assertThat(socket.getSession().getCipherSuite())
          .isEqualTo("TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384");
    }
    try (var socket =
        (SSLSocket)
            Certificates.trusting().getSocketFactory().createSocket("localhost", gate.port())) {
      var parameters = socket.getSSLParameters();
      parameters.setNamedGroups(new String[] {"x25519", "secp256r1"});
      socket.setSSLParameters(parameters);
      assertThatThrownBy(socket::startHandshake).isInstanceOf(IOException.class);
    }
  }

  @Test
  void aClientThatGuessesX25519AsLibpqDoesIsNotAskedToStartAgain() throws Exception {
    var engine = Certificates.trusting().createSSLEngine();
    var parameters = engine.getSSLParameters();
    // The JDK sends key shares for the first two.
    parameters.setNamedGroups(new String[] {"x25519", "secp384r1", "secp256r1"});
    engine.setSSLParameters(parameters);
    engine.setUseClientMode(true);
    var hello = ByteBuffer.allocate(engine.getSession().getPacketBufferSize());
    engine.wrap(ByteBuffer.allocate(0), hello);
    byte[] retry = MessageDigest.getInstance("SHA-256").digest("HelloRetryRequest".getBytes(UTF_8));
    try (var socket = new Socket("localhost", gate.port())) {
      socket.getOutputStream().write(hello.array(), 0, hello.position());
      byte[] answer = socket.getInputStream().readNBytes(43);
      assertThat(answer).hasSize(43).startsWith(0x16);
      assertThat(Arrays.copyOfRange(answer, 11, 43)).isNotEqualTo(retry);
    }
  }

  @Test
  void aRuleThatNeedsACertificateAdmitsNoOneWithoutACa() throws Exception {
    gate.hba("hostssl all all all cert");
    assertThat(gate.refusal("salted", "", showing(Certificates.client("salted", CA))))
        .startsWith("28000");
  }

  @Test
  void directTlsNeedsAlpn() throws Exception {
    try (var socket = handshake()) {
      socket.getOutputStream().write(gate.wire("salted", "").startupPacket());
      assertThat(new String(socket.getInputStream().readAllBytes(), UTF_8))
          .contains("without ALPN");
    }
  }

  @Test
  void plainTextSentWithTheRequestForTlsIsRefused() {
    Login login = gate.method(AuthType.TRUST).wire("salted", "");
    byte[] request = new Fields().int32(Handshake.SSL_REQUEST).toPacket();
    try (var client = login.open()) {
      client.sendBytes(new Fields().bytes(request).bytes(login.startupPacket()).toBytes());
      assertThat(Reply.transcript(client.readUntilClosed()))
          .containsExactly("FATAL 08P01 received unencrypted data after SSL request");
    }
  }

  @Test
  void aRenewedCertificateServesAtOnceAndABrokenOneNever() throws Exception {
    try (var connected = gate.jdbc("salted", PASSWORD, "sslmode=verify-full", trusting(CA))) {
      gate.tls(Certificates.server(Certificates.OTHER_CA));
      assertThat(gate.refusal("salted", PASSWORD, "sslmode=verify-full", trusting(CA)))
          .startsWith("08");
      assertThatIllegalArgumentException()
          .isThrownBy(() -> gate.set("clientTls.key", CA.getPrivateKeyPEM()).port())
          .withMessageContaining("does not match");
      assertThat(
              gate.logIn(
                  "salted", PASSWORD, "sslmode=verify-full", trusting(Certificates.OTHER_CA)))
          .isEqualTo("salted");
      // The old context is freed once it is unreachable, and this connection must outlive it.
      System.gc();
      assertThat(Gate.currentUser(connected)).isEqualTo("salted");
    }
  }

  @Test
  void aCertificateFromTheCaLogsInAsTheUserItNames() throws Exception {
    gate.method(AuthType.CERT).set("clientTls.ca", CA.getCertificatePEM());
    assertThat(gate.logIn("salted", "", showing(Certificates.client("salted", CA))))
        .isEqualTo("salted");
    assertThat(gate.refusal("salted", "", showing(Certificates.client("other", CA))))
        .isEqualTo("28000 FATAL: certificate authentication failed");
    assertThat(
            gate.refusal(
                "salted", "", showing(Certificates.client("salted", Certificates.OTHER_CA))))
        .isNotEqualTo("let in");
    assertThat(gate.refusal("salted", "", "sslmode=require")).contains("certificate is required");
    assertThat(gate.refusal("trusted", "", showing(Certificates.client("trusted", CA))))
        .contains("not in the pooler's user list");
    gate.set("auth.users", Map.of()).set("auth.userFile", true);
    assertThat(gate.refusal("salted", "", showing(Certificates.client("salted", CA))))
        .contains("not in the pooler's user list");
  }

  @Test
  void aCertificateLeavesNoPasswordAndTheErrorSaysSo() throws Exception {
    gate.method(AuthType.CERT)
        .set("clientTls.ca", CA.getCertificatePEM())
        .set("auth.users", Map.of());
    assertThat(gate.logIn("trusted", "", showing(Certificates.client("trusted", CA))))
        .isEqualTo("trusted");
    assertThat(gate.refusal("salted", "", showing(Certificates.client("salted", CA))))
        .contains("the pooler has no password for user \"salted\"");
  }

  @Test
  void rulesMayMapACertificateOrAskForOneBesideAPassword() throws Exception {
    gate.set("clientTls.ca", CA.getCertificatePEM()).user("hashed", PASSWORD);
    gate.set("auth.ident", "apps \"CN=shop,O=tests\" salted");
    gate.hba(
        """
        hostssl all salted all cert map=apps clientname=DN
        hostssl all hashed all md5 clientcert=verify-ca
        """);
    assertThat(gate.logIn("salted", "", showing(Certificates.client("shop", CA))))
        .isEqualTo("salted");
    assertThat(gate.refusal("salted", "", showing(Certificates.client("salted", CA))))
        .startsWith("28000");
    assertThat(gate.logIn("hashed", PASSWORD, showing(Certificates.client("x", CA))))
        .isEqualTo("hashed");
    assertThat(gate.refusal("hashed", "wrong", showing(Certificates.client("x", CA))))
        .startsWith("28P01");
    assertThat(gate.refusal("hashed", PASSWORD, "sslmode=require")).startsWith("28000");
  }

  @Test
  void aDistinguishedNameIsSpeltAsOnPostgres() throws Exception {
    String subject = "emailAddress=a@shop.test,serialNumber=7,CN=shop";
    gate.set("clientTls.ca", CA.getCertificatePEM())
        .set("auth.ident", "apps \"" + subject + "\" salted");
    gate.hba("hostssl all all all cert map=apps clientname=DN");
    assertThat(
            gate.logIn(
                "salted", "", showing(Certificates.named("").subject(subject).buildIssuedBy(CA))))
        .isEqualTo("salted");
  }

  @Test
  void aCancelMayComeWithOrWithoutTlsEvenWhereTlsIsRequired() {
    Login plain = gate.set("clientTls.settings.sslmode", SslMode.REQUIRE).wire("salted", PASSWORD);
    Login encrypted = plain.tls(Certificates.trusting());
    try (var client = encrypted.connect()) {
      for (Login way : List.of(plain, encrypted)) {
        client.send(Request.query("SELECT pg_sleep(61)"));
        String running =
            "SELECT 1 FROM pg_stat_activity WHERE query = 'SELECT pg_sleep(61)' AND wait_event = 'PgSleep'";
        await().atMost(Duration.ofSeconds(30)).until(() -> sql(running) != null);
        WireClient.cancel(way, client.processId(), client.cancelKey());
        assertThat(Reply.transcript(client.readUntilReady()))
            .anyMatch(line -> line.contains("57014"));
      }
    }
  }
}
