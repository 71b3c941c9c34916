package dev.pgweir.runtime.hosts;

import dev.pgweir.runtime.budget.Account;
import dev.pgweir.runtime.budget.Holder;
import dev.pgweir.runtime.connect.Greeting;
import dev.pgweir.runtime.wire.PgException;
import io.netty.channel.ChannelFuture;
import io.netty.util.concurrent.Future;
import java.net.ConnectException;
import java.net.SocketTimeoutException;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The background checks of one address. It runs on the topology's loop, under its lock.
 *
 * <pre>
 * RESTING → [KNOCKING] → [QUEUED → LOGGING_IN] → READING → RESTING
 * </pre>
 *
 * <p>A knock is a TCP connection that is closed without a byte sent. It needs no login and no
 * permit, and PostgreSQL neither lists nor logs it. It is the whole check where the role does not
 * matter or there is no login to use.
 *
 * <p>The connection is kept between readings if the limit has ample room. Under a small limit a
 * check is frugal: it knocks first, so that a dead host holds no permit, closes after each reading,
 * and rests long enough to leave clients nine tenths of the permit's time.
 */
final class Check {
  private enum Step {
    RESTING,
    KNOCKING,
    QUEUED,
    LOGGING_IN,
    READING
  }

  private static final double URGENT_INTERVAL = 0.1;
  private static final double KNOCK_INTERVAL = 5;
  private static final double RECONNECT_INTERVAL = 30;

  /** A kept connection only makes way for a client that has waited this long. */
  private static final long HEAD_START_NANOS = 1_000_000_000;

  final Node node;
  final CheckLogins logins = new CheckLogins();
  private final Topology topology;
  private Needs needs;
  private Step step = Step.RESTING;
  private Runnable abort = () -> {};
  private double stepBegan;
  private double lastEnded = Node.NEVER;
  private double exploredAt = Node.NEVER;
  private boolean overdue;
  private boolean closed;

  /** The login of {@link #account}, and of {@link #connection} if there is one. */
  private @Nullable CheckLogin login;

  private @Nullable Account account;
  private @Nullable CheckConnection connection;

  /** What the last login cost clients: whether it took their permit, and for how many seconds. */
  private boolean displaced;

  private double permitTime;
  private double permitSince;

  Check(Topology topology, Node node, Needs needs) {
    this.topology = topology;
    this.node = node;
    this.needs = needs;
  }

  void tick(Needs current, double now) {
    needs = current;
    node.alone = !needs.several();
    switch (step) {
      case RESTING -> beginIfDue(now);
      case QUEUED -> {
        // A session can hold the permit for ever, and a host that dies meanwhile must be seen.
        if (node.suspect || now > stepBegan + KNOCK_INTERVAL) {
          dropAccount();
          node.suspect = false;
          knock(true);
        }
      }
      case KNOCKING, LOGGING_IN, READING -> watchDeadline(now);
    }
  }

  /**
   * Whether a pool should try this address, because checks cannot tell what it is. True counts as
   * that try.
   */
  boolean explore(double now) {
    boolean starved = step == Step.QUEUED && now > stepBegan + 0.5;
    if ((starved || wantedLogin(now) == null) && now >= exploredAt + 0.25) {
      exploredAt = now;
      return true;
    }
    return false;
  }

  /** A pool's login was refused, which must not hold up the next client's. */
  void forgetExploration() {
    exploredAt = Node.NEVER;
  }

  /** There is a login at last, so the first reading need not wait. */
  void loginArrived() {
    lastEnded = Node.NEVER;
  }

  /** What this check cannot tell, or "". */
  String detail(double now) {
    if (!logins.problem().isEmpty()) {
      return logins.problem();
    }
    if (step == Step.QUEUED && now > stepBegan + 1) {
      return "checks are waiting for room under the connection limits";
    }
    if (node.role == Role.UNKNOWN && logins.usable(topology.monitor(), now) == null) {
      return "the role is not known until a client logs in or a monitoring user is set";
    }
    return "";
  }

