package dev.pgweir.runtime.session;

import dev.pgweir.api.settings.Pooling;
import dev.pgweir.runtime.pool.Claim;
import dev.pgweir.runtime.pool.CloseCause;
import dev.pgweir.runtime.pool.Pool;
import dev.pgweir.runtime.pool.PoolSettings;
import dev.pgweir.runtime.pool.PooledServer;
import dev.pgweir.runtime.pool.Welcomes;
import dev.pgweir.runtime.state.Parameters;
import dev.pgweir.runtime.state.StartupSettings;
import dev.pgweir.runtime.wire.Backend;
import dev.pgweir.runtime.wire.PgError;
import io.netty.buffer.ByteBuf;
import io.netty.util.NetUtil;
import java.net.InetSocketAddress;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Takes a client from AuthenticationOk to its first ReadyForQuery. */
final class Greeter {
  private final ClientSession session;
  private final Pool pool;
  private final Pooling pooling;
  private final StartupSettings startup;
  private @Nullable Future<?> deadline;
  private boolean finished;

  Greeter(ClientSession session, Admitted admitted) {
    this.session = session;
    pool = session.pool();
    pooling = pool.settings().config().pooling();
    Map<String, String> parameters = new LinkedHashMap<>(admitted.startup().parameters());
    if (pooling.applicationNameAddHost()) {
      String place =
          admitted.remote() instanceof InetSocketAddress address
              ? NetUtil.toSocketAddressString(address)
              : "unix";
      String name = parameters.getOrDefault("application_name", "app");
      parameters.put("application_name", name + " - " + place);
    }
    startup = StartupSettings.of(parameters, pooling.ignoreStartupParameters());
  }

  String replication() {
    return startup.replication();
  }

  void begin() {
    if (startup.needsOwnServer()) {
      found(new Welcomes.NeedsOwnServer());
    } else {
      pool.welcomes().find(startup.settings(), this::found);
    }
    long timeout = PoolSettings.timeout(pool.settings().config().timeouts().clientLoginTimeout());
    if (!finished && timeout != PoolSettings.NEVER) {
      deadline = pool.loop().schedule(this::expire, timeout, TimeUnit.NANOSECONDS);
    }
  }

  private void expire() {
    PgError error = PgError.fatal("57014", "client_login_timeout (server down)");
    session.end(CloseCause.CLIENT_LOGIN_TIMEOUT, error.withDetail(pool.whyWaiting()));
  }

  private void found(Welcomes.Outcome outcome) {
    if (finished) {
      return;
    }
    switch (outcome) {
      case Welcomes.Accepted(Parameters settings, Parameters reported) -> greet(settings, reported);
      case Welcomes.Refused(PgError error) -> session.end(CloseCause.LOGIN_REFUSED, error);
      case Welcomes.NeedsOwnServer _ ->
          pool.requestFresh(session, new Claim.Fresh(startup.packet(), null));
    }
  }

  /** The server that was opened with the client's own startup packet has come. */
  void opened(PooledServer server) {
    server.greeting().notices().forEach(notice -> Backend.notice(session.out().buffer(), notice));
    if (startup.replicates()) {
      server.passThrough();
    }
    greet(Parameters.NONE, server.reported());
  }

  private void greet(Parameters settings, Parameters reported) {
    stop();
    ByteBuf out = session.out().buffer();
    reported.values().forEach((name, value) -> Backend.parameterStatus(out, name, value));
    Backend.backendKeyData(out, session.key().processId, session.key().secret);
    if (!pooling.loginNotifyMessage().isEmpty()) {
      Backend.notice(out, PgError.notice(pooling.loginNotifyMessage()));
    }
    Backend.readyForQuery(out, 'I');
    pool.stats().logins++;
    session.greeted(settings, reported);
  }

  void stop() {
    finished = true;
    if (deadline != null) {
      deadline.cancel(false);
    }
  }
}
