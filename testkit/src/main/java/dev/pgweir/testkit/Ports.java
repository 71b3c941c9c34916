package dev.pgweir.testkit;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;

/** Finds ports for servers that must be told one, or that come back on the same one. */
public final class Ports {
  private static final Set<Integer> GIVEN = ConcurrentHashMap.newKeySet();

  private Ports() {}

  /** A free loopback port, below the range from which outgoing connections take theirs. */
  public static int free() {
    for (int attempt = 0; attempt < 1000; attempt++) {
      int port = ThreadLocalRandom.current().nextInt(11_000, 30_000);
      if (GIVEN.add(port)) {
        try (var _ = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
          return port;
        } catch (IOException _) {
          // In use, so try another.
        }
      }
    }
    throw new IllegalStateException("found no free loopback port");
  }
}
