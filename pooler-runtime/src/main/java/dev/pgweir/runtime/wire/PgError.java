package dev.pgweir.runtime.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * An ErrorResponse or NoticeResponse.
 *
 * @param fields the values by field code, in the order in which they are sent
 */
public record PgError(Map<Character, String> fields) {
  public PgError {
    fields = Collections.unmodifiableMap(new LinkedHashMap<>(fields));
  }

  /** An error that ends the connection. */
  public static PgError fatal(String sqlState, String message) {
    return of("FATAL", sqlState, message);
  }

  /** An error that ends the statement. */
  public static PgError error(String sqlState, String message) {
    return of("ERROR", sqlState, message);
  }

  public static PgError notice(String message) {
    return of("NOTICE", "00000", message);
  }

  private static PgError of(String severity, String sqlState, String message) {
    return new PgError(Map.of()).withSeverity(severity).with('C', sqlState).with('M', message);
  }

  /** Reads the body of an ErrorResponse or NoticeResponse. */
  public static PgError read(ByteBuf body) {
    var fields = new LinkedHashMap<Character, String>();
    while (body.isReadable()) {
      char code = (char) body.readUnsignedByte();
      if (code == 0) {
        break;
      }
      fields.put(code, Frames.readString(body, UTF_8));
    }
    return new PgError(fields);
  }

  /** The severity, untranslated where the server gives that form. */
  public String severity() {
    return fields.getOrDefault('V', fields.getOrDefault('S', "ERROR"));
  }

  public String sqlState() {
    return fields.getOrDefault('C', "XX000");
  }

  public String message() {
    return fields.getOrDefault('M', "");
  }

  /** Whether the sender closes the connection after this error. */
  public boolean isFatal() {
    return severity().equals("FATAL") || severity().equals("PANIC");
  }

  public PgError asFatal() {
    return withSeverity("FATAL");
  }

  public PgError withDetail(String detail) {
    return with('D', detail);
  }

  public PgError withHint(String hint) {
    return with('H', hint);
  }

  /** This error with one field set. A zero byte, which would end the field early, is replaced. */
  public PgError with(char code, String value) {
    var changed = new LinkedHashMap<>(fields);
    changed.put(code, value.replace('\0', '?'));
    return new PgError(changed);
  }

  private PgError withSeverity(String severity) {
    return with('S', severity).with('V', severity);
  }

  @Override
  public String toString() {
    return message() + " (" + sqlState() + ")";
  }
}
