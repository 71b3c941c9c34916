package dev.pgweir.runtime.login;

import io.netty.util.concurrent.EventExecutor;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.TimeUnit;

/**
 * Spreads TLS handshakes over the rounds of an event loop. Each one signs for about a millisecond
 * in native code, so a thousand in one round would hold up connected clients for a second.
 */
final class Turns {
  private static final long SLICE_NANOS = 2_000_000;
  private static final ThreadLocal<Turns> OF_THIS_LOOP = ThreadLocal.withInitial(Turns::new);

  private final Queue<Runnable> waiting = new ArrayDeque<>();

  private Turns() {}

  /** Runs {@code work}, which must not throw, in its turn. Call it on {@code loop}. */
  static void take(EventExecutor loop, Runnable work) {
    Turns turns = OF_THIS_LOOP.get();
    turns.waiting.add(work);
    if (turns.waiting.size() == 1) {
      turns.afterNextPoll(loop);
    }
  }

  /** A loop runs plain tasks until none is left, but looks for scheduled ones once a round. */
  private void afterNextPoll(EventExecutor loop) {
    loop.schedule(() -> serve(loop), 0, TimeUnit.NANOSECONDS);
  }

  private void serve(EventExecutor loop) {
    long began = System.nanoTime();
    do {
      // Removed only afterwards, so that work which takes a turn schedules no second round.
      waiting.element().run();
      waiting.remove();
    } while (!waiting.isEmpty() && System.nanoTime() - began < SLICE_NANOS);
    if (!waiting.isEmpty()) {
      afterNextPoll(loop);
    }
  }
}
