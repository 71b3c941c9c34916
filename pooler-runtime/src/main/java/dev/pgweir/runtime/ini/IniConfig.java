package dev.pgweir.runtime.ini;

import static java.util.Collections.unmodifiableMap;

import dev.pgweir.api.control.Database;
import dev.pgweir.api.control.Peer;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.AuthType;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.api.settings.SslMode;
import dev.pgweir.api.settings.UserList;
import dev.pgweir.api.settings.UserOverrides;
import dev.pgweir.runtime.auth.Hba;
import dev.pgweir.runtime.auth.Ident;
import dev.pgweir.runtime.ini.Entry.Section;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * An ini file as it was read, with the files that it names. It does not change: reading again or
 * setting a key gives a new one. Every failure is a {@link ConfigException}.
 */
public final class IniConfig {
  private static final String HBA = "auth_hba_file";
  private static final String IDENT = "auth_ident_file";

  private final Path file;
  private final List<Entry> entries;
  private final Map<String, Entry> given = new LinkedHashMap<>();
  private final Map<IniKey, NamedFile> files = new LinkedHashMap<>();
  private final List<String> notes = new ArrayList<>();
  private PoolerConfig config = Settings.defaults(PoolerConfig.class);

  public static IniConfig read(Path file) {
    return of(file, new NamedFile(file).text());
  }

  /** Reads text as if it were the content of a file. */
  public static IniConfig of(Path file, String text) {
    return new IniConfig(file, IniSyntax.parse(file, text));
  }

  private IniConfig(Path file, List<Entry> entries) {
    this.file = file;
    this.entries = entries;
    in(Section.PGBOUNCER).forEach(this::readGlobal);
    given.forEach(this::readNamedFile);
    readDatabases();
    readUsers();
    readPeers();
    if (config.monitor() != null && config.monitor().user().isEmpty()) {
      throw new ConfigException(file + ": monitor_password and monitor_dbname need a monitor_user");
    }
    if (!gives("auth_type")
        && config.auth().users().values().stream()
            .anyMatch(secret -> secret.matches("md5\\p{XDigit}{32}"))) {
      notes.add(
          file
              + ": users with md5 hashes cannot log in until you set auth_type = md5, as the default here is scram-sha-256");
    }
  }

  public Path file() {
    return file;
  }

  public PoolerConfig config() {
    return config;
  }

  /** One line for each thing that was accepted and has no effect. */
  public List<String> notes() {
    return List.copyOf(notes);
  }

  /** Whether [pgbouncer] has this key. */
  public boolean gives(String key) {
    return given.containsKey(key);
  }

  /** A value of [pgbouncer] as it was written, or "". It is for file names and ignored keys. */
  public String written(String key) {
    Entry entry = given.get(key);
    return entry == null ? "" : Values.word(entry.value());
  }

  /** This file with one more line in [pgbouncer], as the console's SET adds. */
  public IniConfig with(String key, String value) {
    var added = new Entry("SET", file, Section.PGBOUNCER, key, value);
    // An earlier SET of the same key would otherwise pile up.
    Stream<Entry> kept =
        entries.stream().filter(e -> !(e.origin().equals(added.origin()) && e.key().equals(key)));
    return new IniConfig(file, Stream.concat(kept, Stream.of(added)).toList());
  }

  /** The files that take effect when they change. Rules wait for a reload, as in PostgreSQL. */
  public Map<IniKey, Path> watchedFiles() {
    var watched = new LinkedHashMap<IniKey, Path>();
    files.forEach((key, named) -> watched.put(key, named.path()));
    watched.keySet().removeIf(key -> key.name().equals(HBA) || key.name().equals(IDENT));
    return watched;
  }

  /** A configuration with what the file of one key holds now. */
  public static PoolerConfig withContent(PoolerConfig config, IniKey key, Path path) {
    var named = new NamedFile(path);
    Object content =
        switch (key.name()) {
          case "auth_file" -> named.parse(UserList::parse);
          case "krb_server_keyfile" -> Base64.getEncoder().encodeToString(named.bytes());
          default -> named.text();
        };
    PoolerConfig next = Settings.with(config, key.path(), content);
    return key.name().equals("auth_file") ? Settings.with(next, "auth.userFile", true) : next;
  }

