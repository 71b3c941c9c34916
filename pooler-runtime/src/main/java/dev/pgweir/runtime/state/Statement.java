package dev.pgweir.runtime.state;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.Arrays;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The content of a Parse message, or the text of a PREPARE. Equal ones are shared in a pool. */
public final class Statement {
  private static final Pattern FETCH = Pattern.compile("\\s*fetch\\b", Pattern.CASE_INSENSITIVE);
  private static final long JUST_NANOS = 1_000_000_000;

  private final byte[] body;
  private final int textLength;
  private final int hash;
  private final Analysis analysis;
  private @Nullable Parameters acceptedUnder;
  private long acceptedInEpoch;
  private long acceptedAt;

  /** How many clients' names lead here. */
  int holders;

  /**
   * Takes ownership of {@code body}.
   *
   * @param body the text, a zero byte, and the parameter types as Parse has them
   */
  public Statement(byte[] body, int textLength, Analysis analysis) {
    this.body = body;
    this.textLength = textLength;
    this.analysis = analysis;
    hash = Arrays.hashCode(body);
  }

  /** The statement that a PREPARE command makes. It equals none that a Parse makes. */
  public static Statement ofPrepare(byte[] command, Analysis body) {
    return new Statement(Arrays.copyOf(command, command.length + 1), command.length, body);
  }

  /** Whether PostgreSQL holds it to the columns that it first had, as it does all but utilities. */
  public boolean hasFixedResult() {
    return analysis.script().commands().isEmpty()
        && !FETCH.matcher(new String(text(), ISO_8859_1)).lookingAt();
  }

  /** Notes that a server has parsed it, in a session that had only {@code settings}. */
  public void accepted(Parameters settings, long ddlEpoch, long now) {
    acceptedUnder = settings;
    acceptedInEpoch = ddlEpoch;
    acceptedAt = now;
  }

  public boolean wasJustAccepted(Parameters settings, long ddlEpoch, long now) {
    return acceptedUnder == settings
        && acceptedInEpoch == ddlEpoch
        && now - acceptedAt < JUST_NANOS;
  }

  public Analysis analysis() {
    return analysis;
  }

  public byte[] text() {
    return Arrays.copyOf(body, textLength);
  }

  /** The count and OIDs of the parameter types that the client declared. */
  public byte[] types() {
    return Arrays.copyOfRange(body, textLength + 1, body.length);
  }

  public int size() {
    return body.length;
  }

  boolean is(byte[] other, int length) {
    return Arrays.equals(body, 0, body.length, other, 0, length);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return this == other || (other instanceof Statement that && Arrays.equals(body, that.body));
  }

  @Override
  public int hashCode() {
    return hash;
  }
}
