package dev.pgweir.runtime;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.pgweir.api.control.Listening;
import dev.pgweir.api.control.PodContract;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.runtime.budget.Budget;
import dev.pgweir.runtime.connect.Connector;
import dev.pgweir.runtime.console.Console;
import dev.pgweir.runtime.console.Operations;
import dev.pgweir.runtime.console.Shutdown;
import dev.pgweir.runtime.control.ControlPort;
import dev.pgweir.runtime.control.Probes;
import dev.pgweir.runtime.control.Reporter;
import dev.pgweir.runtime.hosts.Topology;
import dev.pgweir.runtime.ini.IniConfig;
import dev.pgweir.runtime.ini.LiveConfig;
import dev.pgweir.runtime.log.Log;
import dev.pgweir.runtime.login.Listener;
import dev.pgweir.runtime.login.Logins;
import dev.pgweir.runtime.metrics.Metrics;
import dev.pgweir.runtime.metrics.Statistics;
import dev.pgweir.runtime.net.Transport;
import dev.pgweir.runtime.pool.CloseCause;
import dev.pgweir.runtime.pool.Pools;
import dev.pgweir.runtime.session.Sessions;
import dev.pgweir.runtime.wire.PgError;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A running pooler. Its methods may block, so none may be called on an event loop. */
public final class Pooler implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Pooler.class);
  private static final long CHORE_MILLIS = 200;
  private static final long CLOSE_SECONDS = 2;

  /** What undoes each step of the start, latest first. */
  private final Deque<Runnable> undo;

  private final CompletableFuture<Void> stopping = new CompletableFuture<>();
  private final CompletableFuture<Void> finished = new CompletableFuture<>();
  private final CompletableFuture<Lifecycle> lifecycle = new CompletableFuture<>();
  private final Transport transport;
  private final Connector connector;
  private final Budget budget;
  private final Topology topology;
  private final Pools pools;
  private final Sessions sessions;
  private final LiveConfig config;
  private final Statistics statistics;
  private final Operations operations;
  private final Logins logins;
  private final Listener listener;

  /**
   * Starts a pooler, and returns once it listens.
   *
   * @throws IllegalArgumentException if the configuration is bad
   * @throws java.io.UncheckedIOException if a socket cannot be opened
   */
  public static Pooler start(PoolerConfig config) {
    return start(config, null);
  }

  /** The same, for a pooler that can reload its ini file and watches the files named there. */
  public static Pooler start(IniConfig ini) {
    return start(ini.config(), ini);
  }

  private static Pooler start(PoolerConfig config, @Nullable IniConfig ini) {
    var undo = new ArrayDeque<Runnable>();
    try {
      return new Pooler(config, ini, undo);
    } catch (RuntimeException e) {
      undo.forEach(Runnable::run);
      throw e;
    }
  }

  /** Throws what a start would, as far as that can be told without opening a socket or a log. */
  public static void check(PoolerConfig config) {
    LiveConfig.requireInRange(config);
    Log.check(config.listening());
    Logins.check(config);
    try (var transport = new Transport(1)) {
      new Connector(transport).prepare(config);
    }
  }

  private Pooler(PoolerConfig first, @Nullable IniConfig ini, Deque<Runnable> undo) {
    this.undo = undo;
    LiveConfig.requireInRange(first);
    Log.configure(first);
    if (ini != null) {
      ini.notes().forEach(note -> LOG.warn("{}", note));
    }
    transport = new Transport(first.listening().eventLoops());
    undo.push(transport::close);
    transport.apply(first.network());
    connector = new Connector(transport);
    connector.prepare(first).run();
    budget = new Budget(first);
    topology = new Topology(transport, connector, budget);
    undo.push(topology::close);
    topology.apply(first);
    pools = new Pools(transport, connector, budget, topology, first);
    undo.push(this::closeConnections);
    sessions = new Sessions(pools, connector);
    config = new LiveConfig(first, ini, this::swap, this::swapFleet);
    statistics = new Statistics(pools);
    operations = new Operations(config, pools, sessions, this::shutdown, stopping::isDone);
    var console =
        new Console(config, pools, sessions, topology, statistics, operations, this::pendingLogins);
    logins = new Logins(sessions, pools, console::open);
    logins.prepare(first).run();
    listener = Listener.bind(transport, first, logins);
    undo.push(listener::close);
    lifecycle.complete(new Lifecycle(listener, logins, sessions, pools, finished));
    openHttpPorts(first.listening());
    ScheduledExecutorService chores =
        Executors.newSingleThreadScheduledExecutor(
            Thread.ofPlatform().daemon().name("chores").factory());
    undo.push(chores::close);
    chores.scheduleWithFixedDelay(this::doChores, CHORE_MILLIS, CHORE_MILLIS, MILLISECONDS);
  }

  private int pendingLogins() {
    return logins.pending();
  }

  private void openHttpPorts(Listening listening) {
    long startedAt = System.nanoTime();
    ControlPort control =
        listening.controlPort() == 0
            ? null
            : new ControlPort(
                transport,
                addresses(listening.controlPort()),
                config,
                new Reporter(config, pools, budget, topology)::report);
    if (control != null) {
      undo.push(control::close);
    }
    if (listening.httpPort() != 0) {
      var probes =
          new Probes(
              transport,
              addresses(listening.httpPort()),
              new Metrics(config, pools, sessions, logins, topology),
              () ->
                  !stopping.isDone()
                      && (control == null
                          || control.hasBeenPushedTo()
                          || (System.nanoTime() - startedAt) / 1e9 >= PodContract.WAIT_FOR_PUSH));
      undo.push(probes::close);
    }
  }

  /** A port on each address that clients use, or on loopback if they only have the Unix socket. */
  private List<InetSocketAddress> addresses(int port) {
    List<InetSocketAddress> addresses =
        listener.addresses().stream()
            .filter(InetSocketAddress.class::isInstance)
            .map(address -> new InetSocketAddress(((InetSocketAddress) address).getAddress(), port))
            .toList();
    return addresses.isEmpty()
        ? List.of(new InetSocketAddress(InetAddress.getLoopbackAddress(), port))
        : addresses;
  }

  /** All that can fail comes before the first change. */
  private void swap(PoolerConfig next) {
    Runnable swapConnector = connector.prepare(next);
    Runnable swapLogins = logins.prepare(next);
    Log.configure(next);
    transport.apply(next.network());
    swapConnector.run();
    topology.apply(next);
    swapFleet(next);
    swapLogins.run();
  }

  private void swapFleet(PoolerConfig next) {
    budget.apply(next);
    pools.apply(next).join();
  }

  private void doChores() {
    try {
      config.refreshFiles();
      statistics.tick(config.get().logging());
    } catch (RuntimeException fault) {
      // An exception would end the schedule.
      LOG.error("internal error while watching files or taking statistics", fault);
    }
  }

  /** Puts a configuration in force, or throws IllegalArgumentException and keeps the old one. */
  public void apply(PoolerConfig next) {
    config.attempt(() -> config.apply(next));
  }

  public PoolerConfig config() {
    return config.get();
  }

  public LiveConfig liveConfig() {
    return config;
  }

  /** What the console's commands and the signals do. */
  public Operations operations() {
    return operations;
  }

  public int port() {
    return listener.port();
  }

  public Pools pools() {
    return pools;
  }

  public Sessions sessions() {
    return sessions;
  }

  public Topology topology() {
    return topology;
  }

  /** Begins to stop. Once {@link #finished} completes, the owner closes the pooler. */
  public void shutdown(Shutdown how) {
    stopping.complete(null);
    lifecycle.join().begin(how);
  }

  /** Completes when a shutdown begins. */
  public CompletableFuture<Void> stopping() {
    return stopping;
  }

  /** Completes when a shutdown has nothing more to wait for. */
  public CompletableFuture<Void> finished() {
    return finished;
  }

  /** Tells the remaining clients why, and gives their servers a moment to stop their queries. */
  private void closeConnections() {
    pools.pause(null);
    pools
        .kill(
            null,
            CloseCause.SHUTDOWN,
            PgError.fatal("57P01", "terminating connection because the pooler is shutting down"))
        .thenCompose(_ -> pools.pause(null))
        .completeOnTimeout(null, CLOSE_SECONDS, SECONDS)
        .join();
  }

  @Override
  public synchronized void close() {
    stopping.complete(null);
    finished.complete(null);
    while (!undo.isEmpty()) {
      undo.pop().run();
    }
  }
}
