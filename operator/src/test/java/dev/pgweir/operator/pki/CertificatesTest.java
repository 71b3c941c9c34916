package dev.pgweir.operator.pki;

import static org.assertj.core.api.Assertions.assertThat;

import java.security.GeneralSecurityException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CertificatesTest {
  private static final Duration YEAR = Duration.ofDays(365);
  private static final Instant START = Instant.parse("2030-01-01T00:00:00Z");

  private final Certificates first = at(null, 0);

  private static Certificates at(Certificates current, int day) {
    return Certificates.fresh(
        current, List.of("shop.default.svc"), YEAR, START.plus(Duration.ofDays(day)));
  }

  @Test
  void certificatesAreKeptForTwoThirdsOfTheirLife() {
    assertThat(at(first, 240)).isSameAs(first);
    assertThat(at(first, 245).pod()).isNotEqualTo(first.pod());
    assertThat(at(first, 245).ca()).isEqualTo(first.ca());
  }

  @Test
  void aRenewedCaKeepsItsKeySoOldAndNewTrustEachOther() throws GeneralSecurityException {
    Certificates later = at(first, 6 * 365);

    assertThat(later.ca().certificate().getNotAfter())
        .isAfter(first.ca().certificate().getNotAfter());
    assertThat(later.caKeyId()).isEqualTo(first.caKeyId());
    later.operator().certificate().verify(first.ca().certificate().getPublicKey());
  }

  @Test
  void onlyTheOperatorsCertificateIsGoodForAClient() throws GeneralSecurityException {
    String clientAuth = "1.3.6.1.5.5.7.3.2";
    assertThat(first.operator().certificate().getExtendedKeyUsage()).containsExactly(clientAuth);
    assertThat(first.pod().certificate().getExtendedKeyUsage()).doesNotContain(clientAuth);
    assertThat(first.service().certificate().getExtendedKeyUsage()).doesNotContain(clientAuth);
  }

  @Test
  void whatIsStoredIsReadBackAndDamageIsNoticed() {
    Map<String, String> data = first.toData();
    assertThat(Certificates.fromData(data).orElseThrow().toData()).isEqualTo(data);

    data.put("pod.key", data.get("pod.key").replaceFirst("\n.", "\n!"));
    assertThat(Certificates.fromData(data)).isEmpty();
  }
}
