package dev.pgweir.runtime.console;

import dev.pgweir.runtime.wire.PgError;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A statement that has been understood but not yet run, as the extended protocol describes before
 * it executes.
 *
 * @param columns empty if it returns no rows
 * @param action may block for a moment, and throws a PgException to refuse
 */
record Command(List<Column> columns, Supplier<Result> action) {
  static final Command EMPTY = new Command(List.of(), () -> Result.of(""));

  /**
   * What a command gave.
   *
   * @param done the reply is held back until this completes, as for PAUSE
   */
  record Result(
      String tag,
      List<List<@Nullable Object>> rows,
      List<PgError> notices,
      CompletableFuture<?> done) {
    static Result of(String tag) {
      return new Result(tag, List.of(), List.of(), CompletableFuture.completedFuture(tag));
    }

    Result withRows(List<List<@Nullable Object>> newRows) {
      return new Result(tag, newRows, notices, done);
    }

    Result withNotices(List<PgError> newNotices) {
      return new Result(tag, rows, newNotices, done);
    }

    Result after(CompletableFuture<?> event) {
      return new Result(tag, rows, notices, event);
    }
  }
}
