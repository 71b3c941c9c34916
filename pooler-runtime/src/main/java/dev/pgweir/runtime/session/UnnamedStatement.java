package dev.pgweir.runtime.session;

import dev.pgweir.runtime.pool.PooledServer;
import dev.pgweir.runtime.server.Reply;
import dev.pgweir.runtime.server.Request;
import dev.pgweir.runtime.state.Statement;
import dev.pgweir.runtime.wire.Frontend;
import dev.pgweir.runtime.wire.PgError;
import io.netty.buffer.ByteBuf;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * A client's unnamed statement. It stays unnamed on the server, so that it is planned for its
 * parameters, and is parsed again where a client binds it in a later transaction.
 */
final class UnnamedStatement {
  private static final long NO_GROUP = -1;

  private final ClientSession session;
  private final Queue<Statement> parsing = new ArrayDeque<>(1);
  private final Reply parsed;

  /** As of the last answer. */
  private @Nullable Statement confirmed;

  /** The id of the server on which that answer was given, or 0. */
  private long home;

  /** What the present pipeline has made it. An error skips all that relies on this. */
  private @Nullable Statement assumed;

  private long assumedIn = NO_GROUP;
  private boolean changing;

  UnnamedStatement(ClientSession session) {
    this.session = session;
    parsed = new Parsed(session);
  }

  /** The client has a new server. */
  void moved() {
    assumedIn = NO_GROUP;
    changing = false;
  }

  /** A request is being sent that ends it, unless that request is skipped. */
  void mayChange() {
    changing = true;
  }

  /** A simple Query has run. */
  void dropped() {
    confirm(null);
  }

  /** It has changed other than on the client's own server. */
  void replacedElsewhere(@Nullable Statement statement) {
    confirmed = statement;
    home = 0;
  }

  /** The receiver for the client's Parse; {@code statement} is null if that cannot be read. */
  Reply parsing(@Nullable Statement statement) {
    if (statement == null) {
      return closing();
    }
    assume(statement);
    parsing.add(statement);
    return parsed;
  }

  /** The receiver for the client's Close. */
  Reply closing() {
    assume(null);
    return new Relay(session) {
      @Override
      public void completed(Request request) {
        confirm(null);
      }
    };
  }

  /** Whether {@link #statement} can be told now. If not, the caller must wait. */
  boolean known() {
    if (changing && !isAssumed()) {
      changing = !session.requests.settled();
      return !changing;
    }
    return true;
  }

  @Nullable Statement statement() {
    return isAssumed() ? assumed : confirmed;
  }

  /** Makes the server's unnamed statement the client's, or makes it have none. */
  void putOnServer() {
    PooledServer server = session.lease.held();
    if (isAssumed() || (home == server.id() && server.unnamed() == this)) {
      return;
    }
    Statement statement = confirmed;
    assume(statement);
    server.unnamed(null);
    var restored =
        new Relay.ErrorsOnly(session) {
          @Override
          public void completed(Request request) {
            confirm(statement);
          }
        };
    if (statement == null) {
      server.close('S', "", restored);
    } else {
      Frontend.parse(server.out().buffer(), "", statement.text(), statement.types());
      server.ledger().expect(Request.PARSE, restored);
    }
  }

  private boolean isAssumed() {
    return assumedIn == session.lease.held().ledger().group();
  }

  private void assume(@Nullable Statement statement) {
    assumed = statement;
    assumedIn = session.lease.held().ledger().group();
    changing = true;
  }

  private void confirm(@Nullable Statement statement) {
    PooledServer server = session.lease.held();
    confirmed = statement;
    home = server.id();
    server.unnamed(this);
  }

  private final class Parsed extends Relay {
    Parsed(ClientSession session) {
      super(session);
    }

    @Override
    public void completed(Request request) {
      confirm(parsing.remove());
    }

    @Override
    public void failed(PgError error, ByteBuf in, int index, int length) {
      parsing.remove();
      confirm(null);
      super.failed(error, in, index, length);
    }

    @Override
    public void skipped() {
      parsing.remove();
    }
  }
}
