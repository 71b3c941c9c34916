package dev.pgweir.runtime.login;

import dev.pgweir.runtime.wire.PgError;
import io.netty.channel.Channel;
import io.netty.channel.unix.UnixChannel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;

/**
 * The limits on connections that are not yet clients. A connection past one still gets to send its
 * first packet: it may be a cancel request, and clients show an error that comes any earlier badly
 * or not at all. Thread-safe.
 */
final class Capacity {
  static final int MAX_PENDING_CANCELS = 1024;

  /** How many connections past max_pending_logins may be waiting for their refusal. */
  private static final int OVERFLOW = 1024;

  private static final PgError TOO_MANY =
      PgError.fatal("53300", "too many clients are logging in (max_pending_logins)");
  private static final PgError NO_DESCRIPTORS =
      PgError.fatal("53300", "no more connections allowed (out of file descriptors)")
          .withHint("Raise the pooler's limit on open files.");

  sealed interface Verdict {}

  record Room() implements Verdict {}

  record RefuseAtStartup(PgError error) implements Verdict {}

  record RefuseNow(PgError error) implements Verdict {}

  private final AtomicInteger logins = new AtomicInteger();
  private final AtomicInteger overflow = new AtomicInteger();
  private final AtomicInteger cancels = new AtomicInteger();
  private final AtomicInteger errands = new AtomicInteger();
  private final int descriptors = descriptorLimit();

  /** Counts a new connection, until {@link #leave} is called with the result. */
  Verdict enter(Channel channel, int maxPendingLogins) {
    // The system hands out the lowest free number, so a high one means that few are left. The
    // last tenth is kept for servers, cancels and the configuration's files.
    int left = descriptors - (channel instanceof UnixChannel unix ? unix.fd().intValue() : 0);
    int reserve = Math.clamp(descriptors / 10, 32, 4096);
    if (left < reserve * 3 / 4) {
      return new RefuseNow(NO_DESCRIPTORS);
    }
    if (left >= reserve && take(logins, maxPendingLogins)) {
      return new Room();
    }
    PgError error = left < reserve ? NO_DESCRIPTORS : TOO_MANY;
    return take(overflow, OVERFLOW) ? new RefuseAtStartup(error) : new RefuseNow(error);
  }

  void leave(Verdict verdict) {
    switch (verdict) {
      case Room _ -> logins.decrementAndGet();
      case RefuseAtStartup _ -> overflow.decrementAndGet();
      case RefuseNow _ -> {}
    }
  }

  boolean startCancel() {
    return take(cancels, MAX_PENDING_CANCELS);
  }

  void endCancel() {
    cancels.decrementAndGet();
  }

  boolean startErrand(int limit) {
    return take(errands, limit);
  }

  void endErrand() {
    errands.decrementAndGet();
  }

  int pendingLogins() {
    return logins.get();
  }

  private static boolean take(AtomicInteger count, int limit) {
    return count.getAndUpdate(held -> held < limit ? held + 1 : held) < limit;
  }

  private static int descriptorLimit() {
    try {
      String limits = Files.readString(Path.of("/proc/self/limits"));
      var line = Pattern.compile("Max open files +(\\d{1,9}) ").matcher(limits);
      return line.find() ? Integer.parseInt(line.group(1)) : Integer.MAX_VALUE;
    } catch (IOException notLinux) {
      return Integer.MAX_VALUE;
    }
  }
}
