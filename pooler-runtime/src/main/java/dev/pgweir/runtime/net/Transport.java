package dev.pgweir.runtime.net;

import dev.pgweir.api.settings.Network;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.channel.epoll.Epoll;
import io.netty.channel.epoll.EpollChannelOption;
import io.netty.channel.epoll.EpollDomainSocketChannel;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerDomainSocketChannel;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.SocketProtocolFamily;
import io.netty.channel.socket.nio.NioChannelOption;
import io.netty.channel.socket.nio.NioDomainSocketChannel;
import io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.channel.unix.DomainSocketAddress;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.net.SocketAddress;
import java.net.StandardSocketOptions;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.spi.SelectorProvider;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.StreamSupport;
import jdk.net.ExtendedSocketOptions;
import org.jspecify.annotations.Nullable;

/** The event loops and the kinds of socket that go with them: epoll, or NIO where it is missing. */
public final class Transport implements AutoCloseable {
  private final boolean epoll = Epoll.isAvailable();
  private final EventLoopGroup group;
  private final List<EventLoop> loops;
  private volatile @Nullable Network network;

  /** Starts {@code count} loops, or one for each core if that is 0. */
  public Transport(int count) {
    group =
        new MultiThreadIoEventLoopGroup(
            count > 0 ? count : Runtime.getRuntime().availableProcessors(),
            new DefaultThreadFactory("pgweir-loop"),
            epoll ? EpollIoHandler.newFactory() : NioIoHandler.newFactory());
    loops = StreamSupport.stream(group.spliterator(), false).map(EventLoop.class::cast).toList();
  }

  public List<EventLoop> loops() {
    return loops;
  }

  public EventLoopGroup group() {
    return group;
  }

  /** Sets the TCP options of the sockets that are opened or accepted from now on. */
  public void apply(Network network) {
    this.network = network;
  }

  public ChannelFactory<SocketChannel> socketChannels() {
    return epoll ? EpollSocketChannel::new : NioSocketChannel::new;
  }

  public ChannelFactory<ServerChannel> serverChannels() {
    return epoll ? EpollServerSocketChannel::new : NioServerSocketChannel::new;
  }

  /** As {@link #serverChannels}, but 0.0.0.0 does not take in IPv6 as well. */
  public ChannelFactory<ServerChannel> ipv4ServerChannels() {
    return epoll
        ? () -> new EpollServerSocketChannel(SocketProtocolFamily.INET)
        : () -> new NioServerSocketChannel(SelectorProvider.provider(), SocketProtocolFamily.INET);
  }

  public ChannelFactory<ServerChannel> unixServerChannels() {
    return epoll ? EpollServerDomainSocketChannel::new : NioServerDomainSocketChannel::new;
  }

  public ChannelOption<Boolean> reusePort() {
    return epoll
        ? EpollChannelOption.SO_REUSEPORT
        : NioChannelOption.of(StandardSocketOptions.SO_REUSEPORT);
  }

  /** The address of a Unix socket, in the form that this transport's channels take. */
  public SocketAddress unixAddress(String path) {
    return epoll ? new DomainSocketAddress(path) : UnixDomainSocketAddress.of(path);
  }

  /** Connects to a resolved address or a {@link DomainSocketAddress}, with no time limit. */
  public ChannelFuture connect(EventLoop loop, SocketAddress address, ChannelHandler handler) {
    var bootstrap =
        new Bootstrap()
            .group(loop)
            .disableResolver()
            .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 0)
            .handler(handler);
    if (address instanceof DomainSocketAddress unix) {
      ChannelFactory<Channel> channels =
          () -> configure(epoll ? new EpollDomainSocketChannel() : new NioDomainSocketChannel());
      return bootstrap.channelFactory(channels).connect(unixAddress(unix.path()));
    }
    ChannelFactory<Channel> channels = () -> configure(socketChannels().newChannel());
    return bootstrap.channelFactory(channels).connect(address);
  }

  /**
   * Applies the read size and the TCP options to a channel, and returns it. Netty itself sets
   * TCP_NODELAY.
   */
  public Channel configure(Channel channel) {
    channel.config().setRecvByteBufAllocator(new ReadSize());
    Network settings = network;
    if (settings == null || !(channel instanceof SocketChannel)) {
      return channel;
    }
    ChannelConfig config = channel.config();
    setIfGiven(config, ChannelOption.SO_SNDBUF, settings.tcpSocketBuffer());
    setIfGiven(config, ChannelOption.SO_RCVBUF, settings.tcpSocketBuffer());
    if (settings.tcpKeepalive()) {
      config.setOption(ChannelOption.SO_KEEPALIVE, true);
    }
    if (epoll) {
      setIfGiven(config, EpollChannelOption.TCP_KEEPCNT, settings.tcpKeepcnt());
      setIfGiven(config, EpollChannelOption.TCP_KEEPIDLE, settings.tcpKeepidle());
      setIfGiven(config, EpollChannelOption.TCP_KEEPINTVL, settings.tcpKeepintvl());
      setIfGiven(config, EpollChannelOption.TCP_USER_TIMEOUT, settings.tcpUserTimeout());
    } else {
      setIfGiven(
          config, NioChannelOption.of(ExtendedSocketOptions.TCP_KEEPCOUNT), settings.tcpKeepcnt());
      setIfGiven(
          config, NioChannelOption.of(ExtendedSocketOptions.TCP_KEEPIDLE), settings.tcpKeepidle());
      setIfGiven(
          config,
          NioChannelOption.of(ExtendedSocketOptions.TCP_KEEPINTERVAL),
          settings.tcpKeepintvl());
    }
    return channel;
  }

  private static void setIfGiven(ChannelConfig config, ChannelOption<Integer> option, int value) {
    if (value > 0) {
      config.setOption(option, value);
    }
  }

  /** Closes every channel and stops the loops. Must not be called from one of them. */
  @Override
  public void close() {
    group.shutdownGracefully(0, 5, TimeUnit.SECONDS).awaitUninterruptibly();
  }
}
