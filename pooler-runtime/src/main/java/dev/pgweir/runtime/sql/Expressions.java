package dev.pgweir.runtime.sql;

import dev.pgweir.runtime.sql.Scanner.Source;
import java.util.List;
import java.util.Set;

/** Walks one statement that PostgreSQL evaluates, and notes all that it names, calls or changes. */
final class Expressions {
  /** After one of these, a name and a parenthesis cannot be a table or alias with its columns. */
  private static final Set<String> BEFORE_CALL =
      Set.of("select", "perform", "call", "from", "join", "lateral", "where", "and", "or", "not");

  /** In PL/pgSQL, a new statement starts after these. */
  private static final Set<String> BEFORE_STATEMENT = Set.of("begin", "then", "else", "loop");

  /** After one of these, UPDATE belongs to a locking clause or a foreign key. */
  private static final Set<String> BEFORE_UPDATE_CLAUSE = Set.of("for", "key", "on");

  private final Tokens at;
  private final Source source;
  private final Findings findings;
  private final QuotedSql quoted;
  private final OpenCalls openCalls;
  private final boolean isQuery;
  private final boolean isMessage;
  private int depth;
  private int openCases;
  private String previousWord = "";
  private boolean afterClose;
  private boolean afterCloseAndDot;
  private boolean callMayFollow;
  private boolean afterExecute;
  private boolean afterFormat;
  private boolean hasWith;
  private boolean modifies;

  /** {@code isQuery}: the statement has no option lists, whose entries look like calls. */
  Expressions(Tokens at, Source source, Findings findings, QuotedSql quoted, boolean isQuery) {
    this.at = at;
    this.source = source;
    this.findings = findings;
    this.quoted = quoted;
    this.isQuery = isQuery && !source.isFragment();
    openCalls = new OpenCalls(findings, source.isFragment());
    isMessage = at.isAny("raise", "assert");
  }

  /** Moves the cursor to the end of the statement. */
  void scan() {
    findings.runsUserCode = true;
    boolean first = true;
    while (!at.atEnd() && !(at.is(';') && (depth == 0 || !source.isTopLevel()))) {
      String word = at.keyword();
      boolean wasClose = at.is(')');
      boolean wasCloseAndDot = afterClose && at.is('.');
      if (at.isName()) {
        name(word.isEmpty() ? at.name() : word);
        keyword(word, first);
      } else {
        symbolOrConstant();
      }
      afterExecute = word.equals("execute") || (afterExecute && (at.is('(') || at.is("format")));
      afterFormat = at.is('(') && previousWord.equals("format");
      afterClose = wasClose;
      afterCloseAndDot = wasCloseAndDot;
      previousWord = word;
      first = false;
      at.advance();
      if (!source.isTopLevel() && depth == 0 && openCases == 0 && BEFORE_STATEMENT.contains(word)) {
        break;
      }
    }
    openCalls.closed(0);
  }

  private void name(String name) {
    findings.noteName(name);
    findings.dependsOnLiterals |= at.kind() == Lexer.UNICODE_NAME;
    Tokens next = at.next();
    if (next.take("uescape")) {
      next.advance();
    }
    // (x).f is another way to write f(x).
    if (next.is('(') || afterCloseAndDot) {
      findings.noteCall(name);
      if (Builtins.ofCalling(name).has(Effect.DYNAMIC)) {
        quoted.noteExecution();
      }
    }
    if (next.is('(')) {
      openCalls.opened(name, next.next(), depth + 1);
      if (callMayFollow && isQuery) {
        findings.certainCalls.add(name);
      }
    }
    if (!next.is('.')) {
      callMayFollow = at.kind() == Lexer.WORD && BEFORE_CALL.contains(name);
    }
  }

