package dev.pgweir.runtime.budget;

/** The owner of an {@link Account}. It is called from any thread, and must only post a task. */
public interface Holder {
  /** The account has left the queue with one more permit, to be used or released. */
  void granted();

  /**
   * Another account could use an idle connection's permit. Close one if there still is one and
   * {@link Account#mustYield} then agrees: several holders may be asked for the same permit.
   */
  void reclaim();
}
