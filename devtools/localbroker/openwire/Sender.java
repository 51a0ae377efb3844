import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.ActiveMQSession;

/**
 * Sends over OpenWire, and writes the messages' ids to the file "ids". The arguments are the URL, the queue and the
 * count. It names no JMS type, whose package depends on the client's version.
 */
public class Sender {
  public static void main(String[] args) throws Exception {
    var ids = new ArrayList<String>();
    var connection = new ActiveMQConnectionFactory(args[0]).createConnection();
    try {
      var session = connection.createSession(false, ActiveMQSession.AUTO_ACKNOWLEDGE);
      var producer = session.createProducer(session.createQueue(args[1]));
      producer.setPriority(7);
      for (int i = 0; i < Integer.parseInt(args[2]); i++) {
        var message = session.createTextMessage("openwire " + i);
        message.setJMSCorrelationID("correlation-" + i);
        message.setJMSType("type-" + i);
        message.setStringProperty("JMSXGroupID", "group-" + i);
        producer.send(message);
        ids.add(message.getJMSMessageID());
      }
    } finally {
      connection.close();
    }
    Files.write(Path.of("ids"), ids);
  }
}
