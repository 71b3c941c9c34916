package dev.pgweir.runtime.console;

import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.runtime.pool.PoolView;
import dev.pgweir.runtime.pool.PoolView.Connection;
import dev.pgweir.runtime.pool.Pools;
import io.netty.util.NetUtil;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The SHOW commands that have a row for each connection. */
record SocketTables(Pools pools, Supplier<List<PoolView.Client>> consoleClients) {
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss 'UTC'", Locale.ROOT)
          .withZone(ZoneOffset.UTC);

  private record Row(
      boolean client,
      String database,
      String user,
      Connection socket,
      long waitNanos,
      int processId,
      boolean closeNeeded) {
    static Row of(String database, PoolView.Client client) {
      return new Row(
          true, database, client.user(), client.connection(), client.waitNanos(), 0, false);
    }
  }

  void addTo(Map<String, Command> tables) {
    tables.put("CLIENTS", sockets(Row::client).command());
    tables.put("SERVERS", sockets(row -> !row.client).command());
    tables.put("SOCKETS", withBuffers(sockets(_ -> true)));
    tables.put(
        "ACTIVE_SOCKETS",
        withBuffers(sockets(row -> !List.of("idle", "used").contains(row.socket.state()))));
    tables.put(
        "PINS",
        Table.of(() -> rows(row -> !row.client && !row.socket.pins().isEmpty()))
            .text("database", Row::database)
            .text("user", Row::user)
            .number("client_id", Column.Type.INT8, row -> row.socket.link())
            .number("server_id", Column.Type.INT8, row -> row.socket.id())
            .integer("remote_pid", Row::processId)
            .text("application_name", row -> row.socket.applicationName())
            .text("request_time", row -> TIME.format(row.socket.lastRequest()))
            .text("reasons", row -> String.join(",", row.socket.pins()))
            .command());
    tables.put(
        "FDS",
        Table.of(List::of)
            .zeros("fd")
            .blanks("task", "user", "database", "addr")
            .zeros("port")
            .number("cancel", Column.Type.INT8, _ -> 0)
            .zeros("link")
            .blanks("client_encoding", "std_strings", "datestyle", "timezone", "password")
            .command());
  }

  private Table<Row> sockets(Predicate<Row> wanted) {
    return Table.of(() -> rows(wanted))
        .text("type", row -> row.client ? "C" : "S")
        .text("user", Row::user)
        .text("database", Row::database)
        .text("replication", row -> row.socket.replication())
        .text("state", row -> row.socket.state())
        .text("addr", row -> address(row.socket.remote()))
        .integer("port", row -> port(row.socket.remote()))
        .text("local_addr", row -> address(row.socket.local()))
        .integer("local_port", row -> port(row.socket.local()))
        .text("connect_time", row -> TIME.format(row.socket.connected()))
        .text("request_time", row -> TIME.format(row.socket.lastRequest()))
        .integer("wait", row -> row.waitNanos / 1_000_000_000)
        .integer("wait_us", row -> row.waitNanos / 1000 % 1_000_000)
        .integer("close_needed", row -> row.closeNeeded ? 1 : 0)
        .text("ptr", row -> pointer(row.socket.id()))
        .text("link", row -> row.socket.link() == 0 ? "" : pointer(row.socket.link()))
        .integer("remote_pid", Row::processId)
        .text("tls", row -> row.socket.tls())
        .text("application_name", row -> row.socket.applicationName())
        .integer("prepared_statements", row -> row.socket.preparedStatements())
        // PgBouncer's is an int4, which a busy pooler outgrows, and KILL_CLIENT needs the true id.
        .number("id", Column.Type.INT8, row -> row.socket.id());
  }

  private static Command withBuffers(Table<Row> table) {
    return table
        .zeros(
            "recv_pos",
            "pkt_pos",
            "pkt_remain",
            "send_pos",
            "send_remain",
            "pkt_avail",
            "send_avail")
        .command();
  }

  private List<Row> rows(Predicate<Row> wanted) {
    var rows = new ArrayList<Row>();
    for (PoolView pool : pools.snapshot(true).join()) {
      pool.clients().forEach(client -> rows.add(Row.of(pool.database(), client)));
      pool.servers()
          .forEach(server ->
              rows.add(
                  new Row(
                      false,
                      pool.database(),
                      pool.user(),
                      server.connection(),
                      0,
                      server.processId(),
                      server.closeNeeded())));
    }
    consoleClients.get().forEach(client -> rows.add(Row.of(PoolerConfig.CONSOLE, client)));
    return rows.stream().filter(wanted).toList();
  }

  private static String pointer(long id) {
    return "0x" + Long.toHexString(id);
  }

  private static String address(@Nullable SocketAddress address) {
    return address instanceof InetSocketAddress inet
        ? NetUtil.toAddressString(inet.getAddress())
        : "unix";
  }

  private static int port(@Nullable SocketAddress address) {
    return address instanceof InetSocketAddress inet ? inet.getPort() : 0;
  }
}
