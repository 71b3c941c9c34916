package dev.pgweir.runtime.console;

import dev.pgweir.runtime.console.Command.Result;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Builds a SHOW command column by column, so that each name stands beside its value. */
final class Table<T> {
  private final Supplier<? extends Collection<T>> source;
  private final List<Column> columns = new ArrayList<>();
  private final List<Function<T, ? extends @Nullable Object>> values = new ArrayList<>();

  private Table(Supplier<? extends Collection<T>> source) {
    this.source = source;
  }

  /** A table with a row for each item that the source gives when the command runs. */
  static <T> Table<T> of(Supplier<? extends Collection<T>> source) {
    return new Table<>(source);
  }

  Table<T> text(String name, Function<T, @Nullable String> value) {
    return column(name, Column.Type.TEXT, value);
  }

  Table<T> integer(String name, Function<T, @Nullable Number> value) {
    return column(name, Column.Type.INT4, value);
  }

  Table<T> number(String name, Column.Type type, Function<T, @Nullable Number> value) {
    return column(name, type, value);
  }

  /** Integer columns for what PgBouncer counts and pgweir does not have. */
  Table<T> zeros(String... names) {
    for (String name : names) {
      integer(name, _ -> 0);
    }
    return this;
  }

  /** The same for text. */
  Table<T> blanks(String... names) {
    for (String name : names) {
      text(name, _ -> "");
    }
    return this;
  }

  Command command() {
    return new Command(
        List.copyOf(columns),
        () -> Result.of("SHOW").withRows(source.get().stream().map(this::row).toList()));
  }

  private Table<T> column(
      String name, Column.Type type, Function<T, ? extends @Nullable Object> value) {
    columns.add(new Column(name, type));
    values.add(value);
    return this;
  }

  private List<@Nullable Object> row(T item) {
    List<@Nullable Object> row = new ArrayList<>(values.size());
    values.forEach(value -> row.add(value.apply(item)));
    return row;
  }
}
