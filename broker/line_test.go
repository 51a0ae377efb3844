package broker

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// trial is a line of one slot, which is taken, and the tickets that have joined it by name.
type trial struct {
	*waitLine
	holder  *ticket
	tickets map[string]*ticket
}

func newTrial(places int) *trial {
	tr := &trial{
		waitLine: &waitLine{slots: 1, places: places, linger: time.Second, full: errors.New("full"), late: errors.New("late")},
		holder:   &ticket{asker: &asker{}}, tickets: map[string]*ticket{},
	}
	tr.join(tr.holder)
	return tr
}

// ask joins one request for each name. Its first letter is the caller, and a capital makes it urgent.
func (tr *trial) ask(names string) {
	for name := range strings.FieldsSeq(names) {
		tr.add(name, &asker{caller: name[:1], urgent: name[0] < 'a'}, "")
	}
}

func (tr *trial) add(name string, a *asker, key string) *ticket {
	t := &ticket{asker: a, key: key}
	tr.tickets[name] = t
	tr.join(t)
	return t
}

func isDecided(t *ticket) bool {
	select {
	case <-t.decided:
		return true
	default:
		return false
	}
}

// next ends the holder's turn, and names the one who then has the slot.
func (tr *trial) next() string {
	tr.leave(tr.holder)
	for name, t := range tr.tickets {
		if isDecided(t) && t.refusal == nil && t.leader == nil {
			tr.holder = t
			delete(tr.tickets, name)
			return name
		}
	}
	return ""
}

func (tr *trial) wantOrder(t *testing.T, want string) {
	t.Helper()
	var served []string
	for name := tr.next(); name != ""; name = tr.next() {
		served = append(served, name)
	}
	if !slices.Equal(served, strings.Fields(want)) {
		t.Errorf("served %v, want %s", served, want)
	}
}

func TestTheOrderOfALine(t *testing.T) {
	for name, test := range map[string]struct {
		places       int
		asked, order string
	}{
		"callers take turns":                       {0, "a1 a2 a3 b1 b2 c1", "a1 b1 c1 a2 b2 a3"},
		"urgent calls go first, and take turns":    {0, "a1 W1 W2 X1", "W1 X1 W2 a1"},
		"reads are not starved":                    {0, "a1 a2 W1 W2 W3 W4 W5 W6 W7 W8 W9", "W1 W2 W3 W4 a1 W5 W6 W7 W8 a2 W9"},
		"a full line refuses its greediest caller": {3, "a1 a2 a3 a4 b1", "a1 b1 a2"},
		"among equals it refuses the newcomer":     {2, "a1 b1 c1", "a1 b1"},
		"reads take no place from writes":          {2, "a1 a2 W1 W2 W3", "W1 W2 a1 a2"},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTrial(test.places)
			tr.ask(test.asked)
			tr.wantOrder(t, test.order)
		})
	}
}

func TestAReadFollowsOnlyAnIdenticalOneThatHasNotBegun(t *testing.T) {
	tr := newTrial(0)
	first, same := tr.add("first", &asker{caller: "a"}, "count"), tr.add("same", &asker{caller: "b"}, "count")
	tr.add("other", &asker{caller: "c"}, "browse")
	if tr.next() != "first" || same.leader != first {
		t.Fatal("two identical reads that waited together were not served as one")
	}
	tr.add("later", &asker{caller: "d"}, "count")
	tr.wantOrder(t, "other later")
}

func TestRepeatsWithinARequestTakeOnePlace(t *testing.T) {
	tr, request := newTrial(1), &asker{caller: "a"}
	tr.add("first", request, "count")
	repeat, different := tr.add("repeat", request, "count"), tr.add("different", request, "browse")
	if repeat.refusal != nil || different.refusal == nil {
		t.Errorf("the repeat got %v, and the different read %v", repeat.refusal, different.refusal)
	}
}

func TestUrgentCallsHaveSlotsThatReadsCannotFill(t *testing.T) {
	tr := newTrial(0)
	tr.spare = 1
	tr.ask("a1 W1 W2")
	if isDecided(tr.tickets["a1"]) || !isDecided(tr.tickets["W1"]) || isDecided(tr.tickets["W2"]) {
		t.Error("the spare slot did not go to the first urgent call alone")
	}
}

func TestReadsWaitBrieflyForAWritesNextCall(t *testing.T) {
	for name, release := range map[string]func(chan struct{}){
		"until it ends":  func(ended chan struct{}) { close(ended) },
		"and no further": func(chan struct{}) { time.Sleep(time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tr, ended := newTrial(0), make(chan struct{})
				write := &asker{urgent: true, ended: ended}
				read := tr.add("read", &asker{}, "")
				tr.add("check", write, "")
				tr.wantOrder(t, "check")
				act := tr.add("act", write, "")
				if !isDecided(act) {
					t.Fatal("a read came between a write's calls")
				}
				tr.leave(act)
				release(ended)
				synctest.Wait()
				if !isDecided(read) {
					t.Error("the read still waits")
				}
			})
		})
	}
}

func TestACallThatGivesUpLeavesTheLine(t *testing.T) {
	tr := newTrial(0)
	if err := tr.wait(t.Context(), &ticket{asker: ownWork}, time.After(0)); !errors.Is(err, tr.late) {
		t.Errorf("a late call got %v", err)
	}
	left, leave := context.WithCancel(t.Context())
	leave()
	if err := tr.wait(left, &ticket{asker: ownWork}, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("a call whose caller left got %v", err)
	}
	tr.ask("a1")
	tr.wantOrder(t, "a1")
}
