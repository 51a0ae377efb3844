import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import org.apache.activemq.artemis.api.core.Message;
import org.apache.activemq.artemis.api.core.SimpleString;
import org.apache.activemq.artemis.json.JsonObject;
import org.apache.activemq.artemis.json.JsonObjectBuilder;
import org.apache.activemq.artemis.utils.JsonLoader;

/** Converts typed properties to and from the format that property.go describes. */
final class PropertyValues {
  private PropertyValues() {}

  static Map<String, Object> fromJson(JsonObject json) {
    Map<String, Object> properties = new HashMap<>();
    for (String name : json.keySet()) {
      properties.put(name, decode(json.getJsonObject(name)));
    }
    return properties;
  }

  static JsonObjectBuilder toJson(Message message) {
    JsonObjectBuilder json = JsonLoader.createObjectBuilder();
    for (SimpleString name : message.getPropertyNames()) {
      json.add(name.toString(), encode(message.getObjectProperty(name)));
    }
    return json;
  }

  private static Object decode(JsonObject json) {
    long number = json.getJsonNumber("number").longValue();
    return switch (json.getString("type")) {
      case "null" -> null;
      case "string" -> json.getString("text");
      case "bytes" -> Base64.getDecoder().decode(json.getString("bytes", ""));
      case "boolean" -> Boolean.valueOf(json.getString("text"));
      case "byte" -> Byte.valueOf((byte) number);
      case "short" -> Short.valueOf((short) number);
      case "int" -> Integer.valueOf((int) number);
      case "long" -> Long.valueOf(number);
      case "float" -> Float.valueOf(Float.intBitsToFloat((int) number));
      case "double" -> Double.valueOf(Double.longBitsToDouble(number));
      default -> throw new IllegalArgumentException("unknown property type in " + json);
    };
  }

  private static JsonObjectBuilder encode(Object value) {
    if (value == null) {
      return typed("null");
    } else if (value instanceof byte[] v) {
      return typed("bytes").add("bytes", Base64.getEncoder().encodeToString(v));
    } else if (value instanceof Boolean v) {
      return typed("boolean").add("text", v.toString());
    } else if (value instanceof Byte v) {
      return typed("byte").add("number", v.longValue());
    } else if (value instanceof Short v) {
      return typed("short").add("number", v.longValue());
    } else if (value instanceof Integer v) {
      return typed("int").add("number", v.longValue());
    } else if (value instanceof Long v) {
      return typed("long").add("number", v.longValue());
    } else if (value instanceof Float v) {
      return typed("float").add("number", Float.floatToRawIntBits(v));
    } else if (value instanceof Double v) {
      return typed("double").add("number", Double.doubleToRawLongBits(v));
    }
    return typed("string").add("text", value.toString());
  }

  private static JsonObjectBuilder typed(String type) {
    return JsonLoader.createObjectBuilder().add("type", type);
  }
}
