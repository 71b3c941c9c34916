package dev.pgweir.runtime.session;

import dev.pgweir.runtime.wire.Frames;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;

/** A reusable view of one client message, of which perhaps only the start has arrived. */
final class Message {
  ByteBuf in = Unpooled.EMPTY_BUFFER;
  int start;
  byte type;

  /** With the type byte and the length. */
  long size;

  /** Points at the message at {@code index}, and returns false if its header is incomplete. */
  boolean at(ByteBuf buffer, int index) {
    if (buffer.writerIndex() - index < Frames.HEADER) {
      return false;
    }
    in = buffer;
    start = index;
    type = buffer.getByte(index);
    size = buffer.getInt(index + 1) + 1L;
    return true;
  }

  boolean complete() {
    return size >= Frames.HEADER && size <= in.writerIndex() - start;
  }

  int body() {
    return start + Frames.HEADER;
  }

  /** The index after the part that has arrived. */
  int end() {
    return (int) Math.min(start + size, in.writerIndex());
  }

  /** The length of the zero-terminated string at {@code index}, or -1 if it has no end. */
  int stringAt(int index) {
    if (index >= end()) {
      return -1;
    }
    return in.getByte(index) == 0 ? 0 : in.bytesBefore(index, end() - index, (byte) 0);
  }
}
