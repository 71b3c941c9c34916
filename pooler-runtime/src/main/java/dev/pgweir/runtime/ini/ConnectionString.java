package dev.pgweir.runtime.ini;

import dev.pgweir.api.control.Database;
import dev.pgweir.api.control.Fleet;
import dev.pgweir.api.control.Peer;
import dev.pgweir.api.settings.Host;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.api.settings.TextLine;
import dev.pgweir.api.settings.UserOverrides;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The {@code key=value} pairs on a line of [databases], [users] or [peers]. */
final class ConnectionString {
  private static final Pattern PAIR =
      Pattern.compile(
          "(\\w++)\\h*+=(\\h*+)('(?:[^']++|'')*+'(?!\\H)|\"[^\"]*+\"(?!\\H)|[^'\\h]\\H*+)\\h*+");
  private static final Pattern LOOKS_LIKE_PAIR = Pattern.compile("[a-zA-Z_]++=.*");
  private static final Pattern HOST =
      Pattern.compile(
          "[/@].*|[\\p{L}\\p{N}_.-]++|[\\p{XDigit}.]*+(?::[\\p{XDigit}.]*+){2,8}(?:%\\S++)?");
  private static final Database NO_DATABASE = Settings.defaults(Database.class);
  private static final UserOverrides NO_USER = Settings.defaults(UserOverrides.class);

  private final Map<String, String> pairs = new LinkedHashMap<>();

  /** No complaint repeats the text, as it may hold a password. */
  ConnectionString(String line) {
    String text = Values.unquote(line);
    Matcher pair = PAIR.matcher(text);
    String last = "";
    for (int at = 0;
        at < text.length() && !TextLine.isComment(text.substring(at, at + 1));
        at = pair.end()) {
      if (!pair.region(at, text.length()).lookingAt()) {
        throw new ConfigException(
            "expected key=value"
                + (last.isEmpty() ? "" : " after " + last)
                + "; a value that is empty or has spaces goes in single quotes, and URLs are not read");
      }
      String key = pair.group(1).toLowerCase(Locale.ROOT);
      String value = pair.group(3);
      if (last.equals("password")
          && !IniKey.DATABASE.containsKey(key)
          && !List.of("host", "port", "reserve_pool", "application_name").contains(key)) {
        throw new ConfigException(
            "unknown parameter after password; a password that has spaces goes in single quotes");
      }
      if (!pair.group(2).isEmpty() && LOOKS_LIKE_PAIR.matcher(value).matches()) {
        throw new ConfigException(key + " has no value; leave it out, or write " + key + "=''");
      }
      // To PgBouncer a double quote is an ordinary character, and a password may well have one.
      boolean literal = key.equals("password") && !value.startsWith("'");
      pairs.put(
          key.equals("reserve_pool") ? "reserve_pool_size" : key,
          literal ? value : Values.unquote(value));
      last = key;
    }
  }

  /** Without a host, PostgreSQL's Unix socket is looked for beside the pooler's own. */
  Database database(String socketDirectory, Consumer<String> notes) {
    List<Host> hosts = hosts(socketDirectory, 5432);
    if (pairs.remove("application_name") != null) {
      notes.accept("application_name has no effect here: each server shows its client's");
    }
    return fill(
        Settings.with(NO_DATABASE, "hosts", hosts), IniKey.DATABASE, List.of("host", "port"));
  }

  UserOverrides user() {
    return fill(NO_USER, IniKey.USER, List.of());
  }

  Peer peer(String id, Consumer<String> notes) {
    List<Host> hosts = hosts("", 6432);
    if (hosts.size() > 1) {
      throw new ConfigException("a peer has one host");
    }
    if (pairs.remove("pool_size") != null) {
      notes.accept("a peer's pool_size has no effect here: all cancel requests share one limit");
    }
    Host host = fill(hosts.getFirst(), Map.of(), List.of("host", "port"));
    return new Peer(
        Values.whole("a peer's id", id, 1, Fleet.MAX_PEER_ID), host.host(), host.port());
  }

  private List<Host> hosts(String defaultHost, int defaultPort) {
    List<String> names = Values.list(pairs.getOrDefault("host", defaultHost));
    List<String> ports = Values.list(pairs.getOrDefault("port", String.valueOf(defaultPort)));
    pairs.remove("host");
    pairs.remove("port");
    if (names.isEmpty()) {
      throw new ConfigException("a host is needed");
    }
    if (ports.size() != 1 && ports.size() != names.size()) {
      throw new ConfigException(
          "there are "
              + ports.size()
              + " ports for "
              + names.size()
              + " hosts; give one port, or one for each host");
    }
    return IntStream.range(0, names.size())
        .mapToObj(i ->
            new Host(
                host(names.get(i)), Values.whole("port", ports.get(i % ports.size()), 1, 65535)))
        .toList();
  }

  private static String host(String name) {
    String bare =
        name.startsWith("[") && name.endsWith("]") ? name.substring(1, name.length() - 1) : name;
    if (!HOST.matcher(bare).matches()) {
      throw new ConfigException(
          "host must be a name, an IP address or a socket directory; the port goes in port=, and parameters are separated by spaces");
    }
    return bare;
  }

  private <R extends Record> R fill(
      R start, Map<String, IniKey> keys, Collection<String> alsoValid) {
    R filled = start;
    for (var pair : pairs.entrySet()) {
      IniKey key = keys.get(pair.getKey());
      if (key == null) {
        throw new ConfigException(
            Spelling.unknown(
                "parameter",
                pair.getKey(),
                Stream.concat(keys.keySet().stream(), alsoValid.stream()).toList()));
      }
      filled = key.set(filled, pair.getValue());
    }
    return filled;
  }
}
