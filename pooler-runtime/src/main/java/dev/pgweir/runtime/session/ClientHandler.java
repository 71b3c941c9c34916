package dev.pgweir.runtime.session;

import dev.pgweir.runtime.pool.CloseCause;
import dev.pgweir.runtime.wire.PgError;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoop;
import java.io.IOException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Moves a client's channel to its pool's event loop, and passes its events to the session. */
final class ClientHandler extends ChannelInboundHandlerAdapter {
  private static final Logger LOG = LoggerFactory.getLogger(ClientHandler.class);

  private final ClientSession session;

  /** Until this is set, events may come on the login's loop, and input is only gathered. */
  private boolean started;

  ClientHandler(ClientSession session, ByteBuf unread) {
    this.session = session;
    session.inlet().add(unread);
  }

  void start(Channel channel) {
    if (channel.isOpen()) {
      channel.pipeline().addLast(this);
    }
    begin(channel);
  }

  void moveAndStart(Channel channel, EventLoop loop) {
    channel.pipeline().addLast(this);
    channel
        .deregister()
        .addListener(_ ->
            loop.execute(() -> {
              if (channel.isOpen()) {
                loop.register(channel).addListener(_ -> begin(channel));
              } else {
                begin(channel);
              }
            }));
  }

  private void begin(Channel channel) {
    started = true;
    session.start();
    if (!channel.isActive()) {
      session.hungUp();
    }
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    if (started) {
      session.received((ByteBuf) message);
    } else {
      session.inlet().add((ByteBuf) message);
    }
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext context) {
    if (started && context.channel().isWritable()) {
      // Netty calls this from inside a flush, when the session may be in the middle of a message.
      context.executor().execute(session::progressed);
    }
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    if (started && session.pool().loop().inEventLoop()) {
      session.hungUp();
    }
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    if (started && !(cause instanceof IOException || cause.getCause() instanceof IOException)) {
      LOG.error("{}: internal error", session, cause);
      session.end(
          CloseCause.INTERNAL_ERROR, PgError.fatal("XX000", "internal error in the pooler"));
    }
    context.close();
  }
}
