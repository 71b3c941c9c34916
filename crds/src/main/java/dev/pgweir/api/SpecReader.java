package dev.pgweir.api;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.introspect.AnnotatedMember;
import com.fasterxml.jackson.databind.introspect.JacksonAnnotationIntrospector;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.NameTransformer;
import dev.pgweir.api.settings.Setting;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.api.settings.SettingsModule;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.util.ArrayList;
import org.jspecify.annotations.Nullable;

/**
 * Reads a spec. The manifest spreads some settings records into their parent, which is easier to
 * type, so those are first gathered into objects of their own to have their defaults filled in.
 */
final class SpecReader {
  private static final ObjectMapper MAPPER =
      SettingsModule.mapper()
          .copy()
          .setAnnotationIntrospector(
              new JacksonAnnotationIntrospector() {
                @Override
                public @Nullable NameTransformer findUnwrappingNameTransformer(
                    AnnotatedMember member) {
                  return null;
                }
              });

  private SpecReader() {}

  static ConnectionPoolerSpec read(@Nullable ObjectNode given) {
    if (given == null) {
      throw new IllegalArgumentException("spec is required");
    }
    ObjectNode tree = given.deepCopy();
    gather(tree, ConnectionPoolerSpec.class);
    ConnectionPoolerSpec spec;
    try {
      spec = MAPPER.treeToValue(tree, ConnectionPoolerSpec.class);
    } catch (JsonProcessingException e) {
      throw new IllegalArgumentException(pathOf(e) + ": " + e.getOriginalMessage(), e);
    }
    var problems = new ArrayList<>(Settings.problems(spec));
    problems.addAll(spec.problems());
    if (!problems.isEmpty()) {
      throw new IllegalArgumentException(String.join("; ", problems));
    }
    return spec;
  }

  private static String pathOf(JsonProcessingException e) {
    var path = new StringBuilder("spec");
    if (e instanceof JsonMappingException mapping) {
      for (JsonMappingException.Reference step : mapping.getPath()) {
        path.append(
            step.getFieldName() == null ? "[" + step.getIndex() + "]" : "." + step.getFieldName());
      }
    }
    return path.toString();
  }

  private static void gather(JsonNode node, Type type) {
    if (type instanceof ParameterizedType collection) {
      Type[] arguments = collection.getActualTypeArguments();
      node.forEach(element -> gather(element, arguments[arguments.length - 1]));
    } else if (type instanceof Class<?> owner
        && owner.isRecord()
        && node instanceof ObjectNode object) {
      for (RecordComponent component : owner.getRecordComponents()) {
        if (component.getAccessor().isAnnotationPresent(JsonUnwrapped.class)) {
          ObjectNode own = object.objectNode();
          for (RecordComponent setting : component.getType().getRecordComponents()) {
            own.set(setting.getName(), object.remove(setting.getName()));
          }
          object.set(component.getName(), own);
        } else {
          if (component.getType().isRecord()
              && !new Setting(component).isOptional()
              && !object.hasNonNull(component.getName())) {
            object.putObject(component.getName());
          }
          gather(object.path(component.getName()), component.getGenericType());
        }
      }
    }
  }
}
