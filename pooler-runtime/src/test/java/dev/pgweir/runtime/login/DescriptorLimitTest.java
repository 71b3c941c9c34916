package dev.pgweir.runtime.login;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.pgweir.testkit.Login;
import dev.pgweir.testkit.Ports;
import dev.pgweir.testkit.ServerError;
import dev.pgweir.testkit.TestPostgres;
import dev.pgweir.testkit.WireClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DescriptorLimitTest {
  private static final int LIMIT = 400;

  @Test
  void whenDescriptorsRunOutNewClientsAreToldSoAndOldOnesStillGetServers(@TempDir Path folder)
      throws Exception {
    var postgres = TestPostgres.shared();
    int port = Ports.free();
    Files.writeString(folder.resolve("users"), "\"postgres\" \"" + TestPostgres.PASSWORD + "\"");
    Path ini =
        Files.writeString(
            folder.resolve("pgweir.ini"),
            """
            [databases]
            * = host=127.0.0.1 port=%d
            [pgbouncer]
            listen_addr = 127.0.0.1
            listen_port = %d
            unix_socket_dir =
            auth_file = %s
            pool_mode = transaction
            """
                .formatted(postgres.port(), port, folder.resolve("users")));
    Process pooler =
        new ProcessBuilder(
                "sh",
                "-c",
                "ulimit -n " + LIMIT + " && exec \"$@\"",
                "sh",
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "--enable-native-access=ALL-UNNAMED",
                "-cp",
                System.getProperty("java.class.path"),
                "dev.pgweir.runtime.cli.Main",
                ini.toString())
            .redirectErrorStream(true)
            .redirectOutput(folder.resolve("log").toFile())
            .start();
    Login login = postgres.login("postgres").port(port);
    var patiently = await().atMost(Duration.ofSeconds(60)).ignoreExceptions();
    var clients = new ArrayList<WireClient>();
    try {
      patiently.until(() -> clients.add(login.connect()));
      ServerError refusal = null;
      while (refusal == null && clients.size() < LIMIT) {
        try {
          clients.add(login.connect());
        } catch (ServerError e) {
          refusal = e;
        }
      }
      assertThat(refusal).hasMessageContaining("53300").hasMessageContaining("file descriptors");

      for (WireClient client : clients.subList(0, 10)) {
        assertThat(client.value("BEGIN; SELECT 1")).isEqualTo("1");
      }
      clients.forEach(WireClient::close);
      patiently.until(() -> clients.add(login.connect()));
    } finally {
      clients.forEach(WireClient::close);
      pooler.destroyForcibly().waitFor();
    }
  }
}
