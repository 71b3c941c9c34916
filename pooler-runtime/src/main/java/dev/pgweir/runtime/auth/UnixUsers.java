package dev.pgweir.runtime.auth;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** The system's users, for peer logins. Neither call belongs on an event loop. */
public final class UnixUsers {
  private static final Native GETEUID = Native.libc("geteuid", JAVA_INT);
  private static final Native GETPWUID_R =
      Native.libc("getpwuid_r", JAVA_INT, JAVA_INT, ADDRESS, ADDRESS, JAVA_LONG, ADDRESS);

  private UnixUsers() {}

  public static int ownUid() {
    return (int) GETEUID.call();
  }

  public static String nameOf(int uid) throws Denied {
    try (Arena arena = Arena.ofConfined()) {
      // A struct passwd, which is smaller than this everywhere, begins with the name.
      MemorySegment entry = arena.allocate(ADDRESS, 16);
      MemorySegment strings = arena.allocate(16 * 1024);
      MemorySegment found = arena.allocate(ADDRESS);
      int error = (int) GETPWUID_R.call(uid, entry, strings, strings.byteSize(), found);
      if (error != 0 || found.get(ADDRESS, 0).address() == 0) {
        throw new Denied("user id " + Integer.toUnsignedString(uid) + " has no name");
      }
      return entry.get(ADDRESS, 0).reinterpret(strings.byteSize()).getString(0);
    }
  }
}
