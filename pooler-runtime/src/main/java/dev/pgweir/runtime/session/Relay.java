package dev.pgweir.runtime.session;

import dev.pgweir.runtime.server.Reply;
import dev.pgweir.runtime.server.Request;
import dev.pgweir.runtime.wire.PgError;
import io.netty.buffer.ByteBuf;

/** Passes a request's answer to the client. */
class Relay implements Reply {
  final ClientSession session;

  Relay(ClientSession session) {
    this.session = session;
  }

  @Override
  public void relay(ByteBuf in, int index, int length) {
    session.send(in, index, length);
  }

  @Override
  public boolean wants(byte type) {
    return type == 'G';
  }

  @Override
  public void frame(byte type, ByteBuf in, int index, int length) {
    if (type == 'G') {
      session.requests.copy.began();
    }
    relay(in, index, length);
  }

  @Override
  public void failed(PgError error, ByteBuf in, int index, int length) {
    session.lease.held().residue().failed();
    session.requests.copy.failed();
    session.named.sendError(error, in, index, length);
  }

  @Override
  public void completed(Request request) {
    if (request == Request.QUERY) {
      session.unnamed.dropped();
    }
    if (request == Request.QUERY || request == Request.SYNC || request == Request.CALL) {
      session.ready(session.lease.held());
    }
  }

  /** For a request that the pooler makes on the client's behalf: only an error is passed on. */
  static class ErrorsOnly extends Relay {
    ErrorsOnly(ClientSession session) {
      super(session);
    }

    @Override
    public void relay(ByteBuf in, int index, int length) {}
  }
}
