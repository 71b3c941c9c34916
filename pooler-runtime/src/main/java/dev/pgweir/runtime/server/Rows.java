package dev.pgweir.runtime.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pgweir.runtime.wire.Frames;
import dev.pgweir.runtime.wire.PgError;
import io.netty.buffer.ByteBuf;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The answer to one of the pooler's own queries, gathered as text. */
public final class Rows implements Reply {
  private final Consumer<Rows> then;
  private final List<List<List<@Nullable String>>> results = new ArrayList<>();
  private @Nullable PgError error;

  /** Calls {@code then} once: at ReadyForQuery, or when the server is lost. */
  public Rows(Consumer<Rows> then) {
    this.then = then;
  }

  public @Nullable PgError error() {
    return error;
  }

  /** The rows of each statement that returns rows. */
  public List<List<List<@Nullable String>>> results() {
    return results;
  }

  /** The rows of all statements together. */
  public List<List<@Nullable String>> all() {
    return results.stream().flatMap(List::stream).toList();
  }

  @Override
  public boolean wants(byte type) {
    return type == 'T' || type == 'D';
  }

  @Override
  public void frame(byte type, ByteBuf in, int index, int length) {
    if (type == 'T') {
      results.add(new ArrayList<>());
      return;
    }
    ByteBuf body = in.slice(index + Frames.HEADER, length - Frames.HEADER);
    var row = new ArrayList<@Nullable String>();
    for (int count = body.readUnsignedShort(); count > 0; count--) {
      int size = body.readInt();
      row.add(size < 0 ? null : body.readCharSequence(size, UTF_8).toString());
    }
    results.getLast().add(row);
  }

  @Override
  public void failed(PgError failure, ByteBuf in, int index, int length) {
    error = failure;
  }

  @Override
  public void completed(Request request) {
    then.accept(this);
  }

  @Override
  public void skipped() {
    if (error == null) {
      error = ServerConnection.CRASHED;
    }
    then.accept(this);
  }

  /** The receiver for a request of the extended protocol whose Sync this one receives. */
  public Reply step() {
    return new Reply() {
      @Override
      public boolean wants(byte type) {
        return Rows.this.wants(type);
      }

      @Override
      public void frame(byte type, ByteBuf in, int index, int length) {
        Rows.this.frame(type, in, index, length);
      }

      @Override
      public void failed(PgError failure, ByteBuf in, int index, int length) {
        error = failure;
      }
    };
  }
}
