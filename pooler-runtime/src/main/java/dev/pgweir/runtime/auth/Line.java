package dev.pgweir.runtime.auth;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * A line of an hba or ident file, which share their syntax.
 *
 * @param fields separated by white space; each is a list separated by commas
 */
record Line(int number, List<List<Token>> fields) {

  /**
   * A word with its quotes removed.
   *
   * @param quoted whether it began with a quote, which keeps it from being a keyword
   */
  record Token(String text, boolean quoted) {
    /** The text in lower case, or "" if it was quoted. */
    String keyword() {
      return quoted ? "" : text.toLowerCase(Locale.ROOT);
    }
  }

  /**
   * The lines that hold anything, with those that end in a backslash joined to the next.
   *
   * @param source what to call the text in an error
   */
  static List<Line> split(String source, String text) {
    var lines = new ArrayList<Line>();
    List<String> raw = (text.startsWith("\uFEFF") ? text.substring(1) : text).lines().toList();
    for (int next = 0; next < raw.size(); ) {
      int number = next + 1;
      var joined = new StringBuilder(raw.get(next++));
      while (!joined.isEmpty() && joined.charAt(joined.length() - 1) == '\\' && next < raw.size()) {
        joined.deleteCharAt(joined.length() - 1).append(raw.get(next++));
      }
      var line = new Line(number, new ArrayList<>());
      line.within(source, () -> line.scan(joined.toString()));
      if (!line.fields.isEmpty()) {
        lines.add(line);
      }
    }
    return lines;
  }

  /** Runs {@code reading}, and puts this line's place in front of its complaint. */
  void within(String source, Runnable reading) {
    try {
      reading.run();
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(source + " line " + number + ": " + e.getMessage(), e);
    }
  }

  /** The one word of a field that may not be a list. */
  Token single(int index, String what) {
    List<Token> field = list(index, what);
    if (field.size() > 1) {
      throw new IllegalArgumentException("the " + what + " cannot be a list");
    }
    return field.getFirst();
  }

  List<Token> list(int index, String what) {
    if (index >= fields.size()) {
      throw new IllegalArgumentException("the " + what + " is missing");
    }
    return fields.get(index);
  }

  /** Every word from the field at {@code index} on. */
  List<Token> from(int index) {
    return fields.stream().skip(index).flatMap(List::stream).toList();
  }

  private void scan(String text) {
    boolean afterComma = false;
    for (int at = 0; at < text.length() && text.charAt(at) != '#'; ) {
      char c = text.charAt(at);
      if (c == ',' || isBlank(c)) {
        afterComma |= c == ',';
        at++;
        continue;
      }
      var word = new StringBuilder();
      at = scanWord(text, at, word);
      if (!afterComma || fields.isEmpty()) {
        fields.add(new ArrayList<>());
      }
      fields.getLast().add(new Token(word.toString(), c == '"'));
      afterComma = false;
    }
  }

  private static int scanWord(String text, int start, StringBuilder word) {
    boolean inQuotes = false;
    int at = start;
    for (; at < text.length(); at++) {
      char c = text.charAt(at);
      if (c == '"' && inQuotes && text.startsWith("\"", at + 1)) {
        word.append(text.charAt(++at));
      } else if (c == '"') {
        inQuotes = !inQuotes;
      } else if (inQuotes || !(c == ',' || c == '#' || isBlank(c))) {
        word.append(c);
      } else {
        break;
      }
    }
    if (inQuotes) {
      throw new IllegalArgumentException("a quote is not closed");
    }
    return at;
  }

  /** Includes the no-break space, which comes with text pasted from a web page. */
  private static boolean isBlank(char c) {
    return Character.isWhitespace(c) || Character.isSpaceChar(c);
  }
}
