package dev.pgweir.runtime.engine;

import static dev.pgweir.runtime.engine.Requests.call;
import static dev.pgweir.runtime.engine.Requests.extended;
import static dev.pgweir.runtime.engine.Requests.join;
import static dev.pgweir.runtime.engine.Requests.prepare;
import static dev.pgweir.testkit.Request.query;
import static dev.pgweir.testkit.Request.sync;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.testkit.Login;
import dev.pgweir.testkit.Reply;
import dev.pgweir.testkit.Request;
import dev.pgweir.testkit.ServerError;
import dev.pgweir.testkit.WireClient;
import java.io.UncheckedIOException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;

/**
 * One of the soak's clients. It moves money and reads back its own identity, reconnects whenever it
 * loses its connection, and reports any reply that a direct connection could not have had.
 */
final class SoakClient implements Runnable {
  static final int ACCOUNTS = 5000;
  static final String SCHEMA =
      """
      CREATE TABLE account (id int PRIMARY KEY, balance bigint);
      INSERT INTO account SELECT generate_series(0, %d), 0;
      CREATE TABLE transfer (client int, number int, setting text, payer int, payee int)
      """
          .formatted(ACCOUNTS - 1);

  /** The numbers of the transfers whose commit this client was told of. */
  final BitSet acknowledged = new BitSet();

  private final int id;
  private final Login login;
  private final Tally tally;
  private final SplittableRandom random;
  private final long pauseNanos;
  private volatile boolean stopped;
  private WireClient connection;
  private String identity;
  private boolean mayBeCancelled;
  private int transfers;

  /** What all clients did, and what went wrong. */
  record Tally(Map<String, LongAdder> counts, Queue<String> violations) {
    Tally() {
      this(new ConcurrentSkipListMap<>(), new ConcurrentLinkedQueue<>());
    }

    void count(String what) {
      counts.computeIfAbsent(what, _ -> new LongAdder()).increment();
    }
  }

  SoakClient(int id, Login login, Tally tally, long seed, Duration meanPause) {
    this.id = id;
    this.login = login;
    this.tally = tally;
    random = new SplittableRandom(seed * 1_000_003 + id);
    pauseNanos = 2 * meanPause.toNanos();
  }

  void stop() {
    stopped = true;
  }

  @Override
  public void run() {
    while (!stopped) {
      pause();
      try (WireClient opened = login.connect()) {
        connection = opened;
        converse();
      } catch (ServerError e) {
        judge(e);
      } catch (UncheckedIOException e) {
        if (e.getCause() instanceof SocketTimeoutException) {
          tally.violations().add("client " + id + " hung: " + e.getMessage());
        }
        tally.count("connections lost");
      } catch (AssertionError | RuntimeException e) {
        tally.violations().add("client " + id + ": " + e);
      }
    }
  }

  private void converse() {
    mayBeCancelled = false;
    identity = "";
    connection.send(prepare("mine", "SELECT $1::text || ' ' || " + whoAmI())).readSuccess();
    // Half of the clients keep the default settings, so that their reads can be batched.
    boolean named = id % 2 == 0;
    for (int turn = 0; !stopped; turn++) {
      int choice = random.nextInt(200);
      if (named && (turn == 0 || choice < 10)) {
        identity = id + "/" + turn;
        connection.run("SET app.client = '" + identity + "'");
      } else if (choice < 50) {
        transfer(choice < 20);
      } else if (choice < 52) {
        connection.run("SELECT pg_advisory_lock_shared(" + id + ")");
        assertThat(connection.value("SELECT pg_advisory_unlock_shared(" + id + ")")).isEqualTo("t");
      } else if (choice < 55) {
        cancel();
      } else if (choice < 57) {
        connection.send(query("SELECT repeat('x', 100000), pg_sleep(0.01)")).reset();
        return;
      } else {
        read(choice < 60);
      }
      pause();
    }
  }

  private void read(boolean stall) {
    String token = id + ":" + random.nextInt();
    String sql = "SELECT '" + token + " ' || " + whoAmI();
    byte[] bytes =
        Request.encode(
            switch (random.nextInt(3)) {
              case 0 -> join(query(sql));
              case 1 -> extended(sql);
              default -> call("mine", token);
            });
    int first = stall ? random.nextInt(1, bytes.length) : bytes.length;
    connection.sendBytes(Arrays.copyOf(bytes, first));
    if (stall) {
      pause();
      connection.sendBytes(Arrays.copyOfRange(bytes, first, bytes.length));
    }
    assertThat(connection.readValue()).isEqualTo(token + " " + identity);
    tally.count("reads");
  }

  private void transfer(boolean inSteps) {
    int number = transfers++;
    // Locking the lower account first rules out deadlocks.
    int payer = random.nextInt(ACCOUNTS - 1);
    int payee = random.nextInt(payer + 1, ACCOUNTS);
    List<String> statements =
        List.of(
            "UPDATE account SET balance = balance - 1 WHERE id = " + payer,
            "UPDATE account SET balance = balance + 1 WHERE id = " + payee,
            "INSERT INTO transfer VALUES (%d, %d, %s, %d, %d)"
                .formatted(id, number, whoAmI(), payer, payee));
    if (inSteps) {
      connection.run("BEGIN");
      statements.forEach(connection::run);
      assertThat(Reply.transcript(connection.run("COMMIT"))).contains("Complete COMMIT");
    } else {
      connection
          .send(join(statements.stream().map(Requests::unnamed).toList(), sync()))
          .readSuccess();
    }
    acknowledged.set(number);
    tally.count("commits");
  }

  private void cancel() {
    mayBeCancelled = true;
    connection.send(query("SELECT pg_sleep(0.005)"));
    connection.cancel();
    try {
      connection.readSuccess();
    } catch (ServerError e) {
      if (!e.toString().contains("ERROR 57014")) {
        throw e;
      }
      tally.count("cancels");
    }
  }

  private void judge(ServerError error) {
    String text = error.getMessage();
    boolean expected =
        text.matches("FATAL (57P0|08|53300).*|FATAL .* statement pooling mode")
            || (mayBeCancelled && text.startsWith("ERROR 57014"));
    tally.count(text.substring(0, "FATAL 57P01".length()));
    if (!expected) {
      tally.violations().add("client " + id + ": " + text);
    }
  }

  private static String whoAmI() {
    return "coalesce(current_setting('app.client', true), '')";
  }

  private void pause() {
    LockSupport.parkNanos(random.nextLong(pauseNanos));
  }
}
