package dev.pgweir.runtime.wire;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.ByteToMessageDecoder;

/**
 * The bytes that a connection has received and not yet used. It owns its buffer, and holds none
 * while it is empty, so that an idle connection costs no buffer memory.
 */
public final class Inlet {
  private ByteBuf bytes = Unpooled.EMPTY_BUFFER;

  /** Takes ownership of {@code data}. */
  public void add(ByteBuf data) {
    if (bytes.isReadable()) {
      if (bytes.refCnt() == 1) {
        bytes.discardSomeReadBytes();
      }
      bytes = ByteToMessageDecoder.MERGE_CUMULATOR.cumulate(data.alloc(), bytes, data);
    } else {
      bytes.release();
      bytes = data;
    }
  }

  /** The unused bytes. Reading from the buffer uses them. */
  public ByteBuf bytes() {
    return bytes;
  }

  /** Gives the buffer back if all of it has been used. */
  public void trim() {
    if (!bytes.isReadable()) {
      clear();
    }
  }

  public void clear() {
    bytes.release();
    bytes = Unpooled.EMPTY_BUFFER;
  }
}
