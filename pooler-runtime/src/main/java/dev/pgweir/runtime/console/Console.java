package dev.pgweir.runtime.console;

import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.UserOverrides;
import dev.pgweir.runtime.hosts.Topology;
import dev.pgweir.runtime.ini.LiveConfig;
import dev.pgweir.runtime.metrics.Stat;
import dev.pgweir.runtime.metrics.Statistics;
import dev.pgweir.runtime.net.Peer;
import dev.pgweir.runtime.pool.PoolView;
import dev.pgweir.runtime.pool.Pools;
import dev.pgweir.runtime.session.Admitted;
import dev.pgweir.runtime.session.Sessions;
import dev.pgweir.runtime.wire.Backend;
import dev.pgweir.runtime.wire.PgError;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/** The pgbouncer database: its tables, and the clients that are connected to it. */
public final class Console {
  /** What SHOW answers for the parameters that drivers ask about. */
  static final Map<String, String> PARAMETERS =
      Map.of(
          "client_encoding", "UTF8",
          "datestyle", "ISO",
          "default_transaction_isolation", "read committed",
          "standard_conforming_strings", "on",
          "timezone", "GMT");

  private static final Map<String, String> GREETING =
      Map.of(
          "server_version", Version.PGBOUNCER + "/bouncer",
          "client_encoding", "UTF8",
          "server_encoding", "UTF8",
          "DateStyle", "ISO",
          "TimeZone", "GMT",
          "integer_datetimes", "on",
          "standard_conforming_strings", "on",
          "is_superuser", "on");

  /** Console clients are outside max_client_conn, so that a full pooler can still be looked at. */
  private static final int MAX_READERS = 500;

  private final Pools pools;
  private final Statistics statistics;
  private final Commands commands;
  private final Map<Long, ConsoleClient> clients = new ConcurrentSkipListMap<>();

  public Console(
      LiveConfig config,
      Pools pools,
      Sessions sessions,
      Topology topology,
      Statistics statistics,
      Operations operations,
      IntSupplier pendingLogins) {
    this.pools = pools;
    this.statistics = statistics;
    var tables = new TreeMap<String, Command>();
    var poolTables = new PoolTables(pools, sessions, this::views);
    poolTables.addTo(tables);
    new SocketTables(pools, this::views).addTo(tables);
    new StatsTables(statistics).addTo(tables);
    new ProcessTables(config, pools, topology, poolTables, pendingLogins).addTo(tables);
    commands = new Commands(tables, operations, this::kill);
  }

  /** Takes over a client that may use the console. It is called on the channel's loop. */
  public void open(Channel channel, Admitted admitted, boolean admin, ByteBuf unread) {
    String user = admitted.startup().user();
    var client =
        new ConsoleClient(
            pools.nextId(),
            channel,
            admitted.startup(),
            admitted.remote(),
            Peer.describeTls(channel));
    PgError refusal = admit(client, admin);
    if (refusal != null) {
      unread.release();
      client.end(refusal);
      return;
    }
    channel.closeFuture().addListener(_ -> clients.remove(client.id));
    statistics.countInConsole(Stat.CLIENT_LOGIN_COUNT);
    ByteBuf greeting = channel.alloc().buffer();
    GREETING.forEach((name, value) -> Backend.parameterStatus(greeting, name, value));
    channel.writeAndFlush(
        Backend.readyForQuery(Backend.backendKeyData(greeting, 0, new byte[4]), 'I'));
    client.start(
        (statement, text) -> {
          statistics.countInConsole(Stat.XACT_COUNT);
          statistics.countInConsole(Stat.QUERY_COUNT);
          return OldExporter.adapt(commands.parse(statement, user, admin), text, client.startup);
        },
        unread);
  }

  /** An administrator always gets in. */
  private synchronized @Nullable PgError admit(ConsoleClient client, boolean admin) {
    PoolerConfig config = pools.config();
    String user = client.startup.user();
    UserOverrides own = config.users().get(user);
    int forUser =
        own != null && own.maxUserClientConnections() != null
            ? own.maxUserClientConnections()
            : config.limits().maxUserClientConnections();
    int forDatabase = config.limits().maxDbClientConnections();
    if (!admin) {
      if (clients.size() >= MAX_READERS) {
        return PgError.fatal("53300", "the console has " + MAX_READERS + " clients already");
      } else if (forDatabase > 0 && clients.size() >= forDatabase) {
        return PgError.fatal("53300", "client connections exceeded (max_db_client_connections)");
      } else if (forUser > 0
          && clients.values().stream().filter(other -> other.startup.user().equals(user)).count()
              >= forUser) {
        return PgError.fatal("53300", "client connections exceeded (max_user_client_connections)");
      }
    }
    clients.put(client.id, client);
    return null;
  }

  private List<PoolView.Client> views() {
    return clients.values().stream().map(ConsoleClient::view).toList();
  }

  private boolean kill(long id) {
    ConsoleClient client = clients.remove(id);
    if (client != null) {
      client.end(Operations.KILLED);
    }
    return client != null;
  }
}
