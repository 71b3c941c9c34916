package dev.pgweir.runtime.console;

import dev.pgweir.runtime.wire.Startup;
import java.util.ArrayList;

/**
 * Debian's prometheus-pgbouncer-exporter needs two columns under names that PgBouncer has given up.
 * Other exporters fail on a column that comes twice, so the old names are only added for a client
 * that, like this one, has no startup parameter and sends exactly its text.
 */
final class OldExporter {
  private OldExporter() {}

  static Command adapt(Command command, String text, Startup client) {
    if (!client.parameters().isEmpty()) {
      return command;
    }
    return switch (text) {
      case "SHOW STATS;" -> withCopy(command, "total_query_count", "total_requests");
      case "SHOW DATABASES;" -> withCopy(command, "reserve_pool_size", "reserve_pool");
      default -> command;
    };
  }

  private static Command withCopy(Command command, String name, String oldName) {
    int index = command.columns().stream().map(Column::name).toList().indexOf(name);
    var columns = new ArrayList<>(command.columns());
    columns.add(new Column(oldName, columns.get(index).type()));
    return new Command(
        columns,
        () -> {
          Command.Result result = command.action().get();
          result.rows().forEach(row -> row.add(row.get(index)));
          return result;
        });
  }
}
