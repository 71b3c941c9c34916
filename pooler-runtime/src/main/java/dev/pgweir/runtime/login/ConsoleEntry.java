package dev.pgweir.runtime.login;

import dev.pgweir.runtime.session.Admitted;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;

/** Takes over a client that has logged in to the console database and may use it. */
@FunctionalInterface
public interface ConsoleEntry {
  /**
   * Called on the channel's loop, with AuthenticationOk written but not flushed.
   *
   * @param admin whether the client may do more than SHOW
   * @param unread what the client has sent already; the callee releases it
   */
  void open(Channel channel, Admitted client, boolean admin, ByteBuf unread);
}
