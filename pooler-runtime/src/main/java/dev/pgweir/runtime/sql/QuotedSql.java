package dev.pgweir.runtime.sql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.pgweir.runtime.sql.Scanner.Source;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the strings of a text as pieces of the SQL that it, or a routine it calls, may build. */
final class QuotedSql {
  /** Statements in which SET starts a clause. */
  private static final Pattern TAKES_SET_CLAUSE = Pattern.compile("(?i)\\b(?:update|alter)\\b");

  private static final Pattern FOREIGN_WORD =
      Pattern.compile("[A-Za-z_\\x80-\\xff][\\w\\x80-\\xff]*+");
  private static final Pattern FOREIGN_GLOBALS = Pattern.compile("_SHARED\\b|\\bGD\\b");
  private static final Pattern FOREIGN_SET_CONFIG =
      Pattern.compile("(?i)\\bset_config(?=(.{0,200}))", Pattern.DOTALL);
  private static final Pattern FOREIGN_LOAD = Pattern.compile("(?i)[\"`{;]\\s{0,80}+load +'");
  private static final Pattern FOREIGN_STATEMENT =
      Pattern.compile("(?i)['\"`{]\\s{0,80}+((?:set|reset|create|alter|drop)\\s[^'\"`]{0,200}+)");

  private final List<Piece> pieces = new ArrayList<>();
  private final Findings findings;
  private final int nesting;
  private boolean executed;

  private record Piece(Tokens string, boolean startsStatement, boolean isTemplate) {}

  QuotedSql(Findings findings, int nesting) {
    this.findings = findings;
    this.nesting = nesting;
  }

  /** Notes that the text runs dynamic SQL itself. */
  void noteExecution() {
    executed = true;
    findings.noteDynamicSql();
  }

  boolean isExecuted() {
    return executed;
  }

  /**
   * Keeps a string for {@link #scan}.
   *
   * @param startsStatement whether it follows EXECUTE, so that nothing is put before it
   * @param isTemplate whether it is the first argument of {@code format()}
   */
  void add(Tokens string, boolean startsStatement, boolean isTemplate) {
    pieces.add(new Piece(string, startsStatement, isTemplate));
  }

  /** Scans the strings, once the whole text has been seen. */
  void scan() {
    List<Piece> suspects =
        pieces.stream()
            .filter(piece -> executed || (piece.string.traits() & Literals.COMMAND) != 0)
            .toList();
    if (suspects.isEmpty()) {
      return;
    }
    boolean clauses = pieces.stream().anyMatch(piece -> takesSetClause(piece.string.value()));
    Findings target = executed ? findings : new Findings();
    for (Piece piece : suspects) {
      Source source = clauses && !piece.startsStatement ? Source.CLAUSE : Source.FRAGMENT;
      byte[] sql = piece.isTemplate ? Template.fill(piece.string) : piece.string.value();
      findings.dependsOnLiterals |= piece.isTemplate;
      Scanner.scanNested(sql, piece.string.standardStrings(), source, target, nesting + 1);
    }
    if (!executed) {
      findings.quotedEffects.add(
          target.effects.build().settingsAnd(Effect.OPAQUE, Effect.PERMANENT));
    }
  }

  /** Scans a routine in a language whose quoting is unknown, such as Perl or Python. */
  void scanForeign(byte[] body) {
    findings.noteDynamicSql();
    findings.noteModification();
    String source = new String(body, ISO_8859_1);
    if (FOREIGN_GLOBALS.matcher(source).find() || FOREIGN_LOAD.matcher(source).find()) {
      findings.effects.add(Effect.PERMANENT);
    }
    for (Matcher word = FOREIGN_WORD.matcher(source); word.find(); ) {
      String name = new Tokens(body, word.start(), word.end(), true).name();
      findings.noteName(name);
      findings.noteCall(name);
    }
    Source kind = takesSetClause(body) ? Source.CLAUSE : Source.FRAGMENT;
    for (Matcher statement = FOREIGN_STATEMENT.matcher(source); statement.find(); ) {
      Scanner.scanNested(statement.group(1).getBytes(ISO_8859_1), true, kind, findings, nesting);
    }
    for (Matcher call = FOREIGN_SET_CONFIG.matcher(source); call.find(); ) {
      String arguments = call.group(1).replace("\\", "").split("(?i)set_config", -1)[0];
      byte[] sql = ("set_config" + arguments).getBytes(ISO_8859_1);
      Scanner.scanNested(sql, true, Source.FRAGMENT, findings, nesting + 1);
    }
  }

  private static boolean takesSetClause(byte[] sql) {
    return TAKES_SET_CLAUSE.matcher(new String(sql, ISO_8859_1)).find();
  }
}
