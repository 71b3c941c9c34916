package dev.pgweir.runtime.ini;

import java.util.Collection;
import java.util.Comparator;
import java.util.stream.IntStream;

/** Finds the valid name that a misspelt one was probably meant to be. */
final class Spelling {
  private static final int LONGEST = 64;

  private Spelling() {}

  static String unknown(String kind, String name, Collection<String> valid) {
    String shown = name.length() > LONGEST ? name.substring(0, LONGEST) + "..." : name;
    String nearest =
        valid.stream().min(Comparator.comparingInt(other -> distance(shown, other))).orElseThrow();
    return "unknown " + kind + " \"" + shown + "\"; the nearest valid one is " + nearest;
  }

  /** Levenshtein's. */
  private static int distance(String a, String b) {
    int[] row = IntStream.rangeClosed(0, b.length()).toArray();
    for (int i = 0; i < a.length(); i++) {
      int diagonal = row[0]++;
      for (int j = 0; j < b.length(); j++) {
        int replace = diagonal + (a.charAt(i) == b.charAt(j) ? 0 : 1);
        diagonal = row[j + 1];
        row[j + 1] = Math.min(replace, Math.min(row[j], diagonal) + 1);
      }
    }
    return row[b.length()];
  }
}
