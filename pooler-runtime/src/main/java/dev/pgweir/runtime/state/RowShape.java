package dev.pgweir.runtime.state;

import dev.pgweir.runtime.wire.Frames;
import io.netty.buffer.ByteBuf;

/**
 * What a client has learnt of a prepared statement and relies on: its parameter types and result
 * columns. Both have one character a byte.
 *
 * @param parameters the body of the ParameterDescription, which a Parse takes as it is
 * @param columns each column's name, type and modifier, as PostgreSQL compares them
 */
public record RowShape(String parameters, String columns) {
  /** Reduces the body of a RowDescription to {@link #columns}. */
  public static String columnsOf(ByteBuf description) {
    var columns = new StringBuilder();
    for (int count = description.readUnsignedShort(); count > 0; count--) {
      columns.append(Frames.readString(description)).append('\0');
      int type = description.skipBytes(Integer.BYTES + Short.BYTES).readInt();
      int modifier = description.skipBytes(Short.BYTES).readInt();
      description.skipBytes(Short.BYTES);
      columns.append(type).append(',').append(modifier).append('\0');
    }
    return columns.toString();
  }
}
