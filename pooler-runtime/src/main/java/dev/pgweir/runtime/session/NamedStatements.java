package dev.pgweir.runtime.session;

import dev.pgweir.api.settings.Limits;
import dev.pgweir.api.settings.PoolMode;
import dev.pgweir.runtime.pool.Pool;
import dev.pgweir.runtime.pool.PooledServer;
import dev.pgweir.runtime.server.Request;
import dev.pgweir.runtime.sql.Effect;
import dev.pgweir.runtime.state.ClientStatements;
import dev.pgweir.runtime.state.PinReason;
import dev.pgweir.runtime.state.Prepared;
import dev.pgweir.runtime.state.ServerStatements;
import dev.pgweir.runtime.state.ServerStatements.Held;
import dev.pgweir.runtime.state.SqlText;
import dev.pgweir.runtime.state.Statement;
import dev.pgweir.runtime.wire.Backend;
import dev.pgweir.runtime.wire.Frontend;
import dev.pgweir.runtime.wire.PgError;
import io.netty.buffer.ByteBuf;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Makes a client's named statements be on whichever server it has.
 *
 * <p>A client's Parse always reaches a server, so that it gets PostgreSQL's own verdict, and misuse
 * of a name is put to the server under that very name for the same reason.
 */
final class NamedStatements {
  /** The statement and portal for the pooler's own requests inside a client's transaction. */
  static final String INTERNAL = ServerStatements.SHARED_PREFIX + "internal";

  private static final PgError SHAPE_CHANGED =
      PgError.error("0A000", "cached plan must not change result type")
          // Drivers look at the routine's name to decide that they may prepare again.
          .with('R', "RevalidateCachedQuery");

  private final ClientSession session;
  private final ClientStatements statements;
  private final StatementEdits edits;
  private @Nullable Held justParsed;
  private long uses;

  NamedStatements(ClientSession session) {
    this.session = session;
    statements = new ClientStatements(session.pool().texts());
    edits = new StatementEdits(session, statements);
  }

  ClientStatements statements() {
    return statements;
  }

  int count() {
    return statements.size();
  }

  /** Whether the names stand as the maps say. If not, the caller must wait. */
  boolean known() {
    return !edits.inDoubt() || session.requests.settled();
  }

  @Nullable Prepared find(ByteBuf in, int index, int length) {
    Prepared prepared = statements.get(in, index, length);
    if (prepared != null) {
      prepared.used(++uses);
    }
    return prepared;
  }

  /** Handles the client's Parse; {@code statement} is null if that cannot be read. */
  boolean parse(String name, @Nullable Statement statement) {
    if (!known()) {
      return false;
    }
    if (statement == null || statements.get(name) != null) {
      mirror(name);
      return session.requests.forward(Request.PARSE, session.relay);
    }
    PgError refusal = refusal(statement);
    if (refusal != null) {
      return fail(refusal);
    }
    Prepared prepared = create(name, statement, false);
    edits.parse(prepared, newCopy(prepared), true);
    session.lease.use();
    session.pool().stats().clientParses++;
    return session.requests.drop();
  }

  /** Takes a Parse on trust if its text has just been accepted from a client like this one. */
  boolean assume(String name, Statement statement) {
    Pool pool = session.pool();
    Statement shared = pool.texts().shared(statement);
    if (statements.get(name) != null
        || refusal(shared) != null
        || pool.settings().mode() == PoolMode.SESSION
        || shared.analysis().intricate()
        || shared.analysis().script().effects().has(Effect.TIME_LITERAL)
        || !shared.wasJustAccepted(session.state.settings, pool.catalog().epoch(), session.now)) {
      return false;
    }
    statements.put(name, create(name, shared, false));
    pool.stats().clientParses++;
    return true;
  }

  Prepared create(String name, Statement statement, boolean fromSql) {
    boolean timeBound = statement.analysis().script().effects().has(Effect.TIME_LITERAL);
    return new Prepared(name, session.pool().texts().shared(statement), fromSql, timeBound);
  }

