package dev.pgweir.runtime.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pgweir.runtime.console.Command.Result;
import dev.pgweir.runtime.wire.Backend;
import dev.pgweir.runtime.wire.Frames;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import io.netty.buffer.ByteBuf;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The simple and extended query protocols, over console commands. It has no socket or thread. */
final class Conversation {
  private static final int MAX_NAMED = 1000;
  private static final Pattern TOKEN =
      Pattern.compile(
          "'[^']*+'?|\"[^\"]*+\"?|--[^\\n]*+|/\\*.*?(?:\\*/|\\z)|[^;'\"/-]++|.", Pattern.DOTALL);

  private static final class Portal {
    final Command command;
    final List<Boolean> formats;
    @Nullable Result result;
    int sent;

    Portal(Command command, List<Boolean> formats) {
      this.command = command;
      this.formats = formats;
    }

    boolean isBinary(int column) {
      return !formats.isEmpty() && formats.get(formats.size() == 1 ? 0 : column);
    }
  }

  private final BiFunction<String, String, Command> parser;
  private final Consumer<CompletableFuture<?>> waiter;
  private final Map<String, Command> statements = new HashMap<>();
  private final Map<String, Portal> portals = new HashMap<>();
  private boolean skippingToSync;

  /**
   * The parser gets a statement and the whole text that it is from. The waiter blocks until a
   * future completes, or throws a PgException.
   */
  Conversation(BiFunction<String, String, Command> parser, Consumer<CompletableFuture<?>> waiter) {
    this.parser = parser;
    this.waiter = waiter;
  }

  /**
   * Appends the replies to one message.
   *
   * @throws PgException a fatal one, if the conversation cannot go on
   */
  void answer(char type, ByteBuf in, ByteBuf out) {
    try {
      if (!skippingToSync || type == 'S') {
        dispatch(type, in, out);
      }
    } catch (PgException e) {
      if (e.error().isFatal()) {
        throw e;
      }
      Backend.error(out, e.error());
      if (type == 'Q') {
        Backend.readyForQuery(out, 'I');
      } else {
        skippingToSync = true;
      }
    }
  }

  private void dispatch(char type, ByteBuf in, ByteBuf out) {
    switch (type) {
      case 'Q' -> query(string(in), out);
      case 'P' -> parse(string(in), string(in), out);
      case 'B' -> bind(in, out);
      case 'D' -> describe(in.readByte() == 'S', string(in), out);
      case 'E' -> execute(portal(string(in)), in.readInt(), out);
      case 'C' -> {
        (in.readByte() == 'S' ? statements : portals).remove(string(in));
        Frames.empty(out, '3');
      }
      case 'S' -> {
        skippingToSync = false;
        portals.clear();
        Backend.readyForQuery(out, 'I');
      }
      case 'H' -> {}
      default ->
          throw new PgException(
              PgError.fatal("08P01", "unsupported packet type for admin console: " + (int) type));
    }
  }

  private void query(String text, ByteBuf out) {
    for (String statement : split(text)) {
      var portal = new Portal(parser.apply(statement, text), List.of());
      portal.result = run(portal.command, out);
      if (!portal.command.columns().isEmpty()) {
        describeRows(portal, out);
      }
      execute(portal, 0, out);
    }
    Backend.readyForQuery(out, 'I');
  }

  private void parse(String name, String text, ByteBuf out) {
    List<String> parts = split(text);
    if (parts.size() > 1) {
      throw refusal("42601", "cannot insert multiple commands into a prepared statement");
    }
    add(statements, name, parser.apply(parts.getFirst(), text));
    Frames.empty(out, '1');
  }

  private void bind(ByteBuf in, ByteBuf out) {
    String name = string(in);
    Command command = statement(string(in));
    in.skipBytes(2 * in.readUnsignedShort());
    if (in.readShort() != 0) {
      throw refusal("08P01", "console commands take no parameters");
    }
    var formats = new ArrayList<Boolean>();
    for (int left = in.readUnsignedShort(); left > 0; left--) {
      formats.add(in.readShort() == 1);
    }
    if (formats.size() > 1 && formats.size() != command.columns().size()) {
      throw refusal(
          "08P01",
          "bind message has "
              + formats.size()
              + " result formats but query has "
              + command.columns().size()
              + " columns");
    }
    add(portals, name, new Portal(command, formats));
    Frames.empty(out, '2');
  }

