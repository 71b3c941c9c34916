package dev.pgweir.runtime.session;

import dev.pgweir.runtime.pool.PooledServer;
import dev.pgweir.runtime.server.Reply;
import dev.pgweir.runtime.server.Request;
import dev.pgweir.runtime.wire.Frontend;
import io.netty.buffer.ByteBuf;

/**
 * Follows a client's COPY FROM STDIN.
 *
 * <p>A server that is copying ignores Sync, but one whose COPY has failed answers it, and nothing
 * says which of the two a given Sync met. So after a failure, a fence is sent: each ReadyForQuery
 * before the fence's own is an answer to the client.
 */
final class CopyIn {
  private final ClientSession session;
  private boolean expected;
  private boolean active;
  private boolean doubtfulSync;
  private boolean fenceDue;

  CopyIn(ClientSession session) {
    this.session = session;
  }

  /** A statement has been sent that may turn out to be a COPY. */
  void expect() {
    expected = true;
    doubtfulSync = false;
  }

  void began() {
    expected = true;
    active = true;
    doubtfulSync = false;
  }

  /** Whether the server, as far as is known, is waiting for data. */
  boolean active() {
    return active;
  }

  void syncSent() {
    doubtfulSync = true;
  }

  /** CopyDone or CopyFail has been sent. */
  void ended() {
    active = false;
  }

  void failed() {
    if (expected && doubtfulSync) {
      // The answers can come before the client has finished the message that it is sending.
      PooledServer server = session.lease.held();
      server.ledger().expect(Request.FENCE, new Fence(server, server.ledger().skipping()));
      server.ledger().expect(Request.SYNC, Reply.IGNORED);
      fenceDue = true;
    }
    doubtfulSync = false;
    active = false;
  }

  boolean inProgress() {
    return active || fenceDue;
  }

  /** Whether the client's next message must wait, as what it means depends on the next answer. */
  boolean undecided(PooledServer server) {
    if (fenceDue) {
      fenceDue = false;
      Frontend.sync(
          Frontend.close(Frontend.sync(server.out().buffer()), 'P', NamedStatements.INTERNAL));
    }
    if (expected && !active && server.answered()) {
      expected = false;
    }
    return expected && !active;
  }

  private final class Fence implements Reply {
    private final PooledServer server;
    private final boolean extended;
    private int seen;

    Fence(PooledServer server, boolean extended) {
      this.server = server;
      this.extended = extended;
    }

    @Override
    public boolean wants(byte type) {
      return type == 'Z';
    }

    @Override
    public void frame(byte type, ByteBuf in, int index, int length) {
      if (seen++ > 0) {
        session.ready(server);
      }
    }

    @Override
    public void completed(Request request) {
      if (extended && seen == 1) {
        session.requests.discardUntilSync();
      }
    }
  }
}
