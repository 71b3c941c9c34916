package dev.pgweir.runtime.control;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.pgweir.api.control.ControlTls;
import dev.pgweir.api.control.Fleet;
import dev.pgweir.api.control.PodContract;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.control.PoolerReport;
import dev.pgweir.api.control.Share;
import dev.pgweir.api.settings.PoolMode;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.api.settings.SettingsModule;
import dev.pgweir.runtime.Pooler;
import dev.pgweir.runtime.console.Shutdown;
import dev.pgweir.testkit.Login;
import dev.pgweir.testkit.Ports;
import dev.pgweir.testkit.Request;
import dev.pgweir.testkit.TestPostgres;
import dev.pgweir.testkit.WireClient;
import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import io.netty.pkitesting.CertificateBuilder;
import io.netty.pkitesting.X509Bundle;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ControlPortTest {
  private static final Duration PATIENCE = Duration.ofSeconds(30);

  /** An authority, with the certificates that it gives to pods and to the operator. */
  private record Authority(X509Bundle root, X509Bundle pod, X509Bundle operator) {
    static Authority create() throws Exception {
      X509Bundle root =
          new CertificateBuilder()
              .subject("CN=root")
              .setIsCertificateAuthority(true)
              .buildSelfSigned();
      return new Authority(
          root,
          new CertificateBuilder()
              .subject("CN=pod")
              .addSanIpAddress("127.0.0.1")
              .addExtendedKeyUsageServerAuth()
              .buildIssuedBy(root),
          new CertificateBuilder()
              .subject("CN=operator")
              .addExtendedKeyUsageClientAuth()
              .buildIssuedBy(root));
    }

    ControlTls forPod() {
      return new ControlTls(
          root.getCertificatePEM(), pod.getCertificatePEM(), pod.getPrivateKeyPEM());
    }

    HttpClient caller(X509Bundle identity) throws Exception {
      SslContextBuilder tls =
          SslContextBuilder.forClient()
              .sslProvider(SslProvider.JDK)
              .trustManager(root.getCertificate());
      if (identity != null) {
        tls.keyManager(identity.getKeyPair().getPrivate(), identity.getCertificatePath());
      }
      return HttpClient.newBuilder().sslContext(((JdkSslContext) tls.build()).context()).build();
    }
  }

  private final TestPostgres postgres = TestPostgres.shared();
  private Authority authority;
  private HttpClient operator;
  private PoolerConfig config;
  private Pooler pooler;

  @BeforeEach
  void start() throws Exception {
    authority = Authority.create();
    operator = authority.caller(authority.operator);
    String json =
        """
        {"revision": 5, "managed": true, "poolMode": "transaction",
         "timeouts": {"drainDelay": 0.5}, "limits": {"maxDbConnections": 4},
         "listening": {"listenAddr": ["127.0.0.1"], "listenPort": 0, "unixSocketDir": "", "eventLoops": 1, "httpPort": %d, "controlPort": %d},
         "auth": {"settings": {"adminUsers": ["postgres"]}, "users": {"postgres": "%s"}},
         "databases": {"*": {"hosts": [{"host": "127.0.0.1", "port": %d}]}}}
        """
            .formatted(Ports.free(), Ports.free(), TestPostgres.PASSWORD, postgres.port());
    config =
        Settings.with(
            ConfigJson.read(json, PoolerConfig.class), "listening.controlTls", authority.forPod());
    pooler = Pooler.start(config);
  }

  @AfterEach
  void stop() {
    operator.shutdownNow();
    pooler.close();
  }

  private HttpResponse<String> call(HttpClient caller, String method, String path, Object body)
      throws Exception {
    String json =
        body instanceof String text ? text : SettingsModule.mapper().writeValueAsString(body);
    URI uri = URI.create("https://127.0.0.1:" + config.listening().controlPort() + path);
    return caller.send(
        HttpRequest.newBuilder(uri)
            .timeout(PATIENCE)
            .method(method, BodyPublishers.ofString(json))
            .build(),
        BodyHandlers.ofString());
  }

  private HttpResponse<String> push(Object body) throws Exception {
    return call(
        operator, "PUT", body instanceof Fleet ? PodContract.FLEET : PodContract.CONFIG, body);
  }

  private PoolerReport report() throws Exception {
    return ConfigJson.read(
        call(operator, "GET", PodContract.REPORT, "").body(), PoolerReport.class);
  }

  private int probe(String path) throws Exception {
    URI uri = URI.create("http://127.0.0.1:" + config.listening().httpPort() + path);
    return operator
        .send(HttpRequest.newBuilder(uri).timeout(PATIENCE).build(), BodyHandlers.discarding())
        .statusCode();
  }

  private Login login(String database) {
    return postgres.login(database).port(pooler.port());
  }

  @Test
  void aPushTakesHoldBeforeItIsAnsweredAndKeepsThePortsOfTheStart() throws Exception {
    PoolerConfig next =
        Settings.with(Settings.with(config, "revision", 6L), "poolMode", PoolMode.SESSION);
    HttpResponse<String> answer = push(Settings.with(next, "listening.listenPort", 1));
    assertThat(ConfigJson.read(answer.body(), PoolerReport.class).revision()).isEqualTo(6);
    assertThat(pooler.config()).isEqualTo(next);
    assertThat(probe(PodContract.READY)).isEqualTo(200);
  }

  @Test
  void anOlderOrBadPushIsRefusedWithItsReasonButNoSecret() throws Exception {
    assertThat(push(Settings.with(config, "revision", 4L)).statusCode()).isEqualTo(409);
    Map<Object, String> reasons =
        Map.of(
            Settings.with(config, "limits.maxClientConn", 0),
            "limits.maxClientConn must be 1 to",
            Settings.with(config, "clientTls.cert", "hunter2"),
            "certificate",
            Settings.with(config, "listening.controlTls.key", "hunter2"),
            "the control key",
            "{\"auth\": {\"users\": \"hunter2\"}}",
            "auth.users has a value of the wrong kind",
            "{\"limits\": {\"maxx\": 1}}",
            "limits.maxx is not a setting",
            "{\"auth\": hunter2",
            "not one JSON object");
    for (var bad : reasons.entrySet()) {
      HttpResponse<String> answer = push(bad.getKey());
      assertThat(answer.statusCode()).isEqualTo(422);
      assertThat(answer.body()).contains(bad.getValue()).doesNotContain("hunter2");
    }
    assertThat(pooler.config()).isEqualTo(config);
    login("postgres").connect().close();
  }

  @Test
  void aShareAppliesInOrderAndIsReportedOn() throws Exception {
    try (WireClient client = login("postgres").connect()) {
      assertThat(push(new Fleet(1, List.of(), Share.withheld(2), 2)).statusCode()).isEqualTo(200);
      await().atMost(PATIENCE).until(() -> report().servers() == 0);
      client.send(Request.query("SELECT 1"));
      await().atMost(PATIENCE).until(() -> report().waiting() == 1);
      assertThat(push(new Fleet(1, List.of(), Share.WHOLE, 1)).statusCode()).isEqualTo(409);
      assertThat(push(config).statusCode()).isEqualTo(409);
      push(new Fleet(1, List.of(), new Share(2, 2, Map.of("postgres", 3), Map.of()), 3));
      assertThat(client.readValue()).isEqualTo("1");
      assertThat(report().databases().get("postgres").limit()).isEqualTo(3);
    }
  }

  @Test
  void onlyTheOperatorsCertificateGetsAnAnswer() throws Exception {
    for (X509Bundle identity :
        new X509Bundle[] {null, authority.pod, Authority.create().operator}) {
      try (HttpClient stranger = authority.caller(identity)) {
        assertThatThrownBy(() -> call(stranger, "GET", PodContract.REPORT, ""))
            .isInstanceOf(IOException.class);
      }
    }
    assertThat(probe(PodContract.REPORT)).isEqualTo(404);
  }

  @Test
  void pushedCertificatesServeTheNextConnection() throws Exception {
    Authority renewed = Authority.create();
    assertThat(push(Settings.with(config, "listening.controlTls", renewed.forPod())).statusCode())
        .isEqualTo(200);
    try (HttpClient fresh = renewed.caller(renewed.operator);
        HttpClient retired = renewed.caller(authority.operator)) {
      assertThat(call(fresh, "GET", PodContract.REPORT, "").statusCode()).isEqualTo(200);
      assertThatThrownBy(() -> call(retired, "GET", PodContract.REPORT, ""))
          .isInstanceOf(IOException.class);
    }
  }

  @Test
  void theConsoleSendsChangesToTheResource() {
    try (WireClient console = login("pgbouncer").connect()) {
      for (String command : List.of("SET pool_mode = session", "RELOAD")) {
        assertThatThrownBy(() -> console.run(command))
            .hasMessageContaining("ConnectionPooler resource");
      }
    }
  }

  @Test
  void aDrainGoesUnreadyAndEndsEachClientAtItsBoundary() throws Exception {
    push(config);
    try (WireClient idle = login("postgres").connect();
        WireClient busy = login("postgres").connect()) {
      busy.run("BEGIN; SELECT 1");
      pooler.shutdown(Shutdown.DRAIN);
      assertThat(probe(PodContract.READY)).isEqualTo(503);
      assertThat(idle.readUntilClosed().getLast().sqlState()).isEqualTo("57P01");
      assertThatThrownBy(() -> login("postgres").connect()).hasMessageContaining("shutting down");
      assertThat(report().draining()).isTrue();
      assertThat(probe(PodContract.LIVE)).isEqualTo(200);
      assertThat(pooler.finished()).isNotDone();
      busy.run("COMMIT");
      assertThat(busy.readUntilClosed().getLast().sqlState()).isEqualTo("57P01");
      assertThat(pooler.finished()).succeedsWithin(PATIENCE);
    }
  }

  @Test
  void aDrainEndsAtItsDeadline() throws Exception {
    push(Settings.with(config, "timeouts.drainTimeout", 0.1));
    try (WireClient stubborn = login("postgres").connect()) {
      stubborn.run("BEGIN; SELECT 1");
      pooler.shutdown(Shutdown.DRAIN);
      assertThat(pooler.finished()).succeedsWithin(PATIENCE);
      pooler.close();
      assertThat(stubborn.readUntilClosed().getLast().sqlState()).isEqualTo("57P01");
    }
  }
}
