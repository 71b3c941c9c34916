package dev.pgweir.runtime.sql;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.util.Arrays;

/** Looks inside string constants and quoted names. */
final class Literals {
  /** The trait of a string with a word such as "now", which a date or time type reads at Parse. */
  static final int TIME = 1;

  /** The trait of a string that would change a setting if it were run as SQL. */
  static final int COMMAND = 2;

  private static final int LONGEST_TIME = 256;

  private Literals() {}

  /** The traits of the string token between the offsets. Allocates nothing. */
  static int traits(byte[] text, int start, int end) {
    int traits = 0;
    boolean atHead = true;
    int at = contentStart(text, start);
    while (at < end) {
      if (!Lexer.isLetter(text[at])) {
        atHead = text[at] == ';' || (atHead && Lexer.isSpace(text[at]));
        at++;
        continue;
      }
      int word = at;
      while (at < end && Lexer.isLetter(text[at])) {
        at++;
      }
      if (end - start <= LONGEST_TIME && isTimeWord(text, word, at)) {
        traits |= TIME;
      } else if (spells(text, word, at, "set_config")
          || spells(text, word, at, "setseed")
          || (atHead && (spells(text, word, at, "set") || spells(text, word, at, "reset")))) {
        traits |= COMMAND;
      }
      atHead = false;
    }
    return traits;
  }

  /** Whether the bytes are the given lower-case ASCII word, in either case. */
  static boolean spells(byte[] text, int start, int end, String word) {
    if (end - start != word.length()) {
      return false;
    }
    for (int i = start; i < end; i++) {
      if (fold(text[i]) != word.charAt(i - start)) {
        return false;
      }
    }
    return true;
  }

  /** Lower-cases ASCII only, as PostgreSQL does with names. */
  static String fold(String name) {
    char[] chars = name.toCharArray();
    for (int i = 0; i < chars.length; i++) {
      chars[i] = (char) fold(chars[i]);
    }
    return new String(chars);
  }

  private static int fold(int c) {
    return c >= 'A' && c <= 'Z' ? c | 0x20 : c;
  }

  /** The value of a whole string or quoted name token; {@code escape} is that of U& tokens. */
  static byte[] value(int kind, byte[] text, int start, int end, byte escape) {
    int content = contentStart(text, start);
    if (kind == Lexer.DOLLAR_STRING) {
      return Arrays.copyOfRange(text, content, end - (content - start));
    }
    boolean unicode = kind == Lexer.UNICODE_NAME || kind == Lexer.UNICODE_STRING;
    var out = new ByteArrayOutputStream(end - content);
    int last = end - 1;
    int at = content;
    while (at < last) {
      byte b = text[at++];
      if (b == '\\' && kind == Lexer.ESCAPE_STRING) {
        at = backslashEscape(text, at, last, out);
      } else if (b == escape && unicode) {
        at = unicodeEscape(text, at, last, out);
      } else if (b == text[last] && text[at] != b) {
        at = Math.max(at, Lexer.continuation(text, at, end) + 1);
      } else {
        out.write(b);
        at += b == text[last] ? 1 : 0;
      }
    }
    return out.toByteArray();
  }

  private static int backslashEscape(byte[] text, int at, int limit, ByteArrayOutputStream out) {
    byte b = text[at];
    if (b == 'u' || b == 'U') {
      return number(text, at + 1, limit, b == 'u' ? 4 : 8, 16, true, out);
    }
    if (b == 'x' && Character.digit(text[at + 1], 16) >= 0) {
      return number(text, at + 1, limit, 2, 16, false, out);
    }
    if (b >= '0' && b <= '7') {
      return number(text, at, limit, 3, 8, false, out);
    }
    int control = "bfnrtv".indexOf(b);
    out.write(control < 0 ? b : "\b\f\n\r\t\013".charAt(control));
    return at + 1;
  }

  private static int unicodeEscape(byte[] text, int at, int limit, ByteArrayOutputStream out) {
    if (text[at] == text[at - 1]) {
      out.write(text[at]);
      return at + 1;
    }
    boolean wide = text[at] == '+';
    return number(text, wide ? at + 1 : at, limit, wide ? 6 : 4, 16, true, out);
  }

  private static int number(
      byte[] text,
      int from,
      int limit,
      int digits,
      int radix,
      boolean isCodePoint,
      ByteArrayOutputStream out) {
    int value = 0;
    int at = from;
    while (at < limit && at - from < digits && Character.digit(text[at], radix) >= 0) {
      value = value * radix + Character.digit(text[at++], radix);
    }
    if (isCodePoint) {
      // Half of a surrogate pair makes the name garbled, which is the safe reading.
      boolean whole = Character.isValidCodePoint(value) && (value < 0xD800 || value > 0xDFFF);
      out.writeBytes(Character.toString(whole ? value : 0xFFFD).getBytes(UTF_8));
    } else {
      out.write(value);
    }
    return at;
  }

  private static int contentStart(byte[] text, int start) {
    int at = text[start] == '$' ? start + 1 : start;
    while (text[at] != '\'' && text[at] != '"' && text[at] != '$') {
      at++;
    }
    return at + 1;
  }

  private static boolean isTimeWord(byte[] text, int start, int end) {
    return spells(text, start, end, "now")
        || spells(text, start, end, "today")
        || spells(text, start, end, "tomorrow")
        || spells(text, start, end, "yesterday");
  }
}
