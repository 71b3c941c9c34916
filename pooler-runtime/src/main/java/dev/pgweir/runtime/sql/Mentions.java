package dev.pgweir.runtime.sql;

import java.util.Set;

/**
 * The names through which a text may reach code in the database, without their schemas.
 *
 * @param names every identifier, keyword and operator in statements that evaluate something
 * @param calls those that may be calls of a routine
 * @param certainCalls those that can only be a call, a keyword or a type
 * @param definedCalls the calls in code that the text only defines
 * @param modifiesRows whether the text inserts, updates or deletes, and so may fire triggers
 * @param definesObjects whether it may fire event triggers
 */
public record Mentions(
    Set<String> names,
    Set<String> calls,
    Set<String> certainCalls,
    Set<String> definedCalls,
    boolean modifiesRows,
    boolean definesObjects) {

  /** Whether a name was sent in another encoding than UTF-8, and so may be any non-ASCII name. */
  public static boolean isGarbled(String name) {
    return name.indexOf('\uFFFD') >= 0;
  }
}
