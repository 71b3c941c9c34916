package dev.pgweir.testkit;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A real PostgreSQL server on loopback, without fsync. Most tests use {@link #shared()} with a
 * database and roles of their own; those that need to configure or stop a server use {@link
 * #builder()}. The server and its folder go away when it is closed, or however the JVM ends.
 */
public final class TestPostgres implements AutoCloseable {
  public static final String HOST = "127.0.0.1";

  /** The superuser, who logs in by SCRAM with {@link #PASSWORD}. */
  public static final String USER = "postgres";

  public static final String PASSWORD = "postgres-secret";

  /** Waits for the end of its input, which comes even if the JVM is killed, and then tidies up. */
  private static final String REAPER =
      """
      trap '' INT TERM HUP
      read -r _
      if read -r pid <"$1/data/postmaster.pid" && kill -QUIT "$pid"; then
        for _ in $(seq 400); do [ -e "$1/data/postmaster.pid" ] && sleep 0.02; done
      fi
      rm -rf "$1"
      """;

  private static final AtomicInteger NAMES = new AtomicInteger();
  private static @Nullable TestPostgres shared;

  private final Builder options;
  private final Binaries binaries;
  private final Path folder;
  private final Process reaper;
  private final int port;
  private @Nullable Process postmaster;

  /** How a private server differs from the default. */
  public static final class Builder {
    private final Map<String, String> settings = new LinkedHashMap<>();
    private final Map<String, String> files = new LinkedHashMap<>();
    private @Nullable Path bin;
    private int port;

    private Builder() {
      set("listen_addresses", HOST).set("max_connections", "300").set("shared_buffers", "32MB");
      set("fsync", "off").set("full_page_writes", "off").set("jit", "off");
      set("timezone", "UTC").set("max_prepared_transactions", "10");
      set("wal_level", "logical").set("wal_keep_size", "256MB");
      set("wal_retrieve_retry_interval", "100ms");
    }

    /** Sets a line of postgresql.conf. */
    public Builder set(String name, String value) {
      settings.put(name, value);
      return this;
    }

    /** Puts lines before the default pg_hba.conf, which asks everyone for SCRAM. */
    public Builder hba(String lines) {
      return file("pg_hba.conf", withDefaultHba(lines));
    }

    /** Writes a file of mode 600 into the data directory, where settings can name it. */
    public Builder file(String name, String content) {
      files.put(name, content);
      return this;
    }

    /** Turns TLS on, given PEM text. */
    public Builder tls(String certificateChain, String privateKey) {
      return file("server.crt", certificateChain).file("server.key", privateKey).set("ssl", "on");
    }

    /** Trusts client certificates from this authority, given as PEM text. */
    public Builder clientCa(String certificate) {
      return file("root.crt", certificate).set("ssl_ca_file", "root.crt");
    }

    /** Uses the programs in this folder, not the bundled ones, which lack LDAP, GSS and PAM. */
    public Builder binaries(Path bin) {
      this.bin = bin;
      return this;
    }

    /** Listens on this port instead of a free one. */
    public Builder port(int port) {
      this.port = port;
      return this;
    }

    public TestPostgres start() {
      return launch(null);
    }

    /** Starts a streaming standby from a copy of a running server, which it does not disturb. */
    public TestPostgres startStandbyOf(TestPostgres primary) {
      bin = primary.binaries.bin();
      return file("standby.signal", "").set("primary_conninfo", primary.conninfo()).launch(primary);
    }

    private TestPostgres launch(@Nullable TestPostgres primary) {
      try {
        TestPostgres postgres = new TestPostgres(this);
        if (primary == null) {
          copy(postgres.binaries.pristineData(), postgres.dataDirectory());
        } else {
          primary.backUpTo(postgres);
        }
        postgres.configure();
        postgres.start();
        return postgres;
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  private TestPostgres(Builder options) throws IOException {
    this.options = options;
    binaries = options.bin == null ? Binaries.bundled() : new Binaries(options.bin);
    port = options.port == 0 ? Ports.free() : options.port;
    folder = Files.createTempDirectory("pgweir-postgres");
    reaper =
        new ProcessBuilder("sh", "-c", REAPER, "reaper", folder.toString())
            .redirectErrorStream(true)
            .redirectOutput(Redirect.DISCARD)
            .start();
  }

  /** This JVM's common server. Never stop it or change its settings. */
  public static synchronized TestPostgres shared() {
    if (shared == null) {
      shared = builder().start();
    }
    return shared;
  }

  public static Builder builder() {
    return new Builder();
  }

  public int port() {
    return port;
  }

  public Path dataDirectory() {
    return folder.resolve("data");
  }

  /** Where its Unix socket is. */
  public Path socketDirectory() {
    return folder;
  }

  /** How libpq reaches it as the superuser. */
  public String conninfo() {
    return "host=%s port=%d user=%s password=%s".formatted(HOST, port, USER, PASSWORD);
  }

  public String jdbcUrl(String database) {
    return "jdbc:postgresql://%s:%d/%s".formatted(HOST, port, database);
  }

  /** A JDBC connection as the superuser. */
  public Connection connect(String database) throws SQLException {
    return DriverManager.getConnection(jdbcUrl(database), USER, PASSWORD);
  }

  /** A login as the superuser, to be adjusted or connected. */
  public Login login(String database) {
    return WireClient.to(port).user(USER).password(PASSWORD).database(database);
  }

  /** Runs SQL as the superuser, and returns the first value of its result, if any. */
  public @Nullable String sql(String database, String sql) {
    try (WireClient client = login(database).connect()) {
      return client.value(sql);
    }
  }

  public int majorVersion() {
    try {
      return Integer.parseInt(Files.readString(dataDirectory().resolve("PG_VERSION")).strip());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Creates an empty database in whose public schema anyone may create, and returns its name. */
  public String newDatabase() {
    String name = "db" + NAMES.incrementAndGet();
    sql("postgres", "CREATE DATABASE " + name + " TEMPLATE template0");
    sql(name, "GRANT ALL ON SCHEMA public TO PUBLIC");
    return name;
  }

  /** Creates an ordinary role that logs in by SCRAM, and returns its name. */
  public String newRole(String password) {
    String name = "role" + NAMES.incrementAndGet();
    sql("postgres", "CREATE ROLE " + name + " LOGIN PASSWORD " + quote(password));
    return name;
  }

  /** Changes a setting, which the server applies shortly after this returns. */
  public void set(String name, String value) {
    options.set(name, value);
    reload();
  }

  /** Replaces the lines before the default pg_hba.conf; they apply shortly after this returns. */
  public void hba(String lines) {
    options.hba(lines);
    reload();
  }

  /** Ends a standby's recovery, and waits until it takes writes. */
  public void promote() {
    options.files.remove("standby.signal");
    sql("postgres", "SELECT pg_promote()");
  }

  /**
   * Restarts a server as a standby of another, or as a stale one if their histories have parted.
   */
  public void follow(TestPostgres primary) {
    stop();
    options.file("standby.signal", "").set("primary_conninfo", primary.conninfo());
    configure();
    start();
  }

  /** Starts a stopped server on its old port, and waits until it takes connections. */
  public void start() {
    try {
      Process process =
          binaries
              .command("postgres", "-D", dataDirectory().toString())
              .redirectOutput(Redirect.appendTo(folder.resolve("log").toFile()))
              .start();
      postmaster = process;
      Instant deadline = Instant.now().plusSeconds(120);
      while (!isReady()) {
        if (!process.isAlive() || Instant.now().isAfter(deadline)) {
          throw new IllegalStateException("PostgreSQL did not start:\n" + log());
        }
        LockSupport.parkNanos(Duration.ofMillis(10).toNanos());
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A fast shutdown: each client is told 57P01. */
  public void stop() {
    end("INT");
  }

  /** A crash: clients get no error, and the next start recovers from the write-ahead log. */
  public void kill() {
    end("QUIT");
  }

  public void restart() {
    stop();
    start();
  }

  /** All that the server has logged. */
  public String log() {
    try {
      return Files.readString(folder.resolve("log"), ISO_8859_1);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    try {
      reaper.getOutputStream().close();
      reaper.onExit().join();
      postmaster = null;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void end(String signal) {
    if (postmaster != null) {
      signal(signal);
      postmaster.onExit().join();
      postmaster = null;
    }
  }

  private void reload() {
    configure();
    signal("HUP");
  }

  private void signal(String name) {
    try {
      if (postmaster != null) {
        Binaries.run(new ProcessBuilder("sh", "-c", "kill -" + name + " " + postmaster.pid()));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private boolean isReady() throws IOException {
    try {
      List<String> lines = Files.readAllLines(dataDirectory().resolve("postmaster.pid"));
      return lines.size() >= 8 && lines.get(7).matches("(ready|standby) *");
    } catch (NoSuchFileException _) {
      return false;
    }
  }

  private void configure() {
    options.settings.put("port", Integer.toString(port));
    options.settings.put("unix_socket_directories", folder.toString());
    write(
        "postgresql.conf",
        options.settings.entrySet().stream()
            .map(setting -> setting.getKey() + " = " + quote(setting.getValue()) + "\n")
            .collect(Collectors.joining()));
    options.files.forEach(this::write);
  }

  private void write(String name, String content) {
    try {
      Path file = Files.writeString(dataDirectory().resolve(name), content);
      Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void backUpTo(TestPostgres standby) throws IOException {
    boolean old = majorVersion() < 15;
    try (WireClient client = login("postgres").connect()) {
      client.run(
          old ? "SELECT pg_start_backup('', true, false)" : "SELECT pg_backup_start('', true)");
      copy(dataDirectory(), standby.dataDirectory());
      String stop = old ? "pg_stop_backup(false, false)" : "pg_backup_stop(false)";
      standby.write("backup_label", client.rows("SELECT labelfile FROM " + stop).getFirst());
    }
  }

  /** Copies a data directory that may be in use, so that files come and go meanwhile. */
  private static void copy(Path from, Path to) throws IOException {
    try {
      if (Files.isDirectory(from)) {
        Files.createDirectory(
            to, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        try (Stream<Path> children = Files.list(from)) {
          for (Path child : children.toList()) {
            if (!from.endsWith("pg_replslot") && !child.endsWith("postmaster.pid")) {
              copy(child, to.resolve(child.getFileName()));
            }
          }
        }
      } else {
        Files.copy(from, to);
      }
    } catch (NoSuchFileException _) {
      // Recovery replays whatever removed it.
    }
  }

  private static String withDefaultHba(String lines) {
    return lines
        + """

        local all all scram-sha-256
        host all all 127.0.0.0/8 scram-sha-256
        host all all ::1/128 scram-sha-256
        host replication all 127.0.0.0/8 scram-sha-256
        """;
  }

  private static String quote(String text) {
    return "'" + text.replace("'", "''") + "'";
  }
}
