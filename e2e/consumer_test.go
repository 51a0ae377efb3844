package e2e

import (
	"strings"
	"testing"
	"time"
)

func TestAConsumerSaysWhoItIsAndWhetherItHasStalled(t *testing.T) {
	t.Parallel()
	queue := newQueue(t, texts("a", "b", "c")...)
	c := startFletch(t, oneEnvironment(brokerAt(open, artemis.URL))+"findings: {stalledAfter: 1s}\n").admin(t)
	before := time.Now().Add(-time.Second)
	hold(t, queue, 1)
	app := connectAMQP(t, artemis)
	working := app.hold(queue, 1)
	working.acknowledge()
	app.hold(queue, 0, "colour = 'red'")

	eventually(t, "only the first has stalled", func() bool { return c.consumers(queue, "stalled").at("*.stalled").is(`[true, false, false]`) })
	c.consumers(queue, "protocol inFlight filter").want(`[
		{"protocol": "CORE", "inFlight": 1, "filter": null},
		{"protocol": "AMQP", "inFlight": 0, "filter": null},
		{"protocol": "AMQP", "inFlight": 0, "filter": "colour = 'red'"}]`)
	rows := c.consumers(queue, "id consumerId clientId connectionId lastDeliveredAt lastAcknowledgedAt")
	rows.at("*.clientId").want("[null, %s, %s]", app.id, app.id)
	if ids := rows.at("*.connectionId").texts(); ids[0] == ids[1] || ids[1] != ids[2] {
		t.Errorf("the connections are %q", ids)
	}
	if !strings.HasPrefix(rows.at("0.id").text(), rows.at("0.consumerId").text()+"-") {
		t.Errorf("the id does not begin with the broker's number: %s", rows)
	}
	rows.at("0.lastAcknowledgedAt").want("null")
	rows.at("2.lastDeliveredAt").want("null")
	if rows.at("0.lastDeliveredAt").time().Before(before) || rows.at("1.lastAcknowledgedAt").time().Before(before) {
		t.Errorf("the times are before %s: %s", before, rows)
	}

	working.take(1)
	eventually(t, "the second has stalled too", func() bool { return c.consumers(queue, "stalled").at("*.stalled").is(`[true, true, false]`) })
	working.acknowledge()
	eventually(t, "it has recovered", func() bool { return c.consumers(queue, "stalled").at("*.stalled").is(`[true, false, false]`) })
}
