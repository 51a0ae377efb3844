package server

import (
	"strings"
	"testing"

	"fletch/ops"
	"fletch/resolvers"
)

// stateOf returns a state whose payload and gist are both this text.
func stateOf(text string, about ops.About) *state {
	return &state{Note: resolvers.Note{About: about, Gist: []byte(text)}, payload: []byte(text)}
}

// received drains a subscriber as a transport would, and joins the payloads with spaces.
func received(s *subscriber) (string, *ending) {
	var payloads []string
	end := s.drain(func(payload []byte) { payloads = append(payloads, string(payload)) })
	return strings.Join(payloads, " "), end
}

func TestASlowReaderGetsOnlyTheNewestStateOfEachTopic(t *testing.T) {
	a, b := ops.About{Topic: "a"}, ops.About{Topic: "b"}
	for _, c := range []struct {
		offers []*state
		want   string
	}{
		{[]*state{stateOf("1", ops.About{}), stateOf("2", ops.About{})}, "2"},
		{[]*state{stateOf("a1", a), stateOf("b1", b)}, "a1 b1"},
		{[]*state{stateOf("a1", a), stateOf("b1", b), stateOf("a2", a)}, "b1 a2"},
	} {
		wakings := 0
		s := &subscriber{wake: func() { wakings++ }}
		for _, st := range c.offers {
			s.offer(st)
		}
		s.end(ending{})
		if got, end := received(s); got != c.want || end == nil || wakings != 1 {
			t.Errorf("got %q and the ending %v after %d wakings, want %q after one", got, end, wakings, c.want)
		}
	}
}

func TestASubscriberIsWokenAgainOnlyOnceDrained(t *testing.T) {
	wakings, sent := 0, 0
	s := &subscriber{wake: func() { wakings++ }}
	s.offer(stateOf("1", ops.About{}))
	s.drain(func([]byte) {
		sent++
		if sent == 1 {
			s.offer(stateOf("2", ops.About{}))
		}
	})
	if wakings != 1 || sent != 2 {
		t.Errorf("an offer in the middle of a drain made %d wakings and %d sends, want 1 and 2", wakings, sent)
	}
	s.offer(stateOf("3", ops.About{}))
	if wakings != 2 {
		t.Error("an offer after the drain woke nobody")
	}
}

func TestOnlyNewsIsOffered(t *testing.T) {
	for _, c := range []struct {
		name  string
		state *state
		news  bool
	}{
		{"the same again", stateOf("same", ops.About{Topic: "a"}), false},
		{"a change", stateOf("other", ops.About{Topic: "a"}), true},
		{"the same of another topic", stateOf("same", ops.About{Topic: "b"}), true},
		{"read before they joined", stateOf("other", ops.About{Poll: 4}), false},
		{"read as they joined", stateOf("other", ops.About{Poll: 5}), true},
		{"the past end of a topic that they follow", stateOf("end", ops.About{Topic: "a", Past: true}), true},
		{"the past end of another", stateOf("end", ops.About{Topic: "b", Past: true}), false},
	} {
		s := &subscriber{wake: func() {}, firstPoll: 5}
		s.offer(stateOf("same", ops.About{Topic: "a"}))
		if got := s.lacks(c.state); got != c.news {
			t.Errorf("%s: news is %t", c.name, got)
		}
	}
}
