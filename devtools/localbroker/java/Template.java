import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.Base64;
import java.util.Map;
import org.apache.activemq.artemis.api.core.Message;
import org.apache.activemq.artemis.api.core.client.ClientMessage;
import org.apache.activemq.artemis.api.core.client.ClientSession;
import org.apache.activemq.artemis.json.JsonObject;
import org.apache.activemq.artemis.utils.UUIDGenerator;

/** A message as message.go describes it, decoded once so that it can be sent many times. */
final class Template {
  private final JsonObject json;
  private final BodyType type;
  private final byte[] body;
  private final Map<String, Object> properties;

  Template(JsonObject json) throws IOException {
    this.json = json;
    type = BodyType.of(json.getString("type"));
    byte[] bytes = Base64.getDecoder().decode(json.getString("bytes", ""));
    body = type.encode(json.getString("text"), bytes);
    properties = PropertyValues.fromJson(json.getJsonObject("properties"));
  }

  boolean compressed() {
    return json.getBoolean("compressed");
  }

  ClientMessage newMessage(ClientSession session) {
    ClientMessage message = session.createMessage(type.code, json.getBoolean("durable"));
    message.setPriority((byte) json.getInt("priority"));
    if (!json.getBoolean("noUserID")) {
      message.setUserID(UUIDGenerator.getInstance().generateUUID());
    }
    if (json.containsKey("timestamp")) {
      message.setTimestamp(millis("timestamp"));
    }
    if (json.containsKey("expiresAt")) {
      message.setExpiration(millis("expiresAt"));
    }
    if (json.containsKey("deliverAt")) {
      message.putLongProperty(Message.HDR_SCHEDULED_DELIVERY_TIME, millis("deliverAt"));
    }
    properties.forEach(message::putObjectProperty);
    if (compressed()) {
      // The client compresses only large messages, and takes any stream for one.
      message.setBodyInputStream(new ByteArrayInputStream(body));
    } else {
      message.getBodyBuffer().writeBytes(body);
    }
    return message;
  }

  private long millis(String key) {
    return json.getJsonNumber(key).longValue();
  }
}
