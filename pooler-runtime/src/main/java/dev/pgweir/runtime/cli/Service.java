package dev.pgweir.runtime.cli;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.pgweir.api.control.Listening;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.runtime.Pooler;
import dev.pgweir.runtime.console.Shutdown;
import dev.pgweir.runtime.console.Version;
import dev.pgweir.runtime.control.ConfigJson;
import dev.pgweir.runtime.ini.IniConfig;
import dev.pgweir.runtime.ini.NamedFile;
import dev.pgweir.runtime.log.Log;
import java.io.File;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A pooler as a Unix service: its user, pidfile and signals, and what it tells systemd. */
final class Service {
  private static final Logger LOG = LoggerFactory.getLogger(Service.class);
  private static final String IN_BACKGROUND = "PGWEIR_IN_BACKGROUND";

  private final Path file;
  private final String user;
  private final boolean quiet;
  private final int verbosity;
  private final @Nullable IniConfig ini;
  private final PoolerConfig config;

  Service(Path file, String user, boolean quiet, int verbosity) {
    this.file = file;
    this.user = user;
    this.quiet = quiet;
    this.verbosity = verbosity;
    ini = file.toString().endsWith(".json") ? null : IniConfig.read(file);
    config =
        ini != null
            ? ini.config()
            : ConfigJson.read(new NamedFile(file).text(), PoolerConfig.class);
  }

  int run() throws IOException {
    Log.useFlags(quiet, verbosity);
    Listening listening = config.listening();
    if (System.getenv(IN_BACKGROUND) != null) {
      Posix.leaveTerminal();
    }
    if (!user.isEmpty() || !listening.user().isEmpty()) {
      Posix.become(user.isEmpty() ? listening.user() : user);
    }
    var pidFile = new PidFile(listening.pidfile());
    pidFile.checkFree();
    var started = new CompletableFuture<Pooler>();
    handleSignals(started);
    try (Pooler pooler = ini != null ? Pooler.start(ini) : Pooler.start(config);
        pidFile) {
      if (!config.managed()) {
        Posix.exitOnQuit();
      }
      pidFile.write();
      LOG.info("process up: {}, on Java {}", Version.TEXT, Runtime.version());
      started.complete(pooler);
      tellSystemd("READY=1");
      pooler.stopping().thenRun(() -> tellSystemd("STOPPING=1"));
      pooler.finished().join();
    } catch (RuntimeException e) {
      if (quiet) {
        LOG.error("{}", e.getMessage());
      }
      throw e;
    }
    LOG.info("process down");
    return 0;
  }

  /** Starts another process to serve, and returns once that one listens or has failed. */
  int startInBackground() throws IOException, InterruptedException {
    String launcher = System.getProperty("pgweir.launcher");
    if (config.listening().pidfile().isEmpty() || launcher == null) {
      throw new IllegalArgumentException(
          "-d needs a pidfile setting, and must be given to bin/pgweir");
    }
    Pooler.check(config);
    var pidFile = new PidFile(config.listening().pidfile());
    pidFile.checkFree();
    var command = new ArrayList<>(List.of(launcher, "--quiet", "--user=" + user));
    command.addAll(Collections.nCopies(verbosity, "-v"));
    command.addAll(List.of("--", file.toString()));
    var builder =
        new ProcessBuilder(command)
            .redirectInput(new File("/dev/null"))
            .redirectOutput(Redirect.DISCARD);
    builder.environment().put(IN_BACKGROUND, "1");
    Process child = builder.start();
    while (pidFile.read() != child.pid()) {
      if (child.waitFor(20, MILLISECONDS)) {
        child.getErrorStream().transferTo(System.err);
        return 1;
      }
    }
    return 0;
  }

  /** A signal that comes during the start takes effect after it. */
  private void handleSignals(CompletableFuture<Pooler> started) {
    Shutdown onTerm = config.managed() ? Shutdown.DRAIN : Shutdown.WAIT_FOR_CLIENTS;
    Posix.onSignal("TERM", () -> stop(started.join(), "SIGTERM", onTerm));
    Posix.onSignal("INT", () -> stop(started.join(), "SIGINT", Shutdown.WAIT_FOR_SERVERS));
    Posix.onSignal(
        "HUP", () -> attempt("SIGHUP, re-reading config", started.join().operations()::reload));
    Posix.onSignal(
        "USR1",
        () ->
            attempt(
                "SIGUSR1, pausing all activity", () -> started.join().operations().pause(null)));
    if (System.getenv("_JAVA_SR_SIGNUM") != null) {
      Posix.onSignal(
          "USR2",
          () -> attempt("SIGUSR2, resuming", () -> started.join().operations().resume(null)));
    }
  }

  private static synchronized void stop(Pooler pooler, String signal, Shutdown how) {
    boolean again = pooler.stopping().isDone();
    LOG.info(again ? "got {} while shutting down, fast exit" : "got {}", signal);
    pooler.shutdown(again ? Shutdown.NOW : how);
  }

  private static void attempt(String what, Runnable action) {
    LOG.info("got {}", what);
    try {
      action.run();
    } catch (RuntimeException e) {
      LOG.warn("the signal changed nothing: {}", e.getMessage());
    }
  }

  /** PgBouncer's packaged units are Type=notify, which wait for this. */
  private static void tellSystemd(String state) {
    String socket = System.getenv("NOTIFY_SOCKET");
    if (socket != null && !Posix.sendDatagram(socket, state)) {
      LOG.warn("cannot notify systemd at {}", socket);
    }
  }
}
