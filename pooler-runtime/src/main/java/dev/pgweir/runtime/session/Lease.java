package dev.pgweir.runtime.session;

import dev.pgweir.api.settings.PoolMode;
import dev.pgweir.runtime.pool.CloseCause;
import dev.pgweir.runtime.pool.Handover;
import dev.pgweir.runtime.pool.Pool;
import dev.pgweir.runtime.pool.PooledServer;
import dev.pgweir.runtime.pool.Pools;
import dev.pgweir.runtime.pool.Replay;
import dev.pgweir.runtime.state.PinReason;
import dev.pgweir.runtime.wire.Frontend;
import dev.pgweir.runtime.wire.PgError;
import java.util.Objects;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A client's hold on a server: taking it with the client's state, and deciding after each
 * transaction whether to give it back.
 */
final class Lease {
  /** How long the requests of a client that has gone may run on. */
  static final long BRIEFLY = 100_000_000;

  /** A client that keeps a pipeline full makes way for others after this long. */
  private static final long TURN_NANOS = 50_000_000;

  private enum Phase {
    /** Nothing has been sent yet. */
    UNUSED,
    IN_USE,
    HANDING_OVER,
    /** All that the client has left on the server is known. */
    SETTLED
  }

  private final ClientSession session;
  private final Runnable resume;
  private @Nullable PooledServer server;
  private Phase phase = Phase.UNUSED;
  private PoolMode mode = PoolMode.SESSION;
  private long turnBegan;
  private long giveUpAt;
  private boolean givenUp;
  private @Nullable ScheduledFuture<?> alarm;
  private boolean midFrameAtLoss;
  private @Nullable Runnable deferredCancel;

  Lease(ClientSession session) {
    this.session = session;
    resume = session::progressed;
  }

  @Nullable PooledServer server() {
    return server;
  }

  /** The server, for code that only runs while there is one. */
  PooledServer held() {
    return Objects.requireNonNull(server);
  }

  /** The mode in which the present transaction began. */
  PoolMode mode() {
    return mode;
  }

  /** Whether the client has been sent a part of a frame, so that no error can follow. */
  boolean midFrame() {
    return server == null ? midFrameAtLoss : server.midFrame();
  }

  void take(PooledServer granted) {
    server = granted;
    phase = Phase.UNUSED;
    mode = session.pool().settings().mode();
    turnBegan = session.now;
    granted.lease(session, session.id());
    if (!granted.residue().pinnedForGood()) {
      Replay.send(granted, session.state.settings, session.state.sequenceToken);
      if (granted.handover().replaying()) {
        // A cancel waits for the replay's answers, which would otherwise come after the request's.
        Frontend.flush(granted.out().buffer());
      }
      session.unnamed.moved();
      session.named.moved();
    }
  }

  /** A message of the client's, or one on its behalf, is going to the server. */
  void use() {
    phase = Phase.IN_USE;
    session.stopwatch.requested(session.now);
  }

  /** Whether the pooler has the server to itself for now. */
  boolean busy() {
    return phase == Phase.HANDING_OVER
        || (server != null && server.cancelling() && server.answered());
  }

  boolean unused() {
    return phase == Phase.UNUSED;
  }

  boolean handingOver() {
    return phase == Phase.HANDING_OVER;
  }

  /** Whether the client's next request should wait until the server has been offered to others. */
  boolean turnIsOver() {
    Pool pool = session.pool();
    PooledServer current = held();
    return session.now - turnBegan > TURN_NANOS
        && current.status() == 'I'
        && pool.settings().mode() != PoolMode.SESSION
        && (pool.wantsServersBack() || current.retired())
        && current.residue().pins().isEmpty();
  }

  /** Goes as far toward giving the server back as it can now, and returns whether it has. */
  boolean advance() {
    PooledServer current = server;
    if (current == null) {
      return false;
    }
    if (deferredCancel != null && !current.handover().replaying()) {
      Runnable done = deferredCancel;
      deferredCancel = null;
      if (!cancel(done)) {
        done.run();
      }
    }
    if (givenUp) {
      leave(current);
      return false;
    }
    if (current.handover().running() || session.replicates()) {
      return false;
    }
    if (current.answered()) {
      session.stopwatch.paused(session.now);
    }
    boolean unused = phase == Phase.UNUSED && session.inlet().bytes().isReadable();
    if (unused
        || !current.atRest()
        || current.cancelling()
        || !session.requests.betweenRequests()) {
      return false;
    }
    return atBoundary(current);
  }

