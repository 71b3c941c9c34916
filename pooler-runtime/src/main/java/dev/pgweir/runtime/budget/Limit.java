package dev.pgweir.runtime.budget;

import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;

/** The count for one database entry or one user. Guarded by the budget's lock. */
final class Limit {
  private static final int MOST_RECONNECTS = 32;
  private static final int RECONNECTS_A_SECOND = 5;

  final String name;

  /** The accounts that hold at least one permit. */
  final Set<Account> holders = new LinkedHashSet<>();

  volatile int max;
  int accounts;
  int open;
  final AtomicInteger waiting = new AtomicInteger();

  /** How many more connections may be closed just to serve clients in their order of arrival. */
  volatile double reconnects = MOST_RECONNECTS;

  /** Within one tick: whether a client has been waiting long enough for the order to matter. */
  boolean slow;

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

  /**
   * A queue that is always there and moves quickly earns none, so that busy pools settle. Nor does
   * one that is slow because of a reconnect.
   */
  void earnReconnects(double seconds) {
    if (waiting.get() == 0 || (slow && holders.stream().noneMatch(account -> account.awaitsTurn))) {
      reconnects = Math.min(MOST_RECONNECTS, reconnects + RECONNECTS_A_SECOND * seconds);
    }
    slow = false;
  }

  boolean isExceeded() {
    return open - closing > max;
  }

  Usage usage() {
    return new Usage(
        open, holders.stream().mapToInt(account -> account.idle).sum(), waiting.get(), max);
  }
}
