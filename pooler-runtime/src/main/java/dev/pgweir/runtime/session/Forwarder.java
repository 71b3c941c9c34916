package dev.pgweir.runtime.session;

import dev.pgweir.runtime.catalog.Catalog;
import dev.pgweir.runtime.pool.Claim;
import dev.pgweir.runtime.pool.Pool;
import dev.pgweir.runtime.pool.PooledServer;
import dev.pgweir.runtime.server.Request;
import dev.pgweir.runtime.sql.Effect;
import dev.pgweir.runtime.sql.Effects;
import dev.pgweir.runtime.state.Analysis;
import dev.pgweir.runtime.state.ClientStatements;
import dev.pgweir.runtime.state.Parameters;
import dev.pgweir.runtime.state.PinReason;
import dev.pgweir.runtime.state.Prepared;
import dev.pgweir.runtime.state.Statement;
import dev.pgweir.runtime.state.Texts;
import dev.pgweir.runtime.wire.Frames;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import io.netty.buffer.ByteBuf;
import io.netty.util.ByteProcessor;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Sends each kind of request to the server, with whatever must go before or after it.
 *
 * <p>Every method returns whether the message is used up. One that is malformed goes as it is, for
 * PostgreSQL to refuse in its own words.
 */
final class Forwarder {
  private static final int MAX_PORTALS = 10_000;
  private static final ByteProcessor WHILE_ASCII = value -> value >= 0;
  private static final ByteProcessor WHILE_UNAMBIGUOUS = value -> value >= 0 && value != '\\';

  private final ClientSession session;
  private final Requests requests;
  private final SqlCommands commands;

  /** The portals whose execution the pooler has to follow. */
  private @Nullable Map<String, Analysis> portals;

  /** Whether this transaction may have changed how SQL text is split into tokens. */
  private boolean changedLexing;

  private boolean needsOwnSequences;

  Forwarder(ClientSession session, Requests requests) {
    this.session = session;
    this.requests = requests;
    commands = new SqlCommands(session);
  }

  /** Answers the message without a server if it can, and otherwise asks the pool for one. */
  boolean withoutServer(Message message) {
    Pool pool = session.pool();
    if (message.type == 'P' && message.complete() && parseWithoutServer(message)) {
      return true;
    }
    Analysis analysis = requests.batchable.first(message);
    needsOwnSequences = analysis != null && usesEarlierSequenceValues(analysis);
    if (analysis != null
        && analysis.script().effects().settings().contains(Parameters.TEMP_BUFFERS)) {
      pool.requestFresh(session, new Claim.Fresh(Map.of(), null));
    } else {
      pool.request(session, session.now);
    }
    return false;
  }

  /** Whether the waiting request had best run where the client last advanced a sequence. */
  boolean needsOwnSequences() {
    return needsOwnSequences;
  }

  /**
   * Where values are read after the commit, a write elsewhere would leave the earlier ones behind.
   */
  private boolean usesEarlierSequenceValues(Analysis analysis) {
    Catalog catalog = session.pool().catalog().latest();
    if (catalog == null || session.state.sequenceToken == 0) {
      return false;
    }
    Effects effects = analysis.effects(catalog);
    return effects.has(Effect.READS_SEQUENCE)
        || (effects.has(Effect.ADVANCES_SEQUENCE) && session.pool().lingers());
  }

  /**
   * A client that prepares with a blocking call, as pgbench does, may be holding every server
   * through its other connections. So a lone Parse of a text that has just been accepted need not
   * wait for one.
   */
  private boolean parseWithoutServer(Message message) {
    int name = message.stringAt(message.body());
    ByteBuf in = message.in;
    if (name <= 0
        || session.pool().idleCount() > 0
        || in.writerIndex() - message.end() < Frames.HEADER
        || in.getByte(message.end()) != 'S') {
      return false;
    }
    Statement statement = statementOf(message, name);
    if (statement == null
        || !session.named.assume(ClientStatements.nameAt(in, message.body(), name), statement)) {
      return false;
    }
    Frames.empty(session.out().buffer(), '1');
    return requests.drop();
  }

