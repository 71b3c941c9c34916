package dev.pgweir.runtime.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.pgweir.testkit.Login;
import dev.pgweir.testkit.Ports;
import dev.pgweir.testkit.Request;
import dev.pgweir.testkit.TestPostgres;
import dev.pgweir.testkit.WireClient;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.jar.Attributes;
import java.util.jar.JarOutputStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs the real launcher and its JVM flags over the compiled classes, with a cache that is no good.
 */
class LauncherTest {
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  private final TestPostgres postgres = TestPostgres.shared();
  private final int port = Ports.free();
  private final List<ProcessHandle> started = new ArrayList<>();
  @TempDir Path folder;
  private Path ini;

  @BeforeEach
  void install() throws IOException {
    Path home = folder.resolve("any folder");
    for (String file : List.of("bin/pgweir", "lib/jvm.options")) {
      Files.createDirectories(home.resolve(file).getParent());
      Files.copy(Path.of("src/dist", file), home.resolve(file));
    }
    Files.createSymbolicLink(folder.resolve("pgweir"), home.resolve("bin/pgweir"));
    Files.writeString(home.resolve("lib/pgweir.aot"), "made by another JVM");
    var manifest = new java.util.jar.Manifest();
    manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
    manifest.getMainAttributes().put(Attributes.Name.MAIN_CLASS, Main.class.getName());
    manifest
        .getMainAttributes()
        .put(
            Attributes.Name.CLASS_PATH,
            Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .map(entry -> Path.of(entry).toUri().toString())
                .collect(joining(" ")));
    new JarOutputStream(Files.newOutputStream(home.resolve("lib/pgweir.jar")), manifest).close();
    Files.writeString(
        folder.resolve("users.txt"), "\"postgres\" \"" + TestPostgres.PASSWORD + "\"");
    ini =
        Files.writeString(
            folder.resolve("pgbouncer.ini"),
            """
            [databases]
            * = host=127.0.0.1 port=%d
            [pgbouncer]
            listen_addr = 127.0.0.1
            listen_port = %d
            unix_socket_dir =
            pool_mode = transaction
            auth_file = users.txt
            admin_users = postgres
            pidfile = pid
            logfile = log
            """
                .formatted(postgres.port(), port));
  }

  @AfterEach
  void endProcesses() {
    started.forEach(ProcessHandle::destroyForcibly);
  }

  private Process launch(String... arguments) throws IOException {
    // As `nohup pgweir &` starts it.
    var shell = Stream.of("sh", "-c", "trap '' HUP INT; exec \"$0\" \"$@\"", folder + "/pgweir");
    var builder = new ProcessBuilder(Stream.concat(shell, Stream.of(arguments)).toList());
    builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
    builder.environment().put("PGWEIR_JAVA_OPTS", "-XX:TieredStopAtLevel=1");
    builder.environment().remove("JAVA_TOOL_OPTIONS");
    builder.environment().remove("NOTIFY_SOCKET");
    Process process =
        builder
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(folder.resolve("output").toFile())
            .start();
    started.add(process.toHandle());
    return process;
  }

  private Process serve() throws IOException {
    Process process = launch("-q", "pgbouncer.ini");
    until(() -> pid() == process.pid());
    return process;
  }

  private long pid() {
    return new PidFile(folder + "/pid").read();
  }

  private void signal(String name, long pid) throws Exception {
    assertThat(new ProcessBuilder("sh", "-c", "kill -s " + name + " " + pid).start().waitFor())
        .isZero();
  }

  private static int exitOf(Process process) throws InterruptedException {
    assertThat(process.waitFor(PATIENCE)).as("has exited").isTrue();
    return process.exitValue();
  }

  private static void until(Callable<Boolean> condition) {
    await().atMost(PATIENCE).until(condition);
  }

  private Login login(String database) {
    return postgres.login(database).port(port);
  }

  @Test
  void signalsReloadPauseResumeAndThenWaitForClients() throws Exception {
    Process pooler = serve();
    try (WireClient console = login("pgbouncer").connect();
        WireClient client = login("postgres").connect()) {
      Files.writeString(ini, "default_pool_size = 3\n", StandardOpenOption.APPEND);
      signal("HUP", pooler.pid());
      until(() -> console.rows("SHOW CONFIG").contains("default_pool_size|3|20|yes"));
      signal("USR1", pooler.pid());
      until(() -> console.rows("SHOW STATE").contains("paused|yes"));
      signal("USR2", pooler.pid());
      until(() -> console.rows("SHOW STATE").contains("paused|no"));
      signal("TERM", pooler.pid());
      until(() -> Files.readString(folder.resolve("log")).contains("once all clients have left"));
      assertThatThrownBy(() -> login("postgres").connect()).hasMessageContaining("refused");
      assertThat(client.value("SELECT 1")).isEqualTo("1");
    }
    assertThat(exitOf(pooler)).isZero();
    assertThat(folder.resolve("pid")).doesNotExist();
    assertThat(folder.resolve("output")).isEmptyFile();
  }

  @Test
  void aSecondProcessIsRefusedAndQuitExitsAtOnce() throws Exception {
    Process pooler = serve();
    assertThat(exitOf(launch("pgbouncer.ini"))).isOne();
    assertThat(folder.resolve("output")).content().contains("names process " + pooler.pid());
    signal("QUIT", pooler.pid());
    assertThat(exitOf(pooler)).isEqualTo(3);
  }

  @Test
  void aDaemonListensWhenItsStarterReturnsAndFinishesTransactionsBeforeItExits() throws Exception {
    assertThat(exitOf(launch("-d", "pgbouncer.ini"))).isZero();
    started.add(ProcessHandle.of(pid()).orElseThrow());
    try (WireClient client = login("postgres").connect();
        WireClient late = login("postgres").connect();
        WireClient console = login("pgbouncer").connect()) {
      client.run("BEGIN; SELECT 1");
      signal("INT", pid());
      until(() -> console.rows("SHOW STATE").contains("paused|yes"));
      late.send(Request.query("SELECT 1"));
      assertThat(late.readUntilClosed().getLast().sqlState()).isEqualTo("57P01");
      assertThat(client.isSilentFor(Duration.ofMillis(300))).isTrue();
      client.run("COMMIT");
      assertThat(client.readUntilClosed().getLast().sqlState()).isEqualTo("57P01");
    }
    until(() -> pid() == 0);
  }
}
