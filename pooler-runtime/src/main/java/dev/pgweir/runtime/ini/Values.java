package dev.pgweir.runtime.ini;

import static java.util.stream.Collectors.joining;

import dev.pgweir.api.settings.Setting;
import dev.pgweir.api.settings.TextLine;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** How values are written in an ini file. */
final class Values {
  /** Text in single or double quotes, in which that quote is doubled. */
  static final String QUOTED = "'(?:[^']++|'')*+'|\"(?:[^\"]++|\"\")*+\"";

  private static final Pattern ONLY_QUOTED = Pattern.compile("(" + QUOTED + ")\\h*+(?:[;#].*)?");
  private static final Pattern COMMENT = Pattern.compile("(?<!\\H)[;#]");
  private static final Pattern ITEM = Pattern.compile(QUOTED + "|[^,\\h][^,]*+");
  private static final Pattern WHOLE = Pattern.compile("[-+]?\\d{1,18}");
  private static final Pattern DECIMAL =
      Pattern.compile("[-+]?(?:\\d++\\.?\\d*+|\\.\\d++)(?:[eE][-+]?\\d++)?");

  private Values() {}

  /** The inside of a value that is all one quoted string, and any other value as it stands. */
  static String unquote(String text) {
    Matcher quoted = ONLY_QUOTED.matcher(text);
    if (!quoted.matches()) {
      return text;
    }
    String quote = text.substring(0, 1);
    return text.substring(1, quoted.end(1) - 1).replace(quote + quote, quote);
  }

  /** A value without its quotes, and without a comment after it. */
  static String word(String text) {
    return ONLY_QUOTED.matcher(text).matches()
        ? unquote(text)
        : TextLine.trim(COMMENT.split(text, 2)[0]);
  }

  static List<String> list(String text) {
    var items = new ArrayList<String>();
    for (Matcher item = ITEM.matcher(text); item.find(); ) {
      items.add(unquote(TextLine.trim(item.group())));
    }
    return List.copyOf(items);
  }

  /** Reads a value of a setting's type, and checks its range. */
  static @Nullable Object parse(String name, Setting setting, String text) {
    Class<?> type = setting.type();
    Object value;
    if (type == String.class) {
      value = text;
    } else if (type == List.class) {
      value = list(text);
    } else if (setting.isOptional() && text.equals("-1")) {
      return null; // PgBouncer's own mark for "inherit"
    } else if (type == boolean.class) {
      value = flag(name, text);
    } else if (type.isEnum()) {
      value = choice(name, setting, text);
    } else if (type == double.class || type == Double.class) {
      value =
          Double.valueOf(matching(DECIMAL, name, text, "a number of seconds, such as 30 or 0.5"));
    } else {
      value = Long.valueOf(matching(WHOLE, name, text, "a whole number, in digits only"));
    }
    String problem = setting.problem(value).orElse(null);
    if (problem != null) {
      throw new ConfigException(name + " " + problem);
    }
    return value instanceof Long whole
        ? (Object) Math.clamp(whole, Integer.MIN_VALUE, Integer.MAX_VALUE)
        : value;
  }

  static int whole(String name, String text, int min, int max) {
    long value = WHOLE.matcher(text).matches() ? Long.parseLong(text) : Long.MIN_VALUE;
    if (value < min || value > max) {
      throw expected(name, text, "a whole number from " + min + " to " + max);
    }
    return (int) value;
  }

  /** The value as PgBouncer would show it. */
  static String format(@Nullable Object value) {
    return switch (value) {
      case null -> "";
      case Boolean flag -> flag ? "1" : "0";
      case List<?> items -> items.stream().map(String::valueOf).collect(joining(","));
      default -> Setting.spell(value);
    };
  }

  private static boolean flag(String name, String text) {
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "1", "on", "yes", "true" -> true;
      case "0", "off", "no", "false" -> false;
      default -> throw expected(name, text, "1 or 0");
    };
  }

  private static Object choice(String name, Setting setting, String text) {
    // libpq has these two further names for the same hosts.
    String wanted =
        text.equalsIgnoreCase("read-write")
            ? "primary"
            : text.equalsIgnoreCase("read-only") ? "standby" : text;
    for (Object choice : setting.choices()) {
      if (Setting.spell(choice).equalsIgnoreCase(wanted)) {
        return choice;
      }
    }
    throw expected(
        name,
        text,
        "one of " + setting.choices().stream().map(Setting::spell).collect(joining(", ")));
  }

  private static String matching(Pattern form, String name, String text, String expectation) {
    if (!form.matcher(text).matches()) {
      throw expected(name, text, expectation);
    }
    return text;
  }

  private static ConfigException expected(String name, String text, String expectation) {
    // What follows an equals sign belongs to another parameter, which may be a password.
    String shown = text.replaceFirst("(?s)=.*", "=...");
    return new ConfigException(name + " must be " + expectation + ", not \"" + shown + "\"");
  }
}
