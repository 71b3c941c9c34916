package dev.pgweir.runtime.engine;

import dev.pgweir.testkit.Reply;
import dev.pgweir.testkit.Request;
import dev.pgweir.testkit.WireClient;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Reads exactly the replies that the protocol owes a client, and writes them down. */
final class Conversation {
  static final String CLOSED = "(closed)";
  static final String NO_REPLY = "(no reply)";

  private final WireClient client;
  private List<String> heard = new ArrayList<>();
  private boolean ended;
  private boolean skippingToSync;
  private boolean awaitingSync;
  private char status = 'I';

  /** The type of the request whose COPY FROM STDIN is under way, or 0. */
  private char copyRequest;

  Conversation(WireClient client) {
    this.client = client;
  }

  WireClient client() {
    return client;
  }

  /** Whether it is between transactions, with no pipeline or COPY open. */
  boolean isIdle() {
    return status == 'I' && isReady();
  }

  boolean isReady() {
    return !ended && !awaitingSync && copyRequest == 0;
  }

  /** The replies to requests that were sent, which must end in one that makes the server flush. */
  List<String> hear(Request... requests) {
    heard = new ArrayList<>();
    for (Request request : requests) {
      char type = request.type();
      if (copyRequest != 0) {
        if (type == 'c' || type == 'f') {
          read(copyRequest);
        }
      } else if (!skippingToSync || type == 'S') {
        read(type);
      }
    }
    return heard;
  }

  /** Waits for a message that no request asked for. */
  List<String> hearUnasked() {
    heard = new ArrayList<>();
    next();
    return heard;
  }

  private void read(char request) {
    String last =
        switch (request) {
          case 'P' -> "1E";
          case 'B' -> "2E";
          case 'C' -> "3E";
          case 'D' -> "TnE";
          case 'E' -> "CIsGE";
          case 'Q' -> "ZG";
          case 'S', 'F' -> "Z";
          default -> "";
        };
    if (last.isEmpty()) {
      return;
    }
    copyRequest = 0;
    awaitingSync = true;
    for (Reply reply; (reply = next()) != null; ) {
      if (last.indexOf(reply.type()) >= 0) {
        skippingToSync = reply.type() == 'E';
        if (reply.type() == 'G') {
          copyRequest = request;
        } else if (reply.type() == 'Z') {
          awaitingSync = false;
          status = (char) reply.body().get();
        }
        return;
      }
    }
  }

  private Reply next() {
    if (ended) {
      return null;
    }
    try {
      Reply reply = client.readOrEnd();
      ended = reply == null;
      note(ended ? CLOSED : describe(reply));
      return reply;
    } catch (UncheckedIOException _) {
      ended = true;
      note(NO_REPLY);
      return null;
    }
  }

  /** Sorts each run of ParameterStatus messages, as their order means nothing. */
  private void note(String line) {
    int at = heard.size();
    while (at > 0
        && line.startsWith("Parameter ")
        && heard.get(at - 1).startsWith("Parameter ")
        && heard.get(at - 1).compareTo(line) > 0) {
      at--;
    }
    heard.add(at, line);
  }

  /** Errors and notices show every field but the place in PostgreSQL's source that raised them. */
  private static String describe(Reply reply) {
    if (reply.type() != 'E' && reply.type() != 'N') {
      return reply.toString();
    }
    Map<Character, String> fields = reply.fields();
    fields.keySet().removeAll(List.of('S', 'V', 'C', 'M', 'F', 'L', 'R'));
    // A backend spells a routine's name as the search path had it at that backend's first call.
    fields.computeIfPresent('W', (_, context) -> context.replace("public.", ""));
    return fields.isEmpty() ? reply.toString() : reply + " " + fields;
  }
}