  private Stream<Entry> in(Section section) {
    return entries.stream().filter(entry -> entry.section() == section);
  }

  private Consumer<String> notesOn(Entry entry) {
    return note -> notes.add(entry.origin() + ": " + note);
  }

  private void readGlobal(Entry entry) {
    String name = entry.key().toLowerCase(Locale.ROOT);
    IniKey key = IniKey.GLOBAL.get(name);
    boolean repeated = given.put(name, entry) != null;
    if (IniKey.IGNORED.containsKey(name)) {
      if (!repeated) {
        notesOn(entry).accept(name + " has no effect here: " + IniKey.IGNORED.get(name));
      }
    } else if (key == null) {
      String problem =
          entry.value().matches("(?i).*\\b(host|dbname)\\h*=.*")
              ? "\"" + entry.key() + "\" looks like a database, which belongs under [databases]"
              : Spelling.unknown("setting", name, IniKey.GLOBAL.keySet());
      throw new ConfigException(entry.origin() + ": " + problem);
    } else if (!key.setting().isFile()) {
      String text = key.isFreeText() ? Values.unquote(entry.value()) : Values.word(entry.value());
      config = entry.locate(() -> key.set(config, text));
    }
  }

  private void readNamedFile(String name, Entry entry) {
    IniKey key = IniKey.GLOBAL.get(name);
    if (key == null || !key.setting().isFile() || written(name).isEmpty()) {
      return;
    }
    String unusedBecause = whyUnused(name);
    if (!unusedBecause.isEmpty()) {
      notesOn(entry).accept(name + " has no effect, as " + unusedBecause);
      return;
    }
    NamedFile named = entry.locate(() -> NamedFile.find(written(name), entry.file()));
    files.put(key, named);
    config = entry.locate(() -> withContent(config, key, named.path()));
    if (name.equals(HBA)) {
      UnaryOperator<String> beside =
          list -> new NamedFile(named.path().resolveSibling(list)).text();
      config =
          Settings.with(
              config,
              "auth.hbaFiles",
              entry.locate(() -> named.parse(text -> Hba.referencedFiles(text, beside))));
    } else if (name.equals(IDENT)) {
      entry.locate(() -> named.parse(Ident::new));
    }
  }

  /** Like PgBouncer, we do not need a file to exist while nothing would use it. */
  private String whyUnused(String name) {
    if ((name.equals(HBA) || name.equals(IDENT))
        && config.auth().settings().authType() != AuthType.HBA) {
      return "auth_type is not hba";
    } else if (name.startsWith("client_tls")
        && config.clientTls().settings().sslmode() == SslMode.DISABLE) {
      return "client_tls_sslmode is disable";
    } else if (name.startsWith("server_tls")
        && config.serverTls().settings().sslmode() == SslMode.DISABLE) {
      return "server_tls_sslmode is disable";
    }
    return "";
  }

  private void readDatabases() {
    var databases = new TreeMap<String, Database>();
    String sockets = config.listening().unixSocketDir();
    for (Entry entry : in(Section.DATABASES).toList()) {
      if (entry.key().equals(PoolerConfig.CONSOLE)) {
        throw new ConfigException(
            entry.origin() + ": the database name \"pgbouncer\" is reserved for the console");
      }
      databases.put(
          entry.key(),
          entry.locate(
              () -> new ConnectionString(entry.value()).database(sockets, notesOn(entry))));
    }
    config = Settings.with(config, "databases", unmodifiableMap(new LinkedHashMap<>(databases)));
  }

  private void readUsers() {
    var users = new LinkedHashMap<String, UserOverrides>();
    in(Section.USERS)
        .forEach(entry ->
            users.put(entry.key(), entry.locate(() -> new ConnectionString(entry.value()).user())));
    config = Settings.with(config, "users", unmodifiableMap(users));
  }

  private void readPeers() {
    var peers = new TreeMap<Integer, Peer>();
    in(Section.PEERS)
        .map(entry ->
            entry.locate(
                () -> new ConnectionString(entry.value()).peer(entry.key(), notesOn(entry))))
        .forEach(peer -> peers.put(peer.id(), peer));
    config = Settings.with(config, "fleet.peers", List.copyOf(peers.values()));
  }
}
