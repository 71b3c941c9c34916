package dev.pgweir.runtime.sql;

import java.security.SecureRandom;

/** A hash under which texts that differ only in constants, comments and spacing are equal. */
public final class Shape {
  // Secret keys, so that no client can build a text that passes for another client's.
  private static final long[] KEYS = new SecureRandom().longs(3).toArray();
  private static final long SEED = KEYS[0];
  private static final long STATE_KEY = KEYS[1];
  private static final long INPUT_KEY = KEYS[2];

  private Shape() {}

  /** Hashes a text, in linear time and without allocating. Any bytes are accepted. */
  public static long of(byte[] text, int offset, int length, boolean standardConformingStrings) {
    int limit = offset + length;
    long hash = SEED;
    int start = Lexer.skipBlanks(text, offset, limit);
    while (start < limit) {
      long token = Lexer.token(text, start, limit, standardConformingStrings);
      int kind = Lexer.kindOf(token);
      int end = Lexer.endOf(token);
      int traits = Lexer.isString(kind) ? Literals.traits(text, start, end) : 0;
      long word = kind | (traits << 4);
      if (kind < Lexer.NUMBER || (traits & Literals.COMMAND) != 0) {
        for (int at = start; at < end; at++) {
          if (word >>> 56 != 0) {
            hash = mix(hash, word);
            word = 0xff; // No token starts so, which keeps the split into tokens unambiguous.
          }
          word = (word << 8) | (text[at] & 0xff);
        }
      }
      hash = mix(hash, word);
      start = Lexer.skipBlanks(text, end, limit);
    }
    return hash;
  }

  private static long mix(long hash, long word) {
    long a = hash ^ STATE_KEY;
    long b = word ^ INPUT_KEY;
    return Math.unsignedMultiplyHigh(a, b) ^ (a * b);
  }
}
