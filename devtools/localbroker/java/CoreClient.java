import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.StringReader;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.activemq.artemis.json.JsonObject;
import org.apache.activemq.artemis.utils.JsonLoader;

/**
 * Sends and consumes core messages for the Go package. Each line of standard input is a request,
 * which runs on a thread and a connection of its own; replies are lines of standard output.
 */
final class CoreClient {
  private final Map<Integer, Call> calls = new ConcurrentHashMap<>();
  private final String brokerUrl;
  private final PrintStream replies;

  private CoreClient(String brokerUrl, PrintStream replies) {
    this.brokerUrl = brokerUrl;
    this.replies = replies;
  }

  public static void main(String[] args) throws IOException {
    var client = new CoreClient(args[0], new PrintStream(System.out, true, UTF_8));
    System.setOut(System.err); // Libraries must not log among the replies.
    var requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    try {
      for (String line = requests.readLine(); line != null; line = requests.readLine()) {
        client.accept(JsonLoader.readObject(new StringReader(line)));
      }
    } catch (RuntimeException | Error e) {
      e.printStackTrace();
      System.exit(1);
    }
    System.exit(0);
  }

  private void accept(JsonObject request) {
    int id = request.getInt("id");
    if (request.getString("command").equals("end")) {
      Call call = calls.get(id);
      if (call != null) {
        call.end();
      }
      return;
    }
    var call = new Call(request, brokerUrl, replies);
    calls.put(id, call);
    new Thread(() -> run(call), "call-" + id).start();
  }

  private void run(Call call) {
    try {
      switch (call.command()) {
        case "send" -> Producers.send(call);
        case "receive" -> Consumers.receive(call);
        case "hold" -> Consumers.hold(call);
        case "hang" -> Consumers.hang(call);
        case "reject" -> Consumers.reject(call);
        case "prepare" -> Branches.prepare(call);
        default -> throw new IllegalArgumentException("unknown command " + call.command());
      }
      call.replyDone();
    } catch (Exception | Error e) {
      e.printStackTrace();
      call.replyFailed(e);
    } finally {
      calls.remove(call.id());
    }
  }
}
