package dev.pgweir.runtime.sql;

import java.util.Arrays;

/**
 * Finds token boundaries as PostgreSQL's scanner does. It keeps no state and allocates nothing: a
 * token's kind and end come packed in one long.
 */
final class Lexer {
  static final int END = 0;
  static final int WORD = 1;
  static final int QUOTED_NAME = 2;
  static final int UNICODE_NAME = 3;
  static final int PARAMETER = 4;
  static final int OPERATOR = 5;
  static final int PUNCTUATION = 6;
  static final int UNTERMINATED = 7;
  static final int NUMBER = 8;
  static final int PLAIN_STRING = 9;
  static final int ESCAPE_STRING = 10;
  static final int UNICODE_STRING = 11;
  static final int DOLLAR_STRING = 12;

  private static final int SPACE = 1;
  private static final int LETTER = 2;
  private static final int DIGIT = 4;
  private static final int DOLLAR = 8;
  private static final int SYMBOL = 16;
  private static final byte[] CLASSES = classes();

  private Lexer() {}

  private static byte[] classes() {
    var classes = new byte[256];
    " \t\n\r\f\013\0".chars().forEach(c -> classes[c] = SPACE);
    "+-*/<>=~!@#%^&|`?".chars().forEach(c -> classes[c] = SYMBOL);
    Arrays.fill(classes, '0', '9' + 1, (byte) DIGIT);
    Arrays.fill(classes, 'a', 'z' + 1, (byte) LETTER);
    Arrays.fill(classes, 'A', 'Z' + 1, (byte) LETTER);
    Arrays.fill(classes, 128, 256, (byte) LETTER);
    classes['_'] = LETTER;
    classes['$'] = DOLLAR;
    return classes;
  }

  static int kindOf(long token) {
    return (int) (token >>> 32);
  }

  static int endOf(long token) {
    return (int) token;
  }

  static boolean isString(int kind) {
    return kind >= PLAIN_STRING;
  }

  static boolean isSpace(byte b) {
    return is(b, SPACE);
  }

  static boolean isLetter(byte b) {
    return is(b, LETTER);
  }

  static boolean isWordPart(byte b) {
    return is(b, LETTER | DIGIT | DOLLAR);
  }

  /** The offset of the next token, or {@code limit}. */
  static int skipBlanks(byte[] text, int from, int limit) {
    int at = from;
    while (at < limit) {
      if (isSpace(text[at])) {
        at++;
      } else if (startsWith(text, at, limit, '-', '-')) {
        at = lineEnd(text, at, limit);
      } else if (startsWith(text, at, limit, '/', '*')) {
        at = commentEnd(text, at, limit);
      } else {
        break;
      }
    }
    return at;
  }

  /** The token that starts at {@code at}. */
  static long token(byte[] text, int at, int limit, boolean standardStrings) {
    if (at >= limit) {
      return pack(END, limit);
    }
    byte first = text[at];
    if (isLetter(first)) {
      return wordOrPrefixedQuote(text, at, limit, standardStrings);
    }
    if (is(first, DIGIT) || (first == '.' && at + 1 < limit && is(text[at + 1], DIGIT))) {
      return pack(NUMBER, numberEnd(text, at, limit));
    }
    if (is(first, SYMBOL)) {
      return pack(OPERATOR, operatorEnd(text, at, limit));
    }
    return switch (first) {
      case '\'' -> quoted(standardStrings ? PLAIN_STRING : ESCAPE_STRING, text, at, limit);
      case '"' -> quoted(QUOTED_NAME, text, at, limit);
      case '$' -> dollar(text, at, limit);
      default -> pack(PUNCTUATION, at + 1);
    };
  }

  /**
   * Two string constants with a line break between them are one. Returns the offset of the quote
   * that continues the constant closed just before {@code from}, or -1.
   */
  static int continuation(byte[] text, int from, int limit) {
    boolean lineBreak = false;
    int at = from;
    while (at < limit) {
      if (isSpace(text[at])) {
        lineBreak |= text[at] == '\n' || text[at] == '\r';
        at++;
      } else if (startsWith(text, at, limit, '-', '-')) {
        at = lineEnd(text, at, limit);
      } else {
        return lineBreak && text[at] == '\'' ? at : -1;
      }
    }
    return -1;
  }