  /** The error for one more statement, or null if it is within the limits. */
  @Nullable PgError refusal(Statement statement) {
    Limits limits = session.pool().settings().config().limits();
    String cause;
    if (statements.size() >= limits.maxClientPreparedStatements()) {
      cause = "max_client_prepared_statements is " + limits.maxClientPreparedStatements();
    } else if (statements.bytes() + statement.size() > limits.maxClientPreparedBytes()) {
      cause = "max_client_prepared_bytes is " + limits.maxClientPreparedBytes();
    } else if (!session.pool().texts().hasRoomFor(statement)) {
      cause = "the pooler's memory for them is full";
    } else {
      return null;
    }
    return PgError.error("54000", "too many prepared statements: " + cause);
  }

  /**
   * Fails the present request with {@code error}, on the server too, so that its transaction
   * aborts.
   */
  boolean fail(PgError error) {
    PooledServer server = session.lease.held();
    Frontend.describe(server.out().buffer(), 'S', ServerStatements.SHARED_PREFIX + "refused");
    server
        .ledger()
        .expect(
            Request.DESCRIBE,
            new Relay(session) {
              @Override
              public void failed(PgError ignored, ByteBuf in, int index, int length) {
                Backend.error(session.out().buffer(), error);
              }
            });
    return session.requests.awaitInjected();
  }

  /** Handles the client's Close. */
  boolean close(String name) {
    return known() && session.requests.forward(Request.CLOSE, edits.clientCloses(name));
  }

  /** The name under which the server has the statement, or null if the caller must wait. */
  @Nullable String putOnServer(Prepared prepared) {
    ServerStatements onServer = session.lease.held().statements();
    String dialect = dialect();
    Held own = onServer.anyNamed() ? onServer.get(prepared.name()) : null;
    if (own != null && own.serves(prepared, dialect)) {
      return own.name();
    }
    Held held = dialect != null && isShared(prepared) ? onServer.get(prepared.key(dialect)) : own;
    if (held != null && held != own && held.hasShapeOf(prepared)) {
      prepared.sharedName(held.name());
      return held.name();
    }
    if (!session.requests.settled()) {
      return null;
    }
    boolean stillDiffers = held != null && held == justParsed && held.madeFor(prepared);
    justParsed = null;
    if (held != null && stillDiffers) {
      if (!prepared.statement().hasFixedResult()) {
        prepared.sharedName(held.name());
        return held.name();
      }
      fail(SHAPE_CHANGED);
    } else {
      // The client must not get rows of another shape than it was told, so the answer comes first.
      justParsed = newCopy(prepared);
      edits.parse(prepared, justParsed, false);
      session.requests.awaitInjected();
    }
    return null;
  }

  /** The server's shared copy, if it has one that is known to serve. */
  static @Nullable Held sharedCopy(Prepared prepared, PooledServer server, String dialect) {
    Held held = server.statements().get(prepared.key(dialect));
    if (held == null || prepared.shape() == null || !held.hasShapeOf(prepared)) {
      return null;
    }
    prepared.sharedName(held.name());
    return held;
  }

  /** Makes the server have the statement under the client's own name; returns whether it had. */
  boolean putUnderOwnName(Prepared prepared) {
    Held own = session.lease.held().statements().get(prepared.name());
    if (own != null && (own.madeFor(prepared) || own.serves(prepared, dialect()))) {
      return true;
    }
    edits.parse(prepared, Held.named(prepared.name(), prepared, dialect()), false);
    return false;
  }

  /** Makes a name be taken on the server exactly if it is for the client. */
  void mirror(String name) {
    if (statements.get(name) == null) {
      vacate(name);
    } else if (session.lease.held().statements().get(name) == null) {
      edits.occupy(name);
    }
  }

  void vacate(String name) {
    Held held = session.lease.held().statements().get(name);
    if (held != null) {
      edits.close(held);
    }
  }

