package dev.pgweir.runtime.auth;

import dev.pgweir.runtime.auth.Line.Token;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The name=value options of an hba rule. Reading a bad one throws IllegalArgumentException. */
public record Options(Map<String, String> values) {
  public static final Options NONE = new Options(Map.of());

  /** Reads options that stand alone, as in auth_ldap_options. */
  public static Options parse(String source, Method method, String text) {
    return of(method, Line.split(source, text).stream().flatMap(l -> l.from(0).stream()).toList());
  }

  static Options of(Method method, List<Token> words) {
    var values = new HashMap<String, String>();
    for (Token word : words) {
      int equals = word.text().indexOf('=');
      if (equals < 0) {
        // The word is not shown: it may be the rest of a password that needed quotes.
        throw new IllegalArgumentException(
            "an option is not of the form name=value; quote values that hold spaces or commas");
      }
      String name = word.text().substring(0, equals).toLowerCase(Locale.ROOT);
      if (!method.takes(name)) {
        throw new IllegalArgumentException(
            "the method %s has no option \"%s\"".formatted(method, name));
      }
      values.put(name, word.text().substring(equals + 1));
    }
    return new Options(Map.copyOf(values));
  }

  /** The value, or "". */
  public String get(String name) {
    return get(name, "");
  }

  public String get(String name, String otherwise) {
    return values.getOrDefault(name, otherwise);
  }

  /** The value as it is spelled among {@code choices}, or "". */
  public String choice(String name, String... choices) {
    String value = get(name);
    for (String choice : choices) {
      if (choice.equalsIgnoreCase(value)) {
        return choice;
      }
    }
    if (value.isEmpty()) {
      return "";
    }
    throw new IllegalArgumentException(name + " must be " + String.join(" or ", choices));
  }

  @Override
  public String toString() {
    return values.keySet().toString();
  }
}
