package dev.pgweir.runtime.wire;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.netty.buffer.ByteBuf;
import java.nio.charset.Charset;

/**
 * The framing that both directions share: a type byte, a length that counts itself, and a body.
 *
 * <p>Names and values that pass through the pooler are held as ISO-8859-1 strings, one character a
 * byte, so that they survive in any client encoding.
 */
public final class Frames {
  /** The bytes before a frame's body. */
  public static final int HEADER = 5;

  private Frames() {}

  /** Starts a frame, and returns the mark to pass to {@link #end}. */
  public static int begin(ByteBuf out, char type) {
    out.writeByte(type).writeInt(0);
    return out.writerIndex() - Integer.BYTES;
  }

  /** Fills in the length of the frame begun at {@code mark}. */
  public static ByteBuf end(ByteBuf out, int mark) {
    return out.setInt(mark, out.writerIndex() - mark);
  }

  /** Writes a frame that has no body. */
  public static ByteBuf empty(ByteBuf out, char type) {
    return out.writeByte(type).writeInt(Integer.BYTES);
  }

  /** Writes a zero-terminated string. */
  public static ByteBuf writeString(ByteBuf out, String text, Charset charset) {
    out.writeCharSequence(text, charset);
    return out.writeByte(0);
  }

  /** Writes a zero-terminated string of one byte a character. */
  public static ByteBuf writeString(ByteBuf out, String bytes) {
    return writeString(out, bytes, ISO_8859_1);
  }

  /**
   * Reads a zero-terminated string.
   *
   * @throws PgException with SQLSTATE 08P01 if the terminator is missing
   */
  public static String readString(ByteBuf in, Charset charset) {
    int length = in.bytesBefore((byte) 0);
    if (length < 0) {
      throw new PgException(PgError.fatal("08P01", "invalid string in message"));
    }
    String text = in.readCharSequence(length, charset).toString();
    in.skipBytes(1);
    return text;
  }

  /** Reads a zero-terminated string of one byte a character. */
  public static String readString(ByteBuf in) {
    return readString(in, ISO_8859_1);
  }
}
