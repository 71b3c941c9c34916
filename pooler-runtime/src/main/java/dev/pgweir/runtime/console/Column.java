package dev.pgweir.runtime.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** One column of a result. Its values are strings if it is text, and numbers otherwise. */
record Column(String name, Type type) {
  enum Type {
    TEXT(25, -1),
    INT4(23, 4),
    INT8(20, 8),
    NUMERIC(1700, -1),
    FLOAT8(701, 8);

    final int oid;
    final int size;

    Type(int oid, int size) {
      this.oid = oid;
      this.size = size;
    }
  }

  /** Writes a value as a field of a DataRow. */
  void write(ByteBuf out, @Nullable Object value, boolean binary) {
    if (value == null) {
      out.writeInt(-1);
      return;
    }
    byte[] bytes =
        binary && type != Type.TEXT ? binary((Number) value) : text(value).getBytes(UTF_8);
    out.writeInt(bytes.length).writeBytes(bytes);
  }

  private String text(Object value) {
    return switch (type) {
      case INT4 -> String.valueOf(int4((Number) value));
      case FLOAT8 -> BigDecimal.valueOf(((Number) value).doubleValue()).toPlainString();
      case TEXT, INT8, NUMERIC -> value.toString();
    };
  }

  private byte[] binary(Number value) {
    return switch (type) {
      case INT4 -> ByteBuffer.allocate(4).putInt(int4(value)).array();
      case INT8 -> ByteBuffer.allocate(8).putLong(value.longValue()).array();
      case FLOAT8 -> ByteBuffer.allocate(8).putDouble(value.doubleValue()).array();
      case NUMERIC, TEXT -> numeric(value.longValue());
    };
  }

  private static int int4(Number value) {
    return Math.clamp(value.longValue(), Integer.MIN_VALUE, Integer.MAX_VALUE);
  }

  /** The count of base-10000 digits, the first one's weight, the sign, the scale and the digits. */
  private static byte[] numeric(long value) {
    long magnitude = Math.abs(value);
    int digits = magnitude == 0 ? 0 : (Long.toString(magnitude).length() + 3) / 4;
    ByteBuffer out = ByteBuffer.allocate(8 + 2 * digits);
    out.putShort((short) digits)
        .putShort((short) Math.max(0, digits - 1))
        .putShort((short) (value < 0 ? 0x4000 : 0));
    for (int i = digits - 1; i >= 0; i--, magnitude /= 10_000) {
      out.putShort(8 + 2 * i, (short) (magnitude % 10_000));
    }
    return out.array();
  }
}
