package dev.pgweir.runtime.cli;

import static java.util.stream.Collectors.joining;

import dev.pgweir.api.control.Auth;
import dev.pgweir.api.control.Database;
import dev.pgweir.api.control.Monitor;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.AuthType;
import dev.pgweir.api.settings.Host;
import dev.pgweir.api.settings.Setting;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.api.settings.UserList;
import dev.pgweir.runtime.auth.Method;
import dev.pgweir.runtime.auth.Options;
import dev.pgweir.runtime.ini.IniConfig;
import dev.pgweir.runtime.ini.IniKey;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The ConnectionPooler and Secrets that match an ini file, with notes on what does not match. The
 * resource has the same settings records, so only values that differ from their defaults are
 * written.
 */
final class Manifest {
  private static final Pattern LOCAL = Pattern.compile("(?i)[/@].*|localhost|127\\.[\\d.]+|::1");

  private final IniConfig ini;
  private final PoolerConfig config;
  private final String name;
  private final String localHost;
  private final List<Map<String, Object>> documents = new ArrayList<>();
  private final Set<String> notes = new LinkedHashSet<>();

  /**
   * {@code localHost} stands in for the hosts that only make sense beside PostgreSQL, unless empty.
   */
  Manifest(IniConfig ini, String name, String localHost) {
    if (!name.matches("[a-z]([a-z0-9-]{0,48}[a-z0-9])?")) {
      throw new IllegalArgumentException(
          "--name must be at most 50 lower-case letters, digits and hyphens, starting with a letter");
    }
    if (!localHost.matches("[\\w.-]*|[\\p{XDigit}.]*:[\\p{XDigit}.]*:[\\p{XDigit}:.]*")) {
      throw new IllegalArgumentException(
          "--host must be one DNS name or IP address, without a port");
    }
    if (ini.config().databases().isEmpty()) {
      throw new IllegalArgumentException(
          ini.file() + " has no [databases], so there is no PostgreSQL to point at");
    }
    this.ini = ini;
    this.config = ini.config();
    this.name = name;
    this.localHost = localHost;
    notes.addAll(ini.notes());
    Map<String, Object> spec = spec();
    documents.add(
        fields(
            "apiVersion",
            "pgweir.dev/v1alpha1",
            "kind",
            "ConnectionPooler",
            "metadata",
            fields("name", name),
            "spec",
            spec));
    noteWhatIsLeft();
    noteTotals();
  }

  String yaml() {
    return documents.stream().map(Yaml::of).collect(joining("---\n"));
  }

  List<String> notes() {
    return List.copyOf(notes);
  }

  private Map<String, Object> spec() {
    Database fallback = config.databases().get(PoolerConfig.FALLBACK);
    List<Host> hosts =
        (fallback != null ? fallback : config.databases().values().iterator().next()).hosts();
    var databases = new LinkedHashMap<String, Object>();
    config
        .databases()
        .forEach((entry, database) ->
            databases.put(entry, database(database, hosts, databases.size() + 1)));
    databases.remove(PoolerConfig.FALLBACK, Map.of());
    var users = new LinkedHashMap<String, Object>();
    config.users().forEach((user, overrides) -> users.put(user, changed(overrides)));
    return fields(
        "replicas", 1,
        "poolMode", config.poolMode(),
        "postgres", postgres(hosts),
        "auth", auth(config.auth()),
        "tls",
            merge(
                changed(config.clientTls().settings()),
                fields(
                    "certificateSecret",
                        secret(
                            "tls",
                            "tls.crt",
                            config.clientTls().cert(),
                            "tls.key",
                            config.clientTls().key()),
                    "caSecret", secret("client-ca", "ca.crt", config.clientTls().ca()))),
        "limits", changed(config.limits()),
        "timeouts", changed(config.timeouts()),
        "pooling", changed(config.pooling()),
        "network", changed(config.network()),
        "logging", changed(config.logging()),
        "onlyListedDatabases", fallback == null ? true : null,
        "databases", databases,
        "users", users);
  }

