package dev.pgweir.runtime.budget;

/**
 * The permits of one pool or health check, one for each server connection from before it opens
 * until its backend has gone. One thread uses an account; the budget reads it from any.
 */
public final class Account {
  /** What the budget wants from an account. */
  enum Demand {
    NOTHING,
    IDLE_CONNECTION,
    /** Also one that comes free, unless a client of its own has waited longer than the rival. */
    UNLESS_FIRST,
    ANY_CONNECTION
  }

  final Limit database;
  final Limit user;
  final Holder holder;
  private final Budget budget;

  // Guarded by the budget's lock.
  int held;
  int closing;
  long stalledSince;
  long rank;
  boolean asked;

  /** Whether its last permit came because the others were stuck, and so is no sign of wealth. */
  boolean rescued;

  boolean closed;

  volatile boolean queued;
  volatile Demand demand = Demand.NOTHING;
  volatile int idle;

  /** When the client that it is queued for began to wait, and when another account's did. */
  volatile long waitingSince;

  volatile long rivalSince;

  /** Whether a server has come free since the last tick, while the account was queued. */
  volatile boolean progressed;

  /** Whether no server has come free since the last grant, so that its turn has yet to begin. */
  volatile boolean awaitsTurn;

  volatile long turnBegan;

  Account(Budget budget, Limit database, Limit user, Holder holder) {
    this.budget = budget;
    this.database = database;
    this.user = user;
    this.holder = holder;
  }

  /**
   * Takes a permit, or joins the queue for one.
   *
   * @param since when the client that needs it began to wait, by {@link System#nanoTime}
   * @return false if the account is queued, now or from before: {@link Holder#granted()} follows
   */
  public boolean tryAcquire(long since) {
    boolean moved = since != waitingSince;
    waitingSince = since;
    if (!queued) {
      return budget.acquire(this);
    }
    if (moved && keepsOrder() && (database.waiting.get() > 1 || user.waiting.get() > 1)) {
      budget.reorder();
    }
    return false;
  }

  /** Takes a permit only if one is free and nobody waits for it. It never queues. */
  public boolean tryAcquireSpare() {
    return budget.acquireSpare(this);
  }

  /** Leaves the queue. A grant that was already on its way still arrives, with its permit. */
  public void withdraw() {
    if (queued) {
      budget.withdraw(this);
    }
  }

  /** Gives a permit back. */
  public void release() {
    budget.release(this);
  }

  /** Says how many of this account's connections are idle. It takes no lock. */
  public void setIdle(int count) {
    int before = idle;
    idle = count;
    if (count > before) {
      beginTurn();
      if (before == 0 && demand != Demand.NOTHING) {
        holder.reclaim();
      }
    }
  }

  /**
   * Whether to close the server that has just come free, or an idle one. True is a promise to do
   * so, and nobody else is asked for that permit. The lock is only taken when a closure is due.
   *
   * @param since when the client that would get the server began to wait; now, if there is none
   */
  public boolean mustYield(long since) {
    beginTurn();
    if (queued && !progressed) {
      progressed = true;
    }
    return isAskedToYield(since) && budget.claimClosure(this, since);
  }

  /** The lower of this account's two limits, or {@link Budget#UNLIMITED}. */
  public int limit() {
    return Math.min(database.max, user.max);
  }

  /** Ends the account. Permits that it still holds count until each is released. */
  public void close() {
    budget.close(this);
  }

  boolean isAskedToYield(long since) {
    return switch (demand) {
      case NOTHING -> false;
      case IDLE_CONNECTION -> idle > 0;
      case UNLESS_FIRST -> rivalSince - since < 0;
      case ANY_CONNECTION -> true;
    };
  }

  boolean keepsOrder() {
    return database.reconnects >= 1 && user.reconnects >= 1;
  }

  /** The permits that it holds and has not agreed to give up. */
  int kept() {
    return held - closing;
  }

  // Counted from here and not from the grant, or a slow login would use up the whole turn.
  private void beginTurn() {
    if (awaitsTurn) {
      turnBegan = budget.now();
      awaitsTurn = false;
    }
  }
}
