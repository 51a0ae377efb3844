package broker

import (
	"strings"
	"testing"
)

func TestANameWithNoSafeSpellingIsRefusedWithAnAcceptorThatWorks(t *testing.T) {
	prefixed := acceptor{Params: map[string]any{"port": "61616"}, ExtraProps: map[string]any{"anycastPrefix": "q/"}}
	for remedy, other := range map[string]map[string]any{
		"on port 5672":     {"port": "5672", "protocols": "AMQP"},
		"on port 5673":     {"port": "5673"},
		"Add an acceptor ": {"port": "1883", "protocols": "MQTT"},
		"Add an acceptor":  {"serverId": "0"},
	} {
		p := prefixesAt([]acceptor{{Params: other}, prefixed}, "/127.0.0.1:61616")
		_, err := p.target(t.Context(), nil, Target{Address: "q/news", RoutingType: Multicast})
		if err == nil || !strings.Contains(err.Error(), remedy) {
			t.Errorf("beside %v the refusal is %v", other, err)
		}
	}
}