  private void describe(boolean ofStatement, String name, ByteBuf out) {
    Portal portal = ofStatement ? new Portal(statement(name), List.of()) : portal(name);
    if (ofStatement) {
      int mark = Frames.begin(out, 't');
      Frames.end(out.writeShort(0), mark);
    }
    if (portal.command.columns().isEmpty()) {
      Frames.empty(out, 'n');
    } else {
      describeRows(portal, out);
    }
  }

  private static void describeRows(Portal portal, ByteBuf out) {
    List<Column> columns = portal.command.columns();
    int mark = Frames.begin(out, 'T');
    out.writeShort(columns.size());
    for (int i = 0; i < columns.size(); i++) {
      Column column = columns.get(i);
      Frames.writeString(out, column.name()).writeInt(0).writeShort(0);
      out.writeInt(column.type().oid)
          .writeShort(column.type().size)
          .writeInt(-1)
          .writeShort(portal.isBinary(i) ? 1 : 0);
    }
    Frames.end(out, mark);
  }

  private void execute(Portal portal, int maxRows, ByteBuf out) {
    if (portal.result == null) {
      portal.result = run(portal.command, out);
    }
    Result result = portal.result;
    List<Column> columns = portal.command.columns();
    for (int count = 0; portal.sent < result.rows().size(); count++) {
      if (maxRows > 0 && count == maxRows) {
        Frames.empty(out, 's');
        return;
      }
      List<@Nullable Object> row = result.rows().get(portal.sent++);
      int mark = Frames.begin(out, 'D');
      out.writeShort(columns.size());
      for (int i = 0; i < columns.size(); i++) {
        columns.get(i).write(out, row.get(i), portal.isBinary(i));
      }
      Frames.end(out, mark);
    }
    if (portal.command == Command.EMPTY) {
      Frames.empty(out, 'I');
    } else {
      Backend.commandComplete(out, result.tag());
    }
  }

  private Result run(Command command, ByteBuf out) {
    Result result = command.action().get();
    waiter.accept(result.done());
    result.notices().forEach(notice -> Backend.notice(out, notice));
    return result;
  }

  /** The statements without their comments, or one empty string if there are none. */
  private static List<String> split(String text) {
    var statements = new ArrayList<>(List.of(new StringBuilder()));
    for (String token : TOKEN.matcher(text).results().map(MatchResult::group).toList()) {
      if (token.equals(";")) {
        statements.add(new StringBuilder());
      } else {
        statements.getLast().append(token.startsWith("--") || token.startsWith("/*") ? " " : token);
      }
    }
    List<String> given =
        statements.stream()
            .map(part -> part.toString().strip())
            .filter(part -> !part.isEmpty())
            .toList();
    return given.isEmpty() ? List.of("") : given;
  }

  private static <T> void add(Map<String, T> named, String name, T value) {
    if (named.size() >= MAX_NAMED && !named.containsKey(name)) {
      throw refusal(
          "54000", "a console connection may hold " + MAX_NAMED + " statements or portals");
    }
    named.put(name, value);
  }

  private Command statement(String name) {
    Command command = statements.get(name);
    if (command == null) {
      throw refusal("26000", "prepared statement \"" + name + "\" does not exist");
    }
    return command;
  }

  private Portal portal(String name) {
    Portal portal = portals.get(name);
    if (portal == null) {
      throw refusal("34000", "portal \"" + name + "\" does not exist");
    }
    return portal;
  }

  private static String string(ByteBuf in) {
    return Frames.readString(in, UTF_8);
  }

  static PgException refusal(String sqlState, String message) {
    return new PgException(PgError.error(sqlState, message));
  }
}
