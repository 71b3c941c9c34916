package dev.pgweir.api.settings;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Builds, changes and checks records of settings from their declarations. */
public final class Settings {
  private static final ClassValue<List<Setting>> DECLARED =
      new ClassValue<>() {
        @Override
        protected List<Setting> computeValue(Class<?> type) {
          return Arrays.stream(type.getRecordComponents()).map(Setting::new).toList();
        }
      };

  private Settings() {}

  public static List<Setting> of(Class<? extends Record> type) {
    return DECLARED.get(type);
  }

  /** A record of default values. A type that has a public constant of itself defaults to that. */
  public static <R extends Record> R defaults(Class<R> type) {
    for (Field constant : type.getFields()) {
      if (constant.getType() == type) {
        try {
          return type.cast(constant.get(null));
        } catch (IllegalAccessException e) {
          throw new LinkageError("cannot read " + constant, e);
        }
      }
    }
    return build(type, Setting::defaultValue);
  }

  public static <R extends Record> R build(
      Class<R> type, Function<Setting, @Nullable Object> values) {
    List<Setting> settings = of(type);
    try {
      return type.getDeclaredConstructor(
              settings.stream().map(Setting::type).toArray(Class<?>[]::new))
          .newInstance(settings.stream().map(values).toArray());
    } catch (InvocationTargetException e) {
      throw new IllegalArgumentException(
          Objects.requireNonNullElse(e.getCause(), e).getMessage(), e);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("cannot build " + type, e);
    }
  }

  /** A copy with one value changed. The path is a name, or names with dots: "limits.maxPools". */
  @SuppressWarnings("unchecked")
  public static <R extends Record> R with(R original, String path, @Nullable Object value) {
    String[] names = path.split("\\.", 2);
    Class<R> type = (Class<R>) original.getClass();
    Setting changed =
        of(type).stream()
            .filter(setting -> setting.name().equals(names[0]))
            .findAny()
            .orElseThrow(() -> new IllegalArgumentException("no setting " + path + " in " + type));
    Object replacement =
        names.length == 1 ? value : with(partOf(original, changed), names[1], value);
    return build(type, setting -> setting == changed ? replacement : setting.in(original));
  }

  /** The record that a setting holds, or its defaults if it is optional and absent. */
  public static Record partOf(Record owner, Setting part) {
    return part.in(owner) instanceof Record present
        ? present
        : defaults(part.type().asSubclass(Record.class));
  }

  /** One sentence for each value, at any depth, that is missing or out of its range. */
  public static List<String> problems(Record settings) {
    var problems = new ArrayList<String>();
    check("", settings, problems);
    return problems;
  }

  private static void check(String path, @Nullable Object value, List<String> problems) {
    switch (value) {
      case Record owner -> {
        for (Setting setting : of(owner.getClass())) {
          String name = path.isEmpty() ? setting.name() : path + "." + setting.name();
          Object part = setting.in(owner);
          setting.problem(part).ifPresent(problem -> problems.add(name + " " + problem));
          if (part != null) {
            check(name, part, problems);
          }
        }
      }
      case List<?> list -> {
        for (int i = 0; i < list.size(); i++) {
          check(path + "[" + i + "]", list.get(i), problems);
        }
      }
      case Map<?, ?> map ->
          map.forEach((key, part) -> check(path + "[" + key + "]", part, problems));
      case null -> problems.add(path + " is required");
      default -> {}
    }
  }
}
