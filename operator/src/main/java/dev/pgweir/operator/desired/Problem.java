package dev.pgweir.operator.desired;

import org.jspecify.annotations.Nullable;

/** Something that the user has to mend. Its message says how, and never holds a secret. */
public final class Problem extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final String reason;

  /** The reason is one CamelCase word, for the condition and the event. */
  public Problem(String reason, @Nullable String message) {
    super(message, null, false, false);
    this.reason = reason;
  }

  public String reason() {
    return reason;
  }
}
