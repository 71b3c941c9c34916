package dev.pgweir.runtime.console;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.summingInt;

import dev.pgweir.api.control.Database;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.DatabaseOverrides;
import dev.pgweir.api.settings.Host;
import dev.pgweir.api.settings.Limits;
import dev.pgweir.api.settings.PoolMode;
import dev.pgweir.api.settings.Setting;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.api.settings.UserOverrides;
import dev.pgweir.runtime.pool.PoolView;
import dev.pgweir.runtime.pool.PoolView.Counts;
import dev.pgweir.runtime.pool.Pools;
import dev.pgweir.runtime.session.Sessions;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The SHOW commands that count by pool, database or user. The console counts as one of each. */
record PoolTables(Pools pools, Sessions sessions, Supplier<List<PoolView.Client>> consoleClients) {
  private static final String CONSOLE = PoolerConfig.CONSOLE;

  private record PoolRow(
      String database, String user, Counts counts, long maxWaitNanos, PoolMode mode) {}

  private record DatabaseRow(
      String name, Database entry, PoolerConfig config, int servers, int clients) {
    int limit(Function<DatabaseOverrides, @Nullable Integer> own, ToIntFunction<Limits> global) {
      return requireNonNullElse(own.apply(entry.overrides()), global.applyAsInt(config.limits()));
    }
  }

  private record UserRow(String name, UserOverrides own, Limits limits, int servers, int clients) {}

  void addTo(Map<String, Command> tables) {
    tables.put(
        "POOLS",
        Table.of(this::poolRows)
            .text("database", PoolRow::database)
            .text("user", PoolRow::user)
            .integer("cl_active", row -> Math.max(0, row.counts.clients() - row.counts.waiting()))
            .integer("cl_waiting", row -> row.counts.waiting())
            .zeros("cl_active_cancel_req", "cl_waiting_cancel_req")
            .integer("sv_active", row -> Math.max(0, row.counts.active() - row.counts.cancelling()))
            .zeros("sv_active_cancel")
            .integer("sv_being_canceled", row -> row.counts.cancelling())
            .integer("sv_idle", row -> row.counts.idle() - row.counts.used())
            .integer("sv_used", row -> row.counts.used())
            .integer("sv_tested", row -> row.counts.tidying())
            .integer("sv_login", row -> row.counts.opening())
            .integer("maxwait", row -> row.maxWaitNanos / 1_000_000_000)
            .integer("maxwait_us", row -> row.maxWaitNanos / 1000 % 1_000_000)
            .text("pool_mode", row -> Setting.spell(row.mode))
            .text("load_balance_hosts", row -> balance(pools.config().database(row.database)))
            .command());
    tables.put(
        "DATABASES",
        Table.of(this::databaseRows)
            .text("name", DatabaseRow::name)
            .text(
                "host",
                row ->
                    row.entry.hosts().isEmpty()
                        ? null
                        : row.entry.hosts().stream().map(Host::host).collect(joining(",")))
            .integer(
                "port",
                row ->
                    row.entry.hosts().isEmpty()
                        ? row.config.listening().listenPort()
                        : row.entry.hosts().getFirst().port())
            .text("database", row -> row.entry.dbname().isEmpty() ? row.name : row.entry.dbname())
            .text("force_user", row -> row.entry.user().isEmpty() ? null : row.entry.user())
            .integer(
                "pool_size", row -> row.limit(DatabaseOverrides::poolSize, Limits::defaultPoolSize))
            .integer(
                "min_pool_size",
                row -> row.limit(DatabaseOverrides::minPoolSize, Limits::minPoolSize))
            .integer(
                "reserve_pool_size",
                row -> row.limit(DatabaseOverrides::reservePoolSize, Limits::reservePoolSize))
            .integer(
                "server_lifetime",
                row ->
                    requireNonNullElse(
                        row.entry.overrides().serverLifetime(),
                        row.config.timeouts().serverLifetime()))
            .text("pool_mode", row -> spell(row.entry.overrides().poolMode()))
            .text("load_balance_hosts", row -> balance(row.entry))
            .integer(
                "max_connections",
                row -> row.limit(DatabaseOverrides::maxDbConnections, Limits::maxDbConnections))
            .integer("current_connections", DatabaseRow::servers)
            .integer(
                "max_client_connections",
                row ->
                    row.limit(
                        DatabaseOverrides::maxDbClientConnections, Limits::maxDbClientConnections))
            .integer("current_client_connections", DatabaseRow::clients)
            .integer("paused", row -> !row.name.equals(CONSOLE) && pools.isPaused(row.name) ? 1 : 0)
            .integer("disabled", row -> pools.isDisabled(row.name) ? 1 : 0)
            .command());
    tables.put(
        "USERS",
        Table.of(this::userRows)
            .text("name", UserRow::name)
            .text("pool_size", row -> requireNonNullElse(spell(row.own.poolSize()), ""))
            .text(
                "reserve_pool_size",
                row -> requireNonNullElse(spell(row.own.reservePoolSize()), ""))
            .text("pool_mode", row -> spell(row.own.poolMode()))
            .integer(
                "max_user_connections",
                row ->
                    requireNonNullElse(
                        row.own.maxUserConnections(), row.limits.maxUserConnections()))
            .integer("current_connections", UserRow::servers)
            .integer(
                "max_user_client_connections",
                row ->
                    requireNonNullElse(
                        row.own.maxUserClientConnections(), row.limits.maxUserClientConnections()))
            .integer("current_client_connections", UserRow::clients)
            .command());
  }

