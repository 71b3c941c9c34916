package dev.pgweir.runtime.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pgweir.runtime.net.Handshake;
import dev.pgweir.runtime.wire.Frames;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import dev.pgweir.runtime.wire.Startup;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One of the packets that have no type byte, with which a connection begins. */
sealed interface FirstPacket {
  /** As in PostgreSQL. */
  int MAX_LENGTH = 10_000;

  int MAX_CANCEL_KEY = 256;
  int MAX_NAME_BYTES = 63;
  int NEWEST_MINOR_VERSION = 2;

  record SslRequest() implements FirstPacket {}

  record GssRequest() implements FirstPacket {}

  @SuppressWarnings("ArrayRecordComponent")
  record Cancel(int processId, byte[] key) implements FirstPacket {}

  /**
   * A StartupMessage.
   *
   * @param askedMinor the minor version that the client asked for
   * @param extensions the names of its {@code _pq_.} options, none of which is supported
   */
  record Start(Startup startup, int askedMinor, List<String> extensions) implements FirstPacket {
    /** Writes NegotiateProtocolVersion if the client asked for more than it gets. */
    void negotiate(ByteBuf out) {
      if (askedMinor > NEWEST_MINOR_VERSION || !extensions.isEmpty()) {
        int mark = Frames.begin(out, 'v');
        out.writeInt(Handshake.PROTOCOL_3_0 | startup.minorVersion()).writeInt(extensions.size());
        extensions.forEach(name -> Frames.writeString(out, name, UTF_8));
        Frames.end(out, mark);
      }
    }
  }

  /**
   * Reads the next packet, or returns null until all of it is here.
   *
   * @throws PgException if it is malformed
   */
  static @Nullable FirstPacket read(ByteBuf in) {
    if (in.readableBytes() < Integer.BYTES) {
      return null;
    }
    int length = in.getInt(in.readerIndex());
    if (length < 2 * Integer.BYTES || length > MAX_LENGTH) {
      throw new PgException(
          PgError.fatal("08P01", "invalid length of startup packet")
              .withDetail("The limit is " + MAX_LENGTH + " bytes."));
    }
    if (in.readableBytes() < length) {
      return null;
    }
    ByteBuf body = in.readSlice(length).skipBytes(Integer.BYTES);
    int code = body.readInt();
    return switch (code) {
      case Handshake.SSL_REQUEST -> new SslRequest();
      case Handshake.GSSENC_REQUEST -> new GssRequest();
      case Handshake.CANCEL_REQUEST -> cancel(body);
      default -> start(code >>> 16, code & 0xffff, body);
    };
  }

  private static Cancel cancel(ByteBuf body) {
    int keyLength = body.readableBytes() - Integer.BYTES;
    if (keyLength < 1 || keyLength > MAX_CANCEL_KEY) {
      throw refusal("08P01", "invalid length of cancel request packet");
    }
    return new Cancel(body.readInt(), ByteBufUtil.getBytes(body));
  }

  private static Start start(int major, int minor, ByteBuf body) {
    if (major != 3) {
      throw refusal(
          "0A000",
          "unsupported frontend protocol %d.%d: server supports 3.0 to 3.%d"
              .formatted(major, minor, NEWEST_MINOR_VERSION));
    }
    var parameters = new LinkedHashMap<String, String>();
    var extensions = new ArrayList<String>();
    while (body.readableBytes() > 1 && body.getByte(body.readerIndex()) != 0) {
      String name = Frames.readString(body, UTF_8);
      String value = Frames.readString(body, UTF_8);
      if (name.startsWith("_pq_.")) {
        extensions.add(name);
      } else {
        parameters.put(name, value);
      }
    }
    if (body.readableBytes() != 1 || body.readByte() != 0) {
      throw refusal("08P01", "invalid startup packet layout: expected terminator as last byte");
    }
    String user = name(parameters.remove("user"));
    String database = name(parameters.remove("database"));
    if (user.isEmpty()) {
      throw refusal("28000", "no username supplied");
    }
    var startup =
        new Startup(
            user,
            database.isEmpty() ? user : database,
            Collections.unmodifiableMap(parameters),
            minor < NEWEST_MINOR_VERSION ? 0 : NEWEST_MINOR_VERSION);
    return new Start(startup, minor, extensions);
  }

  /** Cuts a name as PostgreSQL will, so that rules and limits see the name that really logs in. */
  private static String name(@Nullable String given) {
    if (given == null) {
      return "";
    }
    if (given.indexOf('\uFFFD') >= 0) {
      throw refusal("22021", "the user and database names must be valid UTF-8");
    }
    if (ByteBufUtil.utf8Bytes(given) <= MAX_NAME_BYTES) {
      return given;
    }
    var characters = CharBuffer.wrap(given);
    UTF_8.newEncoder().encode(characters, ByteBuffer.allocate(MAX_NAME_BYTES), true);
    return given.substring(0, characters.position());
  }

  private static PgException refusal(String sqlState, String message) {
    return new PgException(PgError.fatal(sqlState, message));
  }
}
