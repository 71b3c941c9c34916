package dev.pgweir.runtime.session;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The keys with which clients cancel. It is thread-safe.
 *
 * <p>The process id in a key is made up: its upper bits name the pooler process that issued it, and
 * its sign bit marks a request that a peer has already forwarded.
 */
final class CancelKeys {
  private static final int RANDOM_BITS = 17;
  private static final int LONG_SECRET_BYTES = 32;

  /** One client's key. */
  static final class Key {
    final int processId;
    final byte[] secret;
    private final ClientSession session;

    private Key(int processId, byte[] secret, ClientSession session) {
      this.processId = processId;
      this.secret = secret;
      this.session = session;
    }
  }

  private final SecureRandom random = new SecureRandom();
  private final Map<Long, Key> keys = new ConcurrentHashMap<>();

  Key issue(ClientSession session, int peerId, int minorVersion) {
    while (true) {
      var secret = new byte[minorVersion >= 2 ? LONG_SECRET_BYTES : Integer.BYTES];
      random.nextBytes(secret);
      var key =
          new Key(peerId << RANDOM_BITS | random.nextInt(1, 1 << RANDOM_BITS), secret, session);
      if (keys.putIfAbsent(index(key.processId, secret), key) == null) {
        return key;
      }
    }
  }

  void revoke(Key key) {
    keys.remove(index(key.processId, key.secret));
  }

  @Nullable ClientSession find(int processId, byte[] secret) {
    if (secret.length < Integer.BYTES) {
      return null;
    }
    Key key = keys.get(index(processId & Integer.MAX_VALUE, secret));
    return key != null && MessageDigest.isEqual(key.secret, secret) ? key.session : null;
  }

  @Nullable ClientSession findById(long id) {
    return keys.values().stream()
        .map(key -> key.session)
        .filter(session -> session.id() == id)
        .findAny()
        .orElse(null);
  }

  /** The peer that issued a key, or 0 if the request must not be forwarded. */
  static int peerOf(int processId) {
    return Math.max(processId, 0) >> RANDOM_BITS;
  }

  static int forwarded(int processId) {
    return processId | Integer.MIN_VALUE;
  }

  private static long index(int processId, byte[] secret) {
    return (long) processId << Integer.SIZE
        | Integer.toUnsignedLong(ByteBuffer.wrap(secret).getInt());
  }
}
