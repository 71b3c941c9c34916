package dev.pgweir.testkit;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/**
 * A blocking client that sends any message and shows every reply. One thread may read while another
 * writes. Network trouble, timeouts included, is an {@link UncheckedIOException}.
 *
 * {@snippet :
 * try (WireClient client = WireClient.to(port).user("app").password("pw").database("db").connect()) {
 *   client.value("SELECT 1");
 *   client.exchange(parse("", "SELECT 1"), bind("", ""), execute(""), sync());
 * }
 * }
 */
public final class WireClient implements AutoCloseable {
  private static final int CANCEL_REQUEST = 80877102;
  private static final int SSL_REQUEST = 80877103;

  private final Login login;
  private final Socket plain = new Socket();
  private final Map<String, String> parameters = new LinkedHashMap<>();
  private final List<Reply> greeting = new ArrayList<>();
  private Socket socket = plain;
  private DataInputStream in;
  private int processId;
  private byte[] cancelKey = {};
  private int pieceSize = Integer.MAX_VALUE;

  WireClient(Login login) {
    this.login = login;
    try {
      plain.setTcpNoDelay(true);
      plain.setSoTimeout((int) login.timeout().toMillis());
      plain.connect(login.address(), (int) login.timeout().toMillis());
      SSLContext tls = login.tls();
      if (tls != null) {
        sendBytes(new Fields().int32(SSL_REQUEST).toPacket());
        if (plain.getInputStream().read() != 'S') {
          throw new IOException("the server refused TLS");
        }
        socket = tls.getSocketFactory().createSocket(plain, "localhost", plain.getPort(), true);
      }
      in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
    } catch (IOException e) {
      close();
      throw new UncheckedIOException(e);
    }
  }

  /** A login to a loopback port, with protocol 3.0 and a minute's patience. */
  public static Login to(int port) {
    var address = new InetSocketAddress(InetAddress.ofLiteral(TestPostgres.HOST), port);
    return new Login(address, Map.of(), "", 0, null, Duration.ofMinutes(1));
  }

  /** Sends the startup packet on a socket that was only opened, and then finishes the login. */
  public WireClient logIn() {
    return sendBytes(login.startupPacket()).finishLogin();
  }

  /** Answers password, md5 or SCRAM challenges, and reads up to the first ReadyForQuery. */
  public WireClient finishLogin() {
    var passwords = new Passwords(login.parameters().getOrDefault("user", ""), login.password());
    while (true) {
      Reply reply = read();
      greeting.add(reply);
      switch (reply.type()) {
        case 'E' -> throw new ServerError(reply);
        case 'Z' -> {
          return this;
        }
        case 'R' -> {
          Fields answer = passwords.answer(reply.body());
          if (answer != null) {
            send(Request.of('p', answer));
          }
        }
        default -> {}
      }
    }
  }

  /** From now on, writes at most this many bytes to a packet. */
  public WireClient splitInto(int bytes) {
    pieceSize = bytes;
    return this;
  }

