package mask

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"fletch/broker"
	"fletch/policy"
)

const card = "4111111111111234"

func hiding(property string, methods ...policy.Method) (c Cover) {
	for _, method := range methods {
		field := policy.Field{Kind: policy.PropertyField, Path: property, Method: method}
		c.Bound = append(c.Bound, Compile(policy.Rule{Name: string(method), Fields: []policy.Field{field}}))
	}
	return c
}

func TestAPropertyIsShownByTheStrictestMethodThatIsSafe(t *testing.T) {
	keyed := View{key: []byte("key")}
	hash := (&hider{key: keyed.key}).hide(Field{Field: policy.Field{Method: policy.Hash}}, card)
	for _, c := range []struct {
		name     string
		view     View
		cover    Cover
		value    string
		complete bool
		want     string
	}{
		{"last four", keyed, hiding("card", policy.LastFour), card, true, Hidden + "1234"},
		{"last four of a short value", keyed, hiding("card", policy.LastFour), "12345", true, Hidden},
		{"last four of a cut value", keyed, hiding("card", policy.LastFour), card, false, Hidden},
		{"a hash of a cut value", keyed, hiding("card", policy.Hash), card, false, Hidden},
		{"a hash where none may be shown", keyed.Unhashed(), hiding("card", policy.Hash), card, true, Hidden},
		{"a hash before last four", keyed, hiding("card", policy.Hash, policy.LastFour), card, true, hash},
		{"redacting before a hash", keyed, hiding("card", policy.Hash, policy.Redact), card, true, Hidden},
		{"another property's rule", keyed, hiding("Card", policy.Redact), card, true, card},
		{"a lifted rule", keyed, Cover{Lifted: hiding("card", policy.Redact).Bound}, card, true, card},
	} {
		m := broker.Message{Properties: []broker.Property{{Name: "card", Value: new(c.value), Complete: c.complete}}}
		shown := c.view.Show(m, c.cover)
		if got := *shown.Properties()[0].Value; got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
		masking := shown.Masking()
		if (len(masking.Fields) == 0) != (c.want == card) || masking.ShownUnmasked != (len(c.cover.Lifted) > 0) {
			t.Errorf("%s: it says %+v", c.name, masking)
		}
		if *m.Properties[0].Value != c.value {
			t.Errorf("%s: the broker's message was changed", c.name)
		}
	}
}

func TestAHeaderThatRepeatsAHiddenPropertyIsHiddenWithIt(t *testing.T) {
	message := func() broker.Message {
		at := time.UnixMilli(1000)
		origin := &broker.Origin{Address: "a", Queue: "q", MessageID: 7, ExpiredAt: at}
		return broker.Message{UserID: "ID:1", Address: "pay", ScheduledFor: at, Origin: origin}
	}
	for property, hide := range map[string]func(*broker.Message){
		"JMSMessageID":                 func(m *broker.Message) { m.UserID = Hidden },
		broker.AddressHeader:           func(m *broker.Message) { m.Address = Hidden },
		broker.ScheduleProperty:        func(m *broker.Message) { m.ScheduledFor = time.Time{} },
		broker.OriginalAddressProperty: func(m *broker.Message) { m.Origin.Address = Hidden },
		broker.OriginalQueueProperty:   func(m *broker.Message) { m.Origin.Queue = Hidden },
		broker.OriginalIDProperty:      func(m *broker.Message) { m.Origin.MessageID = 0 },
		broker.ExpiredAtProperty:       func(m *broker.Message) { m.Origin.ExpiredAt = time.Time{} },
	} {
		given, want := message(), message()
		hide(&want)
		if got := (View{}).Show(given, hiding(property, policy.Redact)).m; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v from %+v", property, got, got.Origin)
		}
		if !reflect.DeepEqual(given, message()) {
			t.Errorf("%s: the broker's message was changed", property)
		}
	}
}

func TestABodyThatCannotBeReadAsJSONIsHiddenWhole(t *testing.T) {
	const whole = `{"card":"` + card + `","n":1}`
	for _, c := range []struct {
		name      string
		body      broker.Body
		want, why string
	}{
		{"JSON", broker.Body{Text: new(whole), Complete: true}, `{"card":"` + Hidden + `","n":1}`, ""},
		{"cut", broker.Body{Text: new(whole)}, Hidden, "does not show all"},
		{"bytes", broker.Body{Base64: new("AAEC"), Complete: true}, Hidden, "not text"},
		{"plain text", broker.Body{Text: new("card " + card), Complete: true}, Hidden, "JSON"},
	} {
		shown := View{}.Show(broker.Message{Body: &c.body}, Cover{Bound: Rules{cardRule("*", false)}})
		if body := shown.Body(); *body.Text != c.want || body.Base64 != nil || body.Complete != (c.why == "") {
			t.Errorf("%s: got %q in %+v", c.name, *body.Text, body)
		}
		if why := shown.Masking().WholeBodyReason; (why == nil) != (c.why == "") || why != nil && !strings.Contains(*why, c.why) {
			t.Errorf("%s: the reason does not say %q", c.name, c.why)
		}
	}
}
