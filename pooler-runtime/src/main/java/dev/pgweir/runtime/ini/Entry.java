package dev.pgweir.runtime.ini;

import java.nio.file.Path;
import java.util.function.Supplier;

/**
 * One {@code key = value} line.
 *
 * @param origin where it was written, for messages
 * @param file the file that holds it, beside which relative paths are also looked for
 */
record Entry(String origin, Path file, Section section, String key, String value) {
  enum Section {
    PGBOUNCER,
    DATABASES,
    USERS,
    PEERS
  }

  /** Runs a step that reads this entry, and puts the entry's place before any complaint. */
  <T> T locate(Supplier<T> step) {
    try {
      return step.get();
    } catch (IllegalArgumentException e) {
      throw new ConfigException(origin + ": " + e.getMessage());
    }
  }

  /** Leaves out the value, which may hold a password. */
  @Override
  public String toString() {
    return origin;
  }
}
