package dev.pgweir.runtime.state;

import java.util.EnumSet;
import java.util.Locale;
import java.util.Set;

/** Why a client keeps its server between transactions. */
public enum PinReason {
  TEMPORARY_OBJECT,
  HELD_CURSOR,
  LISTEN,
  ADVISORY_LOCK,
  /** A statement was prepared by a routine, so its text never passed through the pooler. */
  HIDDEN_PREPARE,
  /** The server could not be asked what it holds. */
  UNINSPECTED,
  /** A setting could not be read back, or could not be made on another server. */
  UNREPLAYABLE_SETTING,
  /** A prepared statement holds the time at which it was parsed. */
  TIME_LITERAL,
  /** A setting was made under a name that the pooler could not read. */
  UNREADABLE_SETTING,
  /** A statement was too long to read, or in an encoding that cannot be read. */
  UNREADABLE_STATEMENT,
  /** State that no reset clears, such as a loaded library or a random seed. */
  PERMANENT_STATE,
  /** The server was opened for this client, with parameters that only a startup packet can set. */
  OWN_SERVER;

  /** Those that an inspection of the server confirms or lifts. */
  static final Set<PinReason> INSPECTED = EnumSet.range(TEMPORARY_OBJECT, UNINSPECTED);

  /** Those under which nothing more needs to be learnt about the session. */
  static final Set<PinReason> LASTING = EnumSet.range(UNREADABLE_SETTING, OWN_SERVER);

  public String label() {
    return name().toLowerCase(Locale.ROOT);
  }
}
