package dev.pgweir.runtime.session;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.pgweir.runtime.catalog.Catalog;
import dev.pgweir.runtime.pool.PooledServer;
import dev.pgweir.runtime.server.Reply;
import dev.pgweir.runtime.server.Request;
import dev.pgweir.runtime.sql.Command;
import dev.pgweir.runtime.sql.Effect;
import dev.pgweir.runtime.sql.Script;
import dev.pgweir.runtime.state.Analysis;
import dev.pgweir.runtime.state.Inspection;
import dev.pgweir.runtime.state.Parameters;
import dev.pgweir.runtime.state.PinReason;
import dev.pgweir.runtime.state.Prepared;
import dev.pgweir.runtime.state.Residue;
import dev.pgweir.runtime.state.ServerStatements.Held;
import dev.pgweir.runtime.state.SettingsSql;
import dev.pgweir.runtime.state.SqlText;
import dev.pgweir.runtime.state.Statement;
import dev.pgweir.runtime.wire.Backend;
import dev.pgweir.runtime.wire.Frames;
import dev.pgweir.runtime.wire.Frontend;
import dev.pgweir.runtime.wire.PgError;
import io.netty.buffer.ByteBuf;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Follows the SQL commands that act on what the pooler keeps for a client: PREPARE, EXECUTE,
 * DEALLOCATE, DISCARD and RESET.
 *
 * <p>The commands go to the server as they are, once the names in them stand there as the client
 * expects. A RESET is followed by the client's startup value, which the server does not know.
 */
final class SqlCommands {
  private final ClientSession session;

  SqlCommands(ClientSession session) {
    this.session = session;
  }

  /**
   * Readies the server for a text, and returns false if the caller must wait.
   *
   * @param toRun false if the text is only being parsed
   */
  boolean makeReady(Analysis analysis, boolean toRun) {
    NamedStatements named = session.named;
    if (!named.known()) {
      return false;
    }
    Script script = analysis.script();
    boolean ready = !toRun || !listsPrepared(script) || named.showOnlyOwn();
    for (Command command : script.commands()) {
      switch (command) {
        case Command.Execute execute -> {
          Prepared prepared = named.statements().get(SqlText.bytesOf(execute.name()));
          if (prepared == null) {
            named.vacate(SqlText.bytesOf(execute.name()));
          } else {
            ready &= named.putUnderOwnName(prepared);
          }
        }
        case Command.Prepare prepare when toRun -> {
          PgError refusal = named.refusal(statementOf(prepare));
          if (refusal != null) {
            return named.fail(refusal);
          }
          named.mirror(SqlText.bytesOf(prepare.name()));
        }
        case Command.Deallocate deallocate when toRun ->
            named.mirror(SqlText.bytesOf(deallocate.name()));
        default -> {}
      }
    }
    return ready || session.requests.awaitInjected();
  }

  private boolean listsPrepared(Script script) {
    boolean lists = script.effects().has(Effect.LISTS_PREPARED);
    for (Command command : script.commands()) {
      Prepared executed =
          command instanceof Command.Execute execute
              ? session.named.statements().get(SqlText.bytesOf(execute.name()))
              : null;
      lists |=
          executed != null
              && executed.statement().analysis().script().effects().has(Effect.LISTS_PREPARED);
    }
    return lists;
  }

  /** Sends a simple Query. */
  boolean query(Analysis analysis, Message message) {
    PooledServer server = session.lease.held();
    Script script = analysis.script();
    var outcome = new Outcome(script);
    begin(script, server);
    var restores = new ArrayList<Command>();
    for (Command command : script.commands()) {
      if (!restoreAfter(command).isEmpty()) {
        restores.add(command);
      }
    }
    if (restores.isEmpty()) {
      return session.requests.forward(Request.QUERY, outcome);
    }
    Command first = restores.getFirst();
    boolean alone =
        first instanceof Command.DiscardAll
            || (first instanceof Command.Reset reset && reset.local())
            || server.ledger().open();
    if (alone && script.statementCount() == 1) {
      // Sharing a Query would make it fail, lose its warning that there is no transaction, or
      // commit
      // the pipeline before it.
      outcome.afterSuccess = restoreAfter(first);
      session.requests.fullBarrier();
      return session.requests.forward(Request.QUERY, outcome);
    }
    ByteBuf out = server.out().buffer();
    int mark = Frames.begin(out, 'Q');
    int copied = 0;
    for (Command command : restores) {
      List<String> statements = restoreAfter(command);
      String added = ";" + String.join(";", statements);
      out.writeBytes(message.in, message.body() + copied, command.end() - copied);
      out.writeCharSequence(added, US_ASCII);
      outcome.insertions.put(
          command.index(), new Insertion(statements.size(), command.end(), added.length()));
      copied = command.end();
    }
    out.writeBytes(message.in, message.body() + copied, message.end() - message.body() - copied);
    Frames.end(out, mark);
    server.ledger().expect(Request.QUERY, outcome);
    session.lease.use();
    return session.requests.drop();
  }

