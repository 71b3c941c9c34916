package dev.pgweir.runtime.connect;

import static dev.pgweir.runtime.connect.LoginPostgres.PASSWORD;
import static dev.pgweir.runtime.connect.LoginPostgres.SERVER;
import static dev.pgweir.runtime.connect.LoginPostgres.secretOf;
import static dev.pgweir.runtime.tls.Certificates.CA;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.api.settings.SslMode;
import dev.pgweir.runtime.auth.Credential;
import dev.pgweir.runtime.auth.Credential.Password;
import dev.pgweir.runtime.auth.ScramKeys;
import dev.pgweir.runtime.auth.ScramVerifier;
import dev.pgweir.runtime.net.Peer;
import dev.pgweir.runtime.net.Transport;
import dev.pgweir.runtime.tls.Certificates;
import dev.pgweir.runtime.wire.PgException;
import dev.pgweir.testkit.Fields;
import dev.pgweir.testkit.Request;
import io.netty.channel.unix.DomainSocketAddress;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ConnectorTest {
  private static final Password RIGHT = Password.of(PASSWORD.getBytes(UTF_8));
  private static final Request OK = Request.of('R', new Fields().int32(0));
  private static final Request READY = Request.of('Z', new Fields().int8('I'));

  @AutoClose private final Transport transport = new Transport(1);
  private final Connector connector = new Connector(transport);
  private PoolerConfig config = Settings.defaults(PoolerConfig.class);
  private Destination destination = at("localhost", SERVER.port());

  private static Destination at(String name, int port) {
    return new Destination(name, new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
  }

  private void set(String path, Object value) {
    config = Settings.with(config, path, value);
  }

  private void sslmode(SslMode mode) {
    set("serverTls.settings.sslmode", mode);
  }

  private Greeting open(String user, Credential credential) throws InterruptedException {
    connector.prepare(config).run();
    var startup = Map.of("user", user, "database", "postgres");
    return connector
        .open(transport.group().next(), destination, startup, credential)
        .sync()
        .getNow();
  }

  /** A server that answers the first packet with these bytes, one at a time if asked. */
  private void fake(boolean trickle, byte[] answer) throws IOException {
    var fake = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
    destination = at("localhost", fake.getLocalPort());
    Thread.startVirtualThread(() -> {
      try (fake;
          var socket = fake.accept()) {
        socket.setTcpNoDelay(true);
        var in = new DataInputStream(socket.getInputStream());
        in.skipNBytes(in.readInt() - 4);
        int step = trickle ? 1 : answer.length;
        for (int sent = 0; sent < answer.length; sent += step) {
          socket.getOutputStream().write(answer, sent, step);
        }
        in.transferTo(OutputStream.nullOutputStream());
      } catch (IOException _) {
        // The connector hung up.
      }
    });
  }

  @ParameterizedTest
  @ValueSource(strings = {"salted", "hashed", "cleartext"})
  void aPasswordAnswersEachMethodAndAWrongOneGetsPostgresOwnError(String user) throws Exception {
    Greeting greeting = open(user, RIGHT);
    assertThat(greeting.parameters()).containsEntry("session_authorization", user);
    assertThat(greeting.cancelKey()).hasSize(4);
    assertThat(greeting.channel().pipeline().toMap()).hasSize(1);
    assertThatThrownBy(() -> open(user, new Password("wrong")))
        .isInstanceOfSatisfying(
            PgException.class, e -> assertThat(e.error().sqlState()).isEqualTo("28P01"))
        .hasMessage("password authentication failed for user \"" + user + "\"");
  }

  @Test
  void anMd5HashOrScramKeysLogInWithoutThePassword() throws Exception {
    assertThat(open("hashed", Credential.ofSecret(secretOf("hashed"))).processId()).isPositive();
    var verifier = (ScramVerifier) Credential.ofSecret(secretOf("salted"));
    assertThat(open("salted", ScramKeys.derive(RIGHT, verifier.salt())).processId()).isPositive();
    assertThatThrownBy(() -> open("tls_only", ScramKeys.derive(RIGHT, verifier.salt())))
        .isInstanceOfSatisfying(
            PgException.class, e -> assertThat(e.error().fields().get('D')).contains("salt"));
  }

  @Test
  void aMissingOrUnsuitableSecretIsExplained() {
    assertThatThrownBy(() -> open("salted", Credential.none()))
        .hasMessageContaining("the pooler has no password for user \"salted\"");
    assertThatThrownBy(() -> open("salted", Credential.ofSecret(secretOf("salted"))))
        .hasMessageContaining("wrong password type");
  }

  @Test
  void aPasswordOnTrialFailsWherePostgresNeverAsksForIt() throws Exception {
    assertThat(open("trusted", Credential.none()).processId()).isPositive();
    assertThatThrownBy(() -> open("trusted", new Credential.Trial(RIGHT)))
        .hasMessageContaining("did not ask for the password");
  }

  @Test
  void aCleartextPasswordGoesWithoutTlsOnlyIfThatIsAskedFor() throws Exception {
    sslmode(SslMode.DISABLE);
    assertThatThrownBy(() -> open("cleartext", RIGHT)).hasMessageContaining("without TLS");
    set("serverTls.settings.allowCleartextPassword", true);
    assertThat(open("cleartext", RIGHT).processId()).isPositive();
  }

  @ParameterizedTest
  @CsvSource({
    "DISABLE, salted, false",
    "ALLOW, salted, false",
    "ALLOW, tls_only, true",
    "PREFER, salted, true",
    "PREFER, plain_only, false",
    "REQUIRE, salted, true",
    "VERIFY_CA, salted, true",
    "VERIFY_FULL, salted, true"
  })
  void eachSslmodeEncryptsWhenLibpqWould(SslMode mode, String user, boolean tls) throws Exception {
    sslmode(mode);
    set("serverTls.ca", CA.getCertificatePEM());
    assertThat(Peer.describeTls(open(user, RIGHT).channel()).startsWith("TLSv1.3")).isEqualTo(tls);
  }

  @Test
  void verifyCaChecksTheIssuerAndVerifyFullTheNameToo() throws Exception {
    sslmode(SslMode.VERIFY_CA);
    set("serverTls.ca", Certificates.OTHER_CA.getCertificatePEM());
    assertThatThrownBy(() -> open("salted", RIGHT))
        .hasMessageContaining("certificate verify failed");
    set("serverTls.ca", CA.getCertificatePEM());
    destination = at("elsewhere.test", SERVER.port());
    assertThat(open("salted", RIGHT).processId()).isPositive();
    sslmode(SslMode.VERIFY_FULL);
    assertThatThrownBy(() -> open("salted", RIGHT)).hasMessageContaining("elsewhere.test");
  }

  @Test
  void aClientCertificateLogsIn() throws Exception {
    sslmode(SslMode.REQUIRE);
    assertThatThrownBy(() -> open("certified", Credential.none())).isInstanceOf(PgException.class);
    var own = Certificates.client("certified", CA);
    set("serverTls.cert", own.getCertificatePEM());
    set("serverTls.key", own.getPrivateKeyPEM());
    assertThat(open("certified", Credential.none()).processId()).isPositive();
  }

  @Test
  void channelBindingCanBeRequired() throws Exception {
    set("serverTls.settings.requireChannelBinding", true);
    assertThat(open("salted", RIGHT).processId()).isPositive();
    for (String user : new String[] {"trusted", "cleartext", "hashed", "plain_only"}) {
      assertThatThrownBy(() -> open(user, RIGHT)).isInstanceOf(PgException.class);
    }
  }

  @Test
  void directTlsWorksFromPostgres17() throws Exception {
    sslmode(SslMode.REQUIRE);
    set("serverTls.settings.direct", true);
    if (SERVER.majorVersion() >= 17) {
      assertThat(Peer.describeTls(open("salted", RIGHT).channel())).startsWith("TLS");
    } else {
      assertThatThrownBy(() -> open("salted", RIGHT)).isInstanceOf(IOException.class);
    }
  }

  @Test
  void aUnixSocketNeedsNoTls() throws Exception {
    sslmode(SslMode.REQUIRE);
    var file = SERVER.socketDirectory().resolve(".s.PGSQL." + SERVER.port());
    destination = new Destination("", new DomainSocketAddress(file.toString()));
    assertThat(open("salted", RIGHT).processId()).isPositive();
  }

  @ParameterizedTest
  @ValueSource(strings = {"DISABLE", "REQUIRE"})
  void aCancelStopsTheQuery(SslMode mode) throws Exception {
    sslmode(mode);
    connector.prepare(config).run();
    try (var client = SERVER.login("postgres").connect()) {
      client.send(Request.query("SELECT pg_sleep(60)"));
      String sleeping = "SELECT wait_event FROM pg_stat_activity WHERE pid = " + client.processId();
      await().until(() -> "PgSleep".equals(LoginPostgres.sql(sleeping)));
      var loop = transport.group().next();
      connector.cancel(loop, destination, client.processId(), client.cancelKey()).sync();
      assertThat(client.readUntil("E").getLast().sqlState()).isEqualTo("57014");
    }
  }

  @Test
  void theTlsGenerationChangesOnlyWithTheTlsSettings() {
    connector.prepare(config).run();
    long first = connector.tlsGeneration();
    set("limits.maxPools", 7);
    connector.prepare(config).run();
    assertThat(connector.tlsGeneration()).isEqualTo(first);
    sslmode(SslMode.REQUIRE);
    connector.prepare(config).run();
    assertThat(connector.tlsGeneration()).isNotEqualTo(first);
  }

  @Test
  void aGreetingMayComeInPiecesAndWithoutACancelKey() throws Exception {
    sslmode(SslMode.DISABLE);
    fake(true, Request.encode(OK, Request.of('S', new Fields().string("a").string("b")), READY));
    Greeting greeting = open("u", RIGHT);
    assertThat(greeting.parameters()).isEqualTo(Map.of("a", "b"));
    assertThat(greeting.cancelKey()).isEmpty();
  }

  @Test
  void anErrorWithoutASqlstateGetsOne() throws Exception {
    sslmode(SslMode.DISABLE);
    fake(false, Request.encode(Request.of('E', new Fields().int8('M').string("no").int8(0))));
    assertThatThrownBy(() -> open("u", RIGHT))
        .isInstanceOfSatisfying(
            PgException.class, e -> assertThat(e.error().fields()).containsEntry('C', "XX000"));
  }

  @Test
  void aServerCannotSkipItsHalfOfScram() throws Exception {
    sslmode(SslMode.DISABLE);
    var offer = new Fields().int32(10).string("OTHER").string("SCRAM-SHA-256").int8(0);
    fake(false, Request.encode(Request.of('R', offer), OK, READY));
    assertThatThrownBy(() -> open("u", RIGHT)).hasMessageContaining("out of order");
  }

  @Test
  void aHugeLengthFailsAtOnce() throws Exception {
    sslmode(SslMode.DISABLE);
    fake(false, new Fields().int8('R').int32(Integer.MAX_VALUE).toBytes());
    assertThatThrownBy(() -> open("u", RIGHT)).hasMessageContaining("invalid message length");
  }

  @Test
  void plainTextAfterTheServersYesToTlsIsRefused() throws Exception {
    sslmode(SslMode.REQUIRE);
    fake(false, new Fields().int8('S').bytes(Request.encode(OK, READY)).toBytes());
    assertThatThrownBy(() -> open("u", RIGHT)).hasMessageContaining("plain text before TLS");
  }

  @Test
  void aServerWithoutTlsIsRefusedUnderRequire() throws Exception {
    sslmode(SslMode.REQUIRE);
    fake(false, new byte[] {'N'});
    assertThatThrownBy(() -> open("u", RIGHT)).hasMessageContaining("server refused SSL");
  }

  @Test
  void aSilentServerTimesOut() throws Exception {
    set("timeouts.serverConnectTimeout", 0.2);
    fake(false, new byte[0]);
    assertThatThrownBy(() -> open("u", RIGHT))
        .isInstanceOf(IOException.class)
        .hasMessageContaining("server_connect_timeout");
  }
}
