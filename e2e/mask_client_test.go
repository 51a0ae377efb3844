package e2e

import (
	"testing"
)

// A rule changes what everyone may do on its broker, so each of these tests has a server of its own.

const (
	hidden   = "••••"
	unmasked = "messages.read.unmasked"
	masking  = "masking { shownUnmasked wholeBodyReason fields { kind path method rule } }"
)

// ownServer returns the admin of a new server, who is a masked caller like anyone.
func ownServer(t *testing.T) client {
	t.Helper()
	return startFletch(t, oneEnvironment(brokerAt(open, artemis.URL))).admin(t)
}

// seeing signs in as an operator who sees the queues that match unmasked.
func (c client) seeing(queues string) client {
	c.t.Helper()
	return c.server.with(c.t, vars{"role": "operator"}, vars{"role": unmasked, "queue": queues})
}

func (c client) reader() client {
	c.t.Helper()
	return c.server.with(c.t, vars{"role": "reader"})
}

func field(kind, path string, method []string) vars {
	return vars{"kind": kind, "path": path, "method": append(method, "REDACT")[0]}
}

func inBody(path string, method ...string) vars     { return field("BODY", path, method) }
func inProperty(name string, method ...string) vars { return field("PROPERTY", name, method) }

// rule puts a rule that follows origins.
func (c client) rule(name, queues string, fields ...vars) value {
	c.t.Helper()
	return c.mutate("maskingRulePut", vars{"input": vars{"name": name, "queue": queues, "fields": fields}}).succeeded()
}

// carded is a message with a card's number in its body and in a property.
func carded(number string) message {
	return message{Text: `{"card":"` + number + `"}`, Properties: vars{"card": number, "region": "eu"}}
}

// maskCards puts the rule "cards", which hides what carded holds.
func (c client) maskCards(queues string) {
	c.t.Helper()
	c.rule("cards", queues, inBody("card"), inProperty("card"))
}

// from gives a message an origin, as if it had failed in a queue on an address.
func from(m message, address, queue string) message {
	m.Properties = merged(m.Properties, failedIn(queue).Properties, vars{"_AMQ_ORIG_ADDRESS": address})
	return m
}

// unmaskedReads returns the trail's entries for looks at a queue or address, newest first.
func (c client) unmaskedReads(queue string) value {
	c.t.Helper()
	return c.server.admin(c.t).trail(vars{"action": "messagesReadUnmasked", "queue": queue}, "actor rules detail")
}

// propertyValues is each message's value of one property.
func (c client) propertyValues(queue, name string) (values []string) {
	c.t.Helper()
	for _, m := range c.messages(queue, "properties { name value }").items() {
		values = append(values, m.at("properties").where("name", name).at("value").text())
	}
	return values
}
