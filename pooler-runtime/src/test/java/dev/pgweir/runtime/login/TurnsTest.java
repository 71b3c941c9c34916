package dev.pgweir.runtime.login;

import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.runtime.net.Transport;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.EventLoop;
import io.netty.channel.SimpleChannelInboundHandler;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class TurnsTest {
  @Test
  void trafficIsReadBetweenSlowHandshakes() throws Exception {
    BlockingQueue<String> events = new LinkedBlockingQueue<>();
    try (var transport = new Transport(1);
        var server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      EventLoop loop = transport.loops().getFirst();
      var reader =
          new SimpleChannelInboundHandler<ByteBuf>() {
            @Override
            protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
              events.add("traffic");
            }
          };
      transport.connect(loop, server.getLocalSocketAddress(), reader).sync();
      try (var peer = server.accept()) {
        Runnable slowWhileTrafficArrives =
            () -> {
              try {
                peer.getOutputStream().write(1);
                Thread.sleep(20);
              } catch (Exception e) {
                events.add(e.toString());
              }
              events.add("first");
            };
        loop.execute(() -> {
          Turns.take(loop, slowWhileTrafficArrives);
          Turns.take(loop, () -> events.add("second"));
        });
        List<String> order = new ArrayList<>();
        while (order.size() < 3) {
          order.add(events.poll(30, TimeUnit.SECONDS));
        }
        assertThat(order).containsExactly("first", "traffic", "second");
      }
    }
  }
}
