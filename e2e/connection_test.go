package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/devtools/localbroker"
)

func TestConnectionsAndProducersSayWhoTheyAre(t *testing.T) {
	t.Parallel()
	c, queue, before := admin(t), newQueue(t), time.Now().Add(-time.Second)
	app := connectAMQP(t, artemis)
	app.send(queue, 3)
	app.send(queue+"::"+queue, 1)
	app.hold(queue, 0)
	id := c.consumers(queue, "connectionId").at("0.connectionId").text()

	found := c.ofBroker(fmt.Sprintf("connections(clientId: %q) { totalCount nodes { connectionId clientId user protocol } }", app.id))
	found.at("connections").want(`{"totalCount": 1, "nodes": [{"connectionId": %s, "clientId": %s, "user": %s, "protocol": "AMQP"}]}`, id, app.id, artemis.User)
	one := c.ofBroker(fmt.Sprintf(`connections(user: "adm*", clientId: %q) { nodes { createdAt remoteAddress } }`, app.id)).at("connections.nodes.0")
	if one.at("createdAt").time().Before(before) || !strings.Contains(one.at("remoteAddress").text(), "127.0.0.1:") {
		t.Errorf("got %s", one)
	}
	c.ofBroker(fmt.Sprintf(`connections(user: "nobody", clientId: %q) { totalCount }`, app.id)).at("connections.totalCount").want("0")
	c.ofBroker(fmt.Sprintf(`connections(clientId: %q, offset: 1) { totalCount nodes { id } }`, app.id)).at("connections").want(`{"totalCount": 1, "nodes": []}`)

	ofQueue := shared.with(t, viewer(open, queue))
	ofQueue.send(`{ broker(name: "open-1") { connections { totalCount } } }`).wantError("FORBIDDEN")
	producers := ofQueue.queue(queue, "address { producers { connectionId clientId user protocol sent } }").at("address.producers")
	producers.at("0").want(`{"connectionId": %s, "clientId": %s, "user": %s, "protocol": "AMQP", "sent": 3}`, id, app.id, artemis.User)
	producers.at("*.sent").want("[3, 1]")
	c.queue(newQueue(t), "address { producers { sent } }").at("address.producers").want("[]")
}

func TestNoFieldOfAClientShowsAPassword(t *testing.T) {
	anyVersion(t)
	const password = "s3cret@word"
	queue := createQueue(t, localbroker.Queue{})
	conn, err := amqp.Dial(t.Context(), artemis.AMQPURL, &amqp.ConnOptions{
		ContainerID: fmt.Sprintf("%s amqp://app:%s@host?jms.password=%[2]s&a=1", queue, password), SASLType: amqp.SASLTypePlain("app", password),
	})
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() }) // fletch has closed it
	session, err := conn.NewSession(t.Context(), nil)
	check(t, err)
	app := &amqpClient{t: t, conn: conn, session: session}
	app.send(queue, 1)
	app.hold(queue, 1)

	c := admin(t)
	const who = "connectionId clientId user protocol remoteAddress"
	shown := c.queue(queue, "consumers { "+who+" } address { producers { "+who+" } }").String() +
		c.ofBroker(fmt.Sprintf("connections(clientId: %q) { nodes { id %s } }", queue+"*", who)).String() +
		c.mutate("connectionClose", c.disconnecting(queue, 0)).succeeded().String() +
		c.trail(vars{"action": "connectionClose"}, "detail").String()
	if strings.Contains(shown, "s3cret") || strings.Contains(shown, "@word") || strings.Count(shown, "amqp://app:[hidden]") < 4 {
		t.Errorf("got %s", shown)
	}
}
