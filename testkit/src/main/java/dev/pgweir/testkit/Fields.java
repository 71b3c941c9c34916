package dev.pgweir.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Builds the body of a message, field by field. */
public final class Fields {
  private final ByteArrayOutputStream out = new ByteArrayOutputStream();

  public Fields int8(int value) {
    out.write(value);
    return this;
  }

  public Fields int16(int value) {
    return int8(value >> 8).int8(value);
  }

  public Fields int32(int value) {
    return int16(value >> 16).int16(value);
  }

  public Fields bytes(byte[] value) {
    out.writeBytes(value);
    return this;
  }

  /** UTF-8 with a zero after it. */
  public Fields string(String value) {
    return bytes(value.getBytes(UTF_8)).int8(0);
  }

  /** A count, and then each value after its length, as in Bind and FunctionCall. */
  public Fields values(@Nullable String... values) {
    int16(values.length);
    for (String value : values) {
      if (value == null) {
        int32(-1);
      } else {
        byte[] bytes = value.getBytes(UTF_8);
        int32(bytes.length).bytes(bytes);
      }
    }
    return this;
  }

  public byte[] toBytes() {
    return out.toByteArray();
  }

  /** The body after its length, which is all the framing that a startup packet has. */
  public byte[] toPacket() {
    return ByteBuffer.allocate(4 + out.size()).putInt(4 + out.size()).put(toBytes()).array();
  }
}