  private Map<String, Object> postgres(List<Host> hosts) {
    Monitor monitor = config.monitor();
    double interval =
        config.databases().values().stream()
            .mapToDouble(d -> d.routing().healthCheckInterval())
            .min()
            .orElseThrow();
    if (config.databases().values().stream()
        .anyMatch(d -> d.routing().healthCheckInterval() != interval)) {
      notes.add(
          "The resource has one healthCheckInterval for all databases, and the shortest was taken.");
    }
    return fields(
        "hosts",
        hosts(hosts),
        "healthCheckInterval",
        Objects.requireNonNull(IniKey.DATABASE.get("health_check_interval"))
                .defaultText()
                .equals(Setting.spell(interval))
            ? null
            : interval,
        "monitor",
        monitor == null
            ? null
            : fields(
                "secret",
                    secret(
                        "monitor",
                        "username",
                        monitor.user(),
                        "password",
                        monitor.password().isEmpty()
                            ? config.auth().users().get(monitor.user())
                            : monitor.password()),
                "database", monitor.database()),
        "tls",
        merge(
            changed(config.serverTls().settings()),
            fields(
                "certificateSecret",
                    secret(
                        "postgres-tls",
                        "tls.crt",
                        config.serverTls().cert(),
                        "tls.key",
                        config.serverTls().key()),
                "caSecret", secret("postgres-ca", "ca.crt", config.serverTls().ca()))));
  }

  private Map<String, Object> database(Database database, List<Host> commonHosts, int number) {
    boolean ownPassword = !database.user().isEmpty() && !database.password().isEmpty();
    Map<String, Object> routing = changed(database.routing());
    routing.remove("healthCheckInterval");
    return merge(
        fields(
            "dbname", database.dbname(),
            "hosts", database.hosts().equals(commonHosts) ? null : hosts(database.hosts()),
            "user", ownPassword ? null : database.user(),
            "userSecret",
                ownPassword
                    ? secret(
                        "db-" + number,
                        "username",
                        database.user(),
                        "password",
                        database.password())
                    : null,
            "authUser", database.authUser(),
            "authQuery", database.authQuery(),
            "authDbname", database.authDbname()),
        merge(routing, changed(database.overrides())));
  }

  private List<Map<String, Object>> hosts(List<Host> hosts) {
    return hosts.stream()
        .map(host -> fields("host", reachable(host.host()), "port", host.port()))
        .distinct()
        .toList();
  }

  private String reachable(String host) {
    if (!LOCAL.matcher(host).matches()) {
      return host;
    } else if (!localHost.isEmpty()) {
      return localHost;
    }
    notes.add(
        "Not carried over: host "
            + host
            + " would be the pod itself. Give PostgreSQL's address with --host.");
    return host.startsWith("/") || host.startsWith("@") ? "localhost" : host;
  }

  private Map<String, Object> auth(Auth auth) {
    Map<String, Object> settings = changed(auth.settings());
    AuthType type = auth.settings().authType();
    if (type == AuthType.PAM) {
      settings.put("authType", AuthType.DELEGATE);
      notes.add(
          "Not carried over: a pod has no PAM. authType is delegate, so PostgreSQL checks each password.");
    }
    if (!auth.hbaFiles().isEmpty()) {
      notes.add(
          "Not carried over: the @files of the hba rules. Write their names into spec.auth.hba.");
    }
    if (auth.hba().contains("ldapbindpasswd")) {
      notes.add(
          "spec.auth.hba holds an LDAP password, which all who can read the resource will see.");
    }
    // The API server wants a source of users for most methods, even where each database has its
    // own.
    String users =
        secret(
            "users",
            "userlist.txt",
            auth.users().isEmpty() ? "; no users\n" : UserList.format(auth.users()));
    return merge(
        settings,
        fields(
            "userSecrets", List.of(Objects.requireNonNull(users)),
            "hba", auth.hba(),
            "ident", auth.ident(),
            "ldap", auth.ldapOptions().isEmpty() ? null : ldap(auth),
            "oauth",
                merge(
                    changed(auth.oauth()),
                    fields("jwksSecret", secret("jwks", "jwks.json", auth.oauthJwks()))),
            "keytabSecret",
                auth.keytab().isEmpty()
                    ? null
                    : secret("keytab", "data", fields("keytab", auth.keytab()))));
  }

