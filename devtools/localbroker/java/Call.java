import java.io.PrintStream;
import java.util.concurrent.CompletableFuture;
import org.apache.activemq.artemis.api.core.client.ActiveMQClient;
import org.apache.activemq.artemis.api.core.client.ServerLocator;
import org.apache.activemq.artemis.json.JsonArray;
import org.apache.activemq.artemis.json.JsonArrayBuilder;
import org.apache.activemq.artemis.json.JsonObject;
import org.apache.activemq.artemis.json.JsonObjectBuilder;
import org.apache.activemq.artemis.utils.JsonLoader;

/** One request and its replies, in the format that call.go describes. */
final class Call {
  private static final long BROKER_TIMEOUT_MILLIS = 120_000;

  private final JsonArrayBuilder received = JsonLoader.createArrayBuilder();
  private final CompletableFuture<Void> end = new CompletableFuture<>();
  private final JsonObject request;
  private final String brokerUrl;
  private final PrintStream replies;

  Call(JsonObject request, String brokerUrl, PrintStream replies) {
    this.request = request;
    this.brokerUrl = brokerUrl;
    this.replies = replies;
  }

  int id() {
    return request.getInt("id");
  }

  String command() {
    return request.getString("command");
  }

  String target() {
    return request.getString("target");
  }

  int count() {
    return request.getInt("count");
  }

  JsonObject branch() {
    return request.getJsonObject("branch");
  }

  JsonArray messages() {
    return request.getJsonArray("messages");
  }

  /** Closing the locator closes its sessions. Its consumers take only what they ask for. */
  ServerLocator newLocator() throws Exception {
    return ActiveMQClient.createServerLocator(brokerUrl)
        .setCallTimeout(BROKER_TIMEOUT_MILLIS)
        .setConsumerWindowSize(0);
  }

  /** Asks the command to wind up. */
  void end() {
    end.complete(null);
  }

  boolean ended() {
    return end.isDone();
  }

  /** Runs the action on another thread once the command is asked to wind up. */
  CompletableFuture<Void> onEnd(Runnable action) {
    return end.thenRunAsync(action);
  }

  /** Adds a message to the last reply. */
  void addReceived(JsonObjectBuilder message) {
    received.add(message);
  }

  void replyAttached() {
    replies.println(reply().add("attached", true).build());
  }

  void replyDone() {
    replies.println(reply().add("messages", received).build());
  }

  void replyFailed(Throwable cause) {
    replies.println(reply().add("error", cause.toString()).build());
  }

  private JsonObjectBuilder reply() {
    return JsonLoader.createObjectBuilder().add("id", id());
  }
}