  void close() {
    closed = true;
    abort.run();
    hangUp();
    dropAccount();
  }

  private @Nullable CheckLogin wantedLogin(double now) {
    CheckLogin monitor = topology.monitor();
    boolean logsIn = needs.role() || monitor != null || node.isDemoted(now);
    return logsIn ? logins.usable(monitor, now) : null;
  }

  private void beginIfDue(double now) {
    CheckLogin wanted = wantedLogin(now);
    if (wanted == null || !wanted.equals(login)) {
      hangUp();
      dropAccount();
    }
    if (!isDue(wanted != null, now)) {
      return;
    }
    node.suspect = false;
    if (wanted != null && node.health.isFailing()) {
      node.backoff.retry(now);
    }
    if (connection != null) {
      read(connection);
    } else if (wanted == null || isFrugal(accountFor(wanted))) {
      knock(wanted != null);
    } else {
      acquire(wanted);
    }
  }

  private boolean isDue(boolean logsIn, double now) {
    double rested = now - lastEnded;
    if (!logsIn) {
      boolean watched = needs.several() || (topology.isManaged() && node.endpoint.servers() == 0);
      double interval = node.health.isFailing() ? needs.interval() : KNOCK_INTERVAL;
      return node.suspect
          ? rested >= URGENT_INTERVAL
          : (watched || node.health.isFailing()) && rested >= Math.max(interval, needs.interval());
    }
    boolean frugal = account != null && isFrugal(account);
    boolean urgent = needs.urgent() || node.suspect;
    if (frugal && rested < permitTime * needs.hosts() * (urgent ? 1 : 10)) {
      return false;
    }
    if (node.health == Health.DOWN || node.health == Health.STARTING) {
      return node.mayRetry(now, topology.longestBackoff(), needs.urgent());
    }
    double usual = needs.interval() * (frugal && displaced ? 3 : 1);
    return rested >= (urgent ? Math.min(usual, URGENT_INTERVAL) : usual);
  }

  private boolean isFrugal(Account of) {
    return of.limit() < 5L * needs.hosts();
  }

  private void knock(boolean thenLogIn) {
    ChannelFuture knock = topology.knock(node.destination);
    begin(Step.KNOCKING, () -> knock.channel().close());
    then(
        knock,
        _ -> {
          knock.channel().close();
          node.reached(Topology.now());
          CheckLogin wanted = thenLogIn ? wantedLogin(Topology.now()) : null;
          if (wanted == null) {
            rest();
          } else {
            acquire(wanted);
          }
        });
  }

  private Account accountFor(CheckLogin wanted) {
    if (account == null || !wanted.equals(login)) {
      dropAccount();
      login = wanted;
      account = new Permits(wanted).own;
    }
    return account;
  }

  private void dropAccount() {
    if (account != null) {
      account.close();
    }
    account = null;
    login = null;
  }

  /** Ties an account's grants to it, as one can arrive after the check has moved to another. */
  private final class Permits implements Holder {
    private final CheckLogin of;
    private final Account own;

    Permits(CheckLogin of) {
      this.of = of;
      this.own = topology.budget().account(of.entry(), of.user(), this);
    }

    @Override
    public void granted() {
      topology.post(() -> {
        if (own == account && step == Step.QUEUED) {
          logIn(of, own);
        } else {
          own.release();
        }
      });
    }

    /** A check never calls its connection idle, so it is never asked. */
    @Override
    public void reclaim() {}
  }

  private void acquire(CheckLogin wanted) {
    Account permits = accountFor(wanted);
    displaced = !permits.tryAcquire(System.nanoTime());
    if (displaced) {
      begin(Step.QUEUED, () -> {});
    } else {
      logIn(wanted, permits);
    }
  }

