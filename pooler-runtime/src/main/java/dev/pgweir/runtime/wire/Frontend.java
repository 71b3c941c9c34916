package dev.pgweir.runtime.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;

/**
 * Writers for the messages that a client sends. Each appends to its buffer and returns it.
 * Statement and portal names have one character a byte.
 */
public final class Frontend {
  private Frontend() {}

  public static ByteBuf query(ByteBuf out, String sql) {
    int mark = Frames.begin(out, 'Q');
    return Frames.end(Frames.writeString(out, sql, UTF_8), mark);
  }

  /** Writes a Parse; {@code types} is the count of parameter types and their OIDs, as sent. */
  public static ByteBuf parse(ByteBuf out, String name, byte[] sql, byte[] types) {
    int mark = Frames.begin(out, 'P');
    Frames.writeString(out, name).writeBytes(sql).writeByte(0).writeBytes(types);
    return Frames.end(out, mark);
  }

  /** Writes a Bind whose parameters and results are all text. */
  public static ByteBuf bind(ByteBuf out, String portal, String statement, String... parameters) {
    int mark = Frames.begin(out, 'B');
    Frames.writeString(Frames.writeString(out, portal), statement);
    out.writeShort(0).writeShort(parameters.length);
    for (String parameter : parameters) {
      byte[] value = parameter.getBytes(UTF_8);
      out.writeInt(value.length).writeBytes(value);
    }
    return Frames.end(out.writeShort(0), mark);
  }

  public static ByteBuf execute(ByteBuf out, String portal) {
    int mark = Frames.begin(out, 'E');
    return Frames.end(Frames.writeString(out, portal).writeInt(0), mark);
  }

  /** Writes a Describe of a statement ({@code 'S'}) or portal ({@code 'P'}). */
  public static ByteBuf describe(ByteBuf out, char kind, String name) {
    int mark = Frames.begin(out, 'D');
    return Frames.end(Frames.writeString(out.writeByte(kind), name), mark);
  }

  /** Writes a Close of a statement ({@code 'S'}) or portal ({@code 'P'}). */
  public static ByteBuf close(ByteBuf out, char kind, String name) {
    int mark = Frames.begin(out, 'C');
    return Frames.end(Frames.writeString(out.writeByte(kind), name), mark);
  }

  public static ByteBuf sync(ByteBuf out) {
    return Frames.empty(out, 'S');
  }

  public static ByteBuf flush(ByteBuf out) {
    return Frames.empty(out, 'H');
  }

  public static ByteBuf terminate(ByteBuf out) {
    return Frames.empty(out, 'X');
  }
}
