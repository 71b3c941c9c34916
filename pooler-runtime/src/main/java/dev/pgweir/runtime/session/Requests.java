package dev.pgweir.runtime.session;

import dev.pgweir.api.settings.PoolMode;
import dev.pgweir.runtime.pool.PooledServer;
import dev.pgweir.runtime.server.Reply;
import dev.pgweir.runtime.server.Request;
import dev.pgweir.runtime.wire.Backend;
import dev.pgweir.runtime.wire.Frames;
import dev.pgweir.runtime.wire.Frontend;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/**
 * Takes a client's messages one by one, and decides when each may go to the server.
 *
 * <p>A message that cannot go yet stays unread, and is looked at again on the next event. So the
 * way to act on an answer that has not come is to {@link #stall}, and nothing here is ever guessed.
 */
final class Requests {
  /** PostgreSQL's limits for messages that carry no data, and for those that do. */
  private static final int MAX_SMALL = 10_000;

  private static final int MAX_LARGE = (1 << 30) - 2;

  /** A message up to this size is complete before it takes a server. */
  private static final int HEAD_BYTES = 10 * 1024;

  /** Further requests wait until these have been answered. */
  private static final int MAX_PIPELINE = 8192;

  static final PgError CANCELLED =
      PgError.error("57014", "canceling statement due to user request");

  final CopyIn copy;
  final Forwarder forwarder;
  final BatchableRead batchable;
  final TextRoom room = new TextRoom();

  private final ClientSession session;
  private final Message message = new Message();

  /** The bytes still to come of the message that is being forwarded or dropped. */
  private long remaining;

  private boolean dropping;
  private int bytesWanted;

  private boolean discarding;
  private boolean barrier;
  private boolean holdsSync;

  /** The ledger's count at the pooler's last Flush, or -1 if the client has sent more since. */
  private long flushedAt = -1;

  /** Whether the open pipeline is the pooler's own, begun for a simple Query. */
  private boolean openedForQuery;

  private boolean clientPipeline;
  private boolean injected;

  /** Whether the present message waits for the answer to something sent on its behalf. */
  private boolean heldBack;

  /** A request that begins within this many unread bytes has been cancelled. */
  private long cancelledBytes;

  /** Whether the client has sent a Query or FunctionCall inside a pipeline since its last Sync. */
  private boolean mixedPipeline;

  Requests(ClientSession session) {
    this.session = session;
    copy = new CopyIn(session);
    forwarder = new Forwarder(session, this);
    batchable = new BatchableRead(session);
  }

  /** Whether nothing of the client's is half sent. */
  boolean betweenRequests() {
    return (remaining == 0 || dropping) && !discarding && !copy.inProgress();
  }

  /** Whether the server can answer all that it has been sent without more from the client. */
  boolean canFinishAlone() {
    return (remaining == 0 || dropping) && !copy.inProgress();
  }

  /** How many bytes must be there for the first message to be read. */
  int bytesWanted() {
    return bytesWanted;
  }

  boolean endsWithTerminate() {
    ByteBuf in = session.inlet().bytes();
    long at = in.readerIndex() + remaining;
    for (var each = new Message();
        at < in.writerIndex() && each.at(in, (int) at) && each.complete();
        at += each.size) {
      if (each.type == 'X') {
        return true;
      }
    }
    return false;
  }

  /** Handles all the messages that can be, and returns whether there were any. */
  boolean read() {
    ByteBuf in = session.inlet().bytes();
    int first = in.readerIndex();
    bytesWanted = 0;
    if (session.replicates()) {
      remaining = Long.MAX_VALUE;
    }
    while (!session.ended() && (remaining > 0 ? pass(in) : next(in))) {
      flushedAt = -1;
    }
    return in.readerIndex() != first;
  }

  private boolean pass(ByteBuf in) {
    int part = (int) Math.min(remaining, in.readableBytes());
    if (part == 0) {
      return false;
    }
    if (!dropping) {
      PooledServer server = session.lease.held();
      if (server.out().congested()) {
        return false;
      }
      server.out().relay(in, in.readerIndex(), part);
    }
    in.skipBytes(part);
    remaining -= part;
    return true;
  }

