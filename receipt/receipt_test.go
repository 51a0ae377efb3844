package receipt

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"fletch/broker"
	"fletch/report"
)

// queues is a broker's, by name.
type queues map[string]broker.QueueConfig

func holding(depth, added, acknowledged int64) broker.QueueConfig {
	return broker.QueueConfig{Queue: broker.Queue{Incarnation: 1, Counters: broker.Counters{Depth: depth, Added: added, Acknowledged: acknowledged}}}
}

func ring(q broker.QueueConfig) broker.QueueConfig {
	q.RingSize = 10
	return q
}

func queue(name string) Queue { return Queue{Ref: broker.QueueRef{Name: name}, Group: name} }

func getsAll(name, group string) Queue {
	return Queue{Ref: broker.QueueRef{Name: name}, Group: group, GetsAll: true}
}

// balanceOf sends five along a way. The broker shows each state after the first for a second, and the last from then on.
func balanceOf(t *testing.T, way []Queue, states ...queues) (balance Balance) {
	synctest.Test(t, func(t *testing.T) {
		var sent time.Time
		read := func(_ context.Context, _ string, refs []broker.QueueRef) (broker.Reading, error) {
			state := states[0]
			if !sent.IsZero() {
				state = states[min(1+int(time.Since(sent)/time.Second), len(states)-1)]
			}
			if state == nil {
				return broker.Reading{}, errors.New("silent")
			}
			reading := broker.Reading{At: time.Now(), Uptime: time.Hour, Queues: make([]*broker.QueueConfig, len(refs))}
			for i, ref := range refs {
				if q, ok := state[ref.Name]; ok {
					reading.Queues[i] = &q
				}
			}
			return reading, nil
		}
		r := Open(t.Context(), read, Ways{"": way})
		sent = time.Now()
		balance = r.Close(t.Context(), map[string]int64{"": 5})
	})
	return balance
}

func TestAReceiptCountsWhatDidNotStay(t *testing.T) {
	a, empty := []Queue{getsAll("a", "a")}, holding(0, 0, 0)
	link := []Queue{queue("far"), {Ref: broker.QueueRef{Name: "link"}, Link: true}}
	for name, c := range map[string]struct {
		way         []Queue
		states      []queues
		unaccounted int64
		noReceipt   bool
	}{
		"all arrive":                {a, []queues{{"a": empty}, {"a": holding(5, 5, 0)}}, 0, false},
		"two are dropped":           {a, []queues{{"a": empty}, {"a": holding(3, 3, 0)}}, 2, false},
		"consumed at once":          {a, []queues{{"a": empty}, {"a": holding(0, 5, 5)}}, 0, false},
		"the added counter lags":    {a, []queues{{"a": empty}, {"a": holding(5, 0, 0)}}, 0, false},
		"they show slowly":          {a, []queues{{"a": empty}, {"a": holding(1, 1, 0)}, {"a": holding(2, 2, 0)}, {"a": holding(5, 5, 0)}}, 0, false},
		"it owes earlier ones":      {a, []queues{{"a": holding(9, 4, 0)}, {"a": holding(9, 9, 0)}}, 5, false},
		"a ring pushes three out":   {a, []queues{{"a": ring(holding(8, 8, 0))}, {"a": ring(holding(10, 13, 0))}}, 3, false},
		"a ring prunes late":        {a, []queues{{"a": ring(holding(8, 8, 0))}, {"a": ring(holding(13, 8, 0))}, {"a": ring(holding(10, 13, 0))}}, 3, false},
		"the queue is made for it":  {a, []queues{{}, {"a": holding(5, 5, 0)}}, 0, false},
		"two take turns":            {[]Queue{getsAll("a", "g"), getsAll("b", "g")}, []queues{{"a": empty, "b": empty}, {"a": holding(2, 2, 0), "b": holding(3, 3, 0)}}, 0, false},
		"a subscriber goes without": {[]Queue{getsAll("a", "a"), getsAll("b", "b")}, []queues{{"a": empty, "b": empty}, {"a": holding(5, 5, 0), "b": holding(1, 1, 0)}}, 4, false},
		"filters share them":        {[]Queue{queue("a"), queue("b")}, []queues{{"a": empty, "b": empty}, {"a": holding(5, 5, 0), "b": empty}}, 0, false},
		"they wait in a link":       {link, []queues{{"far": empty, "link": empty}, {"far": holding(1, 1, 0), "link": holding(4, 5, 1)}}, 0, true},
		"the far node drops them":   {link, []queues{{"far": empty, "link": empty}, {"far": empty, "link": holding(0, 5, 5)}}, 5, false},
		"the counters are reset":    {a, []queues{{"a": holding(0, 70, 70)}, {"a": holding(5, 5, 0)}}, 0, true},
		"the queue is deleted":      {a, []queues{{"a": empty}, {}}, 0, true},
		"silent before":             {a, []queues{nil, {"a": empty}}, 0, true},
		"silent after":              {a, []queues{{"a": empty}, nil}, 0, true},
	} {
		got := balanceOf(t, c.way, c.states...)
		noReceipt := slices.ContainsFunc(got.Notices, func(n report.Notice) bool { return n.Code == "NO_RECEIPT" })
		if got.Unaccounted != c.unaccounted || noReceipt != c.noReceipt {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
