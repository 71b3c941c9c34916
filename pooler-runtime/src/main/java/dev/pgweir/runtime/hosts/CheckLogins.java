package dev.pgweir.runtime.hosts;

import dev.pgweir.runtime.wire.PgError;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The logins that one host's checks can use: the monitoring user's, or else a client's. */
final class CheckLogins {
  private static final Logger LOG = LoggerFactory.getLogger(CheckLogins.class);

  /** Seconds for which a refused login rests, so that it does not fill PostgreSQL's log. */
  private static final double REST = 30;

  private final Map<CheckLogin, Double> restsUntil = new HashMap<>();
  private @Nullable CheckLogin borrowed;
  private String problem = "";

  @Nullable CheckLogin usable(@Nullable CheckLogin monitor, double now) {
    restsUntil.values().removeIf(until -> now >= until);
    if (monitor != null && !restsUntil.containsKey(monitor)) {
      return monitor;
    }
    return restsUntil.containsKey(borrowed) ? null : borrowed;
  }

  /** Takes a client's login, unless the one at hand is as good. Returns whether it did. */
  boolean borrow(CheckLogin login) {
    boolean better =
        borrowed == null
            || restsUntil.containsKey(borrowed)
            || (borrowed.user().equals(login.user()) && borrowed.entry().equals(login.entry()));
    if (!better || login.equals(borrowed)) {
      return false;
    }
    borrowed = login;
    return true;
  }

  void refused(CheckLogin login, PgError error, Node node, double now) {
    boolean passing = error.sqlState().equals("53300");
    restsUntil.put(login, now + (passing ? 1 : REST));
    // Repeating a client's old password could get its account locked.
    if (login.equals(borrowed) && error.sqlState().equals("28P01")) {
      borrowed = null;
    }
    String why = "checks cannot log in as " + login.user() + ": " + error.message();
    if (!why.equals(problem)) {
      LOG.warn("host {}: {}", node, why);
    }
    problem = why;
  }

  void accepted(CheckLogin login, @Nullable CheckLogin monitor) {
    if (monitor == null || login.equals(monitor)) {
      problem = "";
    }
  }

  /** Why the preferred login does not work, or "". */
  String problem() {
    return problem;
  }
}
