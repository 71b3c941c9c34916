package dev.pgweir.runtime.console;

import dev.pgweir.runtime.metrics.Stat;
import dev.pgweir.runtime.metrics.Statistics;
import dev.pgweir.runtime.metrics.Statistics.Row;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** SHOW STATS and its kin. The odd names among the columns are PgBouncer's. */
record StatsTables(Statistics statistics) {
  void addTo(Map<String, Command> tables) {
    Table<Row> both = byDatabase();
    Table<Row> totals = byDatabase();
    Table<Row> averages = byDatabase();
    for (Stat stat : Stat.values()) {
      both.number(
          "total_" + stat.label(), Column.Type.NUMERIC, row -> row.total().applyAsLong(stat));
      totals.number(plainName(stat), Column.Type.NUMERIC, row -> row.total().applyAsLong(stat));
    }
    for (Stat stat : Stat.values()) {
      both.number(
          stat == Stat.RECEIVED ? "avg_recv" : "avg_" + stat.label(),
          Column.Type.NUMERIC,
          row -> row.average().applyAsLong(stat));
      averages.number(
          (stat.compareTo(Stat.CLIENT_PARSE_COUNT) >= 0 ? "avg_" : "") + plainName(stat),
          Column.Type.NUMERIC,
          row -> row.average().applyAsLong(stat));
    }
    tables.put("STATS", both.command());
    tables.put("STATS_TOTALS", totals.command());
    tables.put("STATS_AVERAGES", averages.command());
    tables.put(
        "TOTALS",
        Table.of(this::overall)
            .text("name", Map.Entry::getKey)
            .number("value", Column.Type.NUMERIC, Map.Entry::getValue)
            .command());
  }

  private Table<Row> byDatabase() {
    return Table.of(statistics::byDatabase).text("database", Row::database);
  }

  private static String plainName(Stat stat) {
    return stat == Stat.RECEIVED || stat == Stat.SENT ? "bytes_" + stat.label() : stat.label();
  }

  private List<Map.Entry<String, Long>> overall() {
    Row all = statistics.overall();
    var rows = new ArrayList<Map.Entry<String, Long>>();
    for (String kind : List.of("total_", "avg_")) {
      for (Stat stat : Stat.values()) {
        String name =
            stat == Stat.RECEIVED
                ? "client_bytes"
                : stat == Stat.SENT ? "server_bytes" : stat.label();
        rows.add(
            Map.entry(
                kind + name,
                (kind.equals("total_") ? all.total() : all.average()).applyAsLong(stat)));
      }
    }
    return rows;
  }
}
