package dev.pgweir.runtime.sql;

import java.nio.charset.StandardCharsets;
import java.util.List;

/**
 * What can be told about a text of any number of statements without looking at the catalog.
 *
 * @param effects those of the text itself, its built-in functions and its DO bodies, but not of a
 *     PREPARE's body; of code that it defines, only the settings count
 * @param quotedEffects what its string constants do if a routine that it calls runs them as SQL
 * @param statementCount how many statements are not empty
 * @param mayCopyIn whether it has a COPY FROM STDIN
 * @param runsNoUserCode whether it has only BEGIN, COMMIT, SET, SHOW and the like
 * @param dependsOnLiterals if false, every text with the same {@link Shape} has an equal script
 */
public record Script(
    Effects effects,
    Effects quotedEffects,
    List<Command> commands,
    Mentions mentions,
    int statementCount,
    boolean mayCopyIn,
    boolean runsNoUserCode,
    boolean dependsOnLiterals) {

  /** Reads a client's text, in time linear in its length. Any bytes are accepted. */
  public static Script of(byte[] text, int offset, int length, boolean standardConformingStrings) {
    var tokens = new Tokens(text, offset, offset + length, standardConformingStrings);
    return Scanner.read(tokens, Scanner.Source.CLIENT);
  }

  /** Reads the source of a function or procedure in the given language. */
  public static Script ofRoutine(String language, String source) {
    var findings = new Findings();
    Scanner.scanRoutine(language, source.getBytes(StandardCharsets.UTF_8), true, findings, 0);
    return findings.toScript();
  }
}