  /** The rows of SHOW LISTS that these tables know. */
  Map<String, Integer> lists() {
    List<PoolRow> rows = poolRows();
    var lists = new LinkedHashMap<String, Integer>();
    lists.put("databases", databaseRows().size());
    lists.put("users", userRows().size());
    lists.put("pools", rows.size());
    lists.put("used_clients", rows.stream().mapToInt(row -> row.counts.clients()).sum());
    lists.put("used_servers", rows.stream().mapToInt(row -> row.counts.servers()).sum());
    return lists;
  }

  private List<PoolRow> poolRows() {
    var rows = new ArrayList<PoolRow>();
    pools
        .snapshot(false)
        .join()
        .forEach(pool ->
            rows.add(
                new PoolRow(
                    pool.database(),
                    pool.user(),
                    pool.counts(),
                    pool.maxWaitNanos(),
                    pool.mode())));
    Counts counts =
        Settings.with(Settings.defaults(Counts.class), "clients", consoleClients.get().size());
    rows.add(new PoolRow(CONSOLE, CONSOLE, counts, 0, PoolMode.STATEMENT));
    rows.sort(Comparator.comparing(PoolRow::database));
    return rows;
  }

  /** The listed entries, and the names that clients have reached through the fallback. */
  private List<DatabaseRow> databaseRows() {
    PoolerConfig config = pools.config();
    List<PoolRow> rows = poolRows();
    Map<String, Integer> servers =
        rows.stream()
            .collect(groupingBy(PoolRow::database, summingInt(row -> row.counts.servers())));
    Map<String, Integer> clients =
        rows.stream()
            .collect(groupingBy(PoolRow::database, summingInt(row -> row.counts.clients())));
    Database console =
        Settings.with(
            Settings.with(Settings.defaults(Database.class), "user", CONSOLE),
            "overrides.poolMode",
            PoolMode.STATEMENT);
    var names = new TreeSet<>(config.databases().keySet());
    names.addAll(servers.keySet());
    names.removeIf(name ->
        name.equals(PoolerConfig.FALLBACK)
            || (!name.equals(CONSOLE) && config.database(name) == null));
    return names.stream()
        .map(name ->
            new DatabaseRow(
                name,
                name.equals(CONSOLE) ? console : requireNonNull(config.database(name)),
                config,
                servers.getOrDefault(name, 0),
                clients.getOrDefault(name, 0)))
        .toList();
  }

  private List<UserRow> userRows() {
    PoolerConfig config = pools.config();
    Map<String, Integer> servers =
        poolRows().stream()
            .collect(groupingBy(PoolRow::user, summingInt(row -> row.counts.servers())));
    Map<String, Integer> clients = new HashMap<>(sessions.clientsByUser());
    consoleClients.get().forEach(client -> clients.merge(client.user(), 1, Integer::sum));
    var names = new TreeSet<String>();
    Stream.of(config.auth().users(), config.users(), servers, clients)
        .forEach(byName -> names.addAll(byName.keySet()));
    UserOverrides none = Settings.defaults(UserOverrides.class);
    return names.stream()
        .map(name ->
            new UserRow(
                name,
                config.users().getOrDefault(name, none),
                config.limits(),
                servers.getOrDefault(name, 0),
                clients.getOrDefault(name, 0)))
        .toList();
  }

  private static @Nullable String balance(@Nullable Database entry) {
    return entry == null || entry.hosts().size() < 2
        ? null
        : Setting.spell(entry.routing().loadBalanceHosts());
  }

  private static @Nullable String spell(@Nullable Object value) {
    return value == null ? null : Setting.spell(value);
  }
}
