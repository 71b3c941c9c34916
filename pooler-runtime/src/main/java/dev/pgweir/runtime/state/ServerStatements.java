package dev.pgweir.runtime.state;

import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * The prepared statements on one server, least recently used first.
 *
 * <p>A statement is there either under a name of the pooler's, shared by all clients and found by
 * its {@link Prepared.Key}, or under a client's own name and found by that. The second form serves
 * wherever SQL text names a statement, so that no text is rewritten.
 */
public final class ServerStatements {
  /** It has a random part, so that no client's own name is the same. */
  public static final String SHARED_PREFIX =
      "pgweir_%06x_".formatted(ThreadLocalRandom.current().nextInt(1 << 24));

  private static final long MAX_BYTES = 8 << 20;

  /** One statement on the server. */
  public static final class Held {
    private final Object key;
    private final String name;
    private final @Nullable Prepared origin;
    private final @Nullable String dialect;
    private @Nullable RowShape shape;

    private Held(Object key, String name, @Nullable Prepared origin, @Nullable String dialect) {
      this.key = key;
      this.name = name;
      this.origin = origin;
      this.dialect = dialect;
    }

    /**
     * A statement under a client's own name.
     *
     * @param origin null for an empty statement that only occupies the name
     * @param dialect null if the settings under which it was parsed are not known
     */
    public static Held named(String name, @Nullable Prepared origin, @Nullable String dialect) {
      return new Held(name, name, origin, dialect);
    }

    public Object key() {
      return key;
    }

    public String name() {
      return name;
    }

    public void described(RowShape described) {
      shape = described;
    }

    /** Whether it was parsed for {@code prepared} itself, and so is as close as a copy can be. */
    public boolean madeFor(Prepared prepared) {
      return origin == prepared;
    }

    public boolean hasShapeOf(Prepared prepared) {
      return Objects.equals(shape, prepared.shape());
    }

    /** Whether running it is the same as running {@code prepared}. */
    public boolean serves(Prepared prepared, @Nullable String currentDialect) {
      return origin != null
          && hasShapeOf(prepared)
          && (origin == prepared
              || (origin.statement().equals(prepared.statement())
                  && origin.fromSql() == prepared.fromSql()
                  && !prepared.timeBound()
                  && dialect != null
                  && dialect.equals(currentDialect)));
    }

    private int size() {
      return origin == null ? 0 : origin.statement().size();
    }
  }

  private final Map<Object, Held> held = new LinkedHashMap<>(16, 0.75f, true);
  private long bytes;
  private int named;
  private long nextName;

  /** A new shared statement, which is not on the server until it is {@link #put}. */
  public Held share(Prepared origin, String dialect) {
    return new Held(origin.key(dialect), SHARED_PREFIX + ++nextName, origin, dialect);
  }

  public @Nullable Held get(Object key) {
    return held.get(key);
  }

  /** Sets or removes what is under {@code key}, and returns what was there. */
  public @Nullable Held put(Object key, @Nullable Held value) {
    Held old = value == null ? held.remove(key) : held.put(key, value);
    bytes += (value == null ? 0 : value.size()) - (old == null ? 0 : old.size());
    if (key instanceof String) {
      named += (value == null ? 0 : 1) - (old == null ? 0 : 1);
    }
    return old;
  }

  /** The statement to close before another is added, or null if there is room. */
  public @Nullable Held surplus(int maxCount) {
    if (held.size() < maxCount && bytes < MAX_BYTES) {
      return null;
    }
    for (Held candidate : held.values()) {
      if (candidate.origin == null || !candidate.origin.timeBound()) {
        return candidate;
      }
    }
    return null;
  }

  public List<Held> all() {
    return List.copyOf(held.values());
  }

  /** Whether any statement is there under a client's own name. */
  public boolean anyNamed() {
    return named > 0;
  }

  /** The names among {@code actual} that nobody is known to have prepared. */
  public Set<String> unknownAmong(Set<String> actual) {
    var unknown = new HashSet<>(actual);
    held.values().forEach(known -> unknown.remove(known.name));
    return unknown;
  }

  public int size() {
    return held.size();
  }

  public void clear() {
    held.clear();
    bytes = 0;
    named = 0;
  }
}
