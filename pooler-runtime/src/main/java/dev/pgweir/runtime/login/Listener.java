package dev.pgweir.runtime.login;

import dev.pgweir.api.control.Listening;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.runtime.net.Transport;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.util.NetUtil;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributeView;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The sockets on which clients connect. */
public final class Listener implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Listener.class);

  private final Transport transport;
  private final Listening settings;
  private final Logins logins;
  private final List<Channel> sockets = new ArrayList<>();
  private int port;

  private Listener(Transport transport, Listening settings, Logins logins) {
    this.transport = transport;
    this.settings = settings;
    this.logins = logins;
    port = settings.listenPort();
  }

  /**
   * Opens every configured socket, or none. Must not be called on an event loop.
   *
   * @throws UncheckedIOException with the address and the cause
   * @throws IllegalArgumentException if there is nowhere to listen
   */
  public static Listener bind(Transport transport, PoolerConfig config, Logins logins) {
    var listener = new Listener(transport, config.listening(), logins);
    try {
      listener.bindTcp();
      listener.bindUnix();
      if (listener.sockets.isEmpty()) {
        throw new IllegalArgumentException("nowhere to listen: set listen_addr or unix_socket_dir");
      }
      return listener;
    } catch (IOException e) {
      listener.close();
      throw new UncheckedIOException(e.getMessage(), e);
    } catch (RuntimeException e) {
      listener.close();
      throw e;
    }
  }

  /** The TCP port, which is the one that was picked if the configured port is 0. */
  public int port() {
    return port;
  }

  public List<SocketAddress> addresses() {
    return sockets.stream().map(Channel::localAddress).toList();
  }

  /** Stops accepting. Connections that were accepted stay open. */
  @Override
  public void close() {
    close(_ -> true);
  }

  /** Stops accepting over TCP, and leaves the Unix socket for the console. */
  public void closeTcp() {
    close(socket -> socket.localAddress() instanceof InetSocketAddress);
  }

  private void close(Predicate<Channel> chosen) {
    for (Channel socket : sockets) {
      if (socket.isOpen() && chosen.test(socket)) {
        ChannelFuture closing = socket.close();
        if (!socket.eventLoop().inEventLoop()) {
          closing.awaitUninterruptibly();
        }
      }
    }
  }

  private void bindTcp() throws IOException {
    if (settings.listenAddr().contains("*") || settings.listenAddr().contains("::")) {
      // One socket takes both families, or only IPv4 where there is no other.
      bindTcp(bootstrap().channelFactory(transport.serverChannels()), new InetSocketAddress(port));
      return;
    }
    var addresses = new LinkedHashSet<InetAddress>();
    for (String name : settings.listenAddr()) {
      try {
        addresses.addAll(List.of(InetAddress.getAllByName(name)));
      } catch (IOException e) {
        throw new IOException("cannot resolve listen_addr " + name, e);
      }
    }
    IOException failure = null;
    for (InetAddress address : addresses) {
      boolean ipv4 = address instanceof Inet4Address;
      try {
        bindTcp(
            bootstrap()
                .channelFactory(ipv4 ? transport.ipv4ServerChannels() : transport.serverChannels()),
            new InetSocketAddress(address, port));
      } catch (IOException e) {
        if (ipv4) {
          throw e;
        }
        // Names such as localhost often have an IPv6 address on hosts that have no IPv6.
        failure = e;
        LOG.warn("{}", e.getMessage());
      }
    }
    if (failure != null && sockets.isEmpty()) {
      throw failure;
    }
  }

  private void bindTcp(ServerBootstrap bootstrap, InetSocketAddress address) throws IOException {
    bootstrap.option(ChannelOption.SO_REUSEADDR, true);
    if (settings.soReuseport()) {
      bootstrap.option(transport.reusePort(), true);
    }
    Channel socket = bind(bootstrap, address, NetUtil.toSocketAddressString(address));
    port = ((InetSocketAddress) socket.localAddress()).getPort();
    LOG.info("listening on {}", NetUtil.toSocketAddressString(address.getHostString(), port));
  }

  private void bindUnix() throws IOException {
    String directory = settings.unixSocketDir();
    if (directory.isEmpty()) {
      return;
    }
    String name = directory.replaceFirst("/$", "") + "/.s.PGSQL." + port;
    var bootstrap = bootstrap().channelFactory(transport.unixServerChannels());
    if (name.startsWith("@")) {
      bind(bootstrap, transport.unixAddress("\0" + name.substring(1)), name);
    } else {
      if (!settings.unixSocketMode().matches("0?[0-7]{1,3}")) {
        throw new IllegalArgumentException("unix_socket_mode must be octal, such as 0770");
      }
      if (!Files.isDirectory(Path.of(directory))) {
        throw new IOException("unix_socket_dir " + directory + " is not a directory");
      }
      Path file = Path.of(name);
      removeIfStale(file);
      bind(bootstrap, transport.unixAddress(name), name);
      setAccess(file);
    }
    LOG.info("listening on unix:{}", name);
  }

  private static void removeIfStale(Path file) throws IOException {
    if (!Files.exists(file)) {
      return;
    }
    try {
      SocketChannel.open(UnixDomainSocketAddress.of(file)).close();
    } catch (IOException nobodyListens) {
      Files.delete(file);
      return;
    }
    throw new IOException("cannot listen on " + file + ": another process is listening there");
  }

  private void setAccess(Path file) throws IOException {
    String group = settings.unixSocketGroup();
    if (!group.isEmpty()) {
      try {
        Files.getFileAttributeView(file, PosixFileAttributeView.class)
            .setGroup(
                file.getFileSystem()
                    .getUserPrincipalLookupService()
                    .lookupPrincipalByGroupName(group));
      } catch (IOException e) {
        throw new IOException("cannot give " + file + " to the group " + group + ": " + e, e);
      }
    }
    Files.setAttribute(file, "unix:mode", Integer.parseInt(settings.unixSocketMode(), 8));
  }

  private Channel bind(ServerBootstrap bootstrap, SocketAddress address, String name)
      throws IOException {
    ChannelFuture binding = bootstrap.bind(address).awaitUninterruptibly();
    if (!binding.isSuccess()) {
      throw new IOException(
          "cannot listen on " + name + ": " + binding.cause().getMessage(), binding.cause());
    }
    sockets.add(binding.channel());
    // Last, so that Netty's acceptor has first paused accepting for a second.
    binding.channel().pipeline().addLast(new AcceptFailures());
    return binding.channel();
  }

  private ServerBootstrap bootstrap() {
    return new ServerBootstrap()
        .group(transport.group())
        .option(ChannelOption.SO_BACKLOG, settings.listenBacklog())
        .childHandler(
            new ChannelInitializer<>() {
              @Override
              protected void initChannel(Channel channel) {
                logins.accept(transport.configure(channel));
              }
            });
  }

  private static final class AcceptFailures extends ChannelInboundHandlerAdapter {
    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
      LOG.warn("cannot accept clients, and will try again in a second: {}", cause.getMessage());
    }
  }
}
