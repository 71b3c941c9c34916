package dev.pgweir.runtime.session;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.pgweir.runtime.pool.PooledServer;
import dev.pgweir.runtime.server.Reply;
import dev.pgweir.runtime.server.Request;
import dev.pgweir.runtime.state.ClientStatements;
import dev.pgweir.runtime.state.Prepared;
import dev.pgweir.runtime.state.RowShape;
import dev.pgweir.runtime.state.ServerStatements;
import dev.pgweir.runtime.state.ServerStatements.Held;
import dev.pgweir.runtime.state.Statement;
import dev.pgweir.runtime.wire.Frames;
import dev.pgweir.runtime.wire.Frontend;
import dev.pgweir.runtime.wire.PgError;
import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/**
 * Sends the requests that add and remove named statements, in stream order.
 *
 * <p>The client's and the server's maps change at once, as later messages of the pipeline rely on
 * them, and change back if the request fails or is skipped.
 */
final class StatementEdits {
  /** A lock on a table must not hold up a client that has only prepared a statement on it. */
  private static final String WITHOUT_WAITING =
      "SELECT pg_catalog.set_config('lock_timeout', '20', true)";

  private final ClientSession session;
  private final ClientStatements statements;
  private int unanswered;
  private long lastGroup;

  StatementEdits(ClientSession session, ClientStatements statements) {
    this.session = session;
    this.statements = statements;
  }

  /** Whether an edit could still be undone without the next message being skipped with it. */
  boolean inDoubt() {
    return unanswered > 0 && lastGroup != session.lease.held().ledger().group();
  }

  /**
   * Parses a statement, in place of whatever the server has under the same key.
   *
   * @param asked whether this is the client's own Parse, which adds the name and is answered
   */
  void parse(Prepared prepared, Held copy, boolean asked) {
    PooledServer server = session.lease.held();
    Held old = server.statements().get(copy.key());
    if (old != null) {
      close(old);
    }
    var edit = new Edit(copy.key(), copy, asked);
    Statement statement = prepared.statement();
    session.pool().stats().serverParses++;
    if (prepared.fromSql()) {
      edit.endsWith = Request.EXECUTE;
      server.execute(NamedStatements.INTERNAL, statement.text(), edit);
      return;
    }
    if (asked) {
      edit.rename(prepared.name(), prepared);
    }
    // With the types that were first inferred, as PostgreSQL keeps those when it plans again.
    RowShape shape = prepared.shape();
    byte[] types = shape == null ? statement.types() : shape.parameters().getBytes(ISO_8859_1);
    Frontend.parse(server.out().buffer(), copy.name(), statement.text(), types);
    server.ledger().expect(Request.PARSE, edit);
    Frontend.describe(server.out().buffer(), 'S', copy.name());
    server.ledger().expect(Request.DESCRIBE, new Description(prepared, copy));
  }

  /**
   * Runs a PREPARE again between transactions. If that fails, it is left to its next use to say so.
   */
  void tryToPrepare(Prepared prepared, Held copy) {
    PooledServer server = session.lease.held();
    var edit = new Edit(copy.key(), copy, false);
    edit.endsWith = Request.EXECUTE;
    edit.silent = true;
    session.pool().stats().serverParses++;
    server.execute(NamedStatements.INTERNAL, WITHOUT_WAITING, Reply.IGNORED);
    server.execute(NamedStatements.INTERNAL, prepared.statement().text(), edit);
    server.sync(Reply.IGNORED);
  }

  /** Takes a name on the server with an empty statement. */
  void occupy(String name) {
    session.lease.held().parseEmpty(name, new Edit(name, Held.named(name, null, null), false));
  }

  void close(Held held) {
    session.lease.held().close('S', held.name(), new Edit(held.key(), null, false));
  }

  /** The receiver for the client's own Close. A shared copy stays for others. */
  Reply clientCloses(String name) {
    var edit = new Edit(name, null, true);
    edit.rename(name, null);
    return edit;
  }

  /** Closes the least recently used statements, until there is room for one more. */
  void makeRoom(int maxCount) {
    ServerStatements onServer = session.lease.held().statements();
    for (Held surplus; maxCount > 0 && (surplus = onServer.surplus(maxCount)) != null; ) {
      close(surplus);
    }
  }

  private final class Edit extends Relay {
    private final ServerStatements onServer;
    private final Object key;
    private final @Nullable Held before;
    private final boolean answered;
    private @Nullable String name;
    private @Nullable Prepared namedBefore;
    private @Nullable Request endsWith;
    private boolean silent;
    private boolean open = true;

    Edit(Object key, @Nullable Held after, boolean answered) {
      super(StatementEdits.this.session);
      this.key = key;
      this.answered = answered;
      onServer = session.lease.held().statements();
      before = onServer.put(key, after);
      unanswered++;
      lastGroup = session.lease.held().ledger().group();
    }

    void rename(String clientName, @Nullable Prepared after) {
      name = clientName;
      namedBefore = statements.put(clientName, after);
    }

    @Override
    public void relay(ByteBuf in, int index, int length) {
      if (answered) {
        super.relay(in, index, length);
      }
    }

    @Override
    public void completed(Request request) {
      if (open && (endsWith == null || endsWith == request)) {
        open = false;
        unanswered--;
      }
    }

    @Override
    public void failed(PgError error, ByteBuf in, int index, int length) {
      skipped();
      if (!silent) {
        super.failed(error, in, index, length);
      }
    }

    @Override
    public void skipped() {
      if (open) {
        open = false;
        unanswered--;
        onServer.put(key, before);
        if (name != null) {
          statements.put(name, namedBefore);
        }
      }
    }
  }

  /** Learns the shape of a statement that has just been parsed. */
  private final class Description extends Relay.ErrorsOnly {
    private final Prepared prepared;
    private final Held copy;
    private String parameters = "";

    Description(Prepared prepared, Held copy) {
      super(StatementEdits.this.session);
      this.prepared = prepared;
      this.copy = copy;
    }

    @Override
    public boolean wants(byte type) {
      return type == 't' || type == 'T' || type == 'n';
    }

    @Override
    public void frame(byte type, ByteBuf in, int index, int length) {
      ByteBuf body = in.slice(index + Frames.HEADER, length - Frames.HEADER);
      if (type == 't') {
        parameters = body.toString(ISO_8859_1);
        return;
      }
      var shape = new RowShape(parameters, type == 'T' ? RowShape.columnsOf(body) : "");
      prepared.described(shape);
      copy.described(shape);
      PooledServer server = session.lease.held();
      if (server.status() == 'I' && server.residue().isEmpty()) {
        prepared
            .statement()
            .accepted(server.settings(), session.pool().catalog().epoch(), session.now);
      }
    }
  }
}