  boolean send(Message message, PooledServer server) {
    return switch (message.type) {
      case 'Q' -> query(message, server);
      case 'P' -> parse(message, server);
      case 'B' -> bind(message, server);
      case 'D' -> describe(message, server);
      case 'E' -> execute(message, server);
      case 'C' -> close(message);
      default -> call(message, server);
    };
  }

  private boolean query(Message message, PooledServer server) {
    if (session.pool().settings().config().pooling().disablePqexec()) {
      throw new PgException(PgError.fatal("08P01", "PQexec disallowed"));
    }
    Analysis analysis = readable(message, server) ? requests.batchable.first(message) : null;
    if (analysis != null && analysis.intricate()) {
      if (!commands.makeReady(analysis, true)) {
        return false;
      }
      session.unnamed.mayChange();
      note(analysis, server);
      return commands.query(analysis, message);
    }
    if (analysis != null) {
      note(analysis, server);
    }
    session.unnamed.mayChange();
    return requests.forward(Request.QUERY, session.relay);
  }

  /** Pins the client if the text cannot be read, as there is then no telling what it does. */
  private boolean readable(Message message, PooledServer server) {
    // A change of encoding or of string syntax is only reported at the next ReadyForQuery.
    boolean unreported = changedLexing && (!server.answered() || server.ledger().open());
    boolean readable =
        message.complete()
            && message.size <= Texts.MAX_BYTES
            && (unreported
                ? isAll(message, WHILE_UNAMBIGUOUS)
                : session.state.reported.lexable() || isAll(message, WHILE_ASCII));
    if (!readable) {
      server.residue().pin(PinReason.UNREADABLE_STATEMENT, true);
    }
    return readable;
  }

  private static boolean isAll(Message message, ByteProcessor test) {
    return message.in.forEachByte(message.body(), message.end() - message.body(), test) < 0;
  }

  /** The statement in a Parse, or null if it is malformed. */
  @Nullable Statement statementOf(Message message, int nameLength) {
    int from = message.body() + nameLength + 1;
    int text = nameLength < 0 ? -1 : message.stringAt(from);
    return text < 0
        ? null
        : session
            .pool()
            .texts()
            .statement(
                message.in,
                from,
                message.end() - from,
                text,
                session.state.reported.standardStrings());
  }

  private boolean parse(Message message, PooledServer server) {
    int length = message.stringAt(message.body());
    Statement statement = readable(message, server) ? statementOf(message, length) : null;
    if (statement != null
        && statement.analysis().intricate()
        && !commands.makeReady(statement.analysis(), false)) {
      return false;
    }
    if (length == 0) {
      return requests.forward(Request.PARSE, session.unnamed.parsing(statement));
    }
    if (length < 0) {
      return requests.forward(Request.PARSE, session.relay);
    }
    return session.named.parse(
        ClientStatements.nameAt(message.in, message.body(), length), statement);
  }

  private boolean bind(Message message, PooledServer server) {
    int portal = message.stringAt(message.body());
    int nameAt = message.body() + portal + 1;
    int length = portal < 0 ? -1 : message.stringAt(nameAt);
    if (length < 0) {
      if (!message.complete()) {
        throw new PgException(PgError.fatal("42622", "portal or statement name is too long"));
      }
      return requests.forward(Request.BIND, session.relay);
    }
    return use(message, server, nameAt, length, Request.BIND);
  }

  private boolean describe(Message message, PooledServer server) {
    int nameAt = message.body() + 1;
    int length = message.stringAt(nameAt);
    if (length < 0 || message.in.getByte(message.body()) != 'S') {
      return requests.forward(Request.DESCRIBE, session.relay);
    }
    return use(message, server, nameAt, length, Request.DESCRIBE);
  }

