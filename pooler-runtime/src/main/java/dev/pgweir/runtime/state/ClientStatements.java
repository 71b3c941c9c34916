package dev.pgweir.runtime.state;

import io.netty.buffer.ByteBuf;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The named statements of one client. They follow it from server to server. */
public final class ClientStatements {
  /** PostgreSQL ignores the rest of a statement's name. */
  private static final int NAME_BYTES = 63;

  private static final int RECENT_SLOTS = 16;

  private final Texts texts;
  private final Map<String, Prepared> byName = new HashMap<>();
  private @Nullable Prepared @Nullable [] recent;
  private boolean closed;
  private long bytes;
  private int fromSql;
  private int timeBound;

  public ClientStatements(Texts texts) {
    this.texts = texts;
  }

  /** The significant part of the name at {@code index}, with one character a byte. */
  public static String nameAt(ByteBuf source, int index, int length) {
    return source.toString(index, Math.min(length, NAME_BYTES), StandardCharsets.ISO_8859_1);
  }

  public @Nullable Prepared get(String name) {
    return byName.get(name);
  }

  /** Finds a statement by a name that is still in a buffer, without allocating for a recent one. */
  public @Nullable Prepared get(ByteBuf source, int index, int length) {
    if (recent == null) {
      recent = new Prepared[RECENT_SLOTS];
    }
    int hash = 0;
    for (int i = 0; i < length; i++) {
      hash = 31 * hash + source.getByte(index + i);
    }
    int slot = hash & (RECENT_SLOTS - 1);
    Prepared found = recent[slot];
    if (found == null || !spells(source, index, length, found.name())) {
      found = byName.get(nameAt(source, index, length));
      recent[slot] = found;
    }
    return found;
  }

  /** Sets or removes what is under {@code name}, and returns what was there. */
  public @Nullable Prepared put(String name, @Nullable Prepared value) {
    if (closed) {
      return null;
    }
    Prepared old = value == null ? byName.remove(name) : byName.put(name, value);
    if (value != null) {
      texts.hold(value.statement());
      count(value, 1);
    }
    if (old != null) {
      texts.drop(old.statement());
      count(old, -1);
      recent = null;
    }
    return old;
  }

  public List<Prepared> all() {
    return List.copyOf(byName.values());
  }

  public int size() {
    return byName.size();
  }

  public long bytes() {
    return bytes;
  }

  public boolean anyFromSql() {
    return fromSql > 0;
  }

  public boolean anyTimeBound() {
    return timeBound > 0;
  }

  public void clear() {
    all().forEach(prepared -> put(prepared.name(), null));
  }

  /** Lets go of all statements for good, whatever is undone later. */
  public void close() {
    clear();
    closed = true;
  }

  private void count(Prepared prepared, int sign) {
    bytes += (long) sign * prepared.statement().size();
    fromSql += prepared.fromSql() ? sign : 0;
    timeBound += prepared.timeBound() ? sign : 0;
  }

  private static boolean spells(ByteBuf source, int index, int length, String name) {
    if (name.length() != length) {
      return false;
    }
    for (int i = 0; i < length; i++) {
      if (source.getUnsignedByte(index + i) != name.charAt(i)) {
        return false;
      }
    }
    return true;
  }
}