  private boolean next(ByteBuf in) {
    PooledServer server = session.lease.server();
    if (server != null && (session.lease.busy() || (copy.undecided(server) && stall()))) {
      return false;
    }
    if (!message.at(in, in.readerIndex())) {
      return false;
    }
    if (!isValid()) {
      return refuse();
    }
    if (server != null && copy.active()) {
      return whileCopying(in);
    }
    boolean skipping = discarding || (server != null && server.ledger().skipping());
    if (skipping && openedForQuery && server != null) {
      // What the pooler sent ahead of the query has failed, and that error was the query's answer.
      openedForQuery = false;
      server.sync(session.relay);
      return drop();
    }
    return switch (message.type) {
      case 'X' -> {
        if (settled()) {
          session.terminated();
        }
        yield false;
      }
      case 'd', 'c', 'f' -> drop();
      case 'S' -> sync(server);
      case 'H' -> (server == null || skipping) ? drop() : forward();
      default -> skipping ? drop() : request(server);
    };
  }

  private boolean isValid() {
    int most =
        switch (message.type) {
          case 'Q', 'P', 'B', 'F', 'd' -> MAX_LARGE;
          case 'E', 'D', 'C', 'f', 'c', 'X' -> MAX_SMALL;
          case 'S', 'H' -> Integer.BYTES;
          default -> 0;
        };
    return message.size >= Frames.HEADER
        && message.size - 1 <= most
        && message.size <= session.pool().settings().config().limits().maxPacketSize();
  }

  private boolean refuse() {
    if (!copy.active() && !settled()) {
      return false;
    }
    String text =
        "QPBFdEDCfcXSH".indexOf(message.type) < 0
            ? "invalid frontend message type " + Byte.toUnsignedInt(message.type)
            : message.size > session.pool().settings().config().limits().maxPacketSize()
                ? "message is longer than max_packet_size"
                : "invalid message length";
    throw new PgException(PgError.fatal("08P01", text));
  }

  private boolean whileCopying(ByteBuf in) {
    switch (message.type) {
      case 'd' -> {
        // All the data that has arrived goes as one piece.
        long run = message.size;
        int from = message.start;
        while (message.complete()
            && message.at(in, message.end())
            && message.type == 'd'
            && isValid()) {
          run = message.start - from + message.size;
        }
        remaining = run;
        dropping = false;
        return true;
      }
      case 'c', 'f' -> copy.ended();
      case 'S' -> copy.syncSent();
      case 'H' -> {}
      case 'X' -> {
        session.terminated();
        return false;
      }
      default -> {
        String text =
            "unexpected message type 0x%02X during COPY from stdin".formatted(message.type);
        throw new PgException(PgError.fatal("08P01", text));
      }
    }
    return forward();
  }

  private boolean sync(@Nullable PooledServer server) {
    if (server == null) {
      if (session.out().congested()) {
        return false;
      }
      Backend.readyForQuery(session.out().buffer(), 'I');
      discarding = false;
      return drop();
    }
    if ((holdsSync || server.ledger().size() >= MAX_PIPELINE) && !settled()) {
      return false;
    }
    holdsSync = false;
    if (mixedPipeline && !server.ledger().skipping()) {
      // PostgreSQL 18 answers Execute, Query, Sync as if idle, but leaves the transaction open, and
      // fails the next client's first statement. Any Parse before the Sync makes it commit.
      var nudge = new Relay.ErrorsOnly(session);
      server.parseEmpty(NamedStatements.INTERNAL, nudge);
      server.close('S', NamedStatements.INTERNAL, nudge);
    }
    mixedPipeline = false;
    discarding = false;
    clientPipeline = false;
    barrier |= session.lease.mode() == PoolMode.STATEMENT;
    return forward(Request.SYNC, session.relay);
  }

