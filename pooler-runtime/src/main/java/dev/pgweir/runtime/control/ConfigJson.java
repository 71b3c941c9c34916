package dev.pgweir.runtime.control;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.exc.UnrecognizedPropertyException;
import com.fasterxml.jackson.databind.exc.ValueInstantiationException;
import dev.pgweir.api.settings.SettingsModule;

/**
 * Reads what the operator writes. Jackson's own complaints quote the input, which holds secrets.
 */
public final class ConfigJson {
  private ConfigJson() {}

  /**
   * Reads one message.
   *
   * @throws IllegalArgumentException naming the field that is wrong, but not its value
   */
  public static <T> T read(String json, Class<T> type) {
    try {
      T value = SettingsModule.mapper().readValue(json, type);
      if (value == null) {
        throw new IllegalArgumentException("expected a JSON object, not null");
      }
      return value;
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException(describe(e));
    }
  }

  private static String describe(JsonProcessingException failure) {
    if (!(failure instanceof JsonMappingException mapping) || mapping.getPath().isEmpty()) {
      return failure.getCause() instanceof IllegalArgumentException cause
          ? String.valueOf(cause.getMessage())
          : "this is not one JSON object";
    }
    String path =
        mapping.getPath().stream()
            .map(step ->
                step.getFieldName() != null ? step.getFieldName() : String.valueOf(step.getIndex()))
            .collect(joining("."));
    return switch (mapping) {
      case UnrecognizedPropertyException _ -> path + " is not a setting of this version of pgweir";
      case ValueInstantiationException e when e.getCause() != null ->
          path + ": " + e.getCause().getMessage();
      default -> path + " has a value of the wrong kind";
    };
  }
}
