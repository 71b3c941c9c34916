package dev.pgweir.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A message from a client. It prints as the call that makes it, so failures can be pasted. */
public final class Request {
  private final char type;
  private final byte[] body;
  private final String description;

  private Request(char type, Fields body, String description) {
    this.type = type;
    this.body = body.toBytes();
    this.description = description;
  }

  /** Any message, valid or not. */
  public static Request of(char type, Fields body) {
    return new Request(type, body, type + "(" + body.toBytes().length + " bytes)");
  }

  public static Request query(String sql) {
    return new Request('Q', new Fields().string(sql), call("query", sql));
  }

  public static Request parse(String statement, String sql, int... types) {
    Fields body = new Fields().string(statement).string(sql).int16(types.length);
    Arrays.stream(types).forEach(body::int32);
    String suffix = types.length == 0 ? "" : Arrays.toString(types);
    return new Request('P', body, call("parse", statement, sql) + suffix);
  }

  /** Binds parameters as text, and asks for results as text. */
  public static Request bind(String portal, String statement, @Nullable String... values) {
    Fields body = new Fields().string(portal).string(statement).int16(0).values(values).int16(0);
    String suffix = values.length == 0 ? "" : abbreviate(Arrays.toString(values));
    return new Request('B', body, call("bind", portal, statement) + suffix);
  }

  public static Request describeStatement(String name) {
    return named('D', 'S', "describeStatement", name);
  }

  public static Request describePortal(String name) {
    return named('D', 'P', "describePortal", name);
  }

  public static Request closeStatement(String name) {
    return named('C', 'S', "closeStatement", name);
  }

  public static Request closePortal(String name) {
    return named('C', 'P', "closePortal", name);
  }

  public static Request execute(String portal) {
    return execute(portal, 0);
  }

  public static Request execute(String portal, int maxRows) {
    String suffix = maxRows == 0 ? "" : "[" + maxRows + " rows]";
    return new Request(
        'E', new Fields().string(portal).int32(maxRows), call("execute", portal) + suffix);
  }

  public static Request sync() {
    return new Request('S', new Fields(), "sync()");
  }

  public static Request flush() {
    return new Request('H', new Fields(), "flush()");
  }

  public static Request copyData(String data) {
    return new Request('d', new Fields().bytes(data.getBytes(UTF_8)), call("copyData", data));
  }

  public static Request copyDone() {
    return new Request('c', new Fields(), "copyDone()");
  }

  public static Request copyFail(String reason) {
    return new Request('f', new Fields().string(reason), call("copyFail", reason));
  }

  /** A fastpath call, with arguments and result as text. */
  public static Request functionCall(int oid, @Nullable String... arguments) {
    Fields body = new Fields().int32(oid).int16(0).values(arguments).int16(0);
    return new Request('F', body, "functionCall(" + oid + ")" + Arrays.toString(arguments));
  }

  public static Request terminate() {
    return new Request('X', new Fields(), "terminate()");
  }

  /** The messages as they go on the wire. */
  public static byte[] encode(Request... requests) {
    Fields all = new Fields();
    for (Request request : requests) {
      all.int8(request.type).int32(4 + request.body.length).bytes(request.body);
    }
    return all.toBytes();
  }

  public char type() {
    return type;
  }

  @Override
  public String toString() {
    return description;
  }

  private static Request named(char type, char kind, String call, String name) {
    return new Request(type, new Fields().int8(kind).string(name), call(call, name));
  }

  private static String call(String name, String... arguments) {
    return name + "(\"" + abbreviate(String.join("\", \"", arguments)).replace("\n", "\\n") + "\")";
  }

  /** Keeps huge values out of transcripts, while unequal ones still print differently. */
  static String abbreviate(String text) {
    return text.length() <= 400
        ? text
        : "%s... (%d characters, hash %x)"
            .formatted(text.substring(0, 60), text.length(), text.hashCode());
  }
}