  private boolean request(@Nullable PooledServer server) {
    boolean text = message.type == 'Q' || message.type == 'P';
    boolean whole =
        message.size <= HEAD_BYTES || (text && server != null && room.reserve(message.size));
    long needed = whole ? message.size : HEAD_BYTES;
    if (message.end() - message.start < needed) {
      bytesWanted = (int) needed;
      return false;
    }
    if (server == null) {
      return !session.out().congested()
          && (cancelledBytes > 0 ? failWithoutServer() : forwarder.withoutServer(message));
    }
    if (server.out().congested()) {
      return false;
    }
    boolean wait =
        barrier
            || server.ledger().size() >= MAX_PIPELINE
            || (!clientPipeline && session.lease.turnIsOver());
    if (wait && !settled()) {
      return false;
    }
    barrier = false;
    holdsSync = false;
    if (server.status() == 'E') {
      // An aborted transaction fails the rest by itself, and a ROLLBACK among them must work.
      cancelledBytes = 0;
    }
    boolean sent =
        cancelledBytes > 0 ? session.named.fail(CANCELLED) : forwarder.send(message, server);
    boolean extended = message.type != 'Q' && message.type != 'F';
    openedForQuery = !sent && !extended && !clientPipeline && injected;
    injected = false;
    if (sent) {
      mixedPipeline |= clientPipeline && !extended;
      clientPipeline = extended;
    }
    barrier |= sent && session.lease.mode() == PoolMode.STATEMENT && !server.ledger().open();
    return sent;
  }

  /**
   * Whether the server has answered everything. If not, it is asked to, and the caller must wait.
   */
  boolean settled() {
    PooledServer server = session.lease.server();
    return server == null || server.answered() || !stall();
  }

  /** Has the server send what it owes. Returns true, for callers that give up in one expression. */
  boolean stall() {
    PooledServer server = session.lease.held();
    if (flushedAt != server.ledger().sent() && server.ledger().open()) {
      Frontend.flush(server.out().buffer());
      flushedAt = server.ledger().sent();
    }
    return true;
  }

  /** Waits for the answers to what has just been sent on the client's behalf. Returns false. */
  boolean awaitInjected() {
    session.lease.use();
    barrier = true;
    injected = true;
    heldBack = true;
    return !stall();
  }

  /** Holds back all requests but Sync until those sent so far have been answered. */
  void barrier() {
    barrier = true;
  }

  /** As {@link #barrier}, and holds back Sync too. */
  void fullBarrier() {
    barrier = true;
    holdsSync = true;
  }

  void discardUntilSync() {
    discarding = true;
  }

  /** Sends the present message as it is. */
  boolean forward(Request request, Reply reply) {
    session.lease.held().ledger().expect(request, reply);
    session.lease.use();
    return forward();
  }

  /** Sends the rest of the present message, from {@code index}, after a head that was rewritten. */
  boolean forwardFrom(int index, Request request, Reply reply) {
    forward(request, reply);
    message.in.readerIndex(index);
    remaining -= index - message.start;
    return true;
  }

  private boolean forward() {
    return use(false);
  }

  /** Uses up the present message without sending it. */
  boolean drop() {
    return use(true);
  }

  private boolean use(boolean drop) {
    remaining = message.size;
    dropping = drop;
    heldBack = false;
    cancelledBytes = Math.max(0, cancelledBytes - message.size);
    batchable.forget();
    room.release();
    return true;
  }

  /** Whether a request waits for a server, or for the pooler's own work on it. */
  boolean anyUnsent() {
    boolean waiting =
        session.lease.server() == null
            ? session.queued() || session.batch != null
            : heldBack || session.lease.unused() || session.lease.handingOver();
    return waiting && remaining == 0 && session.inlet().bytes().isReadable();
  }

  /** Has all that have been read fail, as the first may be the BEGIN or SET of the others. */
  void cancelUnsent() {
    cancelledBytes = session.inlet().bytes().readableBytes();
  }

  private boolean failWithoutServer() {
    Backend.error(session.out().buffer(), CANCELLED);
    if (message.type == 'Q' || (message.type == 'P' && message.stringAt(message.body()) == 0)) {
      session.unnamed.replacedElsewhere(null);
    }
    if (message.type == 'Q' || message.type == 'F') {
      Backend.readyForQuery(session.out().buffer(), 'I');
    } else {
      discarding = true;
    }
    return drop();
  }
}
