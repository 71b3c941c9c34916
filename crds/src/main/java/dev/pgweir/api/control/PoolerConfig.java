package dev.pgweir.api.control;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.pgweir.api.settings.Ini;
import dev.pgweir.api.settings.Limits;
import dev.pgweir.api.settings.Logging;
import dev.pgweir.api.settings.Network;
import dev.pgweir.api.settings.PoolMode;
import dev.pgweir.api.settings.Pooling;
import dev.pgweir.api.settings.Timeouts;
import dev.pgweir.api.settings.UserOverrides;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Min;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * All that a pooler process is told, as one immutable value, whether it came from an ini file or
 * from the operator.
 *
 * @param revision only goes up: an older configuration never replaces a newer one
 * @param managed whether the operator is the only source of configuration
 * @param paused whether clients are held in their queues, and servers closed as they come free
 * @param databases the entries by the name that clients use, and {@link #FALLBACK}
 */
public record PoolerConfig(
    @Ini(Ini.NONE) @Min(0) long revision,
    @Ini(Ini.NONE) boolean managed,
    @Ini(Ini.NONE) boolean paused,
    @JsonPropertyDescription(
            "When a server goes back to its pool: when the client leaves (session), after each"
                + " transaction, or after each statement, which forbids transaction blocks.")
        @Default("session")
        PoolMode poolMode,
    Limits limits,
    Timeouts timeouts,
    Pooling pooling,
    Network network,
    Logging logging,
    Listening listening,
    Auth auth,
    ClientTls clientTls,
    ServerTls serverTls,
    @Nullable Monitor monitor,
    @Ini(Ini.NONE) Map<String, Database> databases,
    @Ini(Ini.NONE) Map<String, UserOverrides> users,
    Fleet fleet) {

  /** The name of the entry that serves every name without one of its own. */
  public static final String FALLBACK = "*";

  /** The name of the console's database, which no entry may have. */
  public static final String CONSOLE = "pgbouncer";

  /** The entry that serves a name, or null if none does. */
  public @Nullable Database database(String name) {
    Database own = databases.get(name);
    return own != null ? own : databases.get(FALLBACK);
  }

  @Override
  public String toString() {
    return "PoolerConfig[revision=" + revision + "]";
  }
}