  private Map<String, Object> ldap(Auth auth) {
    Map<String, String> options =
        Options.parse("auth_ldap_options", Method.LDAP, auth.ldapOptions()).values();
    String[] servers = options.getOrDefault("ldapserver", "").strip().split("\\s+", 2);
    if (servers.length > 1) {
      notes.add("Not carried over: each ldapserver after the first.");
    }
    String url = options.getOrDefault("ldapscheme", "ldap") + "://" + servers[0];
    if (options.containsKey("ldapport")) {
      url += ":" + options.get("ldapport");
    }
    if (options.containsKey("ldapbasedn")) {
      url +=
          "/"
              + urlPart(options, "ldapbasedn")
              + "?"
              + urlPart(options, "ldapsearchattribute")
              + "?sub";
      url +=
          options.containsKey("ldapsearchfilter") ? "?" + urlPart(options, "ldapsearchfilter") : "";
    }
    return fields(
        "url", options.getOrDefault("ldapurl", url),
        "prefix", options.get("ldapprefix"),
        "suffix", options.get("ldapsuffix"),
        "bindDn", options.get("ldapbinddn"),
        "startTls", "1".equals(options.get("ldaptls")) ? true : null,
        "bindPasswordSecret", secret("ldap", "password", options.get("ldapbindpasswd")),
        "caSecret", secret("ldap-ca", "ca.crt", auth.ldapCa()));
  }

  private static String urlPart(Map<String, String> options, String option) {
    return options
        .getOrDefault(option, "")
        .replace("%", "%25")
        .replace("?", "%3F")
        .replace(" ", "%20");
  }

  /** Adds a Secret with these keys and values and returns its name, unless all values are empty. */
  private @Nullable String secret(String suffix, @Nullable String... keysAndValues) {
    Map<String, Object> data = fields((Object[]) keysAndValues);
    return data.isEmpty() ? null : secret(suffix, "stringData", data);
  }

  private String secret(String suffix, String field, Map<String, Object> data) {
    String secretName = name + "-imported-" + suffix;
    Map<String, Object> metadata =
        fields("name", secretName, "labels", fields("pgweir.dev/pooler-secret", "true"));
    documents.add(fields("apiVersion", "v1", "kind", "Secret", "metadata", metadata, field, data));
    return secretName;
  }

  private void noteWhatIsLeft() {
    Stream<String> ofProcess =
        IniKey.GLOBAL.values().stream()
            .filter(key -> key.path().startsWith("listening.") || key.path().startsWith("fleet."))
            .map(IniKey::name)
            .filter(ini::gives);
    String left =
        Stream.concat(ofProcess, config.fleet().peers().stream().limit(1).map(_ -> "[peers]"))
            .collect(joining(", "));
    if (!left.isEmpty()) {
      notes.add("Not carried over, as the operator decides them: " + left + ".");
    }
    notes.add("Clients connect to the Service " + name + ", port 5432.");
  }

  private void noteTotals() {
    var totals = new ArrayList<String>();
    addTotal(totals, "max_db_connections", config.limits().maxDbConnections());
    addTotal(totals, "max_user_connections", config.limits().maxUserConnections());
    config
        .databases()
        .forEach((entry, database) ->
            addTotal(
                totals, "max_db_connections of " + entry, database.overrides().maxDbConnections()));
    config
        .users()
        .forEach((user, overrides) ->
            addTotal(totals, "max_user_connections of " + user, overrides.maxUserConnections()));
    if (!totals.isEmpty()) {
      notes.add(
          "These become totals over all pods: "
              + String.join(", ", totals)
              + ". If you ran several PgBouncers, multiply them. Every other limit applies in each pod.");
    }
  }

  private static void addTotal(List<String> totals, String what, @Nullable Integer limit) {
    if (limit != null && limit > 0) {
      totals.add(what + " = " + limit);
    }
  }

  private static Map<String, Object> changed(Record settings) {
    var changed = new LinkedHashMap<String, Object>();
    for (Setting setting : Settings.of(settings.getClass())) {
      Object value = setting.in(settings);
      if (value != null && !value.equals(setting.defaultValue())) {
        changed.put(setting.name(), value);
      }
    }
    return changed;
  }

  /** A map of alternating keys and values, without those that are null or empty. */
  private static Map<String, Object> fields(@Nullable Object... keysAndValues) {
    var fields = new LinkedHashMap<String, Object>();
    for (int i = 0; i < keysAndValues.length; i += 2) {
      Object value = keysAndValues[i + 1];
      if (value != null && !value.equals("") && !value.equals(Map.of())) {
        fields.put(String.valueOf(keysAndValues[i]), value);
      }
    }
    return fields;
  }

  private static Map<String, Object> merge(Map<String, Object> first, Map<String, Object> second) {
    first.putAll(second);
    return first;
  }
}