  /** Keeps the system from growing the receive buffer, so that unread answers soon back up. */
  public WireClient smallReceiveBuffer() {
    try {
      plain.setReceiveBufferSize(64 * 1024);
      return this;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Sends the messages in one write. */
  public WireClient send(Request... requests) {
    return sendBytes(Request.encode(requests));
  }

  public WireClient sendBytes(byte[] bytes) {
    try {
      for (int sent = 0, size; sent < bytes.length; sent += size) {
        if (sent > 0) {
          // Gives the other side a chance to read the last piece by itself.
          LockSupport.parkNanos(20_000);
        }
        size = Math.min(pieceSize, bytes.length - sent);
        socket.getOutputStream().write(bytes, sent, size);
      }
      return this;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The next message, or null if the other side has closed or reset the connection. */
  public @Nullable Reply readOrEnd() {
    try {
      char type = (char) in.readUnsignedByte();
      byte[] body = new byte[in.readInt() - 4];
      in.readFully(body);
      return note(new Reply(type, body));
    } catch (EOFException | SocketException _) {
      return null;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public Reply read() {
    Reply reply = readOrEnd();
    if (reply == null) {
      throw new UncheckedIOException(new EOFException("the connection was closed"));
    }
    return reply;
  }

  /** One bare byte, such as the answer to SSLRequest, or -1 at the end. */
  public int readByte() {
    try {
      return in.read();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Reads up to a message of one of these types, or else to the end of the connection. */
  public List<Reply> readUntil(String types) {
    List<Reply> replies = new ArrayList<>();
    try {
      for (Reply reply; (reply = readOrEnd()) != null; ) {
        replies.add(reply);
        if (types.indexOf(reply.type()) >= 0) {
          break;
        }
      }
      return replies;
    } catch (UncheckedIOException e) {
      throw new UncheckedIOException("no reply after " + replies, e.getCause());
    }
  }

  public List<Reply> readUntilReady() {
    return readUntil("Z");
  }

  public List<Reply> readUntilClosed() {
    return readUntil("");
  }

  /** Whether nothing arrives for this long, not even the end of the connection. Reads nothing. */
  public boolean isSilentFor(Duration time) {
    try {
      socket.setSoTimeout((int) Math.max(1, time.toMillis()));
      try {
        in.mark(1);
        boolean ended = in.read() < 0;
        if (!ended) {
          in.reset();
        }
        return false;
      } finally {
        socket.setSoTimeout((int) login.timeout().toMillis());
      }
    } catch (SocketTimeoutException _) {
      return true;
    } catch (IOException _) {
      return false;
    }
  }

  /** Sends the messages, and reads one ReadyForQuery for each Query, Sync and FunctionCall. */
  public List<Reply> exchange(Request... requests) {
    send(requests);
    List<Reply> replies = new ArrayList<>();
    for (Request request : requests) {
      if ("QSF".indexOf(request.type()) >= 0) {
        replies.addAll(readUntilReady());
      }
    }
    return replies;
  }

  /** Every reply to a simple query, errors included. */
  public List<Reply> query(String sql) {
    return exchange(Request.query(sql));
  }

  /** Like {@link #query}, but an error is thrown as a {@link ServerError}. */
  public List<Reply> run(String sql) {
    return send(Request.query(sql)).readSuccess();
  }

  /** Reads up to ReadyForQuery, and throws if there was an error or the connection ended. */
  public List<Reply> readSuccess() {
    List<Reply> replies = readUntilReady();
    for (Reply reply : replies) {
      if (reply.type() == 'E') {
        throw new ServerError(reply);
      }
    }
    if (replies.isEmpty() || replies.getLast().type() != 'Z') {
      throw new UncheckedIOException(new EOFException("closed after " + replies));
    }
    return replies;
  }

  /** The rows of a query, each with bars between its values. */
  public List<String> rows(String sql) {
    return run(sql).stream().filter(reply -> reply.type() == 'D').map(Reply::row).toList();
  }

  /** The first value of a query, or null if it has no rows. */
  public @Nullable String value(String sql) {
    return send(Request.query(sql)).readValue();
  }

  /** The first value of the result of a query that was sent earlier. */
  public @Nullable String readValue() {
    for (Reply reply : readSuccess()) {
      if (reply.type() == 'D') {
        return reply.values().getFirst();
      }
    }
    return null;
  }

  /** All that the server sent during the login. */
  public List<Reply> greeting() {
    return List.copyOf(greeting);
  }

  /** The latest ParameterStatus values that have been read. */
  public Map<String, String> parameters() {
    return new LinkedHashMap<>(parameters);
  }

  public int processId() {
    return processId;
  }

  public byte[] cancelKey() {
    return cancelKey.clone();
  }

  public int localPort() {
    return plain.getLocalPort();
  }

  /** Asks to cancel this client's query, and waits until that request's socket is closed. */
  public void cancel() {
    cancel(login, processId, cancelKey);
  }

  /** Sends a cancel request to the address of a login, and waits until its socket is closed. */
  public static void cancel(Login to, int processId, byte[] key) {
    try (WireClient client = to.open()) {
      client.sendBytes(new Fields().int32(CANCEL_REQUEST).int32(processId).bytes(key).toPacket());
      client.readUntilClosed();
    }
  }

  /** Ends the connection with a TCP reset. */
  public void reset() {
    try {
      plain.setSoLinger(true, 0);
    } catch (SocketException _) {
      // Already closed.
    }
    close();
  }

  /** Closes the socket without sending Terminate. */
  @Override
  public void close() {
    try {
      plain.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private Reply note(Reply reply) {
    if (reply.type() == 'S') {
      parameters.put(reply.parameter().getKey(), reply.parameter().getValue());
    } else if (reply.type() == 'K') {
      ByteBuffer body = reply.body();
      processId = body.getInt();
      cancelKey = new byte[body.remaining()];
      body.get(cancelKey);
    }
    return reply;
  }
}
