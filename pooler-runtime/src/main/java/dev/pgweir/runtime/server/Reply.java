package dev.pgweir.runtime.server;

import dev.pgweir.runtime.wire.PgError;
import io.netty.buffer.ByteBuf;

/**
 * The receiver of one request's answer. By default it swallows everything. Buffers are only lent,
 * and ranges include the frames' headers.
 */
public interface Reply {
  Reply IGNORED = new Reply() {};

  /** Takes a run of frames, of which the first and the last may be partial. */
  default void relay(ByteBuf in, int index, int length) {}

  /** Whether frames of this type should come to {@link #frame} instead of being relayed. */
  default boolean wants(byte type) {
    return false;
  }

  /** Takes one whole frame of a type that it wants. */
  default void frame(byte type, ByteBuf in, int index, int length) {}

  /** Takes an ErrorResponse. For a request of the extended protocol, this is the last call. */
  default void failed(PgError error, ByteBuf in, int index, int length) {}

  /** The answer is complete. A ReadyForQuery that ended it has not been relayed. */
  default void completed(Request request) {}

  /** No answer will come: an earlier request failed, or the server is gone. */
  default void skipped() {}
}
