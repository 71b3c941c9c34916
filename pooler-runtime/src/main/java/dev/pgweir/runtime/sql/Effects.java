package dev.pgweir.runtime.sql;

import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** An immutable set of effects, with the names of the settings that may be changed. */
public final class Effects {
  public static final Effects NONE = new Effects(0, Set.of(), Set.of());

  private final int bits;
  private final Set<String> settings;
  private final Set<String> localSettings;

  private Effects(int bits, Set<String> settings, Set<String> localSettings) {
    this.bits = bits;
    this.settings = settings;
    this.localSettings = localSettings;
  }

  /** The given effects. All but {@link Effect#TIME_LITERAL} imply {@link Effect#WRITES}. */
  public static Effects of(Effect... effects) {
    return new Builder().add(effects).build();
  }

  /** What {@code set_config} does; {@code name} is null where it is not a constant. */
  public static Effects ofSetConfig(@Nullable String name, boolean local) {
    return new Builder().set(name, local).build();
  }

  public boolean has(Effect effect) {
    return (bits & effect.bit()) != 0;
  }

  /**
   * The lower-case names of the settings that may be changed for the session. A name holds only
   * letters, digits, '_', '$' and '.', but PostgreSQL need not know it.
   */
  public Set<String> settings() {
    return settings;
  }

  /** The same for settings that may be changed until the transaction ends. */
  public Set<String> localSettings() {
    return localSettings;
  }

  /** The union. Returns this very object when the other adds nothing. */
  public Effects plus(Effects other) {
    if (covers(other)) {
      return this;
    }
    return other.covers(this) ? other : new Builder().add(this).add(other).build();
  }

  /** Only the session settings, and those of the given effects that this has. */
  public Effects settingsAnd(Effect... kept) {
    var result = new Builder().add(Arrays.stream(kept).filter(this::has).toArray(Effect[]::new));
    settings.forEach(name -> result.set(name, false));
    return result.build();
  }

  private boolean covers(Effects other) {
    return this == other
        || ((other.bits & ~bits) == 0
            && (other.settings.isEmpty() || settings.containsAll(other.settings))
            && (other.localSettings.isEmpty() || localSettings.containsAll(other.localSettings)));
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Effects that && covers(that) && that.covers(this);
  }

  @Override
  public int hashCode() {
    return Objects.hash(bits, settings, localSettings);
  }

  @Override
  public String toString() {
    List<Effect> effects = Arrays.stream(Effect.values()).filter(this::has).toList();
    return effects + " settings=" + settings + " local=" + localSettings;
  }

  /** Gathers many effects in linear time, which repeated {@link #plus} would not. */
  public static final class Builder {
    private static final Set<String> TRANSACTION_SCOPED =
        Set.of("transaction_isolation", "transaction_read_only", "transaction_deferrable");

    private int bits;
    private final Set<String> settings = new LinkedHashSet<>();
    private final Set<String> localSettings = new LinkedHashSet<>();

    public Builder add(Effect... effects) {
      for (Effect effect : effects) {
        bits |= effect.bit() | (effect == Effect.TIME_LITERAL ? 0 : Effect.WRITES.bit());
      }
      return this;
    }

    public Builder add(Effects effects) {
      bits |= effects.bits;
      settings.addAll(effects.settings);
      localSettings.addAll(effects.localSettings);
      return this;
    }

    /** Notes a change to a setting; {@code spelling} is null where the name cannot be read. */
    Builder set(@Nullable String spelling, boolean local) {
      add(Effect.WRITES);
      if (spelling == null || Mentions.isGarbled(spelling)) {
        return local ? this : add(Effect.OPAQUE);
      }
      String name = Literals.fold(spelling);
      if (name.equals("seed")) {
        return add(Effect.PERMANENT);
      }
      if (isSettingName(name) && !TRANSACTION_SCOPED.contains(name)) {
        Set<String> names = local ? localSettings : settings;
        names.add(name);
        if (name.equals("session_authorization")) {
          names.add("role");
        }
      }
      return this;
    }

    /** False for names that PostgreSQL refuses whatever is installed. */
    static boolean isSettingName(String name) {
      return !name.isEmpty()
          && !name.endsWith(".")
          && name.chars().allMatch(c -> c == '.' || c > 127 || Lexer.isWordPart((byte) c));
    }

    public Effects build() {
      return bits == 0 ? NONE : new Effects(bits, frozen(settings), frozen(localSettings));
    }

    private static Set<String> frozen(Set<String> names) {
      // Set.copyOf takes quadratic time on names with equal hash codes, which a client can choose.
      return names.isEmpty() ? Set.of() : Collections.unmodifiableSet(new LinkedHashSet<>(names));
    }
  }
}