  /** Makes the server have the client's statements and no others; returns whether it had. */
  boolean showOnlyOwn() {
    closeForeign(true);
    boolean had = true;
    for (Prepared prepared : statements.all()) {
      had &= putUnderOwnName(prepared);
    }
    return had;
  }

  /** The client has a new server. A routine could name its SQL-level statements, or another's. */
  void moved() {
    PooledServer server = session.lease.held();
    justParsed = null;
    if (server.statements().anyNamed()) {
      closeForeign(false);
    }
    if (statements.anyFromSql()) {
      for (Prepared prepared : statements.all()) {
        if (prepared.fromSql() && server.statements().get(prepared.name()) == null) {
          edits.tryToPrepare(prepared, Held.named(prepared.name(), prepared, dialect()));
          session.requests.barrier();
        }
      }
    }
  }

  private void closeForeign(boolean sharedToo) {
    for (Held held : session.lease.held().statements().all()) {
      Prepared own = statements.get(held.name());
      boolean foreign =
          held.key() instanceof String
              ? own == null || !(held.madeFor(own) || held.serves(own, dialect()))
              : sharedToo;
      if (foreign) {
        edits.close(held);
      }
    }
  }

  /** Takes note of what an inspection has found that a routine deallocated. */
  void handedOver() {
    PooledServer server = session.lease.held();
    Set<String> actual = server.handover().takePreparedOnServer();
    if (actual != null) {
      for (Held held : server.statements().all()) {
        if (!actual.contains(held.name())) {
          server.statements().put(held.key(), null);
          if (held.key() instanceof String name) {
            statements.put(name, null);
          } else {
            // Only DEALLOCATE ALL reaches a name of the pooler's.
            statements.all().stream()
                .filter(p -> !actual.contains(p.name()))
                .forEach(p -> statements.put(p.name(), null));
          }
        }
      }
    }
    server.residue().pin(PinReason.TIME_LITERAL, statements.anyTimeBound());
  }

  private Held newCopy(Prepared prepared) {
    PooledServer server = session.lease.held();
    String dialect = dialect();
    if (session.lease.mode() != PoolMode.SESSION && !server.residue().pinnedForGood()) {
      edits.makeRoom(session.pool().settings().config().limits().maxPreparedStatements());
    }
    return dialect != null && isShared(prepared)
        ? server.statements().share(prepared, dialect)
        : Held.named(prepared.name(), prepared, dialect);
  }

  private boolean isShared(Prepared prepared) {
    return session.lease.mode() != PoolMode.SESSION
        && !prepared.fromSql()
        && !prepared.timeBound()
        && session.pool().settings().config().limits().maxPreparedStatements() > 0
        && !session.lease.held().residue().pinnedForGood();
  }

  /** How the server now parses, or null if the transaction may have changed that. */
  @Nullable String dialect() {
    PooledServer server = session.lease.held();
    return server.residue().changedParsing() ? null : server.settings().dialect();
  }

  /** Passes an error on, with the client's name for a statement in place of the pooler's. */
  void sendError(PgError error, ByteBuf in, int index, int length) {
    Prepared meant =
        error.fields().values().stream()
                .anyMatch(text -> text.contains(ServerStatements.SHARED_PREFIX))
            ? statements.all().stream()
                .filter(p -> isNamedIn(error, p))
                .max(Comparator.comparingLong(Prepared::lastUse))
                .orElse(null)
            : null;
    if (meant == null) {
      session.send(in, index, length);
      return;
    }
    String shared = quoted(meant.sharedName());
    String own = quoted(SqlText.textOf(meant.name()));
    var fields = new LinkedHashMap<>(error.fields());
    fields.replaceAll((_, text) -> text.replace(shared, own));
    Backend.error(session.out().buffer(), new PgError(fields));
  }

  private static boolean isNamedIn(PgError error, Prepared prepared) {
    String name = quoted(prepared.sharedName());
    return error.fields().values().stream().anyMatch(text -> text.contains(name));
  }

  private static String quoted(String name) {
    return '"' + name + '"';
  }

  void close() {
    statements.close();
  }
}
