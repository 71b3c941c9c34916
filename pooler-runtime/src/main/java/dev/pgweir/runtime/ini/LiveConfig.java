package dev.pgweir.runtime.ini;

import dev.pgweir.api.control.Fleet;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.runtime.log.Log;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The configuration in force, and the one way to change it. Changes are made one at a time, block
 * until they have taken hold, and either do so whole or throw IllegalArgumentException.
 */
public final class LiveConfig {
  private static final Logger LOG = LoggerFactory.getLogger(LiveConfig.class);

  private final Consumer<PoolerConfig> swap;
  private final Consumer<PoolerConfig> swapFleet;
  private final FileWatch watch = new FileWatch();
  private final AtomicLong failures = new AtomicLong();
  private Map<String, String> pendingTls = Map.of();
  private volatile PoolerConfig config;
  private volatile @Nullable IniConfig ini;
  private volatile long appliedAt = System.nanoTime();

  /**
   * Starts from a configuration that is already in force.
   *
   * @param swap puts a configuration in force, or throws having changed nothing
   * @param swapFleet the same for one that differs only in its fleet
   */
  public LiveConfig(
      PoolerConfig config,
      @Nullable IniConfig ini,
      Consumer<PoolerConfig> swap,
      Consumer<PoolerConfig> swapFleet) {
    this.config = config;
    this.ini = ini;
    this.swap = swap;
    this.swapFleet = swapFleet;
  }

  public PoolerConfig get() {
    return config;
  }

  /** The ini file behind the configuration, if it came from one. */
  public @Nullable IniConfig ini() {
    return ini;
  }

  /** The age of the fleet's share. */
  public double secondsSinceApplied() {
    return (System.nanoTime() - appliedAt) / 1e9;
  }

  /** How many changes have been refused. */
  public long failures() {
    return failures.get();
  }

  /** Runs a change, and counts it if it is refused. */
  public synchronized <T> T attempt(Supplier<T> change) {
    try {
      return change.get();
    } catch (IllegalArgumentException e) {
      failures.incrementAndGet();
      throw e;
    }
  }

  /** Applies all but the settings that need a restart, and names those of them that differ. */
  public synchronized List<String> apply(PoolerConfig wanted) {
    requireInRange(wanted);
    var kept = new ArrayList<String>();
    PoolerConfig next =
        Settings.with(wanted, "listening.controlPort", config.listening().controlPort());
    for (IniKey key : IniKey.GLOBAL.values()) {
      if (key.setting().needsRestart() && !Objects.equals(key.in(next), key.in(config))) {
        next = Settings.with(next, key.path(), key.in(config));
        kept.add(key.name());
      }
    }
    swap.accept(next);
    appliedAt = System.nanoTime();
    config = next;
    return kept;
  }

  public synchronized void applyFleet(Fleet fleet) {
    requireInRange(fleet);
    PoolerConfig next = Settings.with(config, "fleet", fleet);
    swapFleet.accept(next);
    appliedAt = System.nanoTime();
    config = next;
  }

  /** Throws unless every value is present and in its declared range. */
  public static void requireInRange(Record settings) {
    List<String> problems = Settings.problems(settings);
    if (!problems.isEmpty()) {
      throw new ConfigException(String.join("; ", problems));
    }
  }

  /** Reads the ini file again, and returns a line for each part of it that had no effect. */
  public synchronized List<String> reload() {
    Path file = requireIni().file();
    pendingTls = Map.of();
    try {
      return attempt(() -> use(IniConfig.read(file)));
    } catch (IllegalArgumentException e) {
      // Log rotation must not depend on the state of the ini file.
      Log.configure(config);
      LOG.error("the old configuration stays in force: {}", e.getMessage());
      throw e;
    }
  }

  /** Changes one key of [pgbouncer] until the next reload. The value is in the ini's syntax. */
  public synchronized List<String> set(String name, String value) {
    IniConfig current = requireIni();
    String lowerCase = name.toLowerCase(Locale.ROOT);
    IniKey key = IniKey.GLOBAL.get(lowerCase);
    if (key != null && key.setting().needsRestart()) {
      throw new ConfigException(lowerCase + " cannot be changed without a restart");
    }
    if (lowerCase.matches("(client|server)_tls_(\\w+_file|sslmode)")) {
      return setTls(current, lowerCase, value);
    }
    attempt(() -> use(current.with(lowerCase, value)));
    String why = IniKey.IGNORED.get(lowerCase);
    return why == null ? List.of() : List.of(lowerCase + " has no effect here: " + why);
  }

  /** A key, its certificate and the mode are set one by one, so they may not fit in between. */
  private List<String> setTls(IniConfig current, String name, String value) {
    var wanted = new LinkedHashMap<>(pendingTls);
    wanted.put(name, value);
    IniConfig next = current;
    for (Map.Entry<String, String> setting : wanted.entrySet()) {
      next = next.with(setting.getKey(), setting.getValue());
    }
    try {
      use(next);
      pendingTls = Map.of();
      return List.of();
    } catch (IllegalArgumentException e) {
      pendingTls = wanted;
      return List.of(
          "TLS settings could not be applied, still using old configuration until a further SET mends them: "
              + e.getMessage());
    }
  }

  /** Notes are logged the first time that they come. */
  private List<String> use(IniConfig next) {
    List<String> known = ini == null ? List.of() : ini.notes();
    var notes =
        new ArrayList<>(next.notes().stream().filter(note -> !known.contains(note)).toList());
    apply(next.config()).forEach(key -> notes.add(key + " keeps its old value until a restart"));
    ini = next;
    notes.forEach(note -> LOG.warn("{}", note));
    return notes;
  }

  /** Applies the user list, certificates and keys if their files have changed. */
  public synchronized void refreshFiles() {
    Map<IniKey, Path> files = ini == null ? Map.of() : ini.watchedFiles();
    Set<Path> changed = watch.changed(files.values());
    // A certificate is only good with its key, while a broken one must not hold up the user list.
    Map<String, List<IniKey>> groups =
        files.keySet().stream()
            .collect(Collectors.groupingBy(key -> key.steps().getFirst().name()));
    for (List<IniKey> group : groups.values()) {
      List<Path> paths = group.stream().map(files::get).filter(changed::contains).toList();
      try {
        if (!paths.isEmpty() && attempt(() -> refresh(group, files))) {
          LOG.info("read {} again", paths);
        }
      } catch (IllegalArgumentException e) {
        LOG.error("{} changed, but the old content stays in force: {}", paths, e.getMessage());
      }
    }
  }

  private boolean refresh(List<IniKey> keys, Map<IniKey, Path> files) {
    PoolerConfig next = config;
    for (IniKey key : keys) {
      next = IniConfig.withContent(next, key, Objects.requireNonNull(files.get(key)));
    }
    boolean differs = !next.equals(config);
    if (differs) {
      apply(next);
    }
    return differs;
  }

  private IniConfig requireIni() {
    IniConfig current = ini;
    if (current == null) {
      throw new ConfigException(
          config.managed()
              ? "this pooler is configured only by its ConnectionPooler resource; edit that instead"
              : "this pooler was not started from an ini file");
    }
    return current;
  }
}
