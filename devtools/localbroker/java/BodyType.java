import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.util.Locale;
import org.apache.activemq.artemis.api.core.ActiveMQBuffer;
import org.apache.activemq.artemis.api.core.ActiveMQBuffers;
import org.apache.activemq.artemis.api.core.Message;
import org.apache.activemq.artemis.api.core.SimpleString;
import org.apache.activemq.artemis.utils.DataConstants;
import org.apache.activemq.artemis.utils.collections.TypedProperties;

/** The kinds of body, each encoded as a JMS client would. */
enum BodyType {
  TEXT(Message.TEXT_TYPE),
  BYTES(Message.BYTES_TYPE),
  MAP(Message.MAP_TYPE),
  STREAM(Message.STREAM_TYPE),
  OBJECT(Message.OBJECT_TYPE),
  GENERIC(Message.DEFAULT_TYPE);

  final byte code;

  BodyType(byte code) {
    this.code = code;
  }

  static BodyType of(byte code) {
    for (BodyType type : values()) {
      if (type.code == code) {
        return type;
      }
    }
    return GENERIC;
  }

  static BodyType of(String wireName) {
    return valueOf(wireName.toUpperCase(Locale.ROOT));
  }

  String wireName() {
    return name().toLowerCase(Locale.ROOT);
  }

  byte[] encode(String text, byte[] bytes) throws IOException {
    ActiveMQBuffer body = ActiveMQBuffers.dynamicBuffer(256);
    switch (bytes.length > 0 ? BYTES : this) {
      case TEXT -> body.writeNullableSimpleString(simple(text));
      case BYTES, GENERIC -> body.writeBytes(bytes);
      case MAP -> {
        var map = new TypedProperties();
        map.putSimpleStringProperty(simple("text"), simple(text));
        map.encode(body.byteBuf());
      }
      case STREAM -> {
        body.writeByte(DataConstants.STRING);
        body.writeNullableString(text);
      }
      case OBJECT -> {
        var serialised = new ByteArrayOutputStream();
        try (var out = new ObjectOutputStream(serialised)) {
          out.writeObject(text);
        }
        body.writeInt(serialised.size());
        body.writeBytes(serialised.toByteArray());
      }
    }
    byte[] encoded = new byte[body.readableBytes()];
    body.readBytes(encoded);
    return encoded;
  }

  static String decodeText(byte[] body) {
    if (body.length == 0) {
      return "";
    }
    ActiveMQBuffer buffer = ActiveMQBuffers.wrappedBuffer(body);
    buffer.writerIndex(body.length);
    SimpleString text = buffer.readNullableSimpleString();
    return text == null ? "" : text.toString();
  }

  @SuppressWarnings({"deprecation", "removal"}) // Old versions lack SimpleString.of.
  private static SimpleString simple(String text) {
    return new SimpleString(text);
  }
}
