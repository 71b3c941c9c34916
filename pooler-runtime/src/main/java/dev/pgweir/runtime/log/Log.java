package dev.pgweir.runtime.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.pgweir.api.control.Listening;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.LogFormat;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.event.Level;

/**
 * The process's log. Callers only queue their lines. If the writer falls too far behind, as when a
 * disk or a pipe is stuck, lines are dropped and counted rather than holding up traffic.
 */
public final class Log {
  private sealed interface Work {}

  private record Write(Line line) implements Work {}

  private record Switch(Outputs outputs) implements Work {}

  private record Flush(CountDownLatch done) implements Work {}

  private record Outputs(LogFormat format, OutputStream file, @Nullable Syslog syslog) {}

  private static final BlockingQueue<Work> QUEUE = new ArrayBlockingQueue<>(16_384);
  private static final AtomicLong DROPPED = new AtomicLong();

  private static volatile int verbosity;
  private static volatile int extraVerbosity;
  private static volatile boolean quiet;

  // Only the writer touches these two.
  private static Outputs outputs =
      new Outputs(LogFormat.TEXT, OutputStream.nullOutputStream(), null);
  private static long reportedDrops;

  static {
    Thread.ofPlatform().daemon().name("log").start(Log::writeForever);
  }

  private Log() {}

  /** What the command line asks for, on top of any configuration. */
  public static void useFlags(boolean nothingOnStandardError, int moreVerbosity) {
    quiet = nothingOnStandardError;
    extraVerbosity = moreVerbosity;
  }

  /**
   * Checks the settings without opening anything.
   *
   * @throws IllegalArgumentException if they are bad
   */
  public static void check(Listening listening) {
    Syslog.facility(listening.syslogFacility());
  }

  /**
   * Switches to these settings. The log file is opened anew, which is what log rotation needs.
   *
   * @throws IllegalArgumentException if it cannot be, and then nothing changes
   */
  public static void configure(PoolerConfig config) {
    Listening listening = config.listening();
    Syslog syslog =
        listening.syslog() ? new Syslog(listening.syslogIdent(), listening.syslogFacility()) : null;
    try {
      OutputStream file =
          listening.logfile().isEmpty()
              ? OutputStream.nullOutputStream()
              : new FileOutputStream(listening.logfile(), true);
      if (!QUEUE.offer(new Switch(new Outputs(config.logging().logFormat(), file, syslog)))) {
        file.close();
      }
    } catch (IOException e) {
      throw new IllegalArgumentException("cannot open logfile " + e.getMessage(), e);
    }
    verbosity = config.logging().verbose();
  }

  /** Waits, for two seconds at most, until all that was logged has been written. */
  public static boolean flush() {
    var done = new CountDownLatch(1);
    try {
      return QUEUE.offer(new Flush(done), 1, SECONDS) && done.await(1, SECONDS);
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  public static long droppedLines() {
    return DROPPED.get();
  }

  static int verbosity() {
    return verbosity + extraVerbosity;
  }

  static void submit(Line line) {
    if (!QUEUE.offer(new Write(line))) {
      DROPPED.incrementAndGet();
    }
  }

  private static void writeForever() {
    var batch = new ArrayList<Work>();
    var lines = new ArrayList<Line>();
    while (true) {
      try {
        batch.add(QUEUE.take());
      } catch (InterruptedException _) {
        return;
      }
      QUEUE.drainTo(batch, 512);
      for (Work work : batch) {
        switch (work) {
          case Write(Line line) -> lines.add(line);
          case Flush(CountDownLatch done) -> {
            write(lines);
            done.countDown();
          }
          case Switch(Outputs next) -> {
            write(lines);
            closeFile();
            outputs = next;
          }
        }
      }
      long dropped = DROPPED.get();
      if (dropped > reportedDrops && QUEUE.isEmpty()) {
        String message =
            (dropped - reportedDrops) + " log lines were dropped, as they could not be written";
        lines.add(
            new Line(System.currentTimeMillis(), Level.WARN, Log.class.getName(), message, null));
        reportedDrops = dropped;
      }
      write(lines);
      batch.clear();
    }
  }

  private static void write(List<Line> lines) {
    var text = new StringBuilder();
    for (Line line : lines) {
      text.append(outputs.format() == LogFormat.JSON ? line.json() : line.text()).append('\n');
      if (outputs.syslog() != null) {
        outputs.syslog().send(line);
      }
    }
    byte[] bytes = text.toString().getBytes(UTF_8);
    try {
      outputs.file().write(bytes);
    } catch (IOException _) {
      DROPPED.addAndGet(lines.size());
    }
    if (!quiet) {
      System.err.write(bytes, 0, bytes.length);
    }
    lines.clear();
  }

  private static void closeFile() {
    try {
      outputs.file().close();
    } catch (IOException _) {
      // Nothing is buffered, so nothing is lost.
    }
  }
}
