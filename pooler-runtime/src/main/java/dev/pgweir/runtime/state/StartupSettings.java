package dev.pgweir.runtime.state;

import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/**
 * What a startup packet asks for.
 *
 * @param settings by lower-case name, in the order in which PostgreSQL would make them, with one
 *     character a byte
 * @param packet the parameters to open a server with, should the client need its own
 * @param needsOwnServer whether something was asked for that SET cannot give
 * @param replication {@code none}, {@code logical} or {@code physical}
 */
public record StartupSettings(
    Map<String, String> settings,
    Map<String, String> packet,
    boolean needsOwnServer,
    String replication) {

  /** Settings that SET accepts, but not with the effect that they have in a startup packet. */
  private static final Set<String> UNREPLAYABLE =
      Set.of(
          "temp_buffers",
          "idle_session_timeout",
          "local_preload_libraries",
          "session_preload_libraries",
          "seed",
          "session_authorization",
          "transaction_isolation",
          "transaction_read_only",
          "transaction_deferrable");

  private static final Set<String> FALSE = Set.of("false", "off", "no", "0", "f", "n");

  /** Reads a packet's parameters, leaving out those named in {@code ignored}. */
  public static StartupSettings of(Map<String, String> parameters, Collection<String> ignored) {
    var packet = new LinkedHashMap<>(parameters);
    packet.keySet().removeIf(name -> isAmong(name, ignored));
    String wanted = packet.getOrDefault("replication", "off").toLowerCase(Locale.ROOT);
    String replication =
        FALSE.contains(wanted) ? "none" : wanted.equals("database") ? "logical" : "physical";

    var settings = new LinkedHashMap<String, String>();
    boolean understood = readOptions(packet.getOrDefault("options", ""), settings);
    settings.keySet().removeIf(name -> isAmong(name, ignored));
    packet.forEach((name, value) -> {
      if (!name.equals("options") && !name.equals("replication")) {
        put(settings, name, value);
      }
    });
    boolean own =
        !understood
            || !replication.equals("none")
            || settings.size() > SettingsProbe.MAX_SETTINGS
            || settings.keySet().stream().anyMatch(UNREPLAYABLE::contains);
    return new StartupSettings(settings, packet, own, replication);
  }

  public boolean replicates() {
    return !replication.equals("none");
  }

  private static boolean isAmong(String name, Collection<String> names) {
    return names.stream().anyMatch(name::equalsIgnoreCase);
  }

  /**
   * Returns false if there is a switch other than {@code -c name=value} or {@code --name=value}.
   */
  private static boolean readOptions(String options, Map<String, String> settings) {
    for (var words = split(options).iterator(); words.hasNext(); ) {
      String word = words.next();
      String assignment;
      if (word.equals("-c") && words.hasNext()) {
        assignment = words.next();
      } else if (word.startsWith("-c") || word.startsWith("--")) {
        assignment = word.substring(2);
      } else {
        return false;
      }
      int equals = assignment.indexOf('=');
      if (equals < 1) {
        return false;
      }
      String name = assignment.substring(0, equals).replace('-', '_');
      put(settings, name, assignment.substring(equals + 1));
    }
    return true;
  }

  private static void put(Map<String, String> settings, String name, String value) {
    settings.put(name.toLowerCase(Locale.ROOT), SqlText.bytesOf(value));
  }

  /** Splits at white space, where a backslash escapes the next character. */
  private static List<String> split(String options) {
    var words = new ArrayList<String>();
    var word = new StringBuilder();
    for (int i = 0; i <= options.length(); i++) {
      char c = i < options.length() ? options.charAt(i) : ' ';
      if (c == '\\') {
        if (i + 1 < options.length()) {
          word.append(options.charAt(++i));
        }
      } else if (" \t\n\r\f\u000b".indexOf(c) < 0) {
        word.append(c);
      } else if (!word.isEmpty()) {
        words.add(word.toString());
        word.setLength(0);
      }
    }
    return words;
  }
}