  private void logIn(CheckLogin as, Account permits) {
    permitSince = Topology.now();
    Future<Greeting> opening =
        topology.open(
            node.destination,
            Map.of(
                "user", as.user(), "database", as.database(), "application_name", "pgweir check"),
            as.credential());
    begin(Step.LOGGING_IN, () -> opening.cancel(false));
    opening.addListener(_ -> {
      if (opening.isSuccess()) {
        opening.getNow().channel().closeFuture().addListener(_ -> permits.release());
      } else {
        permits.release();
      }
      if (closed && opening.isSuccess()) {
        opening.getNow().channel().close();
      }
    });
    then(
        opening,
        greeting -> {
          var opened = new CheckConnection(greeting.channel());
          connection = opened;
          greeting.channel().closeFuture().addListener(_ -> topology.post(() -> gone(opened)));
          read(opened);
        });
  }

  private void gone(CheckConnection which) {
    if (connection == which) {
      connection = null;
      node.lostConnection();
      topology.wake();
    }
  }

  private void read(CheckConnection on) {
    begin(Step.READING, on::abort);
    then(
        on.read(),
        reading -> {
          if (login != null) {
            logins.accepted(login, topology.monitor());
          }
          topology.record(node, reading);
          // One address may be a balancer's, and only a new connection shows where it leads now.
          double now = Topology.now();
          boolean stale =
              !needs.several()
                  && (needs.urgent()
                      || node.isDemoted(now)
                      || now > permitSince + RECONNECT_INTERVAL);
          if (account == null
              || stale
              || node.health == Health.FULL
              || isFrugal(account)
              || account.mustYield(System.nanoTime() - HEAD_START_NANOS)) {
            hangUp();
          }
          rest();
        });
  }

  private void hangUp() {
    if (connection != null) {
      connection.end();
      connection = null;
    }
  }

  /** A slow host is out of use from the deadline on, but gets as long again to answer after all. */
  private void watchDeadline(double now) {
    if (!overdue && now > stepBegan + needs.timeout()) {
      overdue = true;
      node.silences++;
      String why = "no answer within %.0f s".formatted(needs.timeout());
      var cause =
          step == Step.KNOCKING ? new ConnectException(why) : new SocketTimeoutException(why);
      node.failed(Health.DOWN, cause, now);
      topology.changed();
    }
    boolean holdsUpClients = account != null && isFrugal(account);
    boolean mayFinish =
        step == Step.LOGGING_IN || (step == Step.READING && now < stepBegan + 2 * needs.timeout());
    if (overdue && (holdsUpClients || !mayFinish)) {
      node.silences += step == Step.READING && !mayFinish ? 1 : 0;
      abort.run();
    }
  }

  private void failed(Throwable cause) {
    double now = Topology.now();
    Health after = Node.healthAfter(cause);
    if (cause instanceof PgException refusal && login != null && after != Health.STARTING) {
      logins.refused(login, refusal.error(), node, now);
      node.answered();
    } else if (step == Step.READING && !overdue && permitSince < lastEnded) {
      // A kept connection can be ended by a timeout or an administrator; a new one will tell.
      node.lostConnection();
    } else if (!overdue && after != null) {
      node.failed(after, cause, now);
    }
    hangUp();
    rest();
  }

  private void begin(Step next, Runnable howToAbort) {
    step = next;
    abort = howToAbort;
    stepBegan = Topology.now();
    overdue = false;
  }

  private void rest() {
    double now = Topology.now();
    permitTime = permitSince > lastEnded ? now - permitSince : 0;
    lastEnded = now;
    begin(Step.RESTING, () -> {});
    topology.checked();
    if (needs.urgent() || node.health.isFailing()) {
      topology.wake();
    }
  }

  private <T> void then(Future<T> future, Consumer<T> next) {
    future.addListener(_ ->
        topology.post(() -> {
          if (closed) {
            return;
          }
          if (future.isSuccess()) {
            next.accept(future.getNow());
          } else {
            failed(future.cause());
          }
        }));
  }
}
