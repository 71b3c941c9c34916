package dev.pgweir.api.settings;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.BeanDescription;
import com.fasterxml.jackson.databind.DeserializationConfig;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.deser.BeanDeserializerModifier;
import com.fasterxml.jackson.databind.deser.std.DelegatingDeserializer;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;

/**
 * Fills in the declared default for each absent or null value when an API record is read from JSON
 * or YAML. It checks no ranges, so that a bad resource can still be read and then reported on: see
 * {@link Settings#problems}.
 */
public final class SettingsModule extends SimpleModule {
  private static final long serialVersionUID = 1;

  private static final ObjectMapper MAPPER =
      JsonMapper.builder()
          .addModule(new SettingsModule())
          .enable(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .disable(DeserializationFeature.ACCEPT_FLOAT_AS_INT)
          .build();

  public SettingsModule() {
    super("pgweir-settings");
    setDeserializerModifier(
        new BeanDeserializerModifier() {
          @Override
          public JsonDeserializer<?> modifyDeserializer(
              DeserializationConfig config, BeanDescription bean, JsonDeserializer<?> standard) {
            Class<?> type = bean.getBeanClass();
            return type.isRecord() && type.getName().startsWith("dev.pgweir.api.")
                ? new Filling(standard)
                : standard;
          }
        });
  }

  /**
   * The shared mapper for control messages, which refuses unknown fields. Do not reconfigure it.
   */
  public static ObjectMapper mapper() {
    return MAPPER;
  }

  private static final class Filling extends DelegatingDeserializer {
    private static final long serialVersionUID = 1;

    Filling(JsonDeserializer<?> standard) {
      super(standard);
    }

    @Override
    protected JsonDeserializer<?> newDelegatingInstance(JsonDeserializer<?> standard) {
      return new Filling(standard);
    }

    @Override
    public Object deserialize(JsonParser parser, DeserializationContext context)
        throws IOException {
      JsonNode given = context.readTree(parser);
      if (given instanceof ObjectNode object) {
        for (Setting setting : Settings.of(handledType().asSubclass(Record.class))) {
          Object fallback = object.hasNonNull(setting.name()) ? null : setting.defaultValue();
          if (fallback != null) {
            object.set(setting.name(), MAPPER.valueToTree(fallback));
          }
        }
      }
      try (JsonParser filled = given.traverse(parser.getCodec())) {
        filled.nextToken();
        return _delegatee.deserialize(filled, context);
      }
    }
  }
}
