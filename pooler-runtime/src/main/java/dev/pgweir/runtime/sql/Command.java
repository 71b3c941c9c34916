package dev.pgweir.runtime.sql;

/** A top-level statement that acts on state which the pooler keeps for its client. */
public sealed interface Command {
  /** Its place among the text's non-empty statements, and so among their CommandCompletes. */
  int index();

  /** The offset just past its last token, from the start of the text. */
  int end();

  /** {@code PREPARE}; {@code text} is the whole statement, and {@code body} what follows AS. */
  @SuppressWarnings("ArrayRecordComponent") // Bytes in the client's encoding, never compared.
  record Prepare(int index, int end, String name, byte[] text, Script body) implements Command {}

  /** {@code EXECUTE}, also under EXPLAIN and CREATE TABLE AS. */
  record Execute(int index, int end, String name) implements Command {}

  record Deallocate(int index, int end, String name) implements Command {}

  record DeallocateAll(int index, int end) implements Command {}

  record DiscardAll(int index, int end) implements Command {}

  /** {@code RESET}, or any spelling of {@code SET ... TO DEFAULT}. */
  record Reset(int index, int end, String name, boolean local) implements Command {}

  record ResetAll(int index, int end) implements Command {}
}
