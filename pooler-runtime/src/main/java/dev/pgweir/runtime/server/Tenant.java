package dev.pgweir.runtime.server;

import dev.pgweir.runtime.wire.PgError;
import io.netty.buffer.ByteBuf;

/** Whoever has the use of a server for now. */
public interface Tenant {
  /** Takes a notification, or a notice that answers no request, whole or in part. */
  default void unasked(ByteBuf in, int index, int length) {}

  /** The server has been read from, or can take more data again. */
  void progressed();

  /** The server is closing, for the reason given. This is the last call. */
  void lost(PgError reason);
}
