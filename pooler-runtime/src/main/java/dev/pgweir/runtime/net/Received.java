package dev.pgweir.runtime.net;

import dev.pgweir.runtime.wire.Frames;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.ByteToMessageDecoder;
import org.jspecify.annotations.Nullable;

/**
 * The bytes that a connection has received during login and not yet used. Unlike Netty's decoders
 * it lets its owner pause for other work, and take what is left. Its owner must end with {@link
 * #take} or {@link #release}.
 */
public final class Received {
  /** A whole message. The body is valid until more bytes are added. */
  public record Message(char type, ByteBuf body) {}

  private ByteBuf bytes = Unpooled.EMPTY_BUFFER;

  /** Takes ownership of {@code more}. */
  public void add(ByteBufAllocator allocator, ByteBuf more) {
    bytes = ByteToMessageDecoder.MERGE_CUMULATOR.cumulate(allocator, bytes, more);
  }

  public ByteBuf bytes() {
    return bytes;
  }

  /** The next message, or null until all of it is here. */
  public @Nullable Message next(int maxBody) {
    if (bytes.readableBytes() < Frames.HEADER) {
      return null;
    }
    int length = bytes.getInt(bytes.readerIndex() + 1);
    if (length < Integer.BYTES || length - Integer.BYTES > maxBody) {
      throw new PgException(
          PgError.fatal("08P01", "invalid message length during login")
              .withDetail("The limit is " + maxBody + " bytes."));
    }
    if (bytes.readableBytes() <= length) {
      return null;
    }
    char type = (char) bytes.readUnsignedByte();
    return new Message(type, bytes.skipBytes(Integer.BYTES).readSlice(length - Integer.BYTES));
  }

  /** Hands the unread bytes to the caller, who must release them. */
  public ByteBuf take() {
    ByteBuf rest = bytes;
    bytes = Unpooled.EMPTY_BUFFER;
    if (rest.isReadable()) {
      return rest;
    }
    rest.release();
    return Unpooled.EMPTY_BUFFER;
  }

  public void release() {
    take().release();
  }
}
