package dev.pgweir.runtime.session;

import dev.pgweir.runtime.pool.CloseCause;
import java.util.concurrent.TimeUnit;

/** Cancels one client's request wherever that is: in its socket, in the queue or on a server. */
final class Canceller {
  /**
   * How much of a waiting client's requests a cancel reads, until nothing has come for a moment.
   */
  static final int MAX_READ_AHEAD = 64 * 1024;

  private static final int QUIET_MILLIS = 20;

  private final ClientSession client;
  private int readingAhead;

  Canceller(ClientSession client) {
    this.client = client;
  }

  boolean readsAhead() {
    return readingAhead > 0;
  }

  /** Runs {@code done} once the cancel has taken effect. */
  void cancel(Runnable done) {
    if (!client.throttled() || !client.requests.anyUnsent()) {
      cancelNow(done);
      return;
    }
    // What is still in the socket must fail too, or it would run without the requests before it.
    readingAhead++;
    client.progressed();
    cancelOnceQuiet(done);
  }

  private void cancelOnceQuiet(Runnable done) {
    int before = client.inlet().bytes().readableBytes();
    Runnable look =
        () -> {
          if (client.inlet().bytes().readableBytes() > before) {
            cancelOnceQuiet(done);
          } else {
            cancelNow(done);
            readingAhead--;
          }
        };
    client.pool().loop().schedule(look, QUIET_MILLIS, TimeUnit.MILLISECONDS);
  }

  private void cancelNow(Runnable done) {
    boolean unsent = client.inService() && client.requests.anyUnsent();
    if (unsent && client.throttled()) {
      client.end(CloseCause.CANCELLED_UNREAD, Requests.CANCELLED.asFatal());
    } else if (unsent) {
      client.requests.cancelUnsent();
      if (client.lease.server() == null) {
        client.leaveQueue();
        client.stopwatch.abandoned(System.nanoTime());
      }
    }
    if (!client.inService() || !client.lease.cancel(done)) {
      client.progressed();
      done.run();
    }
  }
}
