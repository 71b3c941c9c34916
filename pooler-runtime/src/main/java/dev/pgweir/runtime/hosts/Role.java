package dev.pgweir.runtime.hosts;

import java.util.Locale;

/** What a host last said that it is. */
public enum Role {
  UNKNOWN,
  PRIMARY,
  STANDBY;

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
