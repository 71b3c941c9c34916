package dev.pgweir.runtime.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;

/** Writers for the messages that a server sends. Each appends to its buffer and returns it. */
public final class Backend {
  private Backend() {}

  public static ByteBuf error(ByteBuf out, PgError error) {
    return report(out, 'E', error);
  }

  public static ByteBuf notice(ByteBuf out, PgError notice) {
    return report(out, 'N', notice);
  }

  private static ByteBuf report(ByteBuf out, char type, PgError report) {
    int mark = Frames.begin(out, type);
    report.fields().forEach((code, value) -> Frames.writeString(out.writeByte(code), value, UTF_8));
    return Frames.end(out.writeByte(0), mark);
  }

  /** Name and value have one character a byte. */
  public static ByteBuf parameterStatus(ByteBuf out, String name, String value) {
    int mark = Frames.begin(out, 'S');
    return Frames.end(Frames.writeString(Frames.writeString(out, name), value), mark);
  }

  public static ByteBuf backendKeyData(ByteBuf out, int processId, byte[] key) {
    int mark = Frames.begin(out, 'K');
    return Frames.end(out.writeInt(processId).writeBytes(key), mark);
  }

  public static ByteBuf readyForQuery(ByteBuf out, int status) {
    return out.writeByte('Z').writeInt(5).writeByte(status);
  }

  public static ByteBuf commandComplete(ByteBuf out, String tag) {
    int mark = Frames.begin(out, 'C');
    return Frames.end(Frames.writeString(out, tag), mark);
  }
}
