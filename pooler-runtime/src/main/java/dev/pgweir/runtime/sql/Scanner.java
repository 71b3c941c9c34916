package dev.pgweir.runtime.sql;

import static java.nio.charset.StandardCharsets.UTF_8;

/**
 * Splits a text into statements and classifies each by its first words. Every handler starts with
 * the cursor on the statement's first word, and leaves it at the statement's end.
 */
final class Scanner {
  /** Bodies within bodies are read to this depth, which bounds both time and stack. */
  private static final int DEEPEST_NESTING = 8;

  /** Where a text comes from. */
  enum Source {
    CLIENT,
    /** The body of a client's PREPARE. */
    PREPARED,
    /** The body of a DO or routine, in SQL or PL/pgSQL. */
    ROUTINE,
    /** A piece of dynamic SQL. */
    FRAGMENT,
    /** A piece of dynamic SQL that may be the tail of an UPDATE or ALTER. */
    CLAUSE;

    boolean isTopLevel() {
      return this == CLIENT || this == PREPARED;
    }

    boolean isFragment() {
      return this == FRAGMENT || this == CLAUSE;
    }
  }

  private final Tokens at;
  private final Source source;
  private final Findings findings;
  private final int nesting;
  private final QuotedSql quoted;
  private int index;

  private Scanner(Tokens at, Source source, Findings findings, int nesting) {
    this.at = at;
    this.source = source;
    this.findings = findings;
    this.nesting = nesting;
    quoted = new QuotedSql(findings, nesting);
  }

  static Script read(Tokens tokens, Source source) {
    var findings = new Findings();
    var scanner = new Scanner(tokens, source, findings, 0);
    scanner.scan();
    findings.statementCount = scanner.index;
    if (scanner.index != 1) {
      findings.effects.add(Effect.WRITES);
    }
    return findings.toScript();
  }

  static void scanRoutine(
      String language, byte[] body, boolean standardStrings, Findings findings, int nesting) {
    if (language.equals("plpgsql") || language.equals("sql")) {
      scanNested(body, standardStrings, Source.ROUTINE, findings, nesting);
    } else {
      new QuotedSql(findings, nesting).scanForeign(body);
    }
  }

  static void scanNested(
      byte[] text, boolean standardStrings, Source source, Findings findings, int nesting) {
    if (nesting > DEEPEST_NESTING) {
      findings.effects.add(Effect.DYNAMIC, Effect.OPAQUE);
    } else {
      new Scanner(new Tokens(text, 0, text.length, standardStrings), source, findings, nesting)
          .scan();
    }
  }

  private void scan() {
    while (!at.atEnd()) {
      if (at.is(';')) {
        at.advance();
      } else {
        statement();
        index++;
      }
    }
    quoted.scan();
  }

  private void statement() {
    if (at.is('(') || at.isAny("select", "values", "table", "with")) {
      evaluate(true);
    } else if (source.isTopLevel()) {
      findings.effects.add(Effect.WRITES);
      skipExplain();
      command(at.keyword());
    } else if (isAssignment()) {
      evaluate(false);
    } else {
      skipExplain();
      command(at.keyword());
    }
  }

  /** PL/pgSQL's variables may be named like commands. */
  private boolean isAssignment() {
    Tokens next = at.next();
    return next.is(':') || next.is('=') || next.is('.') || next.is('[');
  }

  private void skipExplain() {
    if (!at.take("explain")) {
      return;
    }
    if (at.is('(') && !at.next().isAny("select", "values", "table", "with")) {
      while (!at.atStatementEnd() && !at.is(')')) {
        at.advance();
      }
    }
    while (at.is(')') || at.isAny("analyze", "analyse", "verbose")) {
      at.advance();
    }
  }

  private void command(String head) {
    switch (head) {
      case "set", "reset" -> set();
      case "prepare" -> prepare();
      case "execute" -> execute();
      case "deallocate" -> deallocate();
      case "discard" -> discard();
      case "do" -> anonymousBlock();
      case "copy" -> copy();
      case "create" -> create();
      case "alter" -> define(at.next().isAny("table", "domain"), Effect.DDL);
      case "drop" -> define(false, Effect.DDL, Effect.RELEASES);
      case "grant", "revoke" -> define(false, Effect.DDL);
      case "import", "reassign" -> defineIf(at.next().isAny("foreign", "owned"), Effect.DDL);
      case "comment", "security" -> defineIf(at.next().isAny("on", "label"), Effect.WRITES);
      case "listen" -> pass(Effect.HOLDS);
      case "unlisten" -> pass(Effect.RELEASES);
      case "close" -> passIf(source != Source.ROUTINE, Effect.RELEASES);
      case "load" -> passIf(at.next().isString() || at.next().is('%'), Effect.PERMANENT);
      case "commit" -> passIf(at.next().is("prepared"), Effect.DDL);
      case "begin", "start", "end", "rollback", "abort", "savepoint", "release", "show" -> pass();
      case "lock", "notify", "vacuum", "analyze", "analyse", "checkpoint" -> {
        findings.runsUserCode = true;
        pass();
      }
      case "truncate", "refresh" -> {
        findings.noteModification();
        findings.definesObjects |= head.equals("refresh");
        evaluate(false);
      }
      case "insert", "update", "delete", "merge", "call", "perform", "select" -> evaluate(true);
      default -> evaluate(false);
    }
  }

