package dev.pgweir.api.settings;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** PgBouncer's userlist.txt: on each line a user name and its secret, both in double quotes. */
public final class UserList {
  private static final String QUOTED = "\"((?:[^\"]++|\"\")*+)\"";

  /** PgBouncer skips what stands between the two fields, and whatever follows them. */
  private static final Pattern ENTRY =
      Pattern.compile(QUOTED + "[^\"#;]*+" + QUOTED + "(?:$|[\\h,;#])");

  private UserList() {}

  /**
   * The secrets by user name. Where a name is repeated, its last line counts.
   *
   * @throws IllegalArgumentException naming the bad line, but none of its text
   */
  public static Map<String, String> parse(String content) {
    var users = new LinkedHashMap<String, String>();
    for (TextLine line : TextLine.of(content)) {
      Matcher entry = ENTRY.matcher(line.text());
      if (!entry.lookingAt()) {
        throw line.error(
            "expected \"user\" \"password\", each in straight double quotes, with any double quote inside them doubled");
      }
      users.put(entry.group(1).replace("\"\"", "\""), entry.group(2).replace("\"\"", "\""));
    }
    return Collections.unmodifiableMap(users);
  }

  /** The text that {@link #parse} reads back as these users. */
  public static String format(Map<String, String> users) {
    var text = new StringBuilder();
    users.forEach(
        (user, secret) -> text.append(quote(user)).append(' ').append(quote(secret)).append('\n'));
    return text.toString();
  }

  private static String quote(String field) {
    return '"' + field.replace("\"", "\"\"") + '"';
  }
}
