package dev.pgweir.runtime.engine;

import dev.pgweir.testkit.Request;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** One move in a generated sequence. Any steps make sense in any order, so shrinking is easy. */
sealed interface Step {
  /** Simpler forms of this step. */
  default List<Step> simpler() {
    return List.of();
  }

  /** A client writes groups of messages and a last one that flushes, in packets of some size. */
  record Send(int client, List<List<Request>> groups, List<Request> end, int packetSize)
      implements Step {
    static final int WHOLE = Integer.MAX_VALUE;

    Request[] requests() {
      return Requests.join(groups, end);
    }

    @Override
    public List<Step> simpler() {
      List<Step> simpler = new ArrayList<>();
      if (packetSize != WHOLE) {
        simpler.add(new Send(client, groups, end, WHOLE));
      }
      for (int i = 0; i < groups.size(); i++) {
        List<List<Request>> fewer = new ArrayList<>(groups);
        fewer.remove(i);
        simpler.add(new Send(client, fewer, end, packetSize));
      }
      return simpler;
    }

    @Override
    public String toString() {
      String split = packetSize == WHOLE ? "" : " in packets of " + packetSize;
      return "client " + client + " sends " + List.of(requests()) + split;
    }
  }

  /** While every server is busy, each of these clients that is idle sends a read. */
  record Queue(List<Send> reads) implements Step {
    @Override
    public List<Step> simpler() {
      return List.copyOf(reads);
    }

    @Override
    public String toString() {
      return "with the pool full, " + reads;
    }
  }

  /** A client leaves, and another connects in its place. */
  record Replace(int client, Exit exit, Map<String, String> startup) implements Step {
    @Override
    public String toString() {
      return "client " + client + " leaves by " + exit + " and returns with " + startup;
    }
  }

  /** All clients leave, as they do between sequences. */
  record StartOver() implements Step {}

  enum Exit {
    TERMINATE,
    CLOSE,
    RESET,
    HALF_A_MESSAGE,
    UNREAD_REPLY
  }
}