  private void set() {
    if (at.is("reset") && at.next().is("all")) {
      pass();
      follow(new Command.ResetAll(index, at.consumed()));
      return;
    }
    findings.runsUserCode |= at.next().is("constraints");
    SetStatement set = SetStatement.read(at);
    boolean mayBeClause = source == Source.CLAUSE && index == 0 && at.is("set");
    pass();
    if (set.unreadable() && source.isFragment() && !mayBeClause) {
      findings.effects.set(null, set.local());
    }
    for (String name : set.names()) {
      // It may be a column. If not, an inspection finds it, unless it is a custom setting.
      if (!mayBeClause || name.contains(".") || name.equals("role")) {
        findings.effects.set(name, set.local());
      }
      if (set.toDefault() && source == Source.CLIENT && isKept(name)) {
        follow(new Command.Reset(index, at.consumed(), name, set.local()));
      }
    }
  }

  private static boolean isKept(String setting) {
    return !Effects.ofSetConfig(setting, false).settings().isEmpty();
  }

  private void prepare() {
    Tokens name = at.next();
    if (!name.isName() || name.next().isString()) {
      pass(); // PREPARE TRANSACTION
    } else if (source != Source.CLIENT) {
      findings.effects.add(Effect.HOLDS);
      evaluate(false);
    } else {
      Tokens head = at.copy();
      while (!at.atStatementEnd() && !at.take("as")) {
        at.advance();
      }
      Tokens body = at.copy();
      findings.runsUserCode = true;
      skip();
      Script script = read(body.upTo(at), Source.PREPARED);
      // pg_prepared_statements shows the text as it was sent, with its semicolon.
      byte[] text = head.upTo(at.is(';') ? at.next() : at).bytes();
      follow(new Command.Prepare(index, at.consumed(), name.name(), text, script));
    }
  }

  private void execute() {
    Tokens name = at.next();
    evaluate(false);
    recordExecute(name);
  }

  private void recordExecute(Tokens name) {
    if (source == Source.CLIENT && name.isName()) {
      follow(new Command.Execute(index, at.consumed(), name.name()));
    }
  }

  private void deallocate() {
    Tokens name = at.next();
    if (name.is("prepare") && name.next().isName()) {
      name.advance();
    }
    pass();
    if (name.is("all")) {
      follow(new Command.DeallocateAll(index, at.consumed()));
    } else if (name.isName() || source.isFragment()) {
      follow(new Command.Deallocate(index, at.consumed(), name.name()));
    }
  }

  private void discard() {
    boolean all = at.next().is("all");
    pass(at.next().is("sequences") ? Effect.ADVANCES_SEQUENCE : Effect.RELEASES);
    if (all) {
      follow(new Command.DiscardAll(index, at.consumed()));
    }
  }

  /** The pooler follows a client's own commands. For those out of sight it must ask the backend. */
  private void follow(Command command) {
    if (source == Source.CLIENT) {
      findings.commands.add(command);
    } else {
      findings.effects.add(Effect.HOLDS);
    }
  }

  private void anonymousBlock() {
    String language = "plpgsql";
    byte[] body = {};
    for (at.advance(); at.isString() || at.isAny("language", "uescape"); at.advance()) {
      if (at.isString()) {
        body = at.value();
      } else if (at.is("uescape")) {
        at.advance();
      } else {
        at.advance();
        language = at.isString() ? new String(at.value(), UTF_8) : at.name();
      }
    }
    findings.dependsOnLiterals = true;
    scanRoutine(language, body, at.standardStrings(), findings, nesting + 1);
    evaluate(false);
  }

  private void copy() {
    Tokens ahead = at.next();
    // A query in parentheses can only be copied out.
    if (!ahead.is('(')) {
      while (!ahead.atStatementEnd() && !ahead.isAny("from", "to", "copy")) {
        ahead.advance();
      }
      if (!ahead.is("to")) {
        findings.noteModification();
        findings.mayCopyIn |= source == Source.CLIENT && !ahead.next().isString();
      }
    }
    evaluate(false);
  }

