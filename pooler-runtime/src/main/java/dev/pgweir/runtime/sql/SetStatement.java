package dev.pgweir.runtime.sql;

import java.util.ArrayList;
import java.util.List;

/**
 * A SET or RESET statement, in any of its spellings.
 *
 * @param names the settings that it changes
 * @param unreadable whether the name is missing or cut short, as in a piece of dynamic SQL
 */
record SetStatement(List<String> names, boolean local, boolean toDefault, boolean unreadable) {

  /** Reads the statement whose first word is under the cursor, which is left where it is. */
  static SetStatement read(Tokens head) {
    boolean reset = head.is("reset");
    Tokens at = head.next();
    boolean local = !reset && takeKeyword(at, "local");
    if (!reset && !local && !at.next().isAny("authorization", "characteristics")) {
      takeKeyword(at, "session");
    }
    if (takeKeyword(at, "session")) {
      return at.take("authorization")
          ? of("session_authorization", local, reset || at.is("default"))
          : new SetStatement(characteristics(at), local, false, false);
    }
    if (takeKeyword(at, "time")) {
      return of("timezone", local, reset || at.next().isAny("local", "default"));
    }
    if (takeKeyword(at, "names")) {
      return of("client_encoding", local, at.is("default") || at.atStatementEnd());
    }
    if (takeKeyword(at, "role")) {
      return of("role", local, reset);
    }
    if (takeKeyword(at, "schema")) {
      return of("search_path", local, false);
    }
    if (takeKeyword(at, "xml")) {
      return of("xmloption", local, false);
    }
    if (takeKeyword(at, "transaction") || takeKeyword(at, "constraints")) {
      return new SetStatement(List.of(), local, false, false);
    }
    return readNamed(at, local, reset);
  }

  private static SetStatement readNamed(Tokens at, boolean local, boolean reset) {
    var name = new StringBuilder();
    while (at.isName()) {
      name.append(Literals.fold(at.name()));
      at.advance();
      if (at.take("uescape")) {
        at.advance();
      }
      if (!at.is('.')) {
        break;
      }
      name.append('.');
      at.advance();
    }
    boolean custom = name.indexOf(".") >= 0;
    boolean whole = !name.isEmpty() && name.charAt(name.length() - 1) != '.';
    if (whole && (reset ? at.atStatementEnd() : isAssignment(at) || at.is("from"))) {
      return of(name.toString(), local, reset || at.next().is("default"));
    }
    if (whole && custom && !at.touchesPrevious()) {
      return of(name.toString(), local, false);
    }
    // The bare word "set" is more likely a value than the start of a statement.
    boolean cutShort = whole ? custom : !(name.isEmpty() && at.atEnd() && at.touchesPrevious());
    return new SetStatement(List.of(), local, false, cutShort && isPlaceholder(at));
  }

  private static List<String> characteristics(Tokens at) {
    List<String> names = new ArrayList<>();
    for (; at.kind() == Lexer.WORD || at.is(','); at.advance()) {
      if (at.is("isolation")) {
        names.add("default_transaction_isolation");
      } else if (at.isAny("only", "write")) {
        names.add("default_transaction_read_only");
      } else if (at.is("deferrable")) {
        names.add("default_transaction_deferrable");
      } else if (at.isAny("set", "reset")) {
        break; // Looking further for each of them would take quadratic time.
      }
    }
    return names;
  }

  /** Takes the word unless it is the name of a setting, or the first part of one. */
  private static boolean takeKeyword(Tokens at, String keyword) {
    return at.is(keyword) && !at.next().is('.') && !isAssignment(at.next()) && at.take(keyword);
  }

  private static boolean isAssignment(Tokens at) {
    return at.is('=') || at.is("to");
  }

  /** Whether a program could put something here: by appending, or by formatting a template. */
  private static boolean isPlaceholder(Tokens at) {
    return at.atEnd()
        || at.kind() == Lexer.UNTERMINATED
        || at.is('{')
        || at.is('$')
        || (at.is('%') && at.next().touchesPrevious());
  }

  private static SetStatement of(String name, boolean local, boolean toDefault) {
    boolean template = name.contains("%") || name.contains("{");
    return new SetStatement(template ? List.of() : List.of(name), local, toDefault, template);
  }
}
