package dev.pgweir.runtime.hosts;

import dev.pgweir.runtime.connect.Destination;
import java.util.concurrent.atomic.AtomicInteger;

/** An address as pools see it: where to connect, and the load that they put on it. Thread-safe. */
public final class Endpoint {
  final Node node;
  private final AtomicInteger servers = new AtomicInteger();
  private final AtomicInteger work = new AtomicInteger();
  private volatile long lastUsed = System.nanoTime();
  volatile boolean down;

  Endpoint(Node node) {
    this.node = node;
  }

  public Destination destination() {
    return node.destination;
  }

  /** A pool has begun to connect. */
  public void opened() {
    servers.incrementAndGet();
  }

  public void closed() {
    servers.decrementAndGet();
  }

  /** One of its servers has been given to a client. */
  public void workStarted() {
    work.incrementAndGet();
    lastUsed = System.nanoTime();
  }

  public void workEnded() {
    work.decrementAndGet();
  }

  /**
   * Whether even its busy servers must be closed: the host has gone silent and another can take its
   * place, or it is a primary that has been replaced.
   */
  public boolean down() {
    return down;
  }

  /** Whether the primary that it led to at this {@link System#nanoTime} has been replaced. */
  public boolean replacedSince(long time) {
    return time - node.replacedBefore < 0;
  }

  /** Whether its address has moved on to a primary, leaving its servers on a demoted one. */
  public boolean stranded() {
    return node.endpoint != this;
  }

  /** Whether a new server is likely to open. */
  public boolean takesMore() {
    return !node.health.isFailing();
  }

  int servers() {
    return servers.get();
  }

  int work() {
    return work.get();
  }

  long lastUsed() {
    return lastUsed;
  }

  @Override
  public String toString() {
    return node.toString();
  }
}