  /** Sends the Execute of a portal. */
  boolean execute(Analysis analysis, Message message, PooledServer server) {
    Script script = analysis.script();
    begin(script, server);
    server.out().relay(message.in, message.start, (int) message.size);
    server.ledger().expect(Request.EXECUTE, new Outcome(script));
    for (Command command : script.commands()) {
      var statements = new ArrayList<>(restoreAfter(command));
      if (command instanceof Command.DiscardAll && !statements.isEmpty()) {
        // It commits at once, so no later error of the pipeline may undo what follows it.
        statements.addFirst("BEGIN");
        statements.add("COMMIT");
      }
      var restored = new Relay.ErrorsOnly(session);
      statements.forEach(sql -> server.execute(NamedStatements.INTERNAL, sql, restored));
    }
    session.lease.use();
    return session.requests.drop();
  }

  private void begin(Script script, PooledServer server) {
    Residue residue = server.residue();
    Catalog catalog = session.pool().catalog().current(session.now);
    if (script.mayCopyIn()) {
      session.requests.copy.expect();
    }
    boolean executes = script.commands().stream().anyMatch(Command.Execute.class::isInstance);
    for (Command command : script.commands()) {
      switch (command) {
        case Command.Execute execute -> {
          Prepared prepared = session.named.statements().get(SqlText.bytesOf(execute.name()));
          if (prepared != null) {
            residue.ran(prepared.statement().analysis(), catalog);
          }
        }
        case Command.Prepare prepare -> {
          session.requests.barrier();
          if (executes) {
            residue.ran(new Analysis(prepare.body()), catalog);
          }
        }
        case Command.Deallocate _, Command.DeallocateAll _ -> session.requests.barrier();
        case Command.DiscardAll _ -> {
          session.requests.barrier();
          touchChangedSettings(server);
        }
        case Command.ResetAll _ -> touchChangedSettings(server);
        case Command.Reset _ -> {}
      }
    }
  }

  private void touchChangedSettings(PooledServer server) {
    SettingsSql.differences(server.settings(), session.state.startup)
        .forEach(server.residue()::touch);
  }

  private List<String> restoreAfter(Command command) {
    Parameters startup = session.state.startup;
    return switch (command) {
      case Command.Reset reset ->
          SettingsSql.restore(SettingsSql.resetWith(reset.name()), startup, reset.local());
      case Command.ResetAll _ -> SettingsSql.restoreAll(startup, false);
      case Command.DiscardAll _ -> SettingsSql.restoreAll(startup, true);
      default -> List.of();
    };
  }

  private static Statement statementOf(Command.Prepare prepare) {
    return Statement.ofPrepare(prepare.text(), new Analysis(prepare.body()));
  }

  private void apply(Command command) {
    PooledServer server = session.lease.held();
    NamedStatements named = session.named;
    switch (command) {
      case Command.Prepare prepare -> {
        String name = SqlText.bytesOf(prepare.name());
        Prepared prepared = named.create(name, statementOf(prepare), true);
        named.statements().put(name, prepared);
        server.statements().put(name, Held.named(name, prepared, named.dialect()));
      }
      case Command.Deallocate deallocate -> {
        named.statements().put(SqlText.bytesOf(deallocate.name()), null);
        server.statements().put(SqlText.bytesOf(deallocate.name()), null);
      }
      case Command.DeallocateAll _, Command.DiscardAll _ -> {
        named.statements().clear();
        server.statements().clear();
        if (command instanceof Command.DiscardAll) {
          session.state.sequenceToken = 0;
          server.residue().discarded(session.pool().catalog().latest());
        }
      }
      default -> {}
    }
  }

