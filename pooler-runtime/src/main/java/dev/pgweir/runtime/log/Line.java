package dev.pgweir.runtime.log;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.HexFormat;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/**
 * One event, which is always written as one line. Clients choose some of the text, so whatever
 * could start another line or steer a terminal is escaped.
 */
record Line(long millis, Level level, String logger, String message, @Nullable Throwable failure) {
  private static final int LONGEST_MESSAGE = 8192;
  private static final long PID = ProcessHandle.current().pid();
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss.SSS 'UTC'", Locale.ROOT)
          .withZone(ZoneOffset.UTC);

  Line {
    if (message.length() > LONGEST_MESSAGE) {
      message = message.substring(0, LONGEST_MESSAGE) + "...";
    }
  }

  /** In PgBouncer's layout, which log shippers already know. */
  String text() {
    String severity =
        switch (level) {
          case ERROR -> "ERROR";
          case WARN -> "WARNING";
          case INFO -> "LOG";
          case DEBUG -> "DEBUG";
          case TRACE -> "NOISE";
        };
    return TIME.format(Instant.ofEpochMilli(millis)) + " [" + PID + "] " + severity + " " + body();
  }

  String body() {
    return escape(failure == null ? message : message + ": " + trace(failure), false);
  }

  String json() {
    return "{\"time\":\""
        + Instant.ofEpochMilli(millis)
        + "\""
        + field("level", level.name().toLowerCase(Locale.ROOT))
        + field("logger", logger)
        + field("message", message)
        + (failure == null ? "" : field("exception", trace(failure)))
        + "}";
  }

  private static String field(String name, String value) {
    return ",\"" + name + "\":\"" + escape(value, true) + "\"";
  }

  private static String trace(Throwable failure) {
    var text = new StringWriter();
    failure.printStackTrace(new PrintWriter(text));
    return text.toString().strip();
  }

  private static String escape(String text, boolean quoted) {
    var escaped = new StringBuilder(text.length());
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      switch (c) {
        case '\\' -> escaped.append("\\\\");
        case '"' -> escaped.append(quoted ? "\\\"" : "\"");
        case '\n' -> escaped.append("\\n");
        case '\r' -> escaped.append("\\r");
        case '\t' -> escaped.append("\\t");
        default -> {
          switch (Character.getType(c)) {
            case Character.CONTROL,
                Character.FORMAT,
                Character.LINE_SEPARATOR,
                Character.PARAGRAPH_SEPARATOR ->
                escaped.append("\\u").append(HexFormat.of().toHexDigits(c));
            default -> escaped.append(c);
          }
        }
      }
    }
    return escaped.toString();
  }
}
