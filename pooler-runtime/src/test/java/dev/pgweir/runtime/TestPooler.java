package dev.pgweir.runtime;

import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.UserList;
import dev.pgweir.runtime.ini.IniConfig;
import dev.pgweir.runtime.pool.Pools;
import dev.pgweir.runtime.session.Sessions;
import dev.pgweir.testkit.Login;
import dev.pgweir.testkit.TestPostgres;
import dev.pgweir.testkit.WireClient;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A pooler in this JVM, on a free loopback port, from the text of an ini file. Unless that text
 * says otherwise it has one event loop and no Unix socket, and the superuser of {@link
 * TestPostgres} is in its user list and may use its console. Relative paths lead to {@link
 * #folder}.
 */
public final class TestPooler implements AutoCloseable {
  private static final String PREAMBLE =
      """
      [pgbouncer]
      listen_addr = 127.0.0.1
      listen_port = 0
      unix_socket_dir =
      event_loops = 1
      auth_file = userlist.txt
      admin_users = postgres
      """;

  private final Path folder;
  private final Pooler pooler;

  public static TestPooler start(String ini) {
    return start(ini, Map.of(TestPostgres.USER, TestPostgres.PASSWORD));
  }

  /** The same, with these users and secrets as the user list. */
  public static TestPooler start(String ini, Map<String, String> users) {
    return new TestPooler(ini, users);
  }

  /** An ini that passes every name on to a server. It ends in [pgbouncer], with these lines. */
  public static String ini(TestPostgres postgres, String... settings) {
    return "[databases]\n* = host=%s port=%d\n[pgbouncer]\n%s\n"
        .formatted(TestPostgres.HOST, postgres.port(), String.join("\n", settings));
  }

  private TestPooler(String ini, Map<String, String> users) {
    try {
      folder = Files.createTempDirectory("pgweir");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    try {
      write("userlist.txt", UserList.format(users));
      pooler = Pooler.start(IniConfig.read(writeIni(ini)));
    } catch (RuntimeException e) {
      deleteFolder();
      throw e;
    }
  }

  /** Saves another ini and reloads. A bad one throws IllegalArgumentException. */
  public void reconfigure(String ini) {
    writeIni(ini);
    pooler.liveConfig().reload();
  }

  /** Saves another ini, and does not reload. */
  public Path writeIni(String ini) {
    return write("pgbouncer.ini", PREAMBLE + ini);
  }

  /** Saves a file beside the ini. */
  public Path write(String name, String content) {
    try {
      return Files.writeString(folder.resolve(name), content);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A login as the superuser, to be adjusted or connected. */
  public Login login(String database) {
    return WireClient.to(port())
        .user(TestPostgres.USER)
        .password(TestPostgres.PASSWORD)
        .database(database);
  }

  /** A new connection to the console, as an administrator. */
  public WireClient console() {
    return login(PoolerConfig.CONSOLE).connect();
  }

  public String jdbcUrl(String database) {
    return "jdbc:postgresql://127.0.0.1:" + port() + "/" + database;
  }

  public int port() {
    return pooler.port();
  }

  public Path folder() {
    return folder;
  }

  public Pooler pooler() {
    return pooler;
  }

  public PoolerConfig config() {
    return pooler.config();
  }

  public Pools pools() {
    return pooler.pools();
  }

  public Sessions sessions() {
    return pooler.sessions();
  }

  @Override
  public void close() {
    pooler.close();
    deleteFolder();
  }

  private void deleteFolder() {
    try (Stream<Path> files = Files.exists(folder) ? Files.walk(folder) : Stream.of()) {
      for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(file);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
