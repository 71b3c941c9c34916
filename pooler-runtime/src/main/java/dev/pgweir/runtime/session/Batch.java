package dev.pgweir.runtime.session;

import dev.pgweir.runtime.pool.CloseCause;
import dev.pgweir.runtime.pool.PooledServer;
import dev.pgweir.runtime.pool.Replay;
import dev.pgweir.runtime.server.Reply;
import dev.pgweir.runtime.server.Request;
import dev.pgweir.runtime.server.Tenant;
import dev.pgweir.runtime.state.Analysis;
import dev.pgweir.runtime.state.Pace;
import dev.pgweir.runtime.state.Parameters;
import dev.pgweir.runtime.wire.Backend;
import dev.pgweir.runtime.wire.PgError;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The reads of several clients, sent to one server in one write, each its own transaction.
 *
 * <p>A client sees nothing of its answer until that is complete. So whenever something goes wrong
 * (a read is stuck, its answer is huge, it fails, the server dies) the reads can simply be sent
 * again alone, which is harmless as they have no side effect. No cancel request is ever sent for
 * one member: it just leaves, and its answer is thrown away.
 */
final class Batch implements Tenant, Reply {
  static final int CAPACITY = 64;

  private final Batcher batcher;

  /** Null where the client has left, or has been sent elsewhere. */
  private final @Nullable ClientSession[] members = new ClientSession[CAPACITY];

  private final @Nullable Analysis[] reads = new Analysis[CAPACITY];
  private final ByteBuf answer = Unpooled.buffer(1024);
  private @Nullable PooledServer server;
  private int size;
  private int head;
  private long progressAt;
  private boolean overdue;
  private @Nullable PgError error;
  private int errorAt;

  Batch(Batcher batcher) {
    this.batcher = batcher;
  }

  PooledServer server() {
    return Objects.requireNonNull(server);
  }

  void begin(PooledServer granted, Parameters settings, long now) {
    server = granted;
    size = 0;
    head = 0;
    progressAt = now + granted.roundTrip();
    overdue = false;
    error = null;
    answer.clear();
    granted.lease(this, 0);
    Replay.send(granted, settings, Replay.ANY_SEQUENCES);
    granted.unnamed(null);
    granted.pool().stats().batches++;
  }

  void add(ClientSession member, Analysis read, long now) {
    PooledServer target = server();
    members[size] = member;
    reads[size++] = read;
    member.batch = this;
    member.stopwatch.requested(now);
    member.requests.batchable.writeTo(target.out().buffer());
    target.ledger().expect(Request.QUERY, this);
    target.pool().stats().batchedQueries++;
  }

  void remove(ClientSession member) {
    for (int i = head; i < size; i++) {
      if (members[i] == member) {
        members[i] = null;
      }
    }
    member.batch = null;
  }

  @Override
  public void relay(ByteBuf in, int index, int length) {
    if (answer.writerIndex() + length <= Pace.SMALL_BYTES) {
      answer.writeBytes(in, index, length);
    } else {
      pace().demote();
      server().close(CloseCause.BATCH_ABANDONED);
    }
  }

  @Override
  public void failed(PgError failure, ByteBuf in, int index, int length) {
    error = failure;
    errorAt = answer.writerIndex();
    relay(in, index, length);
  }

  @Override
  public void completed(Request request) {
    long now = System.nanoTime();
    if (!overdue) {
      pace().ran(Math.max(now - progressAt, 0), answer.writerIndex());
    }
    progressAt = now;
    ClientSession member = members[head];
    // A quick failure may be a cancel that was meant for another. A slow one has earned its error.
    if (member != null && error != null && !overdue) {
      sendElsewhere(head, head + 1, now);
      member = null;
    }
    members[head] = null;
    reads[head++] = null;
    if (member != null) {
      deliver(member, now);
    }
    answer.clear();
    error = null;
  }

  private void deliver(ClientSession member, long now) {
    member.batch = null;
    int length = error == null ? answer.writerIndex() : errorAt;
    member.stopwatch.sent(length);
    member.out().buffer().writeBytes(answer, 0, length);
    if (error != null) {
      // The answer's buffer is about to be used again, so no slice of it may be sent.
      ByteBuf copy = answer.copy(errorAt, answer.writerIndex() - errorAt);
      member.named.sendError(error, copy, 0, copy.readableBytes());
      copy.release();
    }
    member.state.report(server(), member.out(), false);
    Backend.readyForQuery(member.out().buffer(), 'I');
    member.stopwatch.finished(true, now);
    member.requests.batchable.answered(answer.getByte(0) == '1');
    member.pump(now);
  }

  @Override
  public void progressed() {
    PooledServer used = server();
    if (used.answered()) {
      finish();
      used.pool().release(used, progressAt);
    }
  }

  /** Sends the reads behind one that is stuck to other servers. */
  void checkDeadline(long now) {
    if (head == size || now - progressAt < Pace.SLOW_NANOS) {
      return;
    }
    if (!overdue) {
      overdue = true;
      pace().demote();
      sendElsewhere(head + 1, size, now);
    }
    if (members[head] == null) {
      server().close(CloseCause.BATCH_ABANDONED);
    }
  }

  @Override
  public void lost(PgError reason) {
    ClientSession stuck = overdue && head < size ? members[head] : null;
    if (stuck != null && reason.sqlState().equals("57P01")) {
      // It had the server to itself for long enough that the administrator meant it.
      stuck.end(CloseCause.SERVER_LOST, reason);
    }
    sendElsewhere(head, size, System.nanoTime());
    finish();
  }

  private void sendElsewhere(int from, int to, long now) {
    var pool = server().pool();
    for (int i = from; i < to; i++) {
      ClientSession member = members[i];
      if (member != null) {
        members[i] = null;
        member.batch = null;
        member.stopwatch.abandoned(now);
        member.requests.batchable.runAlone();
        pool.stats().batchRetries++;
        pool.requeue(member);
      }
    }
    pool.loop().execute(() -> pool.dispatch(System.nanoTime()));
  }

  private Pace pace() {
    return Objects.requireNonNull(reads[head]).pace();
  }

  private void finish() {
    server = null;
    batcher.finished(this);
  }
}
