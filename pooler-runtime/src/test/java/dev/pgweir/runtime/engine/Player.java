package dev.pgweir.runtime.engine;

import static dev.pgweir.testkit.Request.closeStatement;
import static dev.pgweir.testkit.Request.parse;
import static dev.pgweir.testkit.Request.query;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pgweir.runtime.engine.Step.Exit;
import dev.pgweir.runtime.engine.Step.Send;
import dev.pgweir.testkit.Login;
import dev.pgweir.testkit.Request;
import dev.pgweir.testkit.WireClient;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Plays sequences against an {@link Oracle}. It leaves out a step that would have to wait for a
 * server, since waiting is one thing that PostgreSQL would not do.
 */
final class Player implements AutoCloseable {
  final Oracle oracle = new Oracle();
  private final Duration patience;
  private final Seat[] seats = new Seat[Steps.CLIENTS];
  private final List<WireClient> blockers = new ArrayList<>();

  /** Starting a backend takes longer than a whole sequence, so direct ones are reset and reused. */
  private final Map<Map<String, String>, Deque<Conversation>> spare = new HashMap<>();

  private int played;

  private static final class Seat {
    final Twin twin;
    final Map<String, String> startup;
    boolean mayBePinned;
    private boolean executed;
    private boolean queriedAfterExecute;

    Seat(Twin twin, Map<String, String> startup) {
      this.twin = twin;
      this.startup = startup;
    }

    /**
     * PostgreSQL 18 fails the statement after Execute, Query, Sync, unless a Parse comes between.
     */
    Request[] avoidPostgresFault(Request[] requests) {
      List<Request> safe = new ArrayList<>();
      for (int i = 0; i < requests.length; i++) {
        Request request = requests[i];
        boolean duringCopy = i + 1 < requests.length && requests[i + 1].type() == 'd';
        executed |= request.type() == 'E';
        queriedAfterExecute |= executed && (request.type() == 'Q' || request.type() == 'F');
        if (request.type() == 'S' && !duringCopy) {
          if (queriedAfterExecute) {
            safe.addAll(List.of(parse("between", ""), closeStatement("between")));
          }
          executed = false;
          queriedAfterExecute = false;
        }
        safe.add(request);
      }
      return safe.toArray(Request[]::new);
    }

    boolean mayHoldAServer() {
      return mayBePinned || !twin.direct.isIdle();
    }
  }

  Player(Duration patience, String... settings) {
    this.patience = patience;
    oracle.rig.set(settings);
    oracle.rig.patience(patience);
    oracle.given(Steps.SCHEMA);
    oracle.meetRivals();
    for (int i = 0; i < Oracle.POOL_SIZE; i++) {
      blockers.add(oracle.rig.client());
    }
  }

  /** Throws a {@link Twin.Mismatch} at the first difference, after which this player is spent. */
  void play(List<Step> steps) {
    for (Step step : steps) {
      switch (step) {
        case Send send -> send(send);
        case Step.StartOver _ -> finish();
        case Step.Queue queue -> queue(queue.reads());
        case Step.Replace(int client, Exit exit, Map<String, String> startup) -> {
          leave(client, exit);
          if (freeServers() > 0) {
            join(client, startup);
          }
        }
      }
      if (freeServers() > 0) {
        oracle.visit(1, false);
      }
    }
    finish();
  }

  @Override
  public void close() {
    for (Seat seat : seats) {
      if (seat != null) {
        seat.twin.close();
      }
    }
    spare.values().forEach(all -> all.forEach(direct -> direct.client().close()));
    oracle.close();
  }

  private void send(Send send) {
    Seat seat = seats[send.client()];
    if (freeServers() == 0 && (seat == null || !seat.mayHoldAServer())) {
      return;
    }
    seat = seat(send.client());
    Request[] requests = seat.avoidPostgresFault(send.requests());
    seat.mayBePinned |= Steps.MAY_PIN.matcher(new String(Request.encode(requests), UTF_8)).find();
    seat.twin.pooled.client().splitInto(send.packetSize());
    seat.twin.exchange(requests);
    seat.twin.pooled.client().splitInto(Send.WHOLE);
  }

