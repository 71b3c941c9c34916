package dev.pgweir.testkit;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/** A link between two loopback ports that fails on request, as networks do. */
public final class TcpProxy implements AutoCloseable {
  private enum Mode {
    PASS,
    STALL,
    STALL_NEW,
    BLACK_HOLE,
    REFUSE
  }

  private final ServerSocket listener;
  private final Set<Link> links = ConcurrentHashMap.newKeySet();
  private final AtomicInteger accepted = new AtomicInteger();
  private volatile int target;
  private volatile int pieceSize = 65536;
  private Mode mode = Mode.PASS;

  private TcpProxy(int target) throws IOException {
    this.target = target;
    listener = new ServerSocket(0, 1024, InetAddress.ofLiteral(TestPostgres.HOST));
  }

  /** Starts to relay from a free port to this one. */
  public static TcpProxy to(int port) {
    try {
      TcpProxy proxy = new TcpProxy(port);
      Thread.startVirtualThread(proxy::accept);
      return proxy;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public int port() {
    return listener.getLocalPort();
  }

  /** How many connections there have ever been. */
  public int accepted() {
    return accepted.get();
  }

  /** How many connections there are now. */
  public int connections() {
    return links.size();
  }

  /** Sends new connections to another port. */
  public void redirect(int port) {
    target = port;
  }

  /** From now on, passes at most this many bytes to a packet. */
  public void splitInto(int bytes) {
    pieceSize = bytes;
  }

  /** Holds all bytes back, both ways, until {@link #resume}. */
  public void stall() {
    enter(Mode.STALL);
  }

  /** Holds back only connections made from now on, such as cancel requests. */
  public void stallNew() {
    enter(Mode.STALL_NEW);
  }

  /**
   * Drops all bytes and hang-ups. A connection that lost any stays dead after {@link #resume}. The
   * kernel still acknowledges packets, so TCP keepalives do not notice.
   */
  public void blackHole() {
    enter(Mode.BLACK_HOLE);
  }

  /** Resets each new connection until {@link #resume}. */
  public void refuse() {
    enter(Mode.REFUSE);
  }

  public void resume() {
    enter(Mode.PASS);
  }

  /** Ends every present connection with a TCP reset, on both sides. */
  public void reset() {
    links.forEach(Link::reset);
  }

  @Override
  public void close() {
    try {
      listener.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    reset();
    resume();
  }

  private synchronized void enter(Mode next) {
    mode = next;
    notifyAll();
  }

  private synchronized Mode mode() {
    return mode;
  }

  private void accept() {
    try {
      while (true) {
        Link link = new Link(listener.accept(), mode());
        links.add(link);
        accepted.incrementAndGet();
        Thread.startVirtualThread(link::run);
      }
    } catch (IOException _) {
      // The proxy was closed.
    }
  }

  private final class Link {
    private final Socket client;
    private final Socket server = new Socket();
    private final Mode modeAtBirth;
    private final AtomicInteger openDirections = new AtomicInteger(2);
    private volatile boolean dead;

    Link(Socket client, Mode modeAtBirth) {
      this.client = client;
      this.modeAtBirth = modeAtBirth;
    }

    void run() {
      try {
        if (modeAtBirth == Mode.REFUSE) {
          reset();
          return;
        }
        server.connect(WireClient.to(target).address());
        Thread.startVirtualThread(() -> pump(server, client));
        pump(client, server);
      } catch (IOException _) {
        reset();
      }
    }

    private void pump(Socket from, Socket to) {
      byte[] buffer = new byte[65536];
      try {
        to.setTcpNoDelay(true);
        for (int size; (size = from.getInputStream().read(buffer, 0, pieceSize)) >= 0; ) {
          if (passes()) {
            to.getOutputStream().write(buffer, 0, size);
          }
        }
        if (passes()) {
          to.shutdownOutput();
        }
        if (openDirections.decrementAndGet() == 0) {
          client.close();
          server.close();
          links.remove(this);
        }
      } catch (IOException _) {
        if (passes()) {
          reset();
        }
      }
    }

    /** Waits out a stall, and tells whether the link still carries anything. */
    private boolean passes() {
      synchronized (TcpProxy.this) {
        try {
          while (mode == Mode.STALL || (mode == Mode.STALL_NEW && modeAtBirth == Mode.STALL_NEW)) {
            TcpProxy.this.wait();
          }
        } catch (InterruptedException _) {
          Thread.currentThread().interrupt();
        }
        if (mode == Mode.BLACK_HOLE) {
          dead = true;
        }
        return !dead;
      }
    }

    void reset() {
      for (Socket socket : new Socket[] {client, server}) {
        try (socket) {
          socket.setSoLinger(true, 0);
        } catch (IOException _) {
          // Already closed.
        }
      }
      links.remove(this);
    }
  }
}
