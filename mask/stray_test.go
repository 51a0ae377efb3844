package mask

import (
	"testing"

	"fletch/broker"
)

func TestARuleFollowsAStrayAlikeInHandAndInASelector(t *testing.T) {
	const forward = "own.sf.c.0a1b2c3d-0000-1111-2222-333344445555"
	dead := broker.Queue{QueueRef: on("DLQ", "DLQ")}
	known := directory
	known.Queues = append([]broker.QueueRef{on("audit", "pay")}, known.Queues...)
	for _, c := range []struct{ rule, unmasked, address, queue, want string }{
		{"worker", "", "pay", mirror.Name, "bound"},
		{"worker", "", "pay", forward, "bound"},
		{"worker", "", "pay", "till", "bound"},
		{"worker", "", "pay", "gone", "bound"},
		{"worker", "", "pay", "audit", ""},
		{"worker", "", "orders", "till", ""},
		{"worker", "till", "pay", "till", "bound"},
		{"worker", "worker", "pay", "till", "lifted"},
		{"worker", "pay", "pay", "till", "lifted"},
		{"till", "", "shop/eu/pay", mirror.Name, "bound"},
		{"till", "", "shop/eu/pay", "ledger", ""},
		{"far", "", "orders", forward, "bound"},
		{"far", "", "orders", "other", ""},
	} {
		v := viewOf(cardRule(c.rule, true), "*", c.unmasked).In(dead, known)
		m := broker.Message{Address: "DLQ", Origin: &broker.Origin{Address: c.address, Queue: c.queue}}
		if got := standing(v.Message(dead.QueueRef, m)); got != c.want {
			t.Errorf("%+v: the rule is %q", c, got)
		}
		origin := map[string]any{broker.OriginalAddressProperty: c.address, broker.OriginalQueueProperty: c.queue}
		masked := v.Masked(dead.QueueRef, v.Following(dead.QueueRef).Bound)
		selected, _ := masked.Matches(func(name string) any { return origin[name] })
		if !masked.IsEmpty() && selected != (c.want == "bound") {
			t.Errorf("%+v: the selector is %s", c, masked.Filter())
		}
	}
}

func TestANewSiblingDoesNotChangeWhatAPacedActionWithholds(t *testing.T) {
	dead := broker.Queue{QueueRef: on("DLQ", "DLQ")}
	withheld := func(queues ...broker.QueueRef) string {
		v := viewOf(cardRule("worker", true), "*", "").In(dead, broker.Directory{Queues: queues})
		return v.Steady().Masked(dead.QueueRef, v.Rules).Filter()
	}
	if before, after := withheld(on("worker", "pay")), withheld(on("worker", "pay"), on("new", "pay")); before != after {
		t.Errorf("it was %s, and is %s", before, after)
	}
}
