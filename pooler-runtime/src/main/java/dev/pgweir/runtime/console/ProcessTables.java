package dev.pgweir.runtime.console;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toCollection;

import dev.pgweir.api.control.Peer;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.runtime.hosts.HostView;
import dev.pgweir.runtime.hosts.Topology;
import dev.pgweir.runtime.ini.IniConfig;
import dev.pgweir.runtime.ini.IniKey;
import dev.pgweir.runtime.ini.LiveConfig;
import dev.pgweir.runtime.metrics.ProcessMetrics;
import dev.pgweir.runtime.pool.Pools;
import io.netty.util.NetUtil;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Map.Entry;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.IntSupplier;
import java.util.stream.Stream;

/** The SHOW commands about the process as a whole: its configuration, hosts, peers and state. */
record ProcessTables(
    LiveConfig config,
    Pools pools,
    Topology topology,
    PoolTables poolTables,
    IntSupplier pendingLogins) {
  private record SettingRow(String key, String value, String byDefault, boolean changeable) {}

  void addTo(Map<String, Command> tables) {
    tables.put(
        "VERSION", Table.of(() -> List.of(Version.TEXT)).text("version", text -> text).command());
    tables.put(
        "CONFIG",
        Table.of(this::settings)
            .text("key", SettingRow::key)
            .text("value", SettingRow::value)
            .text("default", SettingRow::byDefault)
            .text("changeable", row -> yesOrNo(row.changeable))
            .command());
    tables.put(
        "STATE",
        Table.of(() ->
                List.of(
                    Map.entry("active", !pools.isPaused(null)),
                    Map.entry("paused", pools.isPaused(null)),
                    Map.entry("suspended", false)))
            .text("key", Entry::getKey)
            .text("value", row -> yesOrNo(row.getValue()))
            .command());
    tables.put(
        "LISTS",
        Table.of(this::lists)
            .text("list", Entry::getKey)
            .integer("items", Entry::getValue)
            .command());
    tables.put(
        "MEM",
        Table.of(() -> ProcessMetrics.memory().entrySet())
            .text("name", Entry::getKey)
            .zeros("size", "used", "free")
            .integer("memtotal", Entry::getValue)
            .command());
    tables.put(
        "PEERS",
        Table.of(this::peers)
            .integer("peer_id", Peer::id)
            .text("host", Peer::host)
            .integer("port", Peer::port)
            .zeros("pool_size")
            .command());
    tables.put(
        "PEER_POOLS",
        Table.of(this::peers)
            .integer("peer_id", Peer::id)
            .zeros("cl_active_cancel_req", "cl_waiting_cancel_req", "sv_active_cancel", "sv_login")
            .command());
    tables.put(
        "HOSTS",
        Table.of(topology::snapshot)
            .text("host", HostView::host)
            .integer("port", HostView::port)
            .text("address", HostView::address)
            .text("role", host -> host.role().toString())
            .text("health", host -> host.health().toString())
            .number("lag", Column.Type.FLOAT8, HostView::lagSeconds)
            .integer("servers", HostView::servers)
            .text("detail", HostView::detail)
            .command());
    tables.put(
        "DNS_HOSTS",
        Table.of(() -> names().entrySet())
            .text("hostname", Entry::getKey)
            .number("ttl", Column.Type.INT8, _ -> (long) config.get().network().dnsMaxTtl())
            .text("addrs", name -> String.join(",", name.getValue()))
            .command());
    tables.put(
        "DNS_ZONES",
        Table.of(List::of)
            .blanks("zonename")
            .number("serial", Column.Type.INT8, _ -> 0)
            .zeros("count")
            .command());
  }

  private List<SettingRow> settings() {
    PoolerConfig now = config.get();
    IniConfig ini = config.ini();
    var rows = new ArrayList<SettingRow>();
    for (IniKey key : IniKey.GLOBAL.values()) {
      String value =
          key.setting().isFile() && ini != null ? ini.written(key.name()) : key.textIn(now);
      rows.add(
          new SettingRow(
              key.name(), value, key.defaultText(), ini != null && !key.setting().needsRestart()));
    }
    for (String key : IniKey.IGNORED.keySet()) {
      rows.add(
          new SettingRow(
              key,
              ini == null ? "" : key.equals("conffile") ? ini.file().toString() : ini.written(key),
              "",
              false));
    }
    rows.sort(Comparator.comparing(SettingRow::key));
    return rows;
  }

  private List<Entry<String, Integer>> lists() {
    var counts = new HashMap<>(poolTables.lists());
    counts.putAll(
        Map.of(
            "peers",
            peers().size(),
            "peer_pools",
            peers().size(),
            "login_clients",
            pendingLogins.getAsInt(),
            "dns_names",
            names().size()));
    return Stream.of(
            "databases",
            "users",
            "peers",
            "pools",
            "peer_pools",
            "free_clients",
            "used_clients",
            "login_clients",
            "free_servers",
            "used_servers",
            "dns_names",
            "dns_zones",
            "dns_queries",
            "dns_pending")
        .map(list -> Map.entry(list, counts.getOrDefault(list, 0)))
        .toList();
  }

  private List<Peer> peers() {
    return config.get().fleet().peers();
  }

  /** The addresses of each host that is a DNS name. */
  private Map<String, TreeSet<String>> names() {
    return topology.snapshot().stream()
        .filter(host ->
            !host.host().matches("[/@].*")
                && NetUtil.createByteArrayFromIpAddressString(host.host()) == null)
        .collect(
            groupingBy(
                HostView::host,
                TreeMap::new,
                mapping(HostView::address, toCollection(TreeSet::new))));
  }

  private static String yesOrNo(boolean value) {
    return value ? "yes" : "no";
  }
}
