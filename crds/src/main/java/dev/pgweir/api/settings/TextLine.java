package dev.pgweir.api.settings;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/**
 * A line of a configuration file that is neither blank nor a comment.
 *
 * @param number counted from 1
 * @param text without the white space around it, and without a byte order mark
 */
public record TextLine(int number, String text) {
  private static final Pattern PADDING =
      Pattern.compile("^[\\h\\s\\uFEFF]++|(?<![\\h\\s])[\\h\\s]++$");

  /**
   * Splits text at any kind of line end, and drops blank lines and those that start with # or ;.
   *
   * @throws IllegalArgumentException for a line that was not UTF-8 before it was decoded
   */
  public static List<TextLine> of(String content) {
    var lines = new ArrayList<TextLine>();
    int number = 0;
    for (String raw : content.lines().toList()) {
      var line = new TextLine(++number, trim(raw));
      if (line.text.isEmpty() || isComment(line.text)) {
        continue;
      }
      if (line.text.indexOf('\uFFFD') >= 0 || line.text.indexOf('\0') >= 0) {
        throw line.error("this is not UTF-8 text; save the file as UTF-8");
      }
      lines.add(line);
    }
    return lines;
  }

  public static String trim(String text) {
    return PADDING.matcher(text).replaceAll("");
  }

  public static boolean isComment(String text) {
    return text.startsWith("#") || text.startsWith(";");
  }

  public IllegalArgumentException error(String problem) {
    return new IllegalArgumentException("line " + number + ": " + problem);
  }

  /** Leaves out the text, which may hold a password. */
  @Override
  public String toString() {
    return "line " + number;
  }
}
