package dev.pgweir.runtime.auth;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import java.util.Base64;

/**
 * What the two ends of a SCRAM-SHA-256 exchange (RFC 5802) share. Texts have a character a byte.
 */
public final class Scram {
  public static final String MECHANISM = "SCRAM-SHA-256";
  public static final String MECHANISM_PLUS = "SCRAM-SHA-256-PLUS";

  /** The longest message of an exchange, as in PostgreSQL. */
  public static final int MAX_MESSAGE = 1024;

  /** More would let one secret or server occupy a thread for minutes. */
  static final int MAX_ITERATIONS = 10_000_000;

  static final int KEY_LENGTH = 32;
  static final String BOUND_HEADER = "p=tls-server-end-point,,";

  private Scram() {}

  static String nonce() {
    return encode(Digests.random(18));
  }

  static String encode(byte[] bytes) {
    return Base64.getEncoder().encodeToString(bytes);
  }

  static byte[] decode(String base64) {
    try {
      return Base64.getDecoder().decode(base64);
    } catch (IllegalArgumentException e) {
      throw malformed("A value is not Base64.");
    }
  }

  /** The value of the c attribute. */
  static String bindingValue(String header, byte[] channelBinding) {
    String data = header.startsWith("p") ? new String(channelBinding, ISO_8859_1) : "";
    return encode((header + data).getBytes(ISO_8859_1));
  }

  /** Splits a message into at least {@code least} attributes. */
  static String[] attributes(String message, int least) {
    if (message.length() > MAX_MESSAGE || message.indexOf('\0') >= 0) {
      throw malformed("The message is too long, or holds a zero byte.");
    }
    String[] attributes = message.split(",", -1);
    if (attributes.length < least) {
      throw malformed("An attribute is missing.");
    }
    return attributes;
  }

  static String value(String attribute, char name) {
    if (attribute.length() < 2 || attribute.charAt(0) != name || attribute.charAt(1) != '=') {
      throw malformed("Expected attribute \"" + name + "\".");
    }
    return attribute.substring(2);
  }

  static byte[] signature(byte[] key, String authMessage) {
    return Digests.hmac(key, authMessage.getBytes(ISO_8859_1));
  }

  /** Changes {@code target}, and returns it. */
  static byte[] xor(byte[] target, byte[] other) {
    for (int i = 0; i < target.length; i++) {
      target[i] ^= other[i];
    }
    return target;
  }

  static PgException malformed(String detail) {
    return new PgException(PgError.fatal("08P01", "malformed SCRAM message").withDetail(detail));
  }
}
