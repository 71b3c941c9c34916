package dev.pgweir.operator.status;

import org.jspecify.annotations.Nullable;

/**
 * A condition, before it has a time.
 *
 * @param holds null if unknown
 * @param warning whether the user should be told by an event when this begins
 */
public record Finding(
    String type, @Nullable Boolean holds, String reason, String message, boolean warning) {
  private static final int MAX_MESSAGE_CHARS = 1000;

  public Finding {
    if (message.length() > MAX_MESSAGE_CHARS) {
      message = message.substring(0, message.offsetByCodePoints(MAX_MESSAGE_CHARS, -1)) + "...";
    }
  }

  static Finding note(String type, @Nullable Boolean holds, String reason, String message) {
    return new Finding(type, holds, reason, message, false);
  }

  static Finding warning(String type, boolean holds, String reason, @Nullable String message) {
    return new Finding(type, holds, reason, String.valueOf(message), true);
  }

  String status() {
    return holds == null ? "Unknown" : holds ? "True" : "False";
  }
}
