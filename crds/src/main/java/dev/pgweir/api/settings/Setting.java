package dev.pgweir.api.settings;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Required;
import java.lang.annotation.Annotation;
import java.lang.reflect.RecordComponent;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What the declaration of one setting says. */
public record Setting(RecordComponent component) {
  public String name() {
    return component.getName();
  }

  public Class<?> type() {
    return component.getType();
  }

  /** The key in the ini file, or {@link Ini#NONE}. */
  public String iniName() {
    return givenIniName()
        .orElseGet(() -> name().replaceAll("([A-Z])", "_$1").toLowerCase(Locale.ROOT));
  }

  /** The key, or for a record the prefix, that {@link Ini} gives. */
  public Optional<String> givenIniName() {
    return annotation(Ini.class).map(Ini::value).filter(name -> !name.isEmpty());
  }

  public String description() {
    return annotation(JsonPropertyDescription.class).map(JsonPropertyDescription::value).orElse("");
  }

  public boolean isOptional() {
    return component.getAnnotatedType().isAnnotationPresent(Nullable.class);
  }

  public boolean isFile() {
    return annotation(Ini.class).map(Ini::file).orElse(false);
  }

  public boolean isSecret() {
    return annotation(Ini.class).map(Ini::secret).orElse(false);
  }

  public boolean needsRestart() {
    return annotation(Restart.class).isPresent();
  }

  /** The value of this setting in a record of its declaring type. */
  public @Nullable Object in(Record owner) {
    try {
      return component.getAccessor().invoke(owner);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("cannot read " + component, e);
    }
  }

  /** The declared default, or else null for an optional setting and an empty value for the rest. */
  public @Nullable Object defaultValue() {
    String declared = annotation(Default.class).map(Default::value).orElse(null);
    Class<?> type = type();
    if (declared == null && isOptional()) {
      return null;
    } else if (type == String.class) {
      return declared == null ? "" : declared;
    } else if (type == boolean.class || type == Boolean.class) {
      return Boolean.valueOf(declared);
    } else if (type == int.class || type == Integer.class) {
      return declared == null ? 0 : Integer.parseInt(declared);
    } else if (type == long.class || type == Long.class) {
      return declared == null ? 0L : Long.parseLong(declared);
    } else if (type == double.class || type == Double.class) {
      return declared == null ? 0.0 : Double.parseDouble(declared);
    } else if (type.isEnum()) {
      return choices().stream().filter(c -> spell(c).equals(declared)).findAny().orElse(null);
    } else if (type.isRecord() && (declared == null || declared.equals("{}"))) {
      return Settings.defaults(type.asSubclass(Record.class));
    } else if (declared != null) {
      return readJson(declared);
    }
    return Map.of(List.class, List.of(), Set.class, Set.of(), Map.class, Map.of()).get(type);
  }

  private Object readJson(String json) {
    ObjectMapper mapper = SettingsModule.mapper();
    try {
      return mapper.readValue(json, mapper.constructType(component.getGenericType()));
    } catch (JsonProcessingException e) {
      throw new LinkageError("bad default for " + component, e);
    }
  }

  /** The constants of an enumerated setting. */
  public List<Object> choices() {
    return type().isEnum() ? Arrays.<Object>asList(type().getEnumConstants()) : List.of();
  }

  /** The range in words, such as "1 to 65535", or empty if none is declared. */
  public String range() {
    Optional<String> min = annotation(Min.class).map(bound -> spell(bound.value()));
    Optional<String> max = annotation(Max.class).map(bound -> spell(bound.value()));
    if (min.isPresent() && max.isPresent()) {
      return min.get() + " to " + max.get();
    }
    return min.map(m -> "at least " + m).or(() -> max.map(m -> "at most " + m)).orElse("");
  }

  /** What is wrong with a value for this setting, as words that follow its name. */
  public Optional<String> problem(@Nullable Object value) {
    if (value == null
        ? !isOptional()
        : value.equals("") && annotation(Required.class).isPresent()) {
      return Optional.of("is required");
    }
    if (value instanceof Number number) {
      double min = annotation(Min.class).map(Min::value).orElse(-Double.MAX_VALUE);
      double max = annotation(Max.class).map(Max::value).orElse(Double.MAX_VALUE);
      if (!(number.doubleValue() >= min && number.doubleValue() <= max)) {
        return Optional.of("must be " + range() + ", not " + spell(value));
      }
    }
    return Optional.empty();
  }

  /** A number or an enum constant as people write it: 15 for 15.0, verify-ca for VERIFY_CA. */
  public static String spell(Object value) {
    return switch (value) {
      case Double number when Double.isFinite(number) ->
          BigDecimal.valueOf(number).stripTrailingZeros().toPlainString();
      case Enum<?> constant -> {
        try {
          JsonProperty spelling =
              constant
                  .getDeclaringClass()
                  .getField(constant.name())
                  .getAnnotation(JsonProperty.class);
          yield spelling == null ? constant.toString() : spelling.value();
        } catch (NoSuchFieldException e) {
          throw new LinkageError("no field for " + constant, e);
        }
      }
      default -> value.toString();
    };
  }

  /** Annotations that cannot target a record component land on its field. */
  private <A extends Annotation> Optional<A> annotation(Class<A> kind) {
    A own = component.getAnnotation(kind);
    try {
      return Optional.ofNullable(
          own != null
              ? own
              : component.getDeclaringRecord().getDeclaredField(name()).getAnnotation(kind));
    } catch (NoSuchFieldException e) {
      throw new LinkageError("no field for " + component, e);
    }
  }
}