  /** Sends a Bind or Describe of the statement whose name is at {@code nameAt}. */
  private boolean use(
      Message message, PooledServer server, int nameAt, int length, Request request) {
    Prepared prepared = null;
    Statement statement;
    if (length == 0) {
      if (!session.unnamed.known()) {
        return false;
      }
      statement = session.unnamed.statement();
    } else {
      if (!session.named.known()) {
        return false;
      }
      prepared = session.named.find(message.in, nameAt, length);
      statement = prepared == null ? null : prepared.statement();
    }
    Analysis analysis = statement == null ? null : statement.analysis();
    if (analysis != null && analysis.intricate() && !commands.makeReady(analysis, true)) {
      return false;
    }
    String serverName = null;
    if (length == 0) {
      session.unnamed.putOnServer();
    } else if (prepared == null) {
      session.named.vacate(ClientStatements.nameAt(message.in, nameAt, length));
    } else {
      serverName = session.named.putOnServer(prepared);
      if (serverName == null) {
        return false;
      }
    }
    if (request == Request.BIND) {
      bound(message, analysis, server);
      session.pool().stats().binds += prepared == null ? 0 : 1;
    }
    if (serverName == null || (prepared != null && serverName.equals(prepared.name()))) {
      return requests.forward(request, session.relay);
    }
    writeRenamedHead(server.out().buffer(), message, nameAt, length, serverName);
    return requests.forwardFrom(nameAt + length, request, session.relay);
  }

  /** Writes a message up to the end of a statement's name, with another name in its place. */
  static void writeRenamedHead(ByteBuf out, Message message, int nameAt, int length, String name) {
    out.writeByte(message.type).writeInt((int) message.size - 1 - length + name.length());
    out.writeBytes(message.in, message.body(), nameAt - message.body());
    for (int i = 0; i < name.length(); i++) {
      out.writeByte(name.charAt(i));
    }
  }

  private void bound(Message message, @Nullable Analysis analysis, PooledServer server) {
    if (analysis != null) {
      note(analysis, server);
    }
    if (analysis != null && analysis.intricate()) {
      if (portals == null) {
        portals = new HashMap<>();
      }
      if (portals.size() >= MAX_PORTALS) {
        throw new PgException(
            PgError.fatal("54000", "too many portals for commands on the session"));
      }
      portals.put(portalName(message, message.body()), analysis);
    } else if (portals != null) {
      portals.remove(portalName(message, message.body()));
    }
  }

  private static String portalName(Message message, int index) {
    return ClientStatements.nameAt(message.in, index, Math.max(message.stringAt(index), 0));
  }

  private boolean execute(Message message, PooledServer server) {
    Analysis analysis =
        portals == null ? null : portals.remove(portalName(message, message.body()));
    if (portals != null && portals.isEmpty()) {
      portals = null;
    }
    return analysis == null
        ? requests.forward(Request.EXECUTE, session.relay)
        : commands.execute(analysis, message, server);
  }

  private boolean close(Message message) {
    int nameAt = message.body() + 1;
    int length = message.stringAt(nameAt);
    if (length < 0
        || nameAt + length + 1 != message.end()
        || message.in.getByte(message.body()) != 'S') {
      return requests.forward(Request.CLOSE, session.relay);
    }
    if (length == 0) {
      return requests.forward(Request.CLOSE, session.unnamed.closing());
    }
    return session.named.close(ClientStatements.nameAt(message.in, nameAt, length));
  }

  private boolean call(Message message, PooledServer server) {
    if (message.end() - message.body() >= Integer.BYTES) {
      server.residue().called(message.in.getUnsignedInt(message.body()));
    }
    return requests.forward(Request.CALL, session.relay);
  }

  private void note(Analysis analysis, PooledServer server) {
    session.stopwatch.executes(analysis);
    changedLexing |= analysis.changesLexing();
    server.residue().ran(analysis, session.pool().catalog().current(session.now));
  }

  /** Forgets the portals of a transaction that has ended. */
  void transactionEnded() {
    changedLexing = false;
    portals = null;
  }
}
