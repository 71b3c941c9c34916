package dev.pgweir.runtime.engine;

import static dev.pgweir.testkit.Request.bind;
import static dev.pgweir.testkit.Request.execute;
import static dev.pgweir.testkit.Request.parse;
import static dev.pgweir.testkit.Request.sync;

import dev.pgweir.testkit.Request;
import java.util.ArrayList;
import java.util.List;

/** The groups of messages that drivers send. */
final class Requests {
  private Requests() {}

  /** Runs a text as the unnamed statement, with no Sync. */
  static List<Request> unnamed(String sql, String... values) {
    return List.of(parse("", sql), bind("", "", values), execute(""));
  }

  /** Runs a text as the unnamed statement, in a transaction of its own. */
  static Request[] extended(String sql, String... values) {
    return join(unnamed(sql, values), sync());
  }

  static Request[] prepare(String name, String sql, int... types) {
    return join(parse(name, sql, types), sync());
  }

  /** Runs a prepared statement, in a transaction of its own. */
  static Request[] call(String name, String... values) {
    return join(bind("", name, values), execute(""), sync());
  }

  /** Flattens requests, and arrays and lists of them. */
  static Request[] join(Object... parts) {
    List<Request> all = new ArrayList<>();
    for (Object part : parts) {
      switch (part) {
        case Request[] array -> all.addAll(List.of(array));
        case List<?> list -> all.addAll(List.of(join(list.toArray())));
        default -> all.add((Request) part);
      }
    }
    return all.toArray(Request[]::new);
  }
}
