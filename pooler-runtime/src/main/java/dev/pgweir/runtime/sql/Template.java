package dev.pgweir.runtime.sql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Does what {@code format()} does, as far as its arguments are constants. */
final class Template {
  private static final Pattern HOLE = Pattern.compile("%(?:(\\d{1,4})\\$)?([sIL%])");

  // Beyond these, holes stay open. They keep nested calls and repeated holes linear.
  private static final int MOST_TOKENS = 100;
  private static final int LONGEST_CONSTANT = 130;
  private static final int MOST_GROWTH = 256;

  private Template() {}

  /** The string under the cursor, filled from the arguments that follow it. */
  static byte[] fill(Tokens template) {
    Map<Integer, String> constants = constantsAfter(template);
    var filled = new StringBuilder();
    Matcher hole = HOLE.matcher(new String(template.value(), ISO_8859_1));
    int position = 0;
    while (hole.find() && filled.length() < hole.start() + MOST_GROWTH) {
      String kind = hole.group(2);
      if (kind.equals("%")) {
        continue;
      }
      position = hole.group(1) == null ? position + 1 : Integer.parseInt(hole.group(1));
      String constant = constants.get(position);
      if (constant != null) {
        hole.appendReplacement(filled, Matcher.quoteReplacement(quoted(constant, kind)));
      }
    }
    return hole.appendTail(filled).toString().getBytes(ISO_8859_1);
  }

  private static String quoted(String constant, String kind) {
    String quote = kind.equals("L") ? "'" : "\"";
    return kind.equals("s") ? constant : quote + constant.replace(quote, quote + quote) + quote;
  }

  private static Map<Integer, String> constantsAfter(Tokens template) {
    Map<Integer, String> constants = new HashMap<>();
    Tokens at = template.next();
    // Anything else would make the template longer, and its holes more, than can be seen.
    int depth = at.is(',') ? 0 : -1;
    int position = 0;
    for (int seen = 0; seen < MOST_TOKENS && depth >= 0 && !at.atEnd(); seen++, at.advance()) {
      depth += at.is('(') || at.is('[') ? 1 : at.is(')') || at.is(']') ? -1 : 0;
      if (depth == 0 && at.is(',')) {
        position++;
        Tokens argument = at.next();
        boolean isConstant = argument.isString() || argument.isAny("true", "false");
        if (isConstant
            && argument.length() <= LONGEST_CONSTANT
            && (argument.next().is(',') || argument.next().is(')'))) {
          constants.put(
              position,
              argument.isString() ? new String(argument.value(), ISO_8859_1) : argument.name());
        }
      }
    }
    return constants;
  }
}