  private boolean atBoundary(PooledServer current) {
    Pool pool = session.pool();
    Handover handover = current.handover();
    if (current.residue().takeChangedCatalog()) {
      pool.catalog().invalidate();
    }
    if (pool.endsSessions()) {
      session.end(CloseCause.SHUTDOWN, Pools.SHUTTING_DOWN);
      return false;
    }
    session.requests.forwarder.transactionEnded();
    mode = pool.settings().mode();
    turnBegan = session.now;
    if (mode == PoolMode.SESSION && phase != Phase.HANDING_OVER) {
      boolean fastClose =
          pool.settings().config().pooling().serverFastClose() || current.stranded();
      if (fastClose
          && current.retired()
          && !current.residue().pins().contains(PinReason.OWN_SERVER)) {
        session.end(
            CloseCause.RECONNECT, PgError.fatal("57P01", "server connection closed: close_needed"));
      }
      return false;
    }
    if (phase == Phase.UNUSED || phase == Phase.IN_USE) {
      phase = Phase.HANDING_OVER;
      if (!handover.begin(session.state.startup, session.now, resume)) {
        return false;
      }
    }
    if (phase == Phase.HANDING_OVER) {
      phase = Phase.SETTLED;
      session.state.settings = current.settings();
      session.state.sequenceToken = handover.sequenceToken(session.state.sequenceToken);
      session.named.handedOver();
    }
    if (mode == PoolMode.SESSION || !current.residue().pins().isEmpty()) {
      return false;
    }
    if (handover.lingerFor(session.now) > 0) {
      wakeIn(handover.lingerFor(session.now));
      return false;
    }
    server = null;
    // The next client's request may go out first: the server is then busy while this one is told.
    if (handover.needsReset() || pool.settings().config().pooling().serverResetQueryAlways()) {
      pool.reclaim(current);
    } else {
      pool.release(current, session.now);
    }
    return true;
  }

  /** Cancels what runs on the server for the client, and returns false if nothing does. */
  boolean cancel(Runnable done) {
    PooledServer current = server;
    if (current == null || phase == Phase.HANDING_OVER) {
      return false;
    }
    if (current.ledger().isEmpty() && !session.replicates()) {
      return false;
    }
    if (current.handover().replaying()) {
      Runnable earlier = deferredCancel;
      deferredCancel =
          earlier == null
              ? done
              : () -> {
                earlier.run();
                done.run();
              };
    } else {
      current.cancel().addListener(_ -> done.run());
    }
    return true;
  }

  /** The server has closed. Returns whether the client had nothing on it, and can carry on. */
  boolean lost() {
    PooledServer current = held();
    midFrameAtLoss = current.midFrame();
    server = null;
    finishDeferredCancel();
    boolean harmless = phase == Phase.SETTLED && current.residue().pins().isEmpty();
    return harmless && !givenUp && mode != PoolMode.SESSION;
  }

  /** The client has ended. Its outstanding requests get {@code patienceNanos} to finish. */
  void giveUp(long patienceNanos) {
    long deadline = System.nanoTime() + patienceNanos;
    giveUpAt = deadline;
    givenUp = true;
    finishDeferredCancel();
    if (server == null) {
      session.pool().leave(session);
    } else if (!server.handover().running()) {
      server.ledger().mute();
    }
  }

  private void leave(PooledServer current) {
    boolean canFinish = !current.ledger().open() && session.requests.canFinishAlone();
    boolean waiting = !current.answered() || current.cancelling() || current.handover().running();
    if (waiting && canFinish && session.now - giveUpAt < 0) {
      wakeIn(giveUpAt - session.now);
      return;
    }
    server = null;
    current.out().flush();
    session.pool().reclaim(current);
    session.pool().leave(session);
  }

  private void wakeIn(long nanos) {
    if (alarm == null || alarm.getDelay(TimeUnit.NANOSECONDS) <= 0) {
      alarm = session.pool().loop().schedule(resume, nanos, TimeUnit.NANOSECONDS);
    }
  }

  private void finishDeferredCancel() {
    if (deferredCancel != null) {
      deferredCancel.run();
      deferredCancel = null;
    }
  }
}
