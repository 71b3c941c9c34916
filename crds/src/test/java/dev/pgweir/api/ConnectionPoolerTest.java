package dev.pgweir.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pgweir.api.settings.AuthType;
import dev.pgweir.api.settings.Host;
import dev.pgweir.api.settings.PoolMode;
import dev.pgweir.api.settings.SslMode;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConnectionPoolerTest {
  private static ConnectionPoolerSpec read(String spec) {
    String manifest =
        "apiVersion: pgweir.dev/v1alpha1\nkind: ConnectionPooler\nspec:\n" + spec.indent(2);
    return new KubernetesSerialization().unmarshal(manifest, ConnectionPooler.class).readSpec();
  }

  @Test
  void whatIsLeftOutGetsItsDefaultAndAZeroStays() {
    ConnectionPoolerSpec spec =
        read(
            """
            postgres: {hosts: [{host: db}], maxLag: 0}
            auth: {authType: delegate}
            limits: {defaultPoolSize: 0}
            databases: {shop_ro: {dbname: shop, target: standby, poolSize: 3}}
            """);

    assertThat(spec.replicas()).isEqualTo(1);
    assertThat(spec.poolMode()).isEqualTo(PoolMode.SESSION);
    assertThat(spec.postgres().hosts()).containsExactly(new Host("db", 5432));
    assertThat(spec.postgres().routing().maxLag()).isZero();
    assertThat(spec.auth().settings().authType()).isEqualTo(AuthType.DELEGATE);
    assertThat(spec.tls().settings().sslmode()).isEqualTo(SslMode.PREFER);
    assertThat(spec.limits().defaultPoolSize()).isZero();
    assertThat(spec.limits().maxClientConn()).isEqualTo(5000);
    assertThat(spec.databases().get("shop_ro").overrides().poolSize()).isEqualTo(3);
    assertThat(spec.databases().get("shop_ro").overrides().poolMode()).isNull();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {host: db}        | limits: {defaultPoolSize: -1}          | limits.defaultPoolSize
          {host: db}        | limits: {maxClientConn: 99999999999}   | spec.limits.maxClientConn
          {host: db}        | poolMode: sometimes                    | spec.poolMode
          {host: db}        | pool: 3                                | spec.pool
          {host: 'db:5432'} | paused: false                          | without a port
          {host: /tmp}      | paused: false                          | one DNS name
          {port: 5432}      | paused: false                          | host is required
          """)
  void aBadSpecIsRefusedByName(String host, String line, String cause) {
    assertThatThrownBy(() -> read("postgres: {hosts: [%s]}\nauth: {}\n%s".formatted(host, line)))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(cause);
  }
}
