package mask

import (
	"slices"
	"strings"
	"testing"

	"fletch/broker"
	"fletch/pattern"
	"fletch/policy"
	"fletch/report"
)

var (
	payments    = broker.QueueRef{Name: "pay.cards", Address: "pay.in"}
	deadLetters = broker.QueueRef{Name: "DLQ", Address: "DLQ"}
)

// cardRule hides the property card and the body's $.card in the queues of a pattern.
func cardRule(queue string, follows bool) *Rule {
	return Compile(policy.Rule{Name: "cards", Queue: queue, FollowOrigin: follows, Fields: []policy.Field{
		{Kind: policy.PropertyField, Path: "card", Method: policy.Redact},
		{Kind: policy.BodyField, Path: "$.card", Method: policy.Redact},
	}})
}

// viewOf is the view of a caller with grants on these patterns, which are separated by spaces.
func viewOf(r *Rule, read, unmasked string) View {
	queues := func(patterns string) (compiled policy.Queues) {
		for p := range strings.FieldsSeq(patterns) {
			compiled = append(compiled, pattern.Compile(p))
		}
		return compiled
	}
	return View{Rules: Rules{r}, read: queues(read), unmasked: queues(unmasked), key: []byte("key")}
}

func standing(c Cover) string {
	return strings.Join(slices.Concat(slices.Repeat([]string{"bound"}, len(c.Bound)), slices.Repeat([]string{"lifted"}, len(c.Lifted))), " ")
}

func from(address, queue string) broker.Message {
	return broker.Message{Origin: &broker.Origin{Address: address, Queue: queue}}
}

func TestARuleCoversAMessageByItsQueueItsAddressOrItsOrigin(t *testing.T) {
	wildcard := broker.QueueRef{Name: "all", Address: "#"}
	for _, c := range []struct {
		name    string
		rule    *Rule
		in      broker.QueueRef
		message broker.Message
		covered bool
	}{
		{"the queue's name", cardRule("pay.cards", false), payments, broker.Message{}, true},
		{"the queue's address", cardRule("pay.in", false), payments, broker.Message{}, true},
		{"another queue", cardRule("pay.#", true), deadLetters, broker.Message{}, false},
		{"the origin's address", cardRule("pay.in", true), deadLetters, from("pay.in", "other"), true},
		{"the origin's queue", cardRule("pay.cards", true), deadLetters, from("other", "pay.cards"), true},
		{"the address of a qualified origin", cardRule("pay.in", true), deadLetters, from("pay.in::other", ""), true},
		{"the queue of a qualified origin", cardRule("pay.cards", true), deadLetters, from("other::pay.cards", "x"), true},
		{"another origin", cardRule("pay.#", true), deadLetters, from("orders", "orders"), false},
		{"an origin that is not followed", cardRule("pay.#", false), deadLetters, from("pay.in", "pay.cards"), false},
		{"an origin that was cut", cardRule("pay.#", true), deadLetters, broker.Message{Origin: &broker.Origin{Address: "o", Cut: true}}, true},
		{"its own address", cardRule("pay.in", true), wildcard, broker.Message{Address: "pay.in"}, true},
		{"another address", cardRule("pay.in", true), wildcard, broker.Message{Address: "orders"}, false},
	} {
		got := standing(viewOf(c.rule, "*", "").Message(c.in, c.message))
		if (got == "bound") != c.covered || (View{}).Covers(c.rule, c.in, c.message) != c.covered {
			t.Errorf("%s: the rule is %q, want covered %t", c.name, got, c.covered)
		}
	}
}

func TestARuleIsLiftedOnlyByAGrantAtEveryPlaceThroughWhichItCovers(t *testing.T) {
	moved := from("pay.old", "pay.old")
	for _, c := range []struct {
		name, read, unmasked string
		in                   broker.QueueRef
		message              broker.Message
		want                 string
	}{
		{"no grant", "*", "", payments, broker.Message{}, "bound"},
		{"on the queue", "*", "pay.cards", payments, broker.Message{}, "lifted"},
		{"on its address", "*", "pay.in", payments, broker.Message{}, "lifted"},
		{"without the right to read", "DLQ", "*", payments, broker.Message{}, "bound"},
		{"on the origin", "DLQ", "pay.old", deadLetters, moved, "lifted"},
		{"only where it lies", "*", "DLQ", deadLetters, moved, "bound"},
		{"on one of two places", "*", "pay.cards", payments, moved, "bound"},
		{"on both", "*", "pay.cards pay.old", payments, moved, "lifted"},
		{"on a part, for a cut origin", "*", "pay.#", deadLetters, broker.Message{Origin: &broker.Origin{Cut: true}}, "bound"},
	} {
		v := viewOf(cardRule("pay.#", true), c.read, c.unmasked)
		if got := standing(v.Message(c.in, c.message)); got != c.want {
			t.Errorf("%s: the rule is %q, want %s", c.name, got, c.want)
		}
		if got := standing(v.KeptMasked().Message(c.in, c.message)); got != "bound" {
			t.Errorf("%s, kept masked: the rule is %q", c.name, got)
		}
	}
}

func TestAMessageInATransactionIsCoveredByEveryQueueOfItsAddress(t *testing.T) {
	for _, c := range []struct {
		name, read, unmasked, address string
		queues                        []string
		want                          string
	}{
		{"one of its queues", "*", "", "in", []string{"audit", "pay.cards"}, "bound"},
		{"none of its queues", "*", "", "in", []string{"audit"}, ""},
		{"an address with no queue", "*", "", "pay.in", nil, "bound"},
		{"a grant on that queue", "*", "pay.cards", "in", []string{"audit", "pay.cards"}, "lifted"},
		{"a reader of only some queues", "pay.#", "*", "in", []string{"pay.cards"}, "bound"},
	} {
		v := viewOf(cardRule("pay.#", true), c.read, c.unmasked)
		if got := standing(v.Held(c.queues, broker.Message{Address: c.address})); got != c.want {
			t.Errorf("%s: the rule is %q, want %q", c.name, got, c.want)
		}
	}
}

func TestWhatARuleHidesCannotBeSelectedOrCountedBy(t *testing.T) {
	for _, c := range []struct {
		name, unmasked string
		in             broker.QueueRef
		reads          Reads
		refused        bool
	}{
		{"the property", "", payments, Reads{Names: []string{"region", "card"}}, true},
		{"the body", "", payments, Reads{Body: true}, true},
		{"all properties", "", payments, Reads{Names: []string{broker.AllProperties}}, true},
		{"another property", "", payments, Reads{Names: []string{"region"}}, false},
		{"another queue", "", deadLetters, Reads{Names: []string{"card"}}, false},
		{"with the grant", "pay.#", payments, Reads{Names: []string{"card"}}, false},
	} {
		refusal := viewOf(cardRule("pay.#", true), "*", c.unmasked).CheckReads(c.in, c.reads)
		if (refusal != nil) != c.refused || refusal != nil && refusal.Code != report.Masked {
			t.Errorf("%s: got %v, want refused %t", c.name, refusal, c.refused)
		}
	}
}
