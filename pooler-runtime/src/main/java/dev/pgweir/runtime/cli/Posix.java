package dev.pgweir.runtime.cli;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.Arrays;

/** What a Unix service needs and Java has no public API for. It assumes a 64-bit C library. */
final class Posix {
  private static final int SIGQUIT = 3;
  private static final short AF_UNIX = 1;
  private static final int SOCK_DGRAM = 2;

  private Posix() {}

  /**
   * Runs the action on a new thread at each signal. Naming sun.misc would be a compiler warning.
   */
  static void onSignal(String name, Runnable action) {
    InvocationHandler run =
        (_, _, _) -> {
          action.run();
          return null;
        };
    try {
      Class<?> signal = Class.forName("sun.misc.Signal");
      Class<?> handler = Class.forName("sun.misc.SignalHandler");
      Object which = signal.getConstructor(String.class).newInstance(name);
      // The JVM would leave a signal ignored, as nohup makes HUP and a script's & makes INT.
      call(ADDRESS, "signal", signal.getMethod("getNumber").invoke(which), MemorySegment.NULL);
      signal
          .getMethod("handle", signal, handler)
          .invoke(
              null,
              which,
              Proxy.newProxyInstance(Posix.class.getClassLoader(), new Class<?>[] {handler}, run));
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("this JVM cannot handle SIG" + name, e);
    }
  }

  /**
   * The JVM never hands SIGQUIT to Java code, and Java code may not run in a native handler. So the
   * handler is C's own _exit, which takes the signal's number as the status.
   */
  static void exitOnQuit() {
    call(ADDRESS, "signal", SIGQUIT, symbol("_exit"));
  }

  /** Starts a session of its own, so that the terminal's signals no longer arrive. */
  static void leaveTerminal() {
    call(JAVA_INT, "setsid");
  }

  /** Takes a user's ids and groups, for good and in every thread. */
  static void become(String user) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment name = arena.allocateFrom(user);
      var entry = (MemorySegment) call(ADDRESS, "getpwnam", name);
      if (entry.address() == 0) {
        throw new IllegalArgumentException("there is no Unix user \"" + user + "\"");
      }
      // struct passwd starts with two pointers, the user id and the group id.
      int uid = entry.reinterpret(24).get(JAVA_INT, 16);
      int gid = entry.reinterpret(24).get(JAVA_INT, 20);
      if (callInt("geteuid") != uid
          && (callInt("initgroups", name, gid) != 0
              || callInt("setgid", gid) != 0
              || callInt("setuid", uid) != 0)) {
        throw new IllegalStateException("only root can become the Unix user \"" + user + "\"");
      }
    }
  }

  /** Sends one datagram to a Linux Unix socket, where a leading @ means the abstract namespace. */
  static boolean sendDatagram(String path, String text) {
    byte[] name = path.replaceFirst("^@", "\0").getBytes(UTF_8);
    int socket = callInt("socket", (int) AF_UNIX, SOCK_DGRAM, 0);
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment address = arena.allocate(Short.BYTES + name.length, Short.BYTES);
      address.set(JAVA_SHORT, 0, AF_UNIX);
      address.asSlice(Short.BYTES).copyFrom(MemorySegment.ofArray(name));
      MemorySegment message = arena.allocateFrom(text);
      return (long)
              call(
                  JAVA_LONG,
                  "sendto",
                  socket,
                  message,
                  message.byteSize() - 1,
                  0,
                  address,
                  (int) address.byteSize())
          >= 0;
    } finally {
      callInt("close", socket);
    }
  }

  private static int callInt(String function, Object... arguments) {
    return (int) call(JAVA_INT, function, arguments);
  }

  private static Object call(MemoryLayout result, String function, Object... arguments) {
    MemoryLayout[] layouts =
        Arrays.stream(arguments)
            .map(argument ->
                argument instanceof Integer
                    ? JAVA_INT
                    : argument instanceof Long ? JAVA_LONG : ADDRESS)
            .toArray(MemoryLayout[]::new);
    try {
      return Linker.nativeLinker()
          .downcallHandle(symbol(function), FunctionDescriptor.of(result, layouts))
          .invokeWithArguments(arguments);
    } catch (Throwable e) {
      throw new LinkageError("cannot call " + function, e);
    }
  }

  private static MemorySegment symbol(String name) {
    return Linker.nativeLinker().defaultLookup().findOrThrow(name);
  }
}