  private void create() {
    Tokens kind = at.next();
    boolean temporary = false;
    while (kind.isAny("or", "replace", "global", "local", "temp", "temporary", "unlogged")) {
      temporary |= kind.isAny("temp", "temporary");
      kind.advance();
    }
    Tokens head = at.copy();
    skip();
    boolean filled = kind.isAny("materialized", "index", "unique");
    boolean droppedAtCommit = false;
    int depth = 0;
    for (Tokens part = head.upTo(at); kind.is("table") && !part.atEnd(); part.advance()) {
      depth += part.is('(') ? 1 : part.is(')') ? -1 : 0;
      droppedAtCommit |= part.is("commit") && part.next().is("drop");
      if (depth == 0 && !filled && part.is("as")) {
        filled = true;
        if (part.next().is("execute")) {
          recordExecute(part.next().next());
        }
      }
    }
    findings.definesObjects = true;
    findings.runsUserCode = true;
    findings.effects.add(temporary && kind.is("table") ? Effect.WRITES : Effect.DDL);
    if (!droppedAtCommit) {
      // Any object is temporary if pg_temp leads the search path, or if it is a view of one that
      // is.
      findings.effects.add(Effect.HOLDS);
    }
    if (filled) {
      evaluateAll(head.upTo(at), findings, quoted);
    } else {
      noteSettingsOfDefinition(head, kind.isAny("function", "procedure"));
    }
  }

  /**
   * The catalog never shows code that is temporary, or that is defined, run and dropped in one
   * transaction. An inspection finds all that such code leaves, but for its custom settings.
   */
  private void noteSettingsOfDefinition(Tokens head, boolean hasSource) {
    var defined = new Findings();
    evaluateAll(head.upTo(at), defined, new QuotedSql(defined, nesting));
    for (Tokens part = head.upTo(at); hasSource && !part.atEnd(); part.advance()) {
      if (part.is("as") && part.next().isString()) {
        scanNested(part.next().value(), at.standardStrings(), Source.ROUTINE, defined, nesting + 1);
      }
    }
    findings.effects.add(defined.effects.build().settingsAnd());
    findings.definedCalls.addAll(defined.calls);
    findings.dependsOnLiterals |= hasSource || defined.dependsOnLiterals;
  }

  private void evaluateAll(Tokens statements, Findings into, QuotedSql strings) {
    while (!statements.atEnd()) {
      new Expressions(statements, source, into, strings, false).scan();
      if (statements.is(';')) {
        statements.advance();
      }
    }
  }

  private void defineIf(boolean condition, Effect effect) {
    if (condition) {
      define(false, effect);
    } else {
      evaluate(false);
    }
  }

  /** Most DDL only names the routines in it, and runs none of them. */
  private void define(boolean evaluates, Effect... effects) {
    findings.effects.add(effects);
    findings.definesObjects = true;
    findings.runsUserCode = true;
    if (evaluates) {
      evaluate(false);
    } else {
      skip();
    }
  }

  private void passIf(boolean condition, Effect effect) {
    if (condition) {
      findings.effects.add(effect);
    }
    pass();
  }

  /** Passes a statement that evaluates nothing, unless it turns out to be one of PL/pgSQL's. */
  private void pass(Effect... effects) {
    findings.effects.add(effects);
    if (source.isTopLevel()) {
      skip();
    } else {
      evaluate(false);
    }
  }

  private void evaluate(boolean isQuery) {
    new Expressions(at, source, findings, quoted, isQuery).scan();
  }

  /** Semicolons within a rule's parentheses, or a routine's BEGIN ATOMIC, end no statement. */
  private void skip() {
    int parentheses = 0;
    int blocks = 0;
    boolean afterDotOrAs = false;
    for (; !at.atEnd() && !(at.is(';') && parentheses <= 0 && blocks == 0); at.advance()) {
      findings.dependsOnLiterals |= at.kind() == Lexer.UNICODE_NAME;
      if (at.is('(') || at.is(')')) {
        parentheses += at.is('(') ? 1 : -1;
      } else if (at.kind() == Lexer.UNTERMINATED && !source.isFragment()) {
        findings.noteDynamicSql();
      } else if (parentheses == 0 && !afterDotOrAs) {
        if (blocks == 0 ? at.is("begin") && at.next().is("atomic") : at.is("case")) {
          blocks++;
        } else if (blocks > 0 && at.is("end")) {
          blocks--;
        }
      }
      afterDotOrAs = at.is('.') || at.is("as");
    }
  }
}
