package dev.pgweir.runtime.catalog;

/** A way of using a name. Each use of a name is a node of the graph of what reaches what. */
enum Use {
  /** Calling a routine. */
  CALL,
  /** Reading a relation, applying an operator or making a value of a type. */
  READ,
  /** Changing a relation's rows, which implies reading them. */
  WRITE,
  /** Handling a value of a type, or a relation's row, which may be cast or compared unasked. */
  VALUE,
  /** Running any DDL. It has no name. */
  DEFINE,
  /** Running anything at all, which may apply a cast between built-in types. It has no name. */
  ANY;

  /** The use that {@link Queries} writes as the given letter. */
  static Use of(String letter) {
    return switch (letter) {
      case "c" -> CALL;
      case "r" -> READ;
      case "w" -> WRITE;
      case "v" -> VALUE;
      case "d" -> DEFINE;
      case "a" -> ANY;
      default -> throw new IllegalArgumentException("unknown use: " + letter);
    };
  }
}
