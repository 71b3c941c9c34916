package dev.pgweir.runtime.auth;

import dev.pgweir.runtime.auth.Credential.Password;
import dev.pgweir.runtime.auth.ScramVerifier.Salt;
import dev.pgweir.runtime.net.Offload;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import java.util.concurrent.CompletableFuture;

/**
 * Derives SCRAM keys away from the event loops, once for each password and salt. It keeps its
 * passwords, so those that a client has only claimed do not belong here. Thread-safe.
 */
public final class KeyCache {
  private static final int CAPACITY = 10_000;

  private record Input(Password password, Salt salt) {}

  private final SequencedMap<Input, CompletableFuture<ScramKeys>> recent =
      new LinkedHashMap<>(16, 0.75f, true);

  /** The caller may cancel the result without harm to others. */
  public synchronized CompletableFuture<ScramKeys> keys(Password password, Salt salt) {
    var input = new Input(password, salt);
    var keys = recent.get(input);
    if (keys == null || keys.isCompletedExceptionally()) {
      keys = derive(password, salt);
      recent.put(input, keys);
      if (recent.size() > CAPACITY) {
        recent.pollFirstEntry();
      }
    }
    return keys.copy();
  }

  /** Derives keys without keeping anything. */
  public static CompletableFuture<ScramKeys> derive(Password password, Salt salt) {
    return Offload.COMPUTE.call(() -> ScramKeys.derive(password, salt));
  }
}
