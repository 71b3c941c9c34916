package dev.pgweir.runtime.login;

import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.runtime.auth.Credential;
import dev.pgweir.runtime.auth.Credential.Password;
import dev.pgweir.runtime.auth.Denied;
import dev.pgweir.runtime.auth.Hba;
import dev.pgweir.runtime.auth.Method;
import dev.pgweir.runtime.auth.UnixUsers;
import dev.pgweir.runtime.net.Handshake;
import dev.pgweir.runtime.net.Offload;
import dev.pgweir.runtime.net.Peer;
import dev.pgweir.runtime.net.Received.Message;
import dev.pgweir.runtime.pool.Pools;
import dev.pgweir.runtime.session.Admitted;
import dev.pgweir.runtime.wire.Frames;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import dev.pgweir.runtime.wire.Startup;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.Channel;
import java.net.InetAddress;
import java.util.Locale;
import java.util.OptionalInt;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One client's authentication, from its startup packet on. A method drives it by asking the client,
 * awaiting other work, and finally calling {@link #admit} or throwing. Every step runs on the
 * channel's loop, and none runs after the client has gone.
 */
final class Attempt {
  /** The longest body of a password or token message. PostgreSQL hangs up on a longer one. */
  static final int MAX_TOKEN = 65_531;

  static final byte[] NO_DATA = {};

  private static final Logger LOG = LoggerFactory.getLogger(Attempt.class);

  /** What to do with a value once it is known. */
  interface Step<T> {
    void take(T value) throws Denied;
  }

  private record Question(int maxAnswer, Step<ByteBuf> step) {}

  final Policy policy;

  /** What the client is told when a step throws {@link Denied}. */
  PgError denial = PgError.fatal("28000", "login rejected");

  private final Logins logins;
  private final Visit visit;
  private final Startup startup;
  private @Nullable Question question;
  private boolean anyone;

  Attempt(Logins logins, Visit visit, Startup startup) {
    this.logins = logins;
    this.visit = visit;
    this.startup = startup;
    policy = logins.policy();
    visit.startup = startup;
  }

  String user() {
    return startup.user();
  }

  String database() {
    return startup.database();
  }

  boolean toConsole() {
    return database().equals(PoolerConfig.CONSOLE);
  }

  boolean isDisabled(String database) {
    return logins.pools.isDisabled(database);
  }

  /** A console login must not wait for a database that only the console can resume. */
  void requireUnpausedForConsole(String database) {
    if (toConsole() && logins.pools.isPaused(database)) {
      throw new PgException(
          PgError.fatal("57P03", "authentication database \"" + database + "\" is paused")
              .withHint("Log in as an administrator from the user list, or send SIGUSR2."));
    }
  }

  /** Has work cancelled if the client goes first. */
  <T> CompletableFuture<T> whileHere(CompletableFuture<T> work) {
    visit.work = work;
    return work;
  }

  /** Runs an errand, within a limit of its own: a shared one stays queued if its client leaves. */
  <T> CompletableFuture<T> askPostgres(Function<Pools, CompletableFuture<T>> errand) {
    if (!logins.capacity.startErrand(policy.config.limits().maxPendingLogins())) {
      return CompletableFuture.failedFuture(new RejectedExecutionException());
    }
    return CompletableFuture.completedFuture(logins.pools)
        .thenCompose(errand)
        .whenComplete((_, _) -> logins.capacity.endErrand());
  }

  Channel channel() {
    return visit.channel();
  }

  /** Null on a Unix socket. */
  @Nullable InetAddress address() {
    return visit.address();
  }

  /** Whether a password would be safe on this connection. */
  boolean isConfidential() {
    return visit.tls != null || address() == null;
  }

  /** Empty if the connection has none. */
  byte[] channelBinding() {
    return visit.tls == null ? NO_DATA : visit.tls.channelBinding();
  }

  void begin(FirstPacket.Start start) {
    ByteBuf negotiation = channel().alloc().buffer(0);
    start.negotiate(negotiation);
    if (negotiation.isReadable()) {
      channel().write(negotiation);
    } else {
      negotiation.release();
    }
    logAttempt();
    // An administrator must be able to get in and look.
    PgError refusal = toConsole() ? null : visit.overflow();
    if (refusal == null && !isConfidential() && policy.tls != null && policy.tls.required()) {
      refusal = PgError.fatal("28000", "SSL required");
    }
    if (refusal == null && !toConsole()) {
      refusal = logins.closed != null ? logins.closed : logins.sessions.admit(channel());
    }
    if (refusal != null) {
      throw new PgException(refusal);
    }
    OptionalInt uid =
        toConsole() && user().equals(PoolerConfig.CONSOLE)
            ? Peer.uid(channel())
            : OptionalInt.empty();
    if (uid.isEmpty()) {
      run(Attempt::followRules, this);
    } else {
      offload(Offload.COMPUTE, UnixUsers::ownUid, own -> admitOwner(own == uid.getAsInt()));
    }
    read();
  }

  /** As in PgBouncer, the process's own Unix user needs no password for the console. */
  private void admitOwner(boolean isOwner) throws Denied {
    if (isOwner) {
      visit.method = Method.PEER.toString();
      enterConsole(true);
    } else {
      followRules();
    }
  }

  private void logAttempt() {
    if (policy.config.logging().logConnections()) {
      LOG.info(
          "{} login attempt: db={} user={} tls={}",
          visit,
          database(),
          user(),
          visit.tls == null ? "no" : Peer.describeTls(channel()));
    }
  }

  private void followRules() throws Denied {
    var client =
        new Hba.Client(address(), visit.tls != null, isPhysicalReplication(), database(), user());
    Rules.Rule rule = policy.rules.match(client);
    if (rule == null) {
      throw new PgException(
          PgError.fatal("28000", "no authentication method is found")
              .withDetail(
                  "No hba rule matches %s, %s."
                      .formatted(visit, client.tls() ? "with TLS" : "without TLS")));
    }
    visit.method = rule.method().toString();
    anyone = rule.method() == Method.ANY;
    rule.challenge().take(this);
  }

  /** A client that would get an ordinary session or the console must pass the ordinary rules. */
  private boolean isPhysicalReplication() {
    var ignored = policy.config.pooling().ignoreStartupParameters();
    if (toConsole() || ignored.stream().anyMatch("replication"::equalsIgnoreCase)) {
      return false;
    }
    String value = startup.parameters().getOrDefault("replication", "").toLowerCase(Locale.ROOT);
    // PostgreSQL takes any prefix of its words for true.
    return !value.isEmpty()
        && (value.equals("on")
            || value.equals("1")
            || "true".startsWith(value)
            || "yes".startsWith(value));
  }

  /** Writes an authentication message, to go out with the next flush. */
  void tell(int code, byte[] data) {
    ByteBuf out = channel().alloc().buffer(Frames.HEADER + Integer.BYTES + data.length);
    int mark = Frames.begin(out, 'R');
    channel().write(Frames.end(out.writeInt(code).writeBytes(data), mark), channel().voidPromise());
  }

  /** Sends an authentication request. The answer is valid only during its step. */
  void ask(int code, byte[] data, int maxAnswer, Step<ByteBuf> step) {
    question = new Question(maxAnswer, step);
    tell(code, data);
    channel().flush();
  }

  /** Asks for a password or an md5 answer, which is never empty. */
  void askPassword(int code, byte[] data, Step<Password> step) {
    ask(
        code,
        data,
        MAX_TOKEN,
        body -> {
          if (body.bytesBefore((byte) 0) != body.readableBytes() - 1 || !body.isReadable()) {
            throw new PgException(PgError.fatal("08P01", "invalid password packet size"));
          }
          if (body.readableBytes() == 1) {
            throw new PgException(PgError.fatal("28P01", "empty password returned by client"));
          }
          step.take(Password.of(ByteBufUtil.getBytes(body.readSlice(body.readableBytes() - 1))));
        });
  }

  /** Takes the answers that have arrived. */
  void read() {
    while (question != null && !visit.isOver()) {
      Question asked = question;
      Message message = visit.received.next(asked.maxAnswer);
      if (message == null) {
        channel().config().setAutoRead(true);
        return;
      }
      question = null;
      if (message.type() == 'X') {
        visit.abandon();
      } else if (message.type() == 'p') {
        run(asked.step, message.body());
      } else {
        throw new PgException(
            PgError.fatal(
                "08P01", "expected password response, got message type " + (int) message.type()));
      }
    }
    if (visit.received.bytes().isReadable()) {
      // The client is ahead of us. What else it sends can wait in the socket.
      channel().config().setAutoRead(false);
    }
  }

  /** Runs {@code work} off the loop, unless the client goes first, and then takes its result. */
  <T> void offload(Offload threads, Callable<T> work, Step<T> step) {
    await(whileHere(threads.call(work)), step);
  }

  <T> void await(CompletableFuture<T> result, Step<T> step) {
    if (result.isDone() && !result.isCompletedExceptionally()) {
      run(step, result.join());
      return;
    }
    result.whenCompleteAsync(
        (value, failure) -> {
          if (failure == null) {
            run(step, value);
            run(Attempt::read, this);
          } else {
            failed(failure);
          }
        },
        channel().eventLoop());
  }

  private <T> void run(Step<T> step, T value) {
    try {
      if (!visit.isOver()) {
        step.take(value);
      }
    } catch (Denied | RuntimeException e) {
      failed(e);
    }
  }

  private void failed(Throwable failure) {
    Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
    if (cause instanceof Denied) {
      visit.refuse(denial, String.valueOf(cause.getMessage()));
    } else if (!visit.isOver()) {
      visit.fail(failure);
    }
  }

  /** Lets the client in. {@code credential} is what its login has left for PostgreSQL. */
  void admit(Credential credential) {
    if (!toConsole()) {
      PgError closed = logins.closed;
      if (closed != null) {
        throw new PgException(closed);
      }
      var client = new Admitted(startup, visit.remote, policy.secrets.forServer(this, credential));
      enter(unread -> logins.sessions.open(channel(), client, unread));
      return;
    }
    var settings = policy.config.auth().settings();
    boolean admin = settings.adminUsers().contains(user());
    if (!admin && !anyone && !settings.statsUsers().contains(user())) {
      throw new PgException(
          PgError.fatal("28000", "not allowed")
              .withDetail("The console is for admin_users and stats_users."));
    }
    enterConsole(admin);
  }

  private void enterConsole(boolean admin) {
    var client = new Admitted(startup, visit.remote, Credential.none());
    enter(unread -> logins.console.open(channel(), client, admin, unread));
  }

  private void enter(Consumer<ByteBuf> owner) {
    tell(Handshake.AUTH_OK, NO_DATA);
    try {
      owner.accept(visit.handOver());
    } catch (RuntimeException e) {
      LOG.error("{} could not be handed over after login", visit, e);
      channel().close();
    }
  }
}
