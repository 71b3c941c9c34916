package dev.pgweir.runtime.tls;

import static dev.pgweir.runtime.tls.Certificates.CA;
import static dev.pgweir.runtime.tls.Certificates.LOCALHOST;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.pgweir.api.control.ClientTls;
import dev.pgweir.api.settings.ClientTlsSettings;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.api.settings.SslMode;
import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.ssl.ReferenceCountedOpenSslEngine;
import io.netty.pkitesting.CertificateBuilder.Algorithm;
import io.netty.pkitesting.X509Bundle;
import io.netty.util.ReferenceCountUtil;
import java.io.StringWriter;
import java.security.MessageDigest;
import java.util.List;
import org.bouncycastle.openssl.jcajce.JcaPEMWriter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class TlsSettingsTest {
  private static final ClientTlsSettings DEFAULTS = Settings.defaults(ClientTlsSettings.class);
  private static final String CERT = LOCALHOST.getCertificatePEM();
  private static final String KEY = LOCALHOST.getPrivateKeyPEM();

  @ParameterizedTest
  @EnumSource(names = {"rsa2048", "ecp256", "ecp384"})
  void keysInOpenSslsTraditionalFormAreRead(Algorithm algorithm) throws Exception {
    X509Bundle bundle = Certificates.named("a").algorithm(algorithm).buildIssuedBy(CA);
    var text = new StringWriter();
    try (var writer = new JcaPEMWriter(text)) {
      writer.writeObject(bundle.getKeyPair().getPrivate());
    }
    assertThat(text.toString()).containsPattern("BEGIN (RSA|EC) PRIVATE KEY");
    String saved =
        "\uFEFF-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n"
            + text.toString().replace("\n", "\r\n");

    assertThat(TlsOffer.of(new ClientTls(DEFAULTS, bundle.getCertificatePEM(), saved, "")))
        .isNotNull();
  }

  @Test
  void eachKindOfBrokenFileIsNamed() {
    refused(CERT, CA.getPrivateKeyPEM(), "the client TLS key does not match the certificate");
    refused(CERT, "-----BEGIN ENCRYPTED PRIVATE KEY-----", "passphrase");
    refused(CERT, CERT, "holds no PEM private key");
    refused(KEY, KEY, "holds no PEM certificate");
    refused(CERT.substring(0, CERT.length() / 2), KEY, "the client TLS certificate is damaged");
    refused(CERT, "", "needs both a certificate and a key");
  }

  private static void refused(String cert, String key, String message) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> TlsOffer.of(new ClientTls(DEFAULTS, cert, key, "")))
        .withMessageContaining(message);
  }

  @ParameterizedTest
  @CsvSource({
    "protocols, sslv3, unknown version",
    "protocols, tlsv1.1, must allow tlsv1.2 or tlsv1.3",
    "ciphers, NO-SUCH-CIPHER, selects none of the suites",
    "tls13Ciphers, unknown, failed to set the TLSv1.3 cipher suites",
    "ecdhcurve, brainpool, unknown group"
  })
  void aBadSettingIsRefused(String name, String value, String message) {
    var tls = new ClientTls(Settings.with(DEFAULTS, name, value), CERT, KEY, "");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> TlsOffer.of(tls))
        .withMessageContaining(message);
  }

  @Test
  void tlsIsOfferedOnlyWithACertificateAndRequiringItNeedsOne() {
    assertThat(TlsOffer.of(new ClientTls(DEFAULTS, "", "", ""))).isNull();
    var required = Settings.with(DEFAULTS, "sslmode", SslMode.REQUIRE);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> TlsOffer.of(new ClientTls(required, "", "", "")));
    var verified = Settings.with(DEFAULTS, "sslmode", SslMode.VERIFY_CA);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> TlsOffer.of(new ClientTls(verified, CERT, KEY, "")))
        .withMessageContaining("client_tls_ca_file");
  }

  @Test
  void aCipherListSelectsOrdersAndBansAsInOpenSsl() {
    assertThat(
            CipherList.select(
                List.of("!CBC", "ECDSA+AES", "+AES128", "RC4", "ECDHE-RSA-CHACHA20-POLY1305")))
        .containsExactly(
            "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384",
            "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
            "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256");
  }

  @Test
  void boringSslIsUsedByDefault() {
    var offer = TlsOffer.of(new ClientTls(DEFAULTS, CERT, KEY, ""));
    var engine = offer.newHandler(ByteBufAllocator.DEFAULT).engine();
    ReferenceCountUtil.release(engine);
    assertThat(engine).isInstanceOf(ReferenceCountedOpenSslEngine.class);
  }

  @Test
  void theChannelBindingUsesTheSignaturesHash() throws Exception {
    var wide = Certificates.named("a").buildIssuedBy(CA, "SHA384withECDSA").getCertificate();
    assertThat(ChannelBinding.of(wide))
        .isEqualTo(MessageDigest.getInstance("SHA-384").digest(wide.getEncoded()));
    var edwards =
        Certificates.named("a")
            .algorithm(Algorithm.ed25519)
            .setIsCertificateAuthority(true)
            .buildSelfSigned();
    assertThat(ChannelBinding.of(edwards.getCertificate())).isEmpty();
  }
}
