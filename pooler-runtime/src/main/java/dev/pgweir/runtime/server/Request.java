package dev.pgweir.runtime.server;

/** The kinds of message that a server answers, each with the frames that end its answer. */
public enum Request {
  PARSE,
  BIND,
  CLOSE,
  DESCRIBE,
  EXECUTE,
  SYNC,
  /** A simple Query. */
  QUERY,
  /** A fastpath call. */
  CALL,
  /** A Sync and a Close, sent to count the ReadyForQuery messages that come before the Close's. */
  FENCE;

  boolean endsWith(byte type) {
    return switch (this) {
      case PARSE -> type == '1';
      case BIND -> type == '2';
      case CLOSE, FENCE -> type == '3';
      case DESCRIBE -> type == 'T' || type == 'n';
      case EXECUTE -> type == 'C' || type == 'I' || type == 's';
      case SYNC, QUERY, CALL -> type == 'Z';
    };
  }

  /** Whether it is of the extended protocol, where an error makes the server skip up to Sync. */
  boolean extended() {
    return compareTo(SYNC) < 0;
  }
}