  private static long wordOrPrefixedQuote(byte[] text, int at, int limit, boolean standardStrings) {
    int end = skip(text, at + 1, limit, LETTER | DIGIT | DOLLAR);
    if (end > at + 1 || end == limit) {
      return pack(WORD, end);
    }
    int prefix = text[at] | 0x20;
    if (text[end] == '\'') {
      if (prefix == 'e' || (prefix == 'n' && !standardStrings)) {
        return quoted(ESCAPE_STRING, text, end, limit);
      }
      if (prefix == 'b' || prefix == 'x' || prefix == 'n') {
        return quoted(PLAIN_STRING, text, end, limit);
      }
    } else if (prefix == 'u' && startsWith(text, end, limit, '&', '\'')) {
      return quoted(UNICODE_STRING, text, end + 1, limit);
    } else if (prefix == 'u' && startsWith(text, end, limit, '&', '"')) {
      return quoted(UNICODE_NAME, text, end + 1, limit);
    }
    return pack(WORD, end);
  }

  private static long quoted(int kind, byte[] text, int opening, int limit) {
    byte quote = text[opening];
    int at = opening + 1;
    while (at < limit) {
      byte b = text[at++];
      if (b == '\\' && kind == ESCAPE_STRING) {
        at++;
      } else if (b == quote) {
        int next = at;
        if (at == limit || text[at] != quote) {
          next = quote == '\'' ? continuation(text, at, limit) : -1;
        }
        if (next < 0) {
          return pack(kind, at);
        }
        at = next + 1;
      }
    }
    return pack(UNTERMINATED, limit);
  }

  private static long dollar(byte[] text, int at, int limit) {
    int digitsEnd = skip(text, at + 1, limit, DIGIT);
    if (digitsEnd > at + 1) {
      return pack(PARAMETER, digitsEnd);
    }
    int tagEnd = skip(text, at + 1, limit, LETTER | DIGIT);
    if (tagEnd == limit || text[tagEnd] != '$') {
      return pack(PUNCTUATION, at + 1);
    }
    // A tag has no '$' inside, so a failed comparison ends before the next one begins.
    int length = tagEnd + 1 - at;
    for (int i = tagEnd + 1; i <= limit - length; i++) {
      if (text[i] == '$' && Arrays.equals(text, i, i + length, text, at, at + length)) {
        return pack(DOLLAR_STRING, i + length);
      }
    }
    return pack(UNTERMINATED, limit);
  }

  private static int numberEnd(byte[] text, int start, int limit) {
    int at = skip(text, start, limit, DIGIT);
    if (at < limit && text[at] == '.' && !startsWith(text, at, limit, '.', '.')) {
      at = skip(text, at + 1, limit, DIGIT);
    }
    if (at + 1 < limit && (text[at] | 0x20) == 'e') {
      int digits = text[at + 1] == '+' || text[at + 1] == '-' ? at + 2 : at + 1;
      int end = skip(text, digits, limit, DIGIT);
      return end > digits ? end : at;
    }
    // What follows in 0x1F or 1_000 reads as a word, which is harmless.
    return at;
  }

  /** Unlike PostgreSQL, keeps a trailing sign, as in {@code =-}, with the operator. */
  private static int operatorEnd(byte[] text, int start, int limit) {
    int at = start + 1;
    while (at < limit
        && is(text[at], SYMBOL)
        && !startsWith(text, at, limit, '-', '-')
        && !startsWith(text, at, limit, '/', '*')) {
      at++;
    }
    return at;
  }

  private static int lineEnd(byte[] text, int from, int limit) {
    int at = from;
    while (at < limit && text[at] != '\n' && text[at] != '\r') {
      at++;
    }
    return at;
  }

  private static int commentEnd(byte[] text, int start, int limit) {
    int depth = 1;
    int at = start + 2;
    while (at < limit && depth > 0) {
      if (startsWith(text, at, limit, '/', '*')) {
        depth++;
        at++;
      } else if (startsWith(text, at, limit, '*', '/')) {
        depth--;
        at++;
      }
      at++;
    }
    return at;
  }

  private static int skip(byte[] text, int from, int limit, int classes) {
    int at = from;
    while (at < limit && is(text[at], classes)) {
      at++;
    }
    return at;
  }

  private static boolean startsWith(byte[] text, int at, int limit, char first, char second) {
    return text[at] == first && at + 1 < limit && text[at + 1] == second;
  }

  private static boolean is(byte b, int classes) {
    return (CLASSES[b & 0xff] & classes) != 0;
  }

  private static long pack(int kind, int end) {
    return ((long) kind << 32) | end;
  }
}
