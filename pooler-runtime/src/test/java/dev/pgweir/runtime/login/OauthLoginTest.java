package dev.pgweir.runtime.login;

import static dev.pgweir.runtime.connect.LoginPostgres.PASSWORD;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.crypto.ECDSASigner;
import com.nimbusds.jose.jwk.Curve;
import com.nimbusds.jose.jwk.ECKey;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.jwk.gen.ECKeyGenerator;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.PlainJWT;
import com.nimbusds.jwt.SignedJWT;
import com.sun.net.httpserver.HttpServer;
import dev.pgweir.api.settings.AuthType;
import dev.pgweir.runtime.net.Handshake;
import dev.pgweir.testkit.Fields;
import dev.pgweir.testkit.Login;
import dev.pgweir.testkit.Reply;
import dev.pgweir.testkit.Request;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** pgjdbc has no OAuth, and libpq only from version 18, so these speak OAUTHBEARER themselves. */
class OauthLoginTest {
  private static final String REFUSED = "FATAL 28000 OAuth bearer authentication failed";

  @AutoClose private final Gate gate = new Gate().method(AuthType.OAUTH);
  private final ECKey key = new ECKeyGenerator(Curve.P_256).keyID("k").generate();
  private final HttpServer web =
      HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
  private final String issuer = "http://127.0.0.1:" + web.getAddress().getPort();
  private String challenge = "";

  OauthLoginTest() throws Exception {
    serve(
        "/.well-known/openid-configuration",
        "{\"issuer\":\"%s\",\"jwks_uri\":\"%s/keys\"}".formatted(issuer, issuer));
    serve("/keys", new JWKSet(key).toString());
    web.start();
    gate.set("auth.oauth.issuer", issuer)
        .set("auth.oauth.audience", "db")
        .set("auth.oauth.scope", "sql");
  }

  @AfterEach
  void stopIssuer() {
    web.stop(0);
  }

  private void serve(String path, String json) {
    web.createContext(
        path,
        exchange -> {
          try (exchange) {
            exchange.sendResponseHeaders(200, 0);
            exchange.getResponseBody().write(json.getBytes(UTF_8));
          }
        });
  }

  private JWTClaimsSet.Builder claims() {
    return new JWTClaimsSet.Builder()
        .issuer(issuer)
        .audience("db")
        .subject("trusted")
        .claim("scope", "openid sql")
        .claim("exp", Instant.now().getEpochSecond() + 600);
  }

  private static String bearer(JWTClaimsSet.Builder claims, ECKey signer) throws Exception {
    var token =
        new SignedJWT(new JWSHeader.Builder(JWSAlgorithm.ES256).keyID("k").build(), claims.build());
    token.sign(new ECDSASigner(signer));
    return "Bearer " + token.serialize();
  }

  /** The user that PostgreSQL sees, or the error. */
  private String logIn(String user, String authorization) {
    Login login = gate.wire(user, "");
    try (var client = login.open().sendBytes(login.startupPacket())) {
      assertThat(UTF_8.decode(client.read().body()).toString())
          .isEqualTo("\0\0\0\nOAUTHBEARER\0\0");
      byte[] first = ("n,,\1auth=" + authorization + "\1\1").getBytes(UTF_8);
      client.send(
          Request.of('p', new Fields().string("OAUTHBEARER").int32(first.length).bytes(first)));
      Reply reply = client.read();
      if (reply.type() == 'E') {
        return reply.toString();
      }
      if (reply.body().getInt() == Handshake.AUTH_OK) {
        Reply last = client.readUntilReady().getLast();
        return last.type() == 'Z' ? client.value("SELECT current_user") : last.toString();
      }
      challenge = UTF_8.decode(reply.body().position(4)).toString();
      return client.send(Request.of('p', new Fields().int8(1))).read().toString();
    }
  }

  @Test
  void aTokenGetsInOnlyIfEveryPartOfItIsRight() throws Exception {
    assertThat(logIn("trusted", bearer(claims(), key))).isEqualTo("trusted");
    for (var wrong :
        List.of(
            claims().issuer("https://other.test"),
            claims().audience("other"),
            claims().subject("salted"),
            claims().claim("scope", "openid"),
            claims().claim("exp", Instant.now().getEpochSecond() - 61),
            claims().claim("exp", null))) {
      assertThat(logIn("trusted", bearer(wrong, key))).isEqualTo(REFUSED);
    }
    assertThat(logIn("trusted", bearer(claims(), new ECKeyGenerator(Curve.P_256).generate())))
        .isEqualTo(REFUSED);
    assertThat(logIn("trusted", "Bearer " + new PlainJWT(claims().build()).serialize()))
        .isEqualTo(REFUSED);
    assertThat(logIn("trusted", "Bearer opaque")).isEqualTo(REFUSED);
  }

  @Test
  void aClientWithoutATokenIsToldWhereToGetOne() {
    assertThat(logIn("trusted", "")).isEqualTo(REFUSED);
    assertThat(challenge)
        .contains("\"status\":\"invalid_token\"", "\"scope\":\"sql\"")
        .contains("\"openid-configuration\":\"" + issuer + "/.well-known/openid-configuration\"");
  }

  @Test
  void aRuleMayMapAClaimAndTheKeysMayBeGiven() throws Exception {
    web.removeContext("/keys");
    gate.set("auth.oauthJwks", new JWKSet(key).toString())
        .set("auth.ident", "mail /^(.*)@example$ \\1");
    gate.hba("host all all all oauth map=mail user_claim=email");
    String token = bearer(claims().claim("email", "salted@example"), key);
    assertThat(logIn("trusted", token)).isEqualTo(REFUSED);
    assertThat(logIn("salted", token)).contains("the pooler has no password");
    gate.user("salted", PASSWORD);
    assertThat(logIn("salted", token)).isEqualTo("salted");
  }

  @Test
  void anIssuerThatIsDownIsNotBlamedOnTheToken() throws Exception {
    web.removeContext("/keys");
    assertThat(logIn("trusted", bearer(claims(), key))).startsWith("FATAL 08006");
  }

  @Test
  void anIssuerWithoutHttpsOrAnAudienceIsRefusedAtLoad() {
    assertThatIllegalArgumentException()
        .isThrownBy(
            () -> Logins.check(gate.set("auth.oauth.issuer", "http://issuer.test").config()))
        .withMessageContaining("must use https");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Logins.check(gate.set("auth.oauth.audience", "").config()))
        .withMessageContaining("audience");
  }
}
