package dev.pgweir.runtime.connect;

import dev.pgweir.runtime.net.Handshake;
import dev.pgweir.runtime.tls.TlsDemand;
import io.netty.channel.ChannelHandlerContext;
import io.netty.util.concurrent.Promise;

/** Sends a CancelRequest, and waits for the other side to hang up. */
final class CancelDial extends Dial<Void> {
  private final int processId;
  private final byte[] key;

  CancelDial(
      Destination destination,
      TlsDemand tls,
      Encryption encryption,
      Promise<Void> result,
      int processId,
      byte[] key) {
    super(destination, tls, encryption, result);
    this.processId = processId;
    this.key = key;
  }

  @Override
  void opened(ChannelHandlerContext context) {
    int length = 12 + key.length;
    var request = context.alloc().buffer(length).writeInt(length);
    context.writeAndFlush(
        request.writeInt(Handshake.CANCEL_REQUEST).writeInt(processId).writeBytes(key));
  }

  @Override
  void read(ChannelHandlerContext context) {
    received.release();
  }

  @Override
  @SuppressWarnings("NullAway")
  public void channelInactive(ChannelHandlerContext context) {
    if (isOpen()) {
      result.trySuccess(null);
    } else {
      super.channelInactive(context);
    }
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    if (isOpen()) {
      // PostgreSQL exits without ending TLS, which can show as a reset.
      context.close();
    } else {
      fail(cause);
    }
  }
}
