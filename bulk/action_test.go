package bulk

import (
	"fmt"
	"strings"
	"testing"

	"fletch/report"
)

func oneGoAction(state State) *Action {
	return &Action{State: state, Done: report.Count{Exact: true}, Plan: &Plan{}}
}

// pacedAction has done 4 of its 10 matches, and has a batch of this size out.
func pacedAction(state State, out int64) *Action {
	return &Action{
		State: state, Paced: true, Matches: &report.Count{Value: 10, Exact: true}, Done: report.Count{Value: 4, Exact: true},
		Plan: &Plan{Progress: Progress{Most: 10, Ceiling: new(int64(10)), Reserved: out}},
	}
}

func (a *Action) asked(wanted State) *Action {
	a.Wanted = wanted
	return a
}

// summary gives the state, and then the codes of the error and the notices.
func (a *Action) summary() string {
	words := []string{string(a.State)}
	if a.Error != nil {
		words = append(words, string(a.Error.Code))
	}
	for _, notice := range append(a.Notices, a.Done.Notices...) {
		words = append(words, notice.Code)
	}
	return strings.Join(words, " ")
}

func TestWhatAnActionCanBecome(t *testing.T) {
	for _, c := range []struct {
		action *Action
		want   string
	}{
		{pacedAction(Queued, 0), "[PAUSED CANCELLED]"},
		{pacedAction(Running, 3), "[PAUSED CANCELLED]"},
		{pacedAction(Running, 3).asked(Paused), "[PAUSED CANCELLED]"},
		{pacedAction(Running, 3).asked(Cancelled), "[]"},
		{pacedAction(Paused, 0), "[RUNNING CANCELLED]"},
		{pacedAction(Succeeded, 0), "[]"},
		{pacedAction(Failed, 0), "[]"},
		{pacedAction(Cancelled, 0), "[]"},
		{oneGoAction(Queued), "[CANCELLED]"},
		{oneGoAction(Running), "[]"},
		{oneGoAction(Unknown), "[]"},
	} {
		var can []State
		for _, wanted := range []State{Paused, Running, Cancelled} {
			if c.action.CanBecome(wanted) == nil {
				can = append(can, wanted)
			}
		}
		if fmt.Sprint(can) != c.want {
			t.Errorf("%+v can become %v, want %s", c.action, can, c.want)
		}
	}
}

func TestAnActionWhoseJobStopsSaysNoMoreThanIsKnown(t *testing.T) {
	interrupted := (*Action).interrupted
	crashed := func(a *Action) { a.crashed(report.Errorf(report.Internal, "A fault.")) }
	for name, c := range map[string]struct {
		action *Action
		stop   func(*Action)
		want   string
		exact  bool
	}{
		"interrupted between batches": {pacedAction(Running, 0), interrupted, "PAUSED INTERRUPTED", true},
		"interrupted in a batch":      {pacedAction(Running, 3), interrupted, "PAUSED INTERRUPTED BATCH_IN_DOUBT", false},
		"paused":                      {pacedAction(Running, 0).asked(Paused), interrupted, "PAUSED", true},
		"cancelled in a batch":        {pacedAction(Running, 3).asked(Cancelled), interrupted, "CANCELLED BATCH_IN_DOUBT", false},
		"interrupted before the call": {oneGoAction(Queued), interrupted, "CANCELLED INTERRUPTED", true},
		"cancelled before the call":   {oneGoAction(Queued).asked(Cancelled), interrupted, "CANCELLED", true},
		"interrupted in the call":     {oneGoAction(Running), interrupted, "UNKNOWN NO_ANSWER OUTCOME_UNKNOWN", false},
		"crashed between batches":     {pacedAction(Running, 0), crashed, "PAUSED INTERNAL", true},
		"crashed in a batch":          {pacedAction(Running, 3), crashed, "PAUSED INTERNAL BATCH_IN_DOUBT", false},
		"crashed once paused":         {pacedAction(Paused, 0), crashed, "PAUSED", true},
		"crashed before the call":     {oneGoAction(Queued), crashed, "FAILED INTERNAL NOTHING_SENT", true},
		"crashed in the call":         {oneGoAction(Running), crashed, "UNKNOWN NO_ANSWER OUTCOME_UNKNOWN", false},
	} {
		a := c.action
		c.stop(a)
		if a.summary() != c.want || a.Done.Exact != c.exact || a.Wanted != "" {
			t.Errorf("%s: got %s, exact is %v, and %q is wanted", name, a.summary(), a.Done.Exact, a.Wanted)
		}
		if ended := a.State.Final(); (a.Plan == nil) != ended || a.unreported != ended {
			t.Errorf("%s: only an action that has ended loses its plan and is due in the trail, got %+v", name, a)
		}
	}
}

func TestBatchesInDoubtCountAsSpentAlsoAfterAResume(t *testing.T) {
	a := pacedAction(Running, 3)
	a.doubt()
	a.doubt()
	a.Plan.Reserved = 2
	a.doubt()
	a.adopt(&Action{Plan: &Plan{Progress: Progress{Most: 1000}}})
	if a.remaining() != 1 || a.Done.Value != 4 || !strings.Contains(a.Done.Notices[0].Message, "5 messages") {
		t.Errorf("%d remain after %+v", a.remaining(), a.Done)
	}
}

func TestAFinishedActionAccountsForEveryMatch(t *testing.T) {
	for name, c := range map[string]struct {
		ceiling, doubtful, unretryable int64
		limit                          *int64
		want                           string
		skipped                        int64
	}{
		"the rest was in doubt":        {ceiling: 10, doubtful: 6, want: "SUCCEEDED"},
		"consumers took the rest":      {ceiling: 10, want: "SUCCEEDED FEWER_THAN_MATCHED"},
		"the rest has no origin":       {ceiling: 4, unretryable: 6, want: "SUCCEEDED SKIPPED", skipped: 6},
		"more with none came later":    {ceiling: 4, unretryable: 50, want: "SUCCEEDED SKIPPED", skipped: 6},
		"some skipped, and some taken": {ceiling: 8, unretryable: 2, want: "SUCCEEDED SKIPPED FEWER_THAN_MATCHED", skipped: 2},
		"the limit was reached":        {ceiling: 4, unretryable: 2, limit: new(int64(4)), want: "SUCCEEDED"},
	} {
		a := pacedAction(Running, 0)
		a.Limit, a.Plan.Ceiling, a.Plan.Doubtful, a.Plan.Unretryable = c.limit, &c.ceiling, c.doubtful, c.unretryable
		a.finish("")
		if a.summary() != c.want || a.Skipped != c.skipped {
			t.Errorf("%s: got %s with %d skipped", name, a.summary(), a.Skipped)
		}
	}
}
