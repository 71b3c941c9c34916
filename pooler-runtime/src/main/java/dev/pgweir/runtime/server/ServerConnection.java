package dev.pgweir.runtime.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pgweir.runtime.state.Interner;
import dev.pgweir.runtime.state.Parameters;
import dev.pgweir.runtime.wire.Frames;
import dev.pgweir.runtime.wire.Frontend;
import dev.pgweir.runtime.wire.Inlet;
import dev.pgweir.runtime.wire.Outlet;
import dev.pgweir.runtime.wire.PgError;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.io.IOException;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads a server's frames and hands each to whoever the {@link Ledger} says is waiting for it.
 *
 * <p>It runs on its pool's event loop. Rows, COPY data and notices are passed on in runs as they
 * arrive, without waiting for the end of a frame; the tenant stops the flow with {@link #throttle}.
 * Received buffers are released here, so a receiver retains what it keeps.
 */
public abstract class ServerConnection extends ChannelInboundHandlerAdapter {
  public static final PgError CRASHED = PgError.fatal("08006", "server conn crashed?");

  /** The parameter types of a Parse that declares none. */
  private static final byte[] NO_TYPES = new byte[Short.BYTES];

  /** The limit for a frame that has to be held whole, such as an error. */
  private static final int MAX_WHOLE_FRAME = 16 << 20;

  private static final Logger LOG = LoggerFactory.getLogger(ServerConnection.class);

  private final Channel channel;
  private final Inlet inlet = new Inlet();
  private final Outlet out;
  private final Ledger ledger = new Ledger();
  private final Interner<Parameters> interner;
  private final Reply unasked = new Unasked();
  private Tenant tenant;
  private Parameters reported;
  private byte status = 'I';

  /** The bytes still to come of a frame that is being passed on in parts. */
  private long streaming;

  private Reply streamingTo = Reply.IGNORED;
  private boolean raw;
  private boolean throttled;
  private boolean muted;

  protected ServerConnection(
      Channel channel, Parameters reported, Interner<Parameters> interner, Tenant tenant) {
    this.channel = channel;
    this.reported = interner.intern(reported);
    this.interner = interner;
    this.tenant = tenant;
    out = new Outlet(channel);
  }

  /** The server has ended the connection or broken the protocol, or its socket has failed. */
  protected abstract void broke(PgError reason);

  public final Channel channel() {
    return channel;
  }

  public final Outlet out() {
    return out;
  }

  public final Ledger ledger() {
    return ledger;
  }

  public final Tenant tenant() {
    return tenant;
  }

  public final void lease(Tenant next) {
    tenant = next;
    throttle(false);
  }

  /** The latest ParameterStatus values. */
  public final Parameters reported() {
    return reported;
  }

  /** The transaction status of the latest ReadyForQuery. */
  public final byte status() {
    return status;
  }

  /** Whether every request has been answered in full. */
  public final boolean answered() {
    return ledger.isEmpty() && streaming == 0;
  }

  /** Whether it is between transactions, with nothing owed and no pipeline open. */
  public final boolean atRest() {
    return status == 'I' && answered() && !ledger.open();
  }

  /** Whether the tenant has been given the start of a frame and not yet its end. */
  public final boolean midFrame() {
    return streaming > 0;
  }

  public final void throttle(boolean on) {
    if (throttled != on) {
      throttled = on;
      channel.config().setAutoRead(!on);
    }
  }

  /** From now on, passes all bytes to the tenant unread. */
  public final void passThrough() {
    raw = true;
  }

  /** Sends a simple Query of the pooler's own at once. It ends the unnamed statement. */
  public void query(String sql, Consumer<Rows> then) {
    var rows = new Rows(then);
    if (muted) {
      rows.skipped();
      return;
    }
    Frontend.query(out.buffer(), sql);
    ledger.expect(Request.QUERY, rows);
    out.flush();
  }

  /** Queues Parse, Bind, Describe and Execute for a statement of the pooler's own. */
  public final void execute(String name, byte[] sql, Reply reply, String... parameters) {
    if (!name.isEmpty()) {
      close('S', name, reply);
    }
    Frontend.parse(out.buffer(), name, sql, NO_TYPES);
    Frontend.bind(out.buffer(), name, name, parameters);
    ledger.expect(Request.PARSE, reply);
    ledger.expect(Request.BIND, reply);
    if (reply.wants((byte) 'T')) {
      Frontend.describe(out.buffer(), 'P', name);
      ledger.expect(Request.DESCRIBE, reply);
    }
    Frontend.execute(out.buffer(), name);
    ledger.expect(Request.EXECUTE, reply);
    if (!name.isEmpty()) {
      close('P', name, reply);
      close('S', name, reply);
    }
  }

  public final void execute(String name, String sql, Reply reply, String... parameters) {
    execute(name, sql.getBytes(UTF_8), reply, parameters);
  }

  /** Queues the Parse of an empty statement, which succeeds even in a failed transaction. */
  public final void parseEmpty(String name, Reply reply) {
    Frontend.parse(out.buffer(), name, new byte[0], NO_TYPES);
    ledger.expect(Request.PARSE, reply);
  }

  /** Queues a Close of a statement ({@code 'S'}) or portal ({@code 'P'}). */
  public final void close(char kind, String name, Reply reply) {
    Frontend.close(out.buffer(), kind, name);
    ledger.expect(Request.CLOSE, reply);
  }

  public final void sync(Reply reply) {
    Frontend.sync(out.buffer());
    ledger.expect(Request.SYNC, reply);
  }

  /** Stops listening: all further input is dropped, and all that is owed counts as skipped. */
  protected final void mute() {
    muted = true;
    throttle(false);
    ledger.abandon();
  }

  @Override
  public final void channelRead(ChannelHandlerContext context, Object message) {
    inlet.add((ByteBuf) message);
    try {
      ByteBuf in = inlet.bytes();
      if (raw && !muted) {
        tenant.unasked(in, in.readerIndex(), in.readableBytes());
        in.readerIndex(in.writerIndex());
      } else {
        in.readerIndex(scan(in));
      }
    } finally {
      if (muted) {
        inlet.clear();
      } else {
        inlet.trim();
      }
    }
    if (!muted) {
      tenant.progressed();
    }
  }

  /** Hands on all that can be, and returns the index of the first byte left. */
  private int scan(ByteBuf in) {
    int end = in.writerIndex();
    int run = in.readerIndex();
    int at = run;
    Reply reply = streaming > 0 ? streamingTo : receiver();
    boolean wantsRows = reply.wants((byte) 'D');
    while (at < end && !muted) {
      if (streaming > 0) {
        int part = (int) Math.min(streaming, end - at);
        at += part;
        streaming -= part;
        if (streaming == 0 && reply != receiver()) {
          reply.relay(in, run, at - run);
          run = at;
          reply = receiver();
          wantsRows = reply.wants((byte) 'D');
        }
        continue;
      }
      if (end - at < Frames.HEADER) {
        break;
      }
      byte type = in.getByte(at);
      long size = in.getInt(at + 1) + 1L;
      if (size < Frames.HEADER) {
        broke(PgError.fatal("08P01", "the server sent a message with an invalid length"));
      } else if ((type == 'D' && !wantsRows) || type == 'd' || type == 'N' || type == 'V') {
        if (size <= end - at) {
          at += (int) size;
        } else {
          streaming = size;
          streamingTo = reply;
        }
      } else if (size > MAX_WHOLE_FRAME) {
        broke(
            PgError.fatal("54000", "the server sent a message of more than 16 MiB that is no row"));
      } else if (size > end - at) {
        break;
      } else if (isPlain(type, reply)) {
        at += (int) size;
      } else {
        if (at > run) {
          reply.relay(in, run, at - run);
        }
        if (!muted) {
          handle(type, reply, in, at, (int) size);
        }
        at += (int) size;
        run = at;
        reply = receiver();
        wantsRows = reply.wants((byte) 'D');
      }
    }
    if (at > run && !muted) {
      reply.relay(in, run, at - run);
    }
    return at;
  }

  private Reply receiver() {
    return ledger.isEmpty() ? unasked : ledger.firstReply();
  }

  /** Whether a frame can simply join the run that is being relayed. */
  private boolean isPlain(byte type, Reply reply) {
    return type != 'Z'
        && type != 'E'
        && type != 'S'
        && type != 'A'
        && !ledger.isEmpty()
        && !ledger.firstRequest().endsWith(type)
        && !reply.wants(type);
  }

  private void handle(byte type, Reply reply, ByteBuf in, int index, int size) {
    switch (type) {
      case 'A' -> tenant.unasked(in, index, size);
      case 'S' -> {
        ByteBuf body = body(in, index, size);
        reported = interner.intern(reported.with(Frames.readString(body), Frames.readString(body)));
      }
      case 'E' -> {
        PgError error = PgError.read(body(in, index, size));
        if (error.isFatal() || ledger.isEmpty()) {
          broke(error.isFatal() ? error : error.asFatal());
          return;
        }
        if (ledger.firstRequest().extended()) {
          ledger.fail();
        }
        reply.failed(error, in, index, size);
      }
      default -> answer(type, reply, in, index, size);
    }
  }

  private void answer(byte type, Reply reply, ByteBuf in, int index, int size) {
    boolean last = !ledger.isEmpty() && ledger.firstRequest().endsWith(type);
    boolean wanted = reply.wants(type);
    if (!last && !wanted) {
      broke(PgError.fatal("08P01", "the server sent an unexpected message of type " + type));
      return;
    }
    if (type == 'Z') {
      status = in.getByte(index + Frames.HEADER);
    }
    if (wanted) {
      reply.frame(type, in, index, size);
    } else if (type != 'Z') {
      reply.relay(in, index, size);
    }
    if (last && !muted) {
      ledger.complete();
    }
  }

  private static ByteBuf body(ByteBuf in, int index, int size) {
    return in.slice(index + Frames.HEADER, size - Frames.HEADER);
  }

  @Override
  public final void channelWritabilityChanged(ChannelHandlerContext context) {
    if (channel.isWritable()) {
      // Netty calls this from inside a flush, when the tenant may be in the middle of a message.
      channel.eventLoop().execute(() -> tenant.progressed());
    }
  }

  @Override
  public final void channelInactive(ChannelHandlerContext context) {
    if (!muted) {
      broke(CRASHED);
    }
    inlet.clear();
  }

  @Override
  public final void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    if (!(cause instanceof IOException || cause.getCause() instanceof IOException)) {
      LOG.error("closing a server connection after an internal error", cause);
    }
    if (!muted) {
      broke(CRASHED);
    }
    channel.close();
  }

  private final class Unasked implements Reply {
    @Override
    public void relay(ByteBuf in, int index, int length) {
      tenant.unasked(in, index, length);
    }
  }
}
