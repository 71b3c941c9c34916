package dev.pgweir.runtime.log;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The C library's syslog. */
final class Syslog {
  private static final int LOG_PID = 1;

  /** The library keeps the pointer to the name, so each name is allocated once and for good. */
  private static final Map<String, MemorySegment> IDENTS = new ConcurrentHashMap<>();

  private final MethodHandle syslog;

  Syslog(String ident, String facility) {
    Linker linker = Linker.nativeLinker();
    syslog =
        linker.downcallHandle(
            linker.defaultLookup().findOrThrow("syslog"),
            FunctionDescriptor.ofVoid(JAVA_INT, ADDRESS, ADDRESS),
            Linker.Option.firstVariadicArg(2));
    call(
        linker.downcallHandle(
            linker.defaultLookup().findOrThrow("openlog"),
            FunctionDescriptor.ofVoid(ADDRESS, JAVA_INT, JAVA_INT)),
        IDENTS.computeIfAbsent(ident, Arena.global()::allocateFrom),
        LOG_PID,
        facility(facility) << 3);
  }

  static int facility(String name) {
    return switch (name.toLowerCase(Locale.ROOT)) {
      case "user" -> 1;
      case "daemon" -> 3;
      case "auth" -> 4;
      case "authpriv" -> 10;
      case String local when local.matches("local[0-7]") -> 16 + local.charAt(5) - '0';
      default ->
          throw new IllegalArgumentException(
              "syslog_facility must be auth, authpriv, daemon, user, or local0 to local7, not \""
                  + name
                  + "\"");
    };
  }

  void send(Line line) {
    int priority =
        switch (line.level()) {
          case ERROR -> 3;
          case WARN -> 4;
          case INFO -> 6;
          case DEBUG, TRACE -> 7;
        };
    try (Arena arena = Arena.ofConfined()) {
      call(syslog, priority, arena.allocateFrom("%s"), arena.allocateFrom(line.body()));
    }
  }

  private static void call(MethodHandle function, Object... arguments) {
    try {
      function.invokeWithArguments(arguments);
    } catch (Throwable e) {
      throw new LinkageError("cannot call syslog", e);
    }
  }
}
