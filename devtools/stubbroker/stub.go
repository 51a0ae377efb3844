// Package stubbroker stands in for a broker's Jolokia in tests of what fletch decides
// by itself. It is an active broker with one empty queue, and does nothing that it is asked to.
package stubbroker

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"fletch/config"
)

// Queue is the name of its anycast queue, and of that queue's address.
const Queue = "orders"

const (
	serverName = `org.apache.activemq.artemis:broker="stub"`
	queueName  = serverName + `,component=addresses,address="orders",subcomponent=queues,routing-type="anycast",queue="orders"`
)

type object = map[string]any

type call struct{ Type, MBean string }

// Start runs one until the test ends, and returns a configuration with it as the only broker.
func Start(t *testing.T) config.Config {
	t.Helper()
	jolokia := httptest.NewServer(http.HandlerFunc(serve))
	t.Cleanup(jolokia.Close)
	cfg, err := config.ForBroker(jolokia.URL+"/jolokia", "", "", "", "")
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func serve(w http.ResponseWriter, r *http.Request) {
	var calls []call
	if err := json.NewDecoder(r.Body).Decode(&calls); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	replies := make([]object, len(calls))
	for i, c := range calls {
		replies[i] = object{"status": http.StatusNotFound, "error_type": "javax.management.InstanceNotFoundException"}
		if value := c.answer(); value != nil {
			replies[i] = object{"status": http.StatusOK, "value": value}
		}
	}
	_ = json.NewEncoder(w).Encode(replies) // the caller may have left
}

func (c call) answer() any {
	queue := object{"ID": 1, "Enabled": true, "Durable": true}
	switch {
	case c.Type == "version":
		return object{}
	case c.Type == "search" && strings.HasSuffix(c.MBean, ":broker=*"):
		return []string{serverName}
	case c.Type == "search":
		return []string{}
	case c.Type != "read":
		return nil
	case c.MBean == serverName:
		return object{"Version": "2.57.0", "Active": true}
	case strings.Contains(c.MBean, "queue=*"):
		return object{queueName: queue}
	case strings.Contains(c.MBean, `queue="orders"`):
		return queue
	}
	return nil
}
