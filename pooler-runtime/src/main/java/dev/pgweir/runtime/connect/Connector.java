package dev.pgweir.runtime.connect;

import static java.util.Objects.requireNonNull;

import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.SslMode;
import dev.pgweir.runtime.auth.Credential;
import dev.pgweir.runtime.auth.KeyCache;
import dev.pgweir.runtime.connect.Dial.Encryption;
import dev.pgweir.runtime.net.Transport;
import dev.pgweir.runtime.tls.TlsDemand;
import dev.pgweir.runtime.wire.PgException;
import io.netty.channel.EventLoop;
import io.netty.channel.unix.DomainSocketAddress;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.net.SocketTimeoutException;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Connects to PostgreSQL under the configuration in force. Thread-safe. */
public final class Connector {
  private record Settings(
      TlsDemand tls, long tlsGeneration, double connectTimeout, double cancelTimeout) {}

  private final Transport transport;
  private final KeyCache keys = new KeyCache();
  private volatile @Nullable Settings settings;

  public Connector(Transport transport) {
    this.transport = transport;
  }

  /**
   * Checks a configuration, and returns the step that puts it in force.
   *
   * @throws IllegalArgumentException if the server TLS settings are unusable
   */
  public Runnable prepare(PoolerConfig config) {
    Settings old = settings;
    TlsDemand tls =
        old != null && old.tls.source().equals(config.serverTls())
            ? old.tls
            : new TlsDemand(config.serverTls());
    long generation = old == null ? 0 : old.tlsGeneration + (tls == old.tls ? 0 : 1);
    var timeouts = config.timeouts();
    var next =
        new Settings(
            tls, generation, timeouts.serverConnectTimeout(), timeouts.cancelWaitTimeout());
    return () -> settings = next;
  }

  /** Changes only when the server TLS settings do. */
  public long tlsGeneration() {
    return settings().tlsGeneration;
  }

  /**
   * Logs in, and completes on {@code loop} after the first ReadyForQuery. The listener must add its
   * handler at once, as the channel goes on reading. Cancelling the future closes the socket.
   *
   * <p>It fails with a PgException that holds the server's error or our refusal, or with an
   * IOException.
   *
   * @param startup the startup parameters, with user and database
   */
  public Future<Greeting> open(
      EventLoop loop, Destination destination, Map<String, String> startup, Credential credential) {
    Settings now = settings();
    Promise<Greeting> result = loop.newPromise();
    limit(loop, result, now.connectTimeout, "server_connect_timeout");
    var opening = new Opening(loop, destination, startup, credential, now.tls, result);
    SslMode mode = modeFor(destination, now.tls);
    switch (mode) {
      case DISABLE -> opening.attempt(Encryption.NONE, null, null);
      case ALLOW -> opening.attempt(Encryption.NONE, Encryption.REQUIRED, null);
      case PREFER -> opening.attempt(Encryption.IF_OFFERED, Encryption.NONE, null);
      case REQUIRE, VERIFY_CA, VERIFY_FULL -> opening.attempt(Encryption.REQUIRED, null, null);
    }
    return result;
  }

  /**
   * Sends PostgreSQL a cancel request, over TLS where that is required. Completes when the server
   * closes the socket, which it does once it has signalled the backend.
   */
  public Future<Void> cancel(EventLoop loop, Destination destination, int processId, byte[] key) {
    boolean encrypt = modeFor(destination, settings().tls).compareTo(SslMode.REQUIRE) >= 0;
    return sendCancel(
        loop, destination, encrypt ? Encryption.REQUIRED : Encryption.NONE, processId, key);
  }

  /** As {@link #cancel}, but to another pooler, to which the server TLS settings do not apply. */
  public Future<Void> forwardCancel(EventLoop loop, Destination peer, int processId, byte[] key) {
    return sendCancel(loop, peer, Encryption.NONE, processId, key);
  }

  private Future<Void> sendCancel(
      EventLoop loop, Destination destination, Encryption encryption, int processId, byte[] key) {
    Settings now = settings();
    Promise<Void> result = loop.newPromise();
    limit(loop, result, now.cancelTimeout, "cancel_wait_timeout");
    new CancelDial(destination, now.tls, encryption, result, processId, key).start(transport, loop);
    return result;
  }

  private static SslMode modeFor(Destination destination, TlsDemand tls) {
    return destination.address() instanceof DomainSocketAddress
        ? SslMode.DISABLE
        : tls.settings().sslmode();
  }

  private static void limit(EventLoop loop, Promise<?> result, double seconds, String setting) {
    if (seconds > 0) {
      Runnable expire =
          () ->
              result.tryFailure(
                  new SocketTimeoutException(
                      "no answer within " + seconds + " s (" + setting + ")"));
      var timer = loop.schedule(expire, (long) (seconds * 1e9), TimeUnit.NANOSECONDS);
      result.addListener(_ -> timer.cancel(false));
    }
  }

  private Settings settings() {
    return requireNonNull(settings, "no configuration is in force");
  }

  /** One call of {@link #open}: under allow and prefer it may take two connections, as in libpq. */
  private final class Opening {
    private final EventLoop loop;
    private final Destination destination;
    private final Map<String, String> startup;
    private final Credential credential;
    private final TlsDemand tls;
    private final Promise<Greeting> result;

    Opening(
        EventLoop loop,
        Destination destination,
        Map<String, String> startup,
        Credential credential,
        TlsDemand tls,
        Promise<Greeting> result) {
      this.loop = loop;
      this.destination = destination;
      this.startup = startup;
      this.credential = credential;
      this.tls = tls;
      this.result = result;
    }

    void attempt(Encryption first, @Nullable Encryption second, @Nullable Throwable earlier) {
      Promise<Greeting> attempt = loop.newPromise();
      var answers = new Answers(startup.getOrDefault("user", ""), credential, tls.settings(), keys);
      var dial = new LoginDial(destination, tls, first, attempt, startup, answers);
      result.addListener(_ -> attempt.cancel(false));
      attempt.addListener(_ -> {
        Throwable cause = attempt.cause();
        if (cause == null) {
          if (!result.trySuccess(attempt.getNow())) {
            attempt.getNow().channel().close();
          }
        } else if (second != null && !result.isDone() && dial.mayDifferWith(second)) {
          attempt(second, null, cause);
        } else {
          boolean saysMore =
              cause instanceof PgException e && !e.error().sqlState().equals("28000");
          result.tryFailure(earlier == null || saysMore ? cause : earlier);
        }
      });
      dial.start(transport, loop);
    }
  }
}
