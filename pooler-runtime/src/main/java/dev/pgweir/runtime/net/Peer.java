package dev.pgweir.runtime.net;

import io.netty.channel.Channel;
import io.netty.channel.epoll.EpollDomainSocketChannel;
import io.netty.handler.ssl.SslHandler;
import java.io.IOException;
import java.security.cert.X509Certificate;
import java.util.OptionalInt;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/** What a channel can tell about its other end. */
public final class Peer {
  private Peer() {}

  /** The TLS version and cipher suite, or "" without TLS. */
  public static String describeTls(Channel channel) {
    SSLSession session = session(channel);
    return session == null ? "" : session.getProtocol() + "/" + session.getCipherSuite();
  }

  /** The certificate that the other end showed, if any. */
  public static @Nullable X509Certificate certificate(Channel channel) {
    SSLSession session = session(channel);
    try {
      return session == null ? null : (X509Certificate) session.getPeerCertificates()[0];
    } catch (SSLPeerUnverifiedException none) {
      return null;
    }
  }

  /** The user id of the process on a Unix socket. It is known only with epoll. */
  public static OptionalInt uid(Channel channel) {
    try {
      return channel instanceof EpollDomainSocketChannel unix
          ? OptionalInt.of(unix.peerCredentials().uid())
          : OptionalInt.empty();
    } catch (IOException closed) {
      return OptionalInt.empty();
    }
  }

  private static @Nullable SSLSession session(Channel channel) {
    SslHandler handler = channel.pipeline().get(SslHandler.class);
    return handler == null ? null : handler.engine().getSession();
  }
}
