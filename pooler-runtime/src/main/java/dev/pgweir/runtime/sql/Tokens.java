package dev.pgweir.runtime.sql;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;

/** A cursor over a text's tokens. Looking ahead is done on a copy. */
final class Tokens {
  private static final int LONGEST_NAME = 63;

  private final byte[] text;
  private final int origin;
  private final int limit;
  private final boolean standardStrings;
  private int kind;
  private int start;
  private int end;
  private int previousEnd;

  /** A cursor at the first token. */
  Tokens(byte[] text, int origin, int limit, boolean standardStrings) {
    this.text = text;
    this.origin = origin;
    this.limit = limit;
    this.standardStrings = standardStrings;
    end = origin;
    advance();
  }

  private Tokens(Tokens other) {
    text = other.text;
    origin = other.origin;
    limit = other.limit;
    standardStrings = other.standardStrings;
    kind = other.kind;
    start = other.start;
    end = other.end;
    previousEnd = other.previousEnd;
  }

  void advance() {
    previousEnd = end;
    start = Lexer.skipBlanks(text, end, limit);
    long token = Lexer.token(text, start, limit, standardStrings);
    kind = Lexer.kindOf(token);
    end = Lexer.endOf(token);
  }

  Tokens copy() {
    return new Tokens(this);
  }

  /** A new cursor at the token after this one. */
  Tokens next() {
    Tokens next = copy();
    next.advance();
    return next;
  }

  /** A new cursor over the tokens from this one up to, but without, the other's. */
  Tokens upTo(Tokens other) {
    return new Tokens(text, start, Math.max(start, other.previousEnd), standardStrings);
  }

  /** The whole text under this cursor. */
  byte[] bytes() {
    return Arrays.copyOfRange(text, origin, limit);
  }

  /** The offset just past the token before this one, from the start of the text. */
  int consumed() {
    return previousEnd - origin;
  }

  boolean standardStrings() {
    return standardStrings;
  }

  int kind() {
    return kind;
  }

  int length() {
    return end - start;
  }

  boolean atEnd() {
    return kind == Lexer.END;
  }

  boolean atStatementEnd() {
    return atEnd() || is(';');
  }

  /** Whether nothing stands between this token, or the end of the text, and the one before. */
  boolean touchesPrevious() {
    return start == previousEnd;
  }

  /** Whether this is the punctuation mark, or an operator that starts with the character. */
  boolean is(char symbol) {
    return (kind == Lexer.PUNCTUATION || kind == Lexer.OPERATOR) && text[start] == symbol;
  }

  boolean is(String keyword) {
    return kind == Lexer.WORD && Literals.spells(text, start, end, keyword);
  }

  boolean isAny(String... keywords) {
    for (String keyword : keywords) {
      if (is(keyword)) {
        return true;
      }
    }
    return false;
  }

  /** Moves past the keyword if it comes next. */
  boolean take(String keyword) {
    boolean found = is(keyword);
    if (found) {
      advance();
    }
    return found;
  }

  boolean isName() {
    return kind == Lexer.WORD || kind == Lexer.QUOTED_NAME || kind == Lexer.UNICODE_NAME;
  }

  boolean isString() {
    return Lexer.isString(kind);
  }

  /** The folded word, or "" for any other token. */
  String keyword() {
    return kind == Lexer.WORD ? name() : "";
  }

  /** The name or operator here, as PostgreSQL would look it up. */
  String name() {
    if (kind == Lexer.QUOTED_NAME || kind == Lexer.UNICODE_NAME) {
      byte[] value = value();
      return truncated(value, 0, value.length);
    }
    return Literals.fold(truncated(text, start, end));
  }

  /** The value of the string or quoted name here. */
  byte[] value() {
    return Literals.value(kind, text, start, end, unicodeEscape());
  }

  int traits() {
    return Literals.traits(text, start, end);
  }

  private byte unicodeEscape() {
    if (kind == Lexer.UNICODE_NAME || kind == Lexer.UNICODE_STRING) {
      Tokens ahead = next();
      if (ahead.take("uescape") && ahead.isString()) {
        return text[ahead.end - 2];
      }
    }
    return '\\';
  }

  private static String truncated(byte[] bytes, int from, int to) {
    int length = Math.min(to - from, LONGEST_NAME);
    while (length > 0 && from + length < to && (bytes[from + length] & 0xc0) == 0x80) {
      length--;
    }
    return new String(bytes, from, length, UTF_8);
  }
}
