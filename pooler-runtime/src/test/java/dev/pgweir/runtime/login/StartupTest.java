package dev.pgweir.runtime.login;

import static dev.pgweir.runtime.connect.LoginPostgres.PASSWORD;
import static dev.pgweir.runtime.connect.LoginPostgres.sql;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.pgweir.api.settings.AuthType;
import dev.pgweir.runtime.net.Handshake;
import dev.pgweir.runtime.tls.Certificates;
import dev.pgweir.testkit.Fields;
import dev.pgweir.testkit.Login;
import dev.pgweir.testkit.Ports;
import dev.pgweir.testkit.Reply;
import dev.pgweir.testkit.Request;
import java.net.InetAddress;
import java.net.Socket;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StartupTest {
  @AutoClose private final Gate gate = new Gate().user("salted", PASSWORD);

  private Login login() {
    return gate.wire("salted", PASSWORD);
  }

  private static byte[] request(int code) {
    return new Fields().int32(code).toPacket();
  }

  private List<String> answerTo(byte[] bytes) {
    try (var client = login().open().sendBytes(bytes)) {
      return Reply.transcript(client.readUntilClosed());
    }
  }

  @Test
  void aLoginMayComeAByteAtATime() {
    try (var client = login().open().splitInto(1).logIn()) {
      assertThat(client.value("SELECT 1")).isEqualTo("1");
    }
  }

  @Test
  void requestsForEncryptionThatIsNotOnOfferAreDeclinedOnce() {
    try (var client = login().open()) {
      assertThat(client.sendBytes(request(Handshake.GSSENC_REQUEST)).readByte()).isEqualTo('N');
      assertThat(client.sendBytes(request(Handshake.SSL_REQUEST)).readByte()).isEqualTo('N');
      assertThat(client.logIn().value("SELECT 1")).isEqualTo("1");
    }
    try (var client = login().open()) {
      client.sendBytes(request(Handshake.SSL_REQUEST)).readByte();
      assertThat(client.sendBytes(request(Handshake.SSL_REQUEST)).read().sqlState())
          .isEqualTo("08P01");
    }
  }

  @ParameterizedTest
  @CsvSource({
    "0, false, '', 4",
    "2, false, '', 32",
    "9999, false, 0003000200000000, 32",
    "0, true, 00030000000000015f70715f2e7800, 4",
    "3, true, 00030002000000015f70715f2e7800, 32"
  })
  void theVersionIsNegotiatedOnceEvenWhenTheLoginWaits(
      int minor, boolean extension, String negotiation, int longestKey) {
    gate.set("auth.users", Map.of("postgres", "postgres-secret"))
        .set("auth.settings.authUser", "postgres");
    Login login = login().minorVersion(minor);
    try (var client = (extension ? login.parameter("_pq_.x", "1") : login).connect()) {
      assertThat(client.greeting().stream().filter(reply -> reply.type() == 'v'))
          .map(reply -> HexFormat.of().formatHex(reply.body().array()))
          .isEqualTo(negotiation.isEmpty() ? List.of() : List.of(negotiation));
      assertThat(client.cancelKey().length).isBetween(4, longestKey);
      assertThat(client.value("SELECT 1")).isEqualTo("1");
    }
  }

  @Test
  void eachKindOfBadStartupPacketIsNamed() {
    assertThat(answerTo(request(2 << 16)))
        .containsExactly(
            "FATAL 0A000 unsupported frontend protocol 2.0: server supports 3.0 to 3.2");
    assertThat(answerTo(new Fields().int32(10_001).toBytes()))
        .containsExactly("FATAL 08P01 invalid length of startup packet");
    assertThat(answerTo(new Fields().int32(3 << 16).int8(0).toPacket()))
        .containsExactly("FATAL 28000 no username supplied");
    assertThat(
            answerTo(new Fields().int32(3 << 16).string("user").string("a").toPacket()).getFirst())
        .contains("expected terminator");
    assertThat(
            answerTo(new Fields().int32(3 << 16).string("user").int8(0xe9).int16(0).toPacket())
                .getFirst())
        .contains("valid UTF-8");
  }

  @Test
  void noGarbageInPlaceOfAnAnswerGetsInOrGoesUnanswered() {
    var random = new Random(7);
    for (int round = 0; round < 100; round++) {
      byte[] garbage = new byte[random.nextInt(40)];
      random.nextBytes(garbage);
      var body =
          random.nextBoolean()
              ? new Fields()
              : new Fields().string("SCRAM-SHA-256").int32(garbage.length);
      try (var client = login().open().sendBytes(login().startupPacket())) {
        client.send(Request.of(round % 10 == 0 ? 'Q' : 'p', body.bytes(garbage)));
        assertThat(Reply.types(client.readUntilClosed())).isEqualTo("RE");
      }
    }
  }

  @Test
  void aQuerySentWithTheStartupPacketIsAnswered() {
    gate.method(AuthType.TRUST).set("auth.users", Map.of("postgres", "postgres-secret"));
    Login login = gate.set("auth.settings.authUser", "postgres").wire("trusted", "");
    byte[] query = Request.encode(Request.query("SELECT length('" + "x".repeat(200_000) + "')"));
    try (var client = login.open()) {
      client
          .sendBytes(new Fields().bytes(login.startupPacket()).bytes(query).toBytes())
          .finishLogin();
      assertThat(client.readValue()).isEqualTo("200000");
    }
  }

  @Test
  void aSlowLoginIsEnded() {
    gate.set("timeouts.clientLoginTimeout", 0.2);
    assertThat(answerTo(new byte[] {0})).containsExactly("FATAL 57014 client_login_timeout");
  }

  @Test
  void pastThePendingLimitLoginsAreRefusedWhileClientsAndCancelsGoOn() {
    gate.set("limits.maxPendingLogins", 2);
    try (var connected = login().connect()) {
      try (var first = login().open().sendBytes(login().startupPacket());
          var second = login().open().sendBytes(login().startupPacket())) {
        first.read();
        second.read();
        assertThat(gate.refusal("salted", PASSWORD))
            .startsWith("53300")
            .contains("max_pending_logins");
        connected.send(Request.query("SELECT pg_sleep(62)"));
        String running =
            "SELECT 1 FROM pg_stat_activity WHERE query = 'SELECT pg_sleep(62)' AND wait_event = 'PgSleep'";
        await().atMost(Duration.ofSeconds(30)).until(() -> sql(running) != null);
        connected.cancel();
        assertThat(connected.readUntil("E").getLast().sqlState()).isEqualTo("57014");
      }
      await()
          .atMost(Duration.ofSeconds(30))
          .until(() -> gate.refusal("salted", PASSWORD).equals("let in"));
    }
  }

  @ParameterizedTest
  @CsvSource({"1, 1", "1, 999", "2, 1", "2, 999"})
  void aProxyHeaderGivesRulesTheRealAddress(int version, int piece) {
    gate.set("network.proxyProtocolSources", List.of("127.0.0.0/8"));
    gate.hba("host all all 192.0.2.7/32 scram-sha-256");
    try (var client = login().open().splitInto(piece).sendBytes(proxyHeader(version, 7)).logIn()) {
      assertThat(client.value("SELECT 1")).isEqualTo("1");
    }
    assertThat(
            answerTo(
                new Fields()
                    .bytes(proxyHeader(version, 8))
                    .bytes(login().startupPacket())
                    .toBytes()))
        .containsExactly("FATAL 28000 no authentication method is found");
  }

  @Test
  void tlsMayFollowAProxyHeader() throws Exception {
    gate.tls().set("network.proxyProtocolSources", List.of("127.0.0.1"));
    gate.hba("hostssl all all 192.0.2.7/32 trust");
    try (var plain = new Socket(InetAddress.getLoopbackAddress(), gate.port())) {
      plain
          .getOutputStream()
          .write(
              new Fields()
                  .bytes(proxyHeader(2, 7))
                  .bytes(request(Handshake.SSL_REQUEST))
                  .toBytes());
      assertThat(plain.getInputStream().read()).isEqualTo('S');
      var tls =
          Certificates.trusting().getSocketFactory().createSocket(plain, "localhost", 0, true);
      tls.getOutputStream().write(login().startupPacket());
      assertThat(tls.getInputStream().readNBytes(9))
          .isEqualTo(Request.encode(Request.of('R', new Fields().int32(0))));
    }
  }

  @Test
  void aProxyHeaderIsRequiredOfListedSourcesAndRefusedFromOthers() {
    gate.set("network.proxyProtocolSources", List.of("192.0.2.0/24"));
    assertThat(answerTo(proxyHeader(1, 7)).getFirst()).contains("invalid length");
    gate.set("network.proxyProtocolSources", List.of("127.0.0.1"));
    assertThat(answerTo(login().startupPacket()).getFirst()).contains("PROXY protocol header");
    assertThat(answerTo("PROXY TCP4 nonsense\r\n".getBytes(UTF_8))).isEmpty();
    assertThat(
            answerTo(new Fields().bytes(proxyHeader(1, 7)).bytes(proxyHeader(1, 8)).toBytes())
                .getFirst())
        .contains("invalid length");
  }

  private static byte[] proxyHeader(int version, int host) {
    return version == 1
        ? ("PROXY TCP4 192.0.2." + host + " 192.0.2.1 40000 5432\r\n").getBytes(UTF_8)
        : HexFormat.of()
            .parseHex("0d0a0d0a000d0a515549540a2111000cc00002%02xc00002019c401538".formatted(host));
  }

  @Test
  void theUnixSocketReplacesAStaleFileAndLetsItsOwnerIntoTheConsole(@TempDir Path folder)
      throws Exception {
    int port = Ports.free();
    Path file = folder.resolve(".s.PGSQL." + port);
    ServerSocketChannel.open(StandardProtocolFamily.UNIX)
        .bind(UnixDomainSocketAddress.of(file))
        .close();
    gate.set("listening.unixSocketDir", folder.toString()).set("listening.unixSocketMode", "0770");
    Login owner =
        gate.set("listening.listenPort", port).wire("pgbouncer", "").database("pgbouncer");

    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
        .isEqualTo("rwxrwx---");
    try (var socket = SocketChannel.open(UnixDomainSocketAddress.of(file))) {
      socket.write(ByteBuffer.wrap(owner.startupPacket()));
      assertThat(Channels.newInputStream(socket).readNBytes(9))
          .isEqualTo(Request.encode(Request.of('R', new Fields().int32(0))));
    }
    try (var rival = new Gate().set("listening.unixSocketDir", folder.toString())) {
      rival.set("listening.listenAddr", List.of()).set("listening.listenPort", port);
      assertThatThrownBy(rival::port).hasMessageContaining("another process is listening");
    }
    gate.close();
    assertThat(file).doesNotExist();
  }

  @Test
  void twoPoolersShareAPortOnlyWithSoReuseport() {
    int port = gate.set("listening.soReuseport", true).port();
    try (var rival = new Gate().set("listening.listenPort", port)) {
      assertThatThrownBy(rival::port).hasMessageContaining("cannot listen on 127.0.0.1:" + port);
      assertThat(rival.set("listening.soReuseport", true).port()).isEqualTo(port);
    }
  }
}
