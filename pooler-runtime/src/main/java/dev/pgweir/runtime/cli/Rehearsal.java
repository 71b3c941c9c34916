package dev.pgweir.runtime.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.api.settings.SettingsModule;
import dev.pgweir.runtime.Pooler;
import dev.pgweir.runtime.control.ConfigJson;
import dev.pgweir.runtime.ini.IniConfig;
import dev.pgweir.runtime.log.Log;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.Frontend;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Path;
import java.util.Map;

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

  public static void main(String[] arguments) throws IOException {
    Log.useFlags(true, 0);
    Main.commandLine().parseArgs("-q", "rehearsal.ini");
    Posix.onSignal("USR1", () -> {});
    Posix.exitOnQuit();
    PoolerConfig config = Settings.with(read("").config(), "auth.users", Map.of("rehearsal", "rehearsal"));
    String json = SettingsModule.mapper().writeValueAsString(config);
    try (Pooler back = Pooler.start(ConfigJson.read(json, PoolerConfig.class));
        Pooler front =
            Pooler.start(
                read("auth_type = any\n[databases]\n* = host=127.0.0.1 dbname=pgbouncer user=rehearsal password=rehearsal port=" + back.port()))) {
      for (int i = 0; i < 3; i++) {
        query(front.port(), "through");
        query(front.port(), PoolerConfig.CONSOLE);
      }
    }
  }

  private static IniConfig read(String more) {
    return IniConfig.of(Path.of("rehearsal.ini"), COMMON + more);
  }

  private static void query(int port, String database) throws IOException {
    byte[] parameters = ("user\0rehearsal\0database\0" + database + "\0\0").getBytes(UTF_8);
    ByteBuf out = Unpooled.buffer().writeInt(8 + parameters.length).writeInt(3 << 16).writeBytes(parameters);
    Frontend.query(out, "SHOW POOLS");
    try (var socket = new Socket(InetAddress.getByName("127.0.0.1"), port)) {
      socket.setSoTimeout(60_000);
      out.readBytes(socket.getOutputStream(), out.readableBytes());
      var in = new DataInputStream(socket.getInputStream());
      for (int ready = 0; ready < 2; ) {
        byte type = in.readByte();
        byte[] body = in.readNBytes(in.readInt() - Integer.BYTES);
        if (type == 'E') {
          throw new IOException(PgError.read(Unpooled.wrappedBuffer(body)).toString());
        }
        ready += type == 'Z' ? 1 : 0;
      }
    }
  }
}
