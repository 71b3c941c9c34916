package dev.pgweir.testkit;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A message from a server. It prints as one short line, such as {@code DataRow 1|NULL}, {@code
 * ERROR 22012 division by zero} or {@code Ready I}.
 */
public final class Reply {
  private final char type;
  private final byte[] body;

  public Reply(char type, byte[] body) {
    this.type = type;
    this.body = body;
  }

  /** The type letters in order, such as {@code 12TDCZ}. */
  public static String types(List<Reply> replies) {
    return replies.stream().map(reply -> "" + reply.type).collect(Collectors.joining());
  }

  public static List<String> transcript(List<Reply> replies) {
    return replies.stream().map(Reply::toString).toList();
  }

  public char type() {
    return type;
  }

  public ByteBuffer body() {
    return ByteBuffer.wrap(body);
  }

  /** The fields of an error or notice, by their letters. */
  public Map<Character, String> fields() {
    Map<Character, String> fields = new LinkedHashMap<>();
    ByteBuffer in = body();
    for (byte code; (code = in.get()) != 0; ) {
      fields.put((char) code, string(in));
    }
    return fields;
  }

  public String sqlState() {
    return fields().getOrDefault('C', "");
  }

  public String message() {
    return fields().getOrDefault('M', "");
  }

  /** The values of a DataRow. */
  public List<@Nullable String> values() {
    List<@Nullable String> values = new ArrayList<>();
    ByteBuffer in = body();
    for (int left = in.getShort(); left > 0; left--) {
      values.add(value(in));
    }
    return values;
  }

  /** The values of a DataRow, with bars between them. */
  public String row() {
    return values().stream().map(v -> v == null ? "NULL" : v).collect(Collectors.joining("|"));
  }

  /** The name and value of a ParameterStatus. */
  public Map.Entry<String, String> parameter() {
    ByteBuffer in = body();
    return Map.entry(string(in), string(in));
  }

  @Override
  public String toString() {
    ByteBuffer in = body();
    return Request.abbreviate(
        switch (type) {
          case '1' -> "ParseComplete";
          case '2' -> "BindComplete";
          case '3' -> "CloseComplete";
          case 'n' -> "NoData";
          case 's' -> "PortalSuspended";
          case 'I' -> "EmptyQuery";
          case 'G' -> "CopyIn";
          case 'H' -> "CopyOut";
          case 'W' -> "CopyBoth";
          case 'c' -> "CopyDone";
          case 'K' -> "BackendKeyData";
          case 'd' -> "CopyData " + new String(body, ISO_8859_1).replace("\n", "\\n");
          case 'R' -> "Authentication " + in.getInt();
          case 'C' -> "Complete " + string(in);
          case 'Z' -> "Ready " + (char) in.get();
          case 'D' -> "DataRow " + row();
          case 'V' -> "FunctionResult " + value(in);
          case 'S' -> "Parameter " + parameter();
          case 'A' -> "Notification " + string(in.position(4)) + " " + string(in);
          case 'E', 'N' -> fields().get('S') + " " + sqlState() + " " + message();
          case 'T' -> "Columns" + columns(in);
          case 't' -> "ParameterTypes" + parameterTypes(in);
          default -> type + " " + HexFormat.of().formatHex(body);
        });
  }

  private static String columns(ByteBuffer in) {
    StringBuilder text = new StringBuilder();
    for (int left = in.getShort(); left > 0; left--) {
      text.append(' ').append(string(in)).append(':').append(in.getInt(in.position() + 6));
      in.position(in.position() + 18);
    }
    return text.toString();
  }

  private static String parameterTypes(ByteBuffer in) {
    StringBuilder text = new StringBuilder();
    for (int left = in.getShort(); left > 0; left--) {
      text.append(' ').append(in.getInt());
    }
    return text.toString();
  }

  private static @Nullable String value(ByteBuffer in) {
    int length = in.getInt();
    return length < 0 ? null : text(in, length);
  }

  private static String string(ByteBuffer in) {
    int length = 0;
    while (in.get(in.position() + length) != 0) {
      length++;
    }
    String text = text(in, length);
    in.get();
    return text;
  }

  private static String text(ByteBuffer in, int length) {
    byte[] bytes = new byte[length];
    in.get(bytes);
    return new String(bytes, UTF_8);
  }
}
