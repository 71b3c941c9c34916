package dev.pgweir.testkit;

import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** How a {@link WireClient} connects. It is immutable, so each method returns a changed copy. */
public record Login(
    InetSocketAddress address,
    Map<String, String> parameters,
    String password,
    int minorVersion,
    @Nullable SSLContext tls,
    Duration timeout) {

  /** The same login on another loopback port. */
  public Login port(int port) {
    var moved = new InetSocketAddress(address.getAddress(), port);
    return new Login(moved, parameters, password, minorVersion, tls, timeout);
  }

  public Login user(String user) {
    return parameter("user", user);
  }

  public Login database(String database) {
    return parameter("database", database);
  }

  public Login parameter(String name, String value) {
    Map<String, String> more = new LinkedHashMap<>(parameters);
    more.put(name, value);
    return new Login(address, more, password, minorVersion, tls, timeout);
  }

  public Login password(String password) {
    return new Login(address, parameters, password, minorVersion, tls, timeout);
  }

  /** Asks for protocol 3.{@code minorVersion}. */
  public Login minorVersion(int minorVersion) {
    return new Login(address, parameters, password, minorVersion, tls, timeout);
  }

  /** Sends SSLRequest first, and requires TLS. */
  public Login tls(SSLContext tls) {
    return new Login(address, parameters, password, minorVersion, tls, timeout);
  }

  /** How long any one read may wait. */
  public Login timeout(Duration timeout) {
    return new Login(address, parameters, password, minorVersion, tls, timeout);
  }

  public byte[] startupPacket() {
    Fields packet = new Fields().int16(3).int16(minorVersion);
    parameters.forEach((name, value) -> packet.string(name).string(value));
    return packet.int8(0).toPacket();
  }

  /** Opens the socket and sends nothing, for tests of the login itself. */
  public WireClient open() {
    return new WireClient(this);
  }

  /**
   * Logs in, up to the first ReadyForQuery.
   *
   * @throws ServerError if the server refuses
   */
  public WireClient connect() {
    WireClient client = open();
    try {
      return client.logIn();
    } catch (RuntimeException e) {
      client.close();
      throw e;
    }
  }
}
