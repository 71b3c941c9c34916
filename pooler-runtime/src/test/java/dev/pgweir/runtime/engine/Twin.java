package dev.pgweir.runtime.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.testkit.Request;
import java.util.List;

/**
 * One client twice over: connected to PostgreSQL, and to the pooler. Each method sends both the
 * same, fails if their replies differ, and then lets the rivals at the pool.
 */
final class Twin {
  /** The pooler did not answer as PostgreSQL did. */
  static final class Mismatch extends AssertionError {
    Mismatch(Object sent, Object expected, Object actual) {
      super("after %s%n  PostgreSQL: %s%n  the pooler: %s".formatted(sent, expected, actual));
    }

    static void check(Object sent, Object expected, Object actual) {
      if (!expected.equals(actual)) {
        throw new Mismatch(sent, expected, actual);
      }
    }
  }

  final Conversation direct;
  final Conversation pooled;
  private final Runnable rivals;

  Twin(Conversation direct, Conversation pooled, Runnable rivals) {
    this.direct = direct;
    this.pooled = pooled;
    this.rivals = rivals;
    Mismatch.check("login", direct.client().parameters(), pooled.client().parameters());
  }

  List<String> exchange(Request... requests) {
    send(requests);
    List<String> replies = hear(requests);
    rivals.run();
    return replies;
  }

  void send(Request... requests) {
    direct.client().send(requests);
    pooled.client().send(requests);
  }

  List<String> hear(Request... requests) {
    List<String> expected = direct.hear(requests);
    if (expected.contains(Conversation.NO_REPLY)) {
      throw new IllegalStateException("PostgreSQL owes no reply to " + List.of(requests));
    }
    List<String> actual = pooled.hear(requests);
    // A failed transaction cannot parse a statement again, so that is the error that comes first.
    for (int i = 0; i < Math.min(expected.size(), actual.size()); i++) {
      if (expected.get(i).startsWith("ERROR 08P01 bind")
          && actual.get(i).startsWith("ERROR 25P02")) {
        actual.set(i, expected.get(i));
      }
    }
    Mismatch.check(List.of(requests), expected, actual);
    return expected;
  }

  String hearUnasked() {
    List<String> expected = direct.hearUnasked();
    Mismatch.check("waiting", expected, pooled.hearUnasked());
    return expected.getFirst();
  }

  List<String> query(String sql) {
    return exchange(Request.query(sql));
  }

  /** Runs each text as a simple query that must succeed. */
  Twin run(String... texts) {
    for (String sql : texts) {
      succeeds(Request.query(sql));
    }
    return this;
  }

  List<String> succeeds(Request... requests) {
    List<String> replies = exchange(requests);
    assertThat(replies).noneMatch(line -> line.startsWith("ERROR") || line.startsWith("FATAL"));
    return replies;
  }

  void fails(String sqlState, String sql) {
    fails(sqlState, Request.query(sql));
  }

  void fails(String sqlState, Request... requests) {
    assertThat(exchange(requests)).anyMatch(line -> line.startsWith("ERROR " + sqlState));
  }

  void sees(String row, String sql) {
    sees(row, Request.query(sql));
  }

  void sees(String row, Request... requests) {
    assertThat(succeeds(requests)).contains("DataRow " + row);
  }

  void close() {
    direct.client().close();
    pooled.client().close();
  }
}
