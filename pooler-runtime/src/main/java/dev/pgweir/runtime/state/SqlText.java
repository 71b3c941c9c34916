package dev.pgweir.runtime.state;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.HexFormat;

/**
 * Carries any bytes into and out of the pooler's own SQL as plain ASCII, which means the same under
 * every client encoding and string syntax that a client may have left in force.
 */
public final class SqlText {
  private SqlText() {}

  /** A string constant for {@code bytes}, which has one character a byte. */
  public static String literal(String bytes) {
    var sql = new StringBuilder("E'");
    for (int i = 0; i < bytes.length(); i++) {
      char c = bytes.charAt(i);
      if (c >= ' ' && c <= '~' && c != '\'' && c != '\\') {
        sql.append(c);
      } else {
        sql.append("\\x").append(HexFormat.of().toHexDigits((byte) c));
      }
    }
    return sql.append('\'').toString();
  }

  /** An expression that gives the bytes of a text expression in hexadecimal. */
  public static String hex(String expression) {
    return "pg_catalog.encode(pg_catalog.convert_to("
        + expression
        + ",pg_catalog.getdatabaseencoding()),'hex')";
  }

  /** The reverse of {@link #hex}: one character a byte. */
  public static String unhex(String hex) {
    return new String(HexFormat.of().parseHex(hex), ISO_8859_1);
  }

  /** The UTF-8 form of {@code text}, with one character a byte. */
  public static String bytesOf(String text) {
    return new String(text.getBytes(UTF_8), ISO_8859_1);
  }

  /** The reverse of {@link #bytesOf}. */
  public static String textOf(String bytes) {
    return new String(bytes.getBytes(ISO_8859_1), UTF_8);
  }
}
