package dev.pgweir.runtime.session;

import dev.pgweir.runtime.catalog.Catalog;
import dev.pgweir.runtime.pool.PooledServer;
import dev.pgweir.runtime.sql.Effect;
import dev.pgweir.runtime.state.Analysis;
import dev.pgweir.runtime.state.Prepared;
import dev.pgweir.runtime.state.ServerStatements.Held;
import dev.pgweir.runtime.state.Statement;
import dev.pgweir.runtime.wire.Frames;
import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/**
 * Looks at a client's next request without using it up, to tell whether a batch may take it.
 *
 * <p>That is a Query, or one run of a statement up to its Sync: an optional unnamed Parse, a Bind,
 * an optional Describe of the portal, and an Execute.
 */
final class BatchableRead {
  private static final int MAX_BYTES = 8 * 1024;

  private final ClientSession session;
  private final Message message = new Message();
  private @Nullable Analysis first;
  private @Nullable Statement unnamed;
  private @Nullable Analysis analysis;
  private @Nullable Prepared prepared;
  private @Nullable String serverName;
  private int length;
  private boolean mustRunAlone;

  BatchableRead(ClientSession session) {
    this.session = session;
  }

  /** The analysis of the first message, if that is a whole Query or Parse. It is made once. */
  @Nullable Analysis first(Message head) {
    if (first != null || !head.complete()) {
      return first;
    }
    int string = head.type == 'Q' || head.type == 'P' ? head.stringAt(head.body()) : -1;
    if (string < 0) {
      return null;
    }
    if (head.type == 'Q') {
      boolean standardStrings = session.state.reported.standardStrings();
      first = session.pool().texts().analyse(head.in, head.body(), string, standardStrings);
    } else {
      Statement statement = session.requests.forwarder.statementOf(head, string);
      first = statement == null ? null : statement.analysis();
      unnamed = string == 0 ? statement : null;
    }
    return first;
  }

  /** The first message has been used up. */
  void forget() {
    first = null;
    unnamed = null;
    analysis = null;
    prepared = null;
    mustRunAlone = false;
  }

  void runAlone() {
    mustRunAlone = true;
  }

  /** The request's analysis if {@code server} may run it in a batch, and otherwise null. */
  @Nullable Analysis qualify(Catalog catalog, PooledServer server) {
    if (mustRunAlone || !session.state.reported.lexable()) {
      return null;
    }
    if (analysis == null) {
      analysis = scan();
    }
    if (analysis == null
        || !analysis.pace().quick()
        || analysis.intricate()
        || analysis.effects(catalog).has(Effect.WRITES)) {
      return null;
    }
    serverName = null;
    if (prepared != null) {
      Held copy = NamedStatements.sharedCopy(prepared, server, session.state.settings.dialect());
      if (copy == null) {
        return null;
      }
      serverName = copy.name();
    }
    return analysis;
  }

  private @Nullable Analysis scan() {
    ByteBuf in = session.inlet().bytes();
    if (!whole(in, in.readerIndex())) {
      return null;
    }
    Analysis found = first(message);
    boolean simple = message.type == 'Q';
    if (!simple) {
      boolean parses = message.type == 'P';
      if ((parses && (unnamed == null || !whole(in, message.end()))) || message.type != 'B') {
        return null;
      }
      int name = message.stringAt(message.body()) == 0 ? message.stringAt(message.body() + 1) : -1;
      if (name < 0 || parses != (name == 0)) {
        return null;
      }
      if (!parses) {
        prepared = session.named.find(in, message.body() + 1, name);
        found = prepared == null ? null : prepared.statement().analysis();
      }
      if (!runsToSync(in)) {
        return null;
      }
    }
    length = message.end() - in.readerIndex();
    boolean allowed = !simple || !session.pool().settings().config().pooling().disablePqexec();
    return allowed && length <= MAX_BYTES ? found : null;
  }

  private boolean runsToSync(ByteBuf in) {
    if (!whole(in, message.end())) {
      return false;
    }
    if (message.type == 'D') {
      boolean unnamedPortal =
          message.size == Frames.HEADER + 2 && in.getShort(message.body()) == 'P' << 8;
      if (!unnamedPortal || !whole(in, message.end())) {
        return false;
      }
    }
    return message.type == 'E'
        && message.stringAt(message.body()) == 0
        && whole(in, message.end())
        && message.type == 'S'
        && message.size == Frames.HEADER;
  }

  private boolean whole(ByteBuf in, int index) {
    return message.at(in, index)
        && message.complete()
        && message.size <= session.pool().settings().config().limits().maxPacketSize();
  }

  /** Copies the request that has just qualified. It stays unread, in case it must be sent again. */
  void writeTo(ByteBuf out) {
    ByteBuf in = session.inlet().bytes();
    int from = in.readerIndex();
    int end = from + length;
    if (serverName != null) {
      message.at(in, from);
      int nameAt = message.body() + 1;
      int name = message.stringAt(nameAt);
      Forwarder.writeRenamedHead(out, message, nameAt, name, serverName);
      from = nameAt + name;
    }
    out.writeBytes(in, from, end - from);
  }

  /**
   * Uses the request up, as it has been answered.
   *
   * @param parsed whether the answer begins with ParseComplete
   */
  void answered(boolean parsed) {
    if (prepared == null) {
      session.unnamed.replacedElsewhere(parsed ? unnamed : null);
    } else {
      session.pool().stats().binds++;
    }
    session.inlet().bytes().skipBytes(length);
    forget();
  }
}
