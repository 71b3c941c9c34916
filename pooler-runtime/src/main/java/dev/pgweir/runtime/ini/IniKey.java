package dev.pgweir.runtime.ini;

import dev.pgweir.api.control.Database;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.Ini;
import dev.pgweir.api.settings.Setting;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.api.settings.UserOverrides;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A key of the ini file, and the setting that it stands for.
 *
 * @param steps the settings that lead from the outermost record to this one, which is last
 */
public record IniKey(String name, List<Setting> steps) {
  /** The keys of [pgbouncer]. */
  public static final Map<String, IniKey> GLOBAL = keysOf(PoolerConfig.class);

  /** The parameters of a line in [databases], besides host and port. */
  public static final Map<String, IniKey> DATABASE = keysOf(Database.class);

  /** The parameters of a line in [users]. */
  public static final Map<String, IniKey> USER = keysOf(UserOverrides.class);

  /** The keys of PgBouncer's that are accepted and have no effect, with the reason. */
  public static final Map<String, String> IGNORED =
      Map.ofEntries(
          Map.entry("client_tls_dheparams", "key exchange is by elliptic curves only"),
          Map.entry("conffile", "the file is the one on the command line"),
          Map.entry("dns_zone_check_period", "names are looked up again after dns_max_ttl"),
          Map.entry("job_name", "it names a Windows service"),
          Map.entry("pkt_buf", "buffers size themselves"),
          Map.entry("resolv_conf", "names are looked up by the system's resolver"),
          Map.entry("sbuf_loopcnt", "connections take turns without it"),
          Map.entry("service_name", "it names a Windows service"),
          Map.entry("suspend_timeout", "SUSPEND waits for transactions to end, as PAUSE does"),
          Map.entry("tcp_defer_accept", "connections are accepted at once"),
          Map.entry("track_extra_parameters", "every parameter follows its client"));

  public Setting setting() {
    return steps.getLast();
  }

  /** The names of the steps, with dots. */
  public String path() {
    return steps.stream().map(Setting::name).collect(Collectors.joining("."));
  }

  public @Nullable Object in(Record outermost) {
    Record owner = outermost;
    for (Setting step : steps.subList(0, steps.size() - 1)) {
      owner = Settings.partOf(owner, step);
    }
    return setting().in(owner);
  }

  /** The default, as it would be written in the file. */
  public String defaultText() {
    return setting().isFile() ? "" : Values.format(setting().defaultValue());
  }

  /** The value, as it would be written in the file. That of a secret or a file is never shown. */
  public String textIn(Record outermost) {
    String text = Values.format(in(outermost));
    boolean empty = text.isEmpty() || text.equals("{}");
    return setting().isSecret() || setting().isFile() ? (empty ? "" : "********") : text;
  }

  /** Whether the value is SQL or other text in which ; and # do not start a comment. */
  boolean isFreeText() {
    return setting().isSecret() || name.endsWith("_query") || name.endsWith("_message");
  }

  <R extends Record> R set(R outermost, String text) {
    return Settings.with(outermost, path(), Values.parse(name, setting(), text));
  }

  private static Map<String, IniKey> keysOf(Class<? extends Record> type) {
    var keys = new LinkedHashMap<String, IniKey>();
    collect(type, "", List.of(), keys);
    return Collections.unmodifiableMap(keys);
  }

  private static void collect(
      Class<? extends Record> type, String prefix, List<Setting> outer, Map<String, IniKey> keys) {
    for (Setting setting : Settings.of(type)) {
      if (setting.iniName().equals(Ini.NONE)) {
        continue;
      }
      List<Setting> steps = Stream.concat(outer.stream(), Stream.of(setting)).toList();
      if (setting.type().isRecord()) {
        collect(
            setting.type().asSubclass(Record.class),
            setting.givenIniName().orElse(prefix),
            steps,
            keys);
      } else {
        String name = setting.givenIniName().orElse(prefix + setting.iniName());
        if (keys.put(name, new IniKey(name, steps)) != null) {
          throw new LinkageError("two settings are named " + name);
        }
      }
    }
  }
}