  private void keyword(String word, boolean first) {
    switch (word) {
      case "insert", "merge" -> noteModificationIf(at.next().is("into"));
      case "delete" -> noteModificationIf(at.next().is("from"));
      case "update" -> noteModificationIf(!BEFORE_UPDATE_CLAUSE.contains(previousWord));
      case "for" -> {
        if (at.next().isAny("update", "share", "no", "key")) {
          findings.effects.add(Effect.WRITES);
        }
      }
      case "into" -> into();
      case "with" -> {
        hasWith = true;
        if (at.next().is("hold")) {
          findings.effects.add(Effect.HOLDS);
        }
      }
      case "execute" -> {
        if (!source.isTopLevel()) {
          quoted.noteExecution();
        }
      }
      // A CASE that opens a statement is PL/pgSQL's, and has statements in its branches.
      case "case" -> openCases += first ? 0 : 1;
      case "end" -> openCases = Math.max(0, openCases - 1);
      default -> {}
    }
    impliedOperators(word).forEach(findings::noteName);
  }

  private static List<String> impliedOperators(String keyword) {
    return switch (keyword) {
      case "in", "case", "distinct", "nullif", "using", "natural" -> List.of("=", "<>");
      case "between" -> List.of("<", "<=", ">", ">=");
      case "like" -> List.of("~~", "!~~");
      case "ilike" -> List.of("~~*", "!~~*");
      case "similar" -> List.of("~", "!~");
      default -> List.of();
    };
  }

  /** SELECT INTO makes a table, except in PL/pgSQL, where it fills variables. */
  private void into() {
    if (previousWord.equals("insert") || previousWord.equals("merge")) {
      return;
    }
    Tokens target = at.next();
    if (target.isAny("local", "global")) {
      target.advance();
    }
    Tokens after = target.next();
    boolean temporary = target.isAny("temp", "temporary") && after.isName() && !after.is("from");
    if (temporary || target.is("pg_temp")) {
      findings.effects.add(Effect.HOLDS);
      findings.definesObjects = true;
    } else if (source.isTopLevel()) {
      findings.effects.add(Effect.DDL, Effect.HOLDS);
      findings.definesObjects = true;
    }
  }

  private void symbolOrConstant() {
    if (at.isString()) {
      string();
    } else if (at.kind() == Lexer.OPERATOR) {
      operator(at.name());
    } else if (at.kind() == Lexer.UNTERMINATED && !source.isFragment()) {
      // A syntax error, unless the client's encoding hid a backslash and misled the lexer.
      findings.noteDynamicSql();
    } else if (at.is('(') || at.is('[')) {
      depth++;
    } else if (at.is(')') || at.is(']')) {
      openCalls.closed(depth);
      depth = Math.max(0, depth - 1);
    } else if (at.is(',')) {
      openCalls.comma(at, depth);
    }
    if (!at.is('.')) {
      boolean mayStartCte = hasWith && afterClose;
      callMayFollow = at.kind() == Lexer.OPERATOR || at.is('(') || (at.is(',') && !mayStartCte);
    }
  }

  private void string() {
    int traits = at.traits();
    if (source.isTopLevel() && (traits & Literals.TIME) != 0) {
      findings.effects.add(Effect.TIME_LITERAL);
    }
    boolean isData = isMessage || (source.isTopLevel() && modifies);
    boolean mayBeSql =
        !source.isTopLevel() || quoted.isExecuted() || (traits & Literals.COMMAND) != 0;
    if (mayBeSql && !isData) {
      quoted.add(at.copy(), afterExecute, afterFormat);
    }
  }

  private void operator(String operator) {
    findings.noteName(operator.equals("!=") ? "<>" : operator);
    int end = operator.length();
    while (end > 1 && (operator.charAt(end - 1) == '+' || operator.charAt(end - 1) == '-')) {
      end--;
      findings.noteName(operator.substring(end, end + 1));
    }
    findings.noteName(operator.substring(0, end));
  }

  private void noteModificationIf(boolean condition) {
    if (condition) {
      modifies = true;
      findings.noteModification();
    }
  }
}
