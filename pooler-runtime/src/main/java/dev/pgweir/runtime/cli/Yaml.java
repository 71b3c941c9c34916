package dev.pgweir.runtime.cli;

import dev.pgweir.api.settings.Setting;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** Writes maps, lists and plain values as YAML, quoting each string that could be misread. */
final class Yaml {
  private static final Pattern PLAIN =
      Pattern.compile("(?i)(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z][\\w./-]*");
  private static final Pattern BLOCK = Pattern.compile("[!-~][\\n\\t -~]*[!-~]\\n");

  private Yaml() {}

  static String of(Map<String, ?> document) {
    return map(document, "");
  }

  private static String map(Map<?, ?> map, String indent) {
    var text = new StringBuilder();
    map.forEach((key, value) ->
        text.append(indent).append(scalar(key)).append(':').append(value(value, indent + "  ")));
    return text.toString();
  }

  /** What follows a key's colon, with any further lines at this indent. */
  private static String value(Object value, String indent) {
    return switch (value) {
      case Map<?, ?> map -> map.isEmpty() ? " {}\n" : "\n" + map(map, indent);
      case List<?> list when list.isEmpty() -> " []\n";
      case List<?> list -> {
        var text = new StringBuilder("\n");
        for (Object item : list) {
          text.append(indent).append("- ").append(value(item, indent + "  ").stripLeading());
        }
        yield text.toString();
      }
      case String lines when BLOCK.matcher(lines).matches() ->
          " |\n" + lines.indent(indent.length());
      default -> " " + scalar(value) + "\n";
    };
  }

  private static String scalar(Object value) {
    String text = Setting.spell(value);
    if (value instanceof Number || value instanceof Boolean || PLAIN.matcher(text).matches()) {
      return text;
    }
    var quoted = new StringBuilder("\"");
    text.codePoints()
        .forEach(c -> {
          if (c == '"' || c == '\\') {
            quoted.append('\\').appendCodePoint(c);
          } else if (c == '\n') {
            quoted.append("\\n");
          } else if ((c >= ' ' && c <= '~') || Character.isLetterOrDigit(c)) {
            quoted.appendCodePoint(c);
          } else {
            quoted.append("\\U").append(HexFormat.of().toHexDigits(c));
          }
        });
    return quoted.append('"').toString();
  }
}
