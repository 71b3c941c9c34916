package dev.pgweir.runtime.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.api.settings.SettingsModule;
import dev.pgweir.runtime.Pooler;
import dev.pgweir.runtime.control.ConfigJson;
import dev.pgweir.runtime.ini.IniConfig;
import dev.pgweir.runtime.log.Log;
import dev.pgweir.runtime.wire.Frontend;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.Base64;
import java.util.Map;
import java.util.UUID;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;

/**
 * The run from which the build makes the JVM's ahead-of-time cache: what it loads, a real start
 * finds ready. There is no PostgreSQL at hand, so one pooler is put in front of another's console.
 */
final class Rehearsal {
  private static final String COMMON =
      """
      [pgbouncer]
      listen_addr = 127.0.0.1
      listen_port = 0
      unix_socket_dir =
      admin_users = rehearsal
      server_reset_query =
      """;

  private Rehearsal() {}

  public static void main(String[] arguments) throws Exception {
    Log.useFlags(true, 0);
    Main.commandLine().parseArgs("-q", "rehearsal.ini");
    Posix.onSignal("USR1", () -> {});
    Posix.exitOnQuit();
    rehearse();
    loadOwnClasses();
  }

  /** Those that only real traffic would load. */
  private static void loadOwnClasses() throws IOException, ClassNotFoundException {
    try (var jar = new JarFile(System.getProperty("java.class.path"))) {
      for (String name :
          jar.stream()
              .map(JarEntry::getName)
              .filter(name -> name.matches("[^-]*\\.class"))
              .toList()) {
        Class.forName(
            name.replaceFirst("\\.class$", "").replace('/', '.'),
            false,
            Rehearsal.class.getClassLoader());
      }
    }
  }

  /** Returns the types of the messages that a client of a pool got, and one of the console. */
  static String rehearse() throws Exception {
    String password = UUID.randomUUID().toString();
    PoolerConfig config =
        Settings.with(
            withCertificate(read("").config(), password),
            "auth.users",
            Map.of("rehearsal", password));
    String json = SettingsModule.mapper().writeValueAsString(config);
    String entry =
        "auth_type = any\n[databases]\n* = host=127.0.0.1 dbname=pgbouncer user=rehearsal password="
            + password
            + " port=";
    try (Pooler back = Pooler.start(ConfigJson.read(json, PoolerConfig.class));
        Pooler front = Pooler.start(read(entry + back.port()))) {
      // The console refuses the engine's first query, but by then a server has logged in over TLS.
      return query(front.port(), "through") + " " + query(front.port(), PoolerConfig.CONSOLE);
    }
  }

  private static PoolerConfig withCertificate(PoolerConfig config, String password)
      throws Exception {
    Path folder = Files.createTempDirectory("pgweir-rehearsal");
    Path file = folder.resolve("keys.p12");
    try {
      String keytool = System.getProperty("java.home") + "/bin/keytool";
      new ProcessBuilder(
              keytool,
              "-genkeypair",
              "-keyalg",
              "EC",
              "-dname",
              "CN=rehearsal",
              "-keystore",
              file.toString(),
              "-storepass",
              password)
          .start()
          .waitFor();
      KeyStore keys = KeyStore.getInstance(file.toFile(), password.toCharArray());
      String cert = pem("CERTIFICATE", keys.getCertificate("mykey").getEncoded());
      String key = pem("PRIVATE KEY", keys.getKey("mykey", password.toCharArray()).getEncoded());
      return Settings.with(Settings.with(config, "clientTls.cert", cert), "clientTls.key", key);
    } finally {
      Files.deleteIfExists(file);
      Files.delete(folder);
    }
  }

  private static String pem(String kind, byte[] der) {
    return "-----BEGIN %s-----\n%s\n-----END %1$s-----\n"
        .formatted(kind, Base64.getMimeEncoder().encodeToString(der));
  }

  private static IniConfig read(String more) {
    return IniConfig.of(Path.of("rehearsal.ini"), COMMON + more);
  }

  private static String query(int port, String database) throws IOException {
    byte[] parameters = ("user\0rehearsal\0database\0" + database + "\0\0").getBytes(UTF_8);
    ByteBuf out =
        Unpooled.buffer().writeInt(8 + parameters.length).writeInt(3 << 16).writeBytes(parameters);
    Frontend.query(out, "SHOW POOLS");
    try (var socket = new Socket(InetAddress.ofLiteral("127.0.0.1"), port)) {
      socket.setSoTimeout(60_000);
      out.readBytes(socket.getOutputStream(), out.readableBytes());
      var in = new DataInputStream(socket.getInputStream());
      var types = new StringBuilder();
      while (types.indexOf("E") < 0 && types.indexOf("Z") == types.lastIndexOf("Z")) {
        types.append((char) in.readByte());
        in.skipNBytes(in.readInt() - Integer.BYTES);
      }
      return types.toString();
    }
  }
}