  /**
   * Asks the server whether the last command of a failed Query has run. Its CommandComplete follows
   * the commit, and a failed commit does not undo what it did to prepared statements.
   */
  private void applyIfItRan(Command command, PooledServer server) {
    Predicate<Set<String>> ran =
        switch (command) {
          case Command.Prepare prepare ->
              names ->
                  server.statements().unknownAmong(names).contains(SqlText.bytesOf(prepare.name()));
          case Command.Deallocate deallocate ->
              names -> !names.contains(SqlText.bytesOf(deallocate.name()));
          case Command.DeallocateAll _ -> Set::isEmpty;
          default -> null;
        };
    if (ran == null) {
      return;
    }
    server.query(
        Inspection.SQL,
        rows -> {
          if (rows.error() != null || session.lease.server() != server) {
            server.residue().pin(PinReason.UNREADABLE_STATEMENT, true);
          } else if (ran.test(Inspection.read(rows.all()).prepared())) {
            apply(command);
          }
        });
  }

  /** Statements that the pooler put into a Query, at {@code offset} of the client's text. */
  private record Insertion(int statements, int offset, int length) {}

  /** Applies each command once its CommandComplete shows that it has run. */
  private final class Outcome extends Relay {
    private final Script script;
    private final Map<Integer, Insertion> insertions = new HashMap<>();
    private int statement;
    private int nextCommand;
    private int hidden;

    /** Queries of the pooler's that follow if all went well. The last gives the ReadyForQuery. */
    private List<String> afterSuccess = List.of();

    Outcome(Script script) {
      super(SqlCommands.this.session);
      this.script = script;
    }

    @Override
    public void relay(ByteBuf in, int index, int length) {
      if (hidden == 0) {
        super.relay(in, index, length);
      }
    }

    @Override
    public boolean wants(byte type) {
      return type == 'C' || super.wants(type);
    }

    @Override
    public void frame(byte type, ByteBuf in, int index, int length) {
      super.frame(type, in, index, length);
      if (type != 'C') {
        return;
      }
      if (hidden > 0) {
        hidden--;
        return;
      }
      List<Command> commands = script.commands();
      while (nextCommand < commands.size() && commands.get(nextCommand).index() == statement) {
        apply(commands.get(nextCommand++));
      }
      Insertion insertion = insertions.get(statement++);
      hidden = insertion == null ? 0 : insertion.statements;
    }

    @Override
    public void failed(PgError error, ByteBuf in, int index, int length) {
      hidden = 0;
      String position = error.fields().get('P');
      if (position == null || insertions.isEmpty()) {
        super.failed(error, in, index, length);
        return;
      }
      int at = Integer.parseInt(position);
      for (Command command : script.commands()) {
        Insertion insertion = insertions.get(command.index());
        if (insertion != null && at > Math.max(insertion.offset, insertion.length)) {
          at -= insertion.length;
        }
      }
      session.lease.held().residue().failed();
      Backend.error(session.out().buffer(), error.with('P', Integer.toString(at)));
    }

    @Override
    public void completed(Request request) {
      PooledServer server = session.lease.server();
      if (server != null && statement > 0 && !afterSuccess.isEmpty()) {
        for (var left = afterSuccess.iterator(); left.hasNext(); ) {
          Frontend.query(server.out().buffer(), left.next());
          server.ledger().expect(Request.QUERY, left.hasNext() ? Reply.IGNORED : new OnlyReady());
        }
        server.out().flush();
        return;
      }
      super.completed(request);
      if (request == Request.QUERY
          && server != null
          && server == session.lease.server()
          && server.status() == 'I'
          && statement == script.statementCount() - 1) {
        script.commands().stream().skip(nextCommand).forEach(left -> applyIfItRan(left, server));
      }
    }
  }

  private final class OnlyReady extends Relay.ErrorsOnly {
    OnlyReady() {
      super(SqlCommands.this.session);
    }

    @Override
    public void failed(PgError error, ByteBuf in, int index, int length) {}
  }
}
