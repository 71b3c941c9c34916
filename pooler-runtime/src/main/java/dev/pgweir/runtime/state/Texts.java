package dev.pgweir.runtime.state;

import dev.pgweir.runtime.sql.Script;
import dev.pgweir.runtime.sql.Shape;
import io.netty.buffer.ByteBuf;
import io.netty.util.collection.LongObjectHashMap;
import io.netty.util.concurrent.FastThreadLocal;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The SQL texts that a pool has seen. Each shape is analysed once, and a text that many clients
 * prepare is held once. A text that has been seen before costs no allocation.
 */
public final class Texts {
  /** The longest text that is read. A longer one is relayed unread, and pins its client. */
  public static final int MAX_BYTES = 8 << 20;

  private static final int CACHED_BYTES = 16 * 1024;
  private static final int RECENT_SLOTS = 256;
  private static final int ENTRY_OVERHEAD = 512;

  /** Over all pools: what clients have prepared, and what the caches hold. */
  private static final long MAX_HELD_BYTES = Runtime.getRuntime().maxMemory() / 4;

  private static final long MAX_CACHED_BYTES = Runtime.getRuntime().maxMemory() / 8;
  private static final AtomicLong heldBytes = new AtomicLong();
  private static final AtomicLong cachedBytes = new AtomicLong();

  private static final FastThreadLocal<byte[]> SCRATCH =
      new FastThreadLocal<>() {
        @Override
        protected byte[] initialValue() {
          return new byte[CACHED_BYTES];
        }
      };

  private LongObjectHashMap<Analysis> shapes = new LongObjectHashMap<>();
  private final @Nullable Statement[] recent = new Statement[RECENT_SLOTS];
  private final Map<Statement, Statement> held = new HashMap<>();
  private long cached;

  /** Analyses the text of a Query. */
  public Analysis analyse(ByteBuf source, int index, int length, boolean standardStrings) {
    return analyse(copy(source, index, length), length, standardStrings);
  }

  /** The statement for the part of a Parse that follows the name. */
  public Statement statement(
      ByteBuf source, int index, int length, int textLength, boolean standardStrings) {
    byte[] body = copy(source, index, length);
    if (length > CACHED_BYTES || !standardStrings) {
      Analysis analysis = analyse(body, textLength, standardStrings);
      return new Statement(Arrays.copyOf(body, length), textLength, analysis);
    }
    int hash = 0;
    for (int i = 0; i < length; i++) {
      hash = 31 * hash + body[i];
    }
    int slot = (hash ^ (hash >>> 16)) & (RECENT_SLOTS - 1);
    Statement known = recent[slot];
    if (known != null && known.is(body, length)) {
      return known;
    }
    var made =
        new Statement(Arrays.copyOf(body, length), textLength, analyse(body, textLength, true));
    known = recent[slot];
    recent[slot] = made;
    charge(length - (known == null ? 0 : known.size()));
    return made;
  }

  /** Whether the process has room for one more prepared text. */
  public boolean hasRoomFor(Statement statement) {
    return held.containsKey(statement) || heldBytes.get() + statement.size() <= MAX_HELD_BYTES;
  }

  /** The copy of {@code statement} that other clients already hold, or else itself. */
  public Statement shared(Statement statement) {
    return held.getOrDefault(statement, statement);
  }

  void hold(Statement statement) {
    Statement shared = held.computeIfAbsent(statement, first -> first);
    heldBytes.addAndGet(
        shared.holders++ == 0 ? shared.size() + ENTRY_OVERHEAD : ENTRY_OVERHEAD / 4);
  }

  void drop(Statement statement) {
    Statement shared = held.get(statement);
    if (shared == null) {
      return;
    }
    if (--shared.holders == 0) {
      held.remove(shared);
    }
    heldBytes.addAndGet(
        shared.holders == 0 ? -shared.size() - ENTRY_OVERHEAD : -ENTRY_OVERHEAD / 4);
  }

  /** Empties the caches. */
  public void forget() {
    shapes = new LongObjectHashMap<>();
    Arrays.fill(recent, null);
    cachedBytes.addAndGet(-cached);
    cached = 0;
  }

  private Analysis analyse(byte[] text, int length, boolean standardStrings) {
    if (length > CACHED_BYTES) {
      return new Analysis(Script.of(text, 0, length, standardStrings));
    }
    long shape = Shape.of(text, 0, length, standardStrings);
    Analysis analysis = shapes.get(shape);
    if (analysis == null) {
      analysis = new Analysis(Script.of(text, 0, length, standardStrings));
      // Commands know their offsets, which differ between texts of one shape.
      if (!analysis.script().dependsOnLiterals() && analysis.script().commands().isEmpty()) {
        shapes.put(shape, analysis);
        charge(ENTRY_OVERHEAD + 4L * length);
      }
    }
    return analysis;
  }

  private void charge(long bytes) {
    cached += bytes;
    if (cachedBytes.addAndGet(bytes) > MAX_CACHED_BYTES && cached > CACHED_BYTES) {
      forget();
    }
  }

  private static byte[] copy(ByteBuf source, int index, int length) {
    byte[] bytes = length <= CACHED_BYTES ? SCRATCH.get() : new byte[length];
    source.getBytes(index, bytes, 0, length);
    return bytes;
  }
}
