package dev.pgweir.runtime.net;

import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Bounded thread pools for the parts of a login that would stall an event loop. */
public enum Offload {
  /** Key derivation and signatures. Half the cores, so that connected clients keep the rest. */
  COMPUTE(Math.max(1, Runtime.getRuntime().availableProcessors() / 2)),
  /** Waiting for LDAP, PAM or an issuer. Platform threads, as PAM blocks in native code. */
  BLOCKING(32);

  private static final int MAX_QUEUED = 10_000;

  @SuppressWarnings("ImmutableEnumChecker")
  private final ThreadPoolExecutor executor;

  Offload(int threads) {
    executor =
        new ThreadPoolExecutor(
            threads,
            threads,
            30,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(MAX_QUEUED),
            Thread.ofPlatform().daemon().name("pgweir-login-", 1).factory());
    executor.allowCoreThreadTimeOut(true);
  }

  /** Runs {@code work}, unless its future is cancelled first. A full queue fails the future. */
  public <T> CompletableFuture<T> call(Callable<T> work) {
    var result = new CompletableFuture<T>();
    try {
      executor.execute(() -> {
        try {
          if (!result.isDone()) {
            result.complete(work.call());
          }
        } catch (Exception | LinkageError e) {
          result.completeExceptionally(e);
        }
      });
    } catch (RejectedExecutionException e) {
      result.completeExceptionally(e);
    }
    return result;
  }
}
