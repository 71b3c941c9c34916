package dev.pgweir.runtime.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pgweir.runtime.net.Transport;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.timeout.ReadTimeoutHandler;
import io.netty.handler.timeout.WriteTimeoutHandler;
import io.netty.util.NetUtil;
import io.netty.util.concurrent.GlobalEventExecutor;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A small HTTP/1.1 server. A connection's requests are answered in order, each on a virtual thread,
 * so the answering code may block.
 */
final class HttpPort implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(HttpPort.class);
  private static final int MAX_CONNECTIONS = 256;
  private static final int MAX_PIPELINED = 4;
  private static final int IDLE_SECONDS = 120;

  record Request(String method, String path, String body) {}

  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Response(int status, String contentType, byte[] body) {
    static Response text(int status, String text) {
      return new Response(status, "text/plain; charset=utf-8", (text + "\n").getBytes(UTF_8));
    }
  }

  private final ChannelGroup channels = new DefaultChannelGroup(GlobalEventExecutor.INSTANCE, true);
  private final SequencedSet<Channel> byLastUse = new LinkedHashSet<>();
  private final Function<Request, Response> answer;

  /** Listens on a port of each address. {@code tls} is asked anew for each connection. */
  HttpPort(
      Transport transport,
      List<InetSocketAddress> addresses,
      int maxBodyBytes,
      @Nullable Supplier<SslContext> tls,
      Function<Request, Response> answer) {
    this.answer = answer;
    ServerBootstrap bootstrap =
        new ServerBootstrap()
            .group(transport.group())
            .channelFactory(transport.serverChannels())
            .option(ChannelOption.SO_REUSEADDR, true)
            .childHandler(
                new ChannelInitializer<>() {
                  @Override
                  protected void initChannel(Channel channel) {
                    admit(channel);
                    if (tls != null) {
                      channel.pipeline().addLast(tls.get().newHandler(channel.alloc()));
                    }
                    channel
                        .pipeline()
                        .addLast(
                            new ReadTimeoutHandler(IDLE_SECONDS),
                            new WriteTimeoutHandler(IDLE_SECONDS),
                            new HttpServerCodec(),
                            new HttpObjectAggregator(maxBodyBytes, true),
                            new Exchange());
                  }
                });
    for (InetSocketAddress address : addresses) {
      ChannelFuture bound = bootstrap.bind(address).awaitUninterruptibly();
      if (!bound.isSuccess()) {
        close();
        String problem =
            "cannot listen on "
                + NetUtil.toSocketAddressString(address)
                + ": "
                + bound.cause().getMessage();
        throw new UncheckedIOException(problem, new IOException(bound.cause()));
      }
      channels.add(bound.channel());
    }
  }

  /** At the limit the longest unused connection goes, so idle ones cannot keep a probe out. */
  private void admit(Channel channel) {
    channels.add(channel);
    synchronized (byLastUse) {
      byLastUse.add(channel);
      if (byLastUse.size() > MAX_CONNECTIONS) {
        byLastUse.removeFirst().close();
      }
    }
    channel
        .closeFuture()
        .addListener(_ -> {
          synchronized (byLastUse) {
            byLastUse.remove(channel);
          }
        });
  }

  private void markUsed(Channel channel) {
    synchronized (byLastUse) {
      if (byLastUse.contains(channel)) {
        byLastUse.addLast(channel);
      }
    }
  }

  private Response answerSafely(Request request) {
    try {
      return answer.apply(request);
    } catch (RuntimeException e) {
      LOG.warn("cannot answer {} {}", request.method(), request.path(), e);
      return Response.text(500, "the request failed; the pooler's log says why");
    }
  }

  @Override
  public void close() {
    channels.close().awaitUninterruptibly();
  }

  private final class Exchange extends SimpleChannelInboundHandler<FullHttpRequest> {
    private CompletableFuture<Void> lastAnswer = CompletableFuture.completedFuture(null);
    private int unanswered;

    @Override
    protected void channelRead0(ChannelHandlerContext context, FullHttpRequest http) {
      if (http.decoderResult().isFailure() || ++unanswered > MAX_PIPELINED) {
        context.close();
        return;
      }
      markUsed(context.channel());
      boolean keepAlive = http.protocolVersion().isKeepAliveDefault() && HttpUtil.isKeepAlive(http);
      var request =
          new Request(
              http.method().name(), http.uri().split("\\?", 2)[0], http.content().toString(UTF_8));
      lastAnswer =
          lastAnswer.thenRunAsync(
              () -> send(context, answerSafely(request), keepAlive), Thread::startVirtualThread);
    }

    private void send(ChannelHandlerContext context, Response response, boolean keepAlive) {
      var http =
          new DefaultFullHttpResponse(
              HttpVersion.HTTP_1_1,
              HttpResponseStatus.valueOf(response.status()),
              Unpooled.wrappedBuffer(response.body()));
      http.headers().set(HttpHeaderNames.CONTENT_TYPE, response.contentType());
      HttpUtil.setContentLength(http, response.body().length);
      HttpUtil.setKeepAlive(http, keepAlive);
      context
          .writeAndFlush(http)
          .addListener(written -> {
            unanswered--;
            if (!keepAlive || !written.isSuccess()) {
              context.close();
            }
          });
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
      LOG.debug(
          "closing HTTP connection from {}: {}",
          context.channel().remoteAddress(),
          cause.toString());
      context.close();
    }
  }
}
