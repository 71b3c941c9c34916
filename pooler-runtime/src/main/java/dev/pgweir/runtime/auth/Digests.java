package dev.pgweir.runtime.auth;

import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.HexFormat;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** The JDK's hashes, looked up once for each thread rather than at every login. */
public final class Digests {
  private static final String HMAC = "HmacSHA256";
  private static final SecureRandom RANDOM = new SecureRandom();
  private static final ThreadLocal<MessageDigest> MD5 =
      local(() -> MessageDigest.getInstance("MD5"));
  private static final ThreadLocal<MessageDigest> SHA_256 =
      local(() -> MessageDigest.getInstance("SHA-256"));
  private static final ThreadLocal<Mac> MAC = local(() -> Mac.getInstance(HMAC));

  private Digests() {}

  public static byte[] random(int length) {
    byte[] bytes = new byte[length];
    RANDOM.nextBytes(bytes);
    return bytes;
  }

  static String md5Hex(byte[] first, byte[] second) {
    MessageDigest md5 = MD5.get();
    md5.update(first);
    return HexFormat.of().formatHex(md5.digest(second));
  }

  public static byte[] sha256(byte[] message) {
    return SHA_256.get().digest(message);
  }

  public static byte[] hmac(byte[] key, byte[] message) {
    return keyed(key).doFinal(message);
  }

  /** This thread's HMAC, which holds {@code key} until the next call. */
  static Mac keyed(byte[] key) {
    Mac mac = MAC.get();
    try {
      // HMAC pads its key with zeros, so this is the empty key, which the JDK refuses.
      mac.init(new SecretKeySpec(key.length == 0 ? new byte[1] : key, HMAC));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
    return mac;
  }

  private interface Lookup<T> {
    T get() throws GeneralSecurityException;
  }

  private static <T> ThreadLocal<T> local(Lookup<T> lookup) {
    return ThreadLocal.withInitial(() -> {
      try {
        return lookup.get();
      } catch (GeneralSecurityException e) {
        throw new IllegalStateException(e);
      }
    });
  }
}
