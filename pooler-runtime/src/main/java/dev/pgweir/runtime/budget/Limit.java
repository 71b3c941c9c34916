package dev.pgweir.runtime.budget;

import java.util.LinkedHashSet;
import java.util.Set;

/** The count for one database entry or one user. Guarded by the budget's lock. */
final class Limit {
  final String name;

  /** The accounts that hold at least one permit. */
  final Set<Account> holders = new LinkedHashSet<>();

  volatile int max;
  int accounts;
  int open;
  int waiting;

  /** Of {@link #open}, the permits whose holders have agreed to give them up. */
  int closing;

  /** Within one settlement: permits, free or closing, that are meant for earlier waiters. */
  int promised;

  /** Within one settlement: whether holders have been asked for a permit already. */
  boolean pressed;

  Limit(String name, int max) {
    this.name = name;
    this.max = max;
  }

  /** Whether a permit can be had now, without taking it from an earlier waiter. */
  boolean hasRoom() {
    return open + promised < max;
  }

  /** Whether there will be room once the agreed closures are done. */
  boolean willHaveRoom() {
    return open - closing + promised < max;
  }

  boolean isExceeded() {
    return open - closing > max;
  }

  Usage usage() {
    return new Usage(open, holders.stream().mapToInt(account -> account.idle).sum(), waiting, max);
  }
}
