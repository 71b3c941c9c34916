package dev.pgweir.runtime.session;

import dev.pgweir.runtime.pool.PooledServer;
import dev.pgweir.runtime.state.Parameters;
import dev.pgweir.runtime.wire.Backend;
import dev.pgweir.runtime.wire.Outlet;
import java.util.Locale;
import java.util.Set;

/** The settings that follow a client, and what it has been told of them. */
final class SessionState {
  /** Reported parameters that no session can set. */
  private static final Set<String> READ_ONLY =
      Set.of(
          "server_version",
          "server_encoding",
          "integer_datetimes",
          "in_hot_standby",
          "is_superuser");

  /** What RESET returns to. */
  Parameters startup = Parameters.NONE;

  /** As of the end of the last transaction. */
  Parameters settings = Parameters.NONE;

  Parameters reported = Parameters.NONE;

  /** Names the server whose currval is this client's. */
  long sequenceToken;

  /**
   * Writes a ParameterStatus for each value that the server reports otherwise than the client last
   * heard. A server's own messages are never relayed, as they also tell of other clients' settings.
   *
   * @param suspect whether a change may be the client's own doing, and must then follow it
   */
  void report(PooledServer server, Outlet out, boolean suspect) {
    Parameters current = server.reported();
    if (current == reported) {
      return;
    }
    current
        .values()
        .forEach((name, value) -> {
          if (!value.equals(reported.get(name))) {
            Backend.parameterStatus(out.buffer(), name, value);
            if (suspect && !READ_ONLY.contains(name)) {
              server.residue().touch(name.toLowerCase(Locale.ROOT));
            }
          }
        });
    reported = current;
  }
}