  private void queue(List<Send> reads) {
    if (freeServers() == 0) {
      return;
    }
    List<Send> queued = reads.stream().filter(r -> !seat(r.client()).mayHoldAServer()).toList();
    // A prepared statement may be anything, and only one that changes nothing can run in any order.
    List<Send> safe = new ArrayList<>();
    for (Send read : queued) {
      if (read.requests()[0].type() != 'B' || preparedRead(seats[read.client()])) {
        safe.add(read);
      }
    }
    List<WireClient> blocking = blockers.subList(0, freeServers());
    blocking.forEach(blocker -> blocker.run("BEGIN"));
    safe.forEach(read -> seats[read.client()].twin.send(read.requests()));
    blocking.getFirst().run("COMMIT");
    safe.forEach(read -> seats[read.client()].twin.hear(read.requests()));
    blocking.stream().skip(1).forEach(blocker -> blocker.run("COMMIT"));
  }

  /** Whether statement "a" is a SELECT. Asking both sides keeps their unnamed statements alike. */
  private static boolean preparedRead(Seat seat) {
    Request[] describe = {Request.describeStatement("a"), Request.sync()};
    return seat.twin.exchange(describe).stream().anyMatch(line -> line.contains("label:"));
  }

  /** Compares what each client is left with, holders first, and clears the table. */
  private void finish() {
    for (boolean holders : new boolean[] {true, false}) {
      for (int client = 0; client < seats.length; client++) {
        Seat seat = seats[client];
        if (seat != null && seat.mayHoldAServer() == holders) {
          if (seat.twin.direct.isReady()) {
            seat.twin.query(Oracle.SETTINGS + (seat.mayBePinned ? ";" + Oracle.HOLDINGS : ""));
          }
          leave(client, Exit.TERMINATE);
        }
      }
    }
    oracle.visit(1, true);
    oracle.behindItsBack("DELETE FROM entry");
    if (++played % 1000 == 0) {
      oracle.behindItsBack("VACUUM");
    }
  }

  private int freeServers() {
    long holders = Arrays.stream(seats).filter(s -> s != null && s.mayHoldAServer()).count();
    return Oracle.POOL_SIZE - (int) holders;
  }

  private Seat seat(int client) {
    if (seats[client] == null) {
      join(client, Map.of());
    }
    return seats[client];
  }

  private void join(int client, Map<String, String> startup) {
    Conversation direct = spare.computeIfAbsent(startup, _ -> new ArrayDeque<>()).poll();
    if (direct == null) {
      direct = connect(oracle.directLogin().timeout(patience.multipliedBy(10)), startup);
    }
    Conversation pooled = connect(oracle.rig.login().minorVersion(client % 2 * 2), startup);
    seats[client] = new Seat(new Twin(direct, pooled, () -> {}), startup);
  }

  private static Conversation connect(Login login, Map<String, String> startup) {
    for (Map.Entry<String, String> parameter : startup.entrySet()) {
      login = login.parameter(parameter.getKey(), parameter.getValue());
    }
    return new Conversation(login.connect());
  }

  private void leave(int client, Exit exit) {
    Seat seat = seats[client];
    if (seat == null) {
      return;
    }
    seats[client] = null;
    Conversation direct = seat.twin.direct;
    WireClient pooled = seat.twin.pooled.client();
    switch (exit) {
      case TERMINATE -> pooled.send(Request.terminate());
      case CLOSE -> {}
      case RESET -> pooled.reset();
      case HALF_A_MESSAGE -> pooled.sendBytes(Arrays.copyOf(Request.encode(query("COMMIT")), 8));
      case UNREAD_REPLY -> {
        if (direct.isReady()) {
          pooled.send(query("SET work_mem = '11MB'; SELECT repeat('x', 70000)"));
        }
      }
    }
    pooled.close();
    if (direct.isReady()) {
      Request discard = query("DISCARD ALL");
      Request[] reset =
          direct.isIdle() ? Requests.join(discard) : Requests.join(query("ROLLBACK"), discard);
      direct.client().send(reset);
      direct.hear(reset);
      spare.get(seat.startup).add(direct);
    } else {
      direct.client().close();
    }
  }
}
