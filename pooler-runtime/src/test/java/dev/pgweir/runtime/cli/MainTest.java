package dev.pgweir.runtime.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MainTest {
  private final StringWriter out = new StringWriter();
  private final StringWriter err = new StringWriter();
  @TempDir Path folder;

  private int pgweir(String... arguments) {
    return Main.commandLine()
        .setOut(new PrintWriter(out))
        .setErr(new PrintWriter(err))
        .execute(arguments);
  }

  private String file(String name, String text) throws IOException {
    return Files.writeString(folder.resolve(name), text).toString();
  }

  @Test
  void checkPassesAGoodFileAndSaysWhatHasNoEffect() throws IOException {
    assertThat(
            pgweir(
                "check",
                file(
                    "a.ini",
                    "[databases]\na = host=b\n[pgbouncer]\npkt_buf = 1\nlogfile = "
                        + folder
                        + "/log")))
        .isZero();
    assertThat(out.toString()).contains("a.ini is valid");
    assertThat(err.toString()).contains("a.ini, line 4: pkt_buf has no effect");
    assertThat(folder.resolve("log")).doesNotExist();
  }

  @Test
  void checkLooksIntoTheFilesThatTheIniNames() throws IOException {
    file("hba", "\nhost all all all radius");
    file("crt", "nonsense");
    assertThat(pgweir("check", file("a.ini", "[pgbouncer]\nauth_type = hba\nauth_hba_file = hba")))
        .isOne();
    assertThat(
            pgweir(
                "check",
                file(
                    "b.ini",
                    "[pgbouncer]\nserver_tls_sslmode = verify-ca\nserver_tls_ca_file = crt")))
        .isOne();
    assertThat(err.toString())
        .contains("a.ini, line 3", "hba line 2", "radius", "no PEM certificate")
        .doesNotContain("Exception");
  }

  @Test
  void badUsageIsExplained() {
    assertThat(pgweir()).isEqualTo(2);
    assertThat(pgweir("-R", "a.ini")).isEqualTo(2);
    assertThat(pgweir(folder + "/missing.ini")).isOne();
    assertThat(pgweir("-V")).isZero();
    assertThat(err.toString())
        .contains("A configuration file is needed", "so_reuseport", "missing.ini: no such file");
    assertThat(out.toString()).startsWith("pgweir ");
  }

  @Test
  void importPrintsWhatDiffersFromTheDefaultsAndSaysWhatChanges() throws IOException {
    file("users.txt", "\"app\" \"secret\"");
    String ini =
        """
        [databases]
        * = host=localhost
        ro = host=a,b dbname=shop user=u password=yes target_session_attrs=standby max_db_connections=9
        [pgbouncer]
        listen_port = 6432
        auth_type = ldap
        auth_ldap_options = ldapserver=dir ldapbasedn="dc=a b" ldapbinddn=cn=x ldapbindpasswd=007
        auth_file = users.txt
        default_pool_size = 20
        query_timeout = 1.5
        """;
    assertThat(pgweir("import", "--name=shop", "--host=db", file("a.ini", ini))).isZero();
    assertThat(out.toString())
        .contains(
            "stringData:\n  userlist.txt: |\n    \"app\" \"secret\"\n",
            "  password: \"yes\"\n",
            "  password: \"007\"\n",
            "pgweir.dev/pooler-secret: \"true\"")
        .endsWith(
            """
            ---
            apiVersion: pgweir.dev/v1alpha1
            kind: ConnectionPooler
            metadata:
              name: shop
            spec:
              replicas: 1
              poolMode: session
              postgres:
                hosts:
                  - host: db
                    port: 5432
              auth:
                authType: ldap
                userSecrets:
                  - shop-imported-users
                ldap:
                  url: "ldap://dir/dc=a%20b??sub"
                  bindDn: "cn=x"
                  bindPasswordSecret: shop-imported-ldap
              timeouts:
                queryTimeout: 1.5
              databases:
                ro:
                  dbname: shop
                  hosts:
                    - host: a
                      port: 5432
                    - host: b
                      port: 5432
                  userSecret: shop-imported-db-2
                  target: standby
                  maxDbConnections: 9
            """);
    assertThat(err.toString())
        .contains(
            "operator decides them: listen_port",
            "totals over all pods: max_db_connections of ro = 9");
  }

  @Test
  void theRunThatMakesTheStartUpCacheReachesAServerAndTheConsole() throws Exception {
    assertThat(Rehearsal.rehearse()).matches("R.*E RS+KZTD+CZ");
  }

  @Test
  void textThatYamlWouldMisreadIsQuoted() {
    assertThat(Yaml.of(Map.of("*", List.of("no", "1e3", "a: b\n---\n\"", "é\u2028", ""))))
        .isEqualTo(
            """
            "*":
              - "no"
              - "1e3"
              - "a: b\\n---\\n\\""
              - "é\\U00002028"
              - ""
            """);
  }
}
