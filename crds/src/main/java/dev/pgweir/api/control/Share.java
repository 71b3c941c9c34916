package dev.pgweir.api.control;

import java.util.Map;

/**
 * One process's part of the totals {@code maxDbConnections} and {@code maxUserConnections}.
 *
 * <p>A share is a lease that the operator renews. Left alone it settles on the even share, {@code
 * total / replicas}: a larger one falls after {@link #FALLS_AFTER} seconds, and a smaller one rises
 * after {@link #RISES_AFTER}, by when the others have given theirs back. The engine must therefore
 * ask again at least once a second, counting from the last time that any configuration was applied.
 *
 * @param replicas how many pods the resource asks for
 * @param divisor a name that is not listed gets {@code total / divisor}, or nothing if this is 0
 * @param databases server connections granted, by the database name that clients use
 * @param users server connections granted, by the user that logs in to PostgreSQL
 */
public record Share(
    int replicas, int divisor, Map<String, Integer> databases, Map<String, Integer> users) {
  public static final double FALLS_AFTER = 10;
  public static final double RISES_AFTER = 20;
  public static final Share WHOLE = new Share(1, 1, Map.of(), Map.of());

  public Share {
    if (replicas < 1 || divisor < 0) {
      throw new IllegalArgumentException("a share needs replicas >= 1 and divisor >= 0");
    }
    databases = databases == null ? Map.of() : Map.copyOf(databases);
    users = users == null ? Map.of() : Map.copyOf(users);
  }

  /** What a pod boots with: nothing, until the operator grants more or is found to be away. */
  public static Share withheld(int replicas) {
    return new Share(replicas, 0, Map.of(), Map.of());
  }

  /** This process's part of a database's {@code total > 0}. With 0, clients queue. */
  public int ofDatabase(String name, int total, double secondsSinceApplied) {
    return of(databases, name, total, secondsSinceApplied);
  }

  /** This process's part of a user's {@code total > 0}. With 0, clients queue. */
  public int ofUser(String name, int total, double secondsSinceApplied) {
    return of(users, name, total, secondsSinceApplied);
  }

  private int of(Map<String, Integer> grants, String name, int total, double age) {
    int even = total / replicas;
    if (age >= RISES_AFTER) {
      return even;
    }
    int granted = Math.min(total, grants.getOrDefault(name, divisor == 0 ? 0 : total / divisor));
    return age >= FALLS_AFTER ? Math.min(granted, even) : granted;
  }
}
