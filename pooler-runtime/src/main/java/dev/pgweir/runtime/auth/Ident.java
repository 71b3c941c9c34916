package dev.pgweir.runtime.auth;

import dev.pgweir.runtime.auth.Line.Token;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The maps of a pg_ident.conf, which say whom an outside identity may log in as. */
public final class Ident {
  private static final String SOURCE = "ident";

  private final Map<String, List<BiPredicate<String, String>>> maps = new HashMap<>();

  /** Throws IllegalArgumentException, with the line, for anything that it cannot honour. */
  public Ident(String text) {
    for (Line line : Line.split(SOURCE, text)) {
      line.within(SOURCE, () -> add(line));
    }
  }

  private void add(Line line) {
    String map = line.single(0, "map name").text();
    var entry = entry(line.single(1, "system user name"), line.single(2, "database user name"));
    if (line.fields().size() > 3) {
      throw new IllegalArgumentException("there are more than three fields");
    }
    maps.computeIfAbsent(map, _ -> new ArrayList<>()).add(entry);
  }

  private static BiPredicate<String, String> entry(Token system, Token database) {
    Predicate<String> allowed = Hba.userName(database);
    if (!system.text().startsWith("/")) {
      return (identity, user) -> identity.equals(system.text()) && allowed.test(user);
    }
    Pattern pattern = Hba.pattern(system);
    boolean substitutes = database.text().contains("\\1") && !database.text().startsWith("/");
    if (substitutes && pattern.matcher("").groupCount() == 0) {
      throw new IllegalArgumentException("\\1 is used, but the regular expression has no group");
    }
    return (identity, user) -> {
      Matcher match = pattern.matcher(identity);
      if (!match.find()) {
        return false;
      }
      return substitutes
          ? match.group(1) != null && database.text().replace("\\1", match.group(1)).equals(user)
          : allowed.test(user);
    };
  }

  /** Tests an identity and a user against the named map. Without a name they must be equal. */
  public BiPredicate<String, String> map(String name) {
    if (name.isEmpty()) {
      return String::equals;
    }
    var entries = maps.get(name);
    if (entries == null) {
      throw new IllegalArgumentException("there is no ident map named \"" + name + "\"");
    }
    return (identity, user) -> entries.stream().anyMatch(entry -> entry.test(identity, user));
  }
}
