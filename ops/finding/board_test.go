package finding

import (
	"slices"
	"testing"
	"time"
)

func TestAFindingComesAndGoesWithoutFlicker(t *testing.T) {
	// A letter is a look, 20 s after the one before: a severity, - for nothing, ? for blind, and x for gone.
	severities := map[rune]Severity{'W': Warning, 'C': Critical}
	for _, test := range []struct {
		name         string
		timing       timing
		looks, shown string
	}{
		{"a moment's trouble never shows", patient, "WW-WWW-W", "--------"},
		{"a lasting one does", patient, "WWWWW---", "---WWW--"},
		{"a gap does not end it", lingering, "W-W-W--", "WWWWWW-"},
		{"nor does it start the wait anew", patient, "WWWW-W", "---WWW"},
		{"it gets worse at once, and better slowly", lingering, "WCWCWW", "WCCCCW"},
		{"what a person has changed goes at once", settled, "W-", "W-"},
		{"so does what is about something that has gone", lingering, "Cx", "C-"},
		{"a silent broker's findings stand", settled, "W????W-", "WWWWWW-"},
	} {
		board, shown := NewBoard(limits), ""
		var first *Finding
		for i, letter := range test.looks {
			look := Look{At: start.Add(time.Duration(i) * 20 * time.Second), Blind: letter == '?', IsGone: func(*Finding) bool { return letter == 'x' }}
			if severity, isFound := severities[letter]; isFound {
				look.Found = []Finding{found("PAGING", severity, "It is so.").timed(test.timing)}
			}
			board.Post(look)
			if len(board.Shown()) == 0 {
				shown += "-"
				continue
			}
			f := board.Shown()[0].For(stranger{})
			shown += string(f.Severity[0])
			if first == nil {
				first = f
			}
			if f.ID != first.ID || !f.Since.Equal(start) || (f.Message == "It is so.") != (f.Severity == severities[letter]) {
				t.Errorf("%s: look %d shows %+v", test.name, i, f)
			}
		}
		if shown != test.shown {
			t.Errorf("%s: %s shows as %s, want %s", test.name, test.looks, shown, test.shown)
		}
	}
}

func TestTheWorstComesFirstAndThenTheOldest(t *testing.T) {
	board := NewBoard(limits)
	board.Post(Look{At: start, Found: []Finding{
		found("PAGING", Info, "").since(start.Add(-time.Hour)), found("OLD_MESSAGE", Warning, ""),
		found("NO_CONSUMER", Warning, "").since(start.Add(-time.Minute)), found("DISK_FULL", Critical, ""),
	}})
	var codes []string
	for _, f := range board.Shown() {
		codes = append(codes, f.Code)
	}
	if !slices.Equal(codes, []string{"DISK_FULL", "NO_CONSUMER", "OLD_MESSAGE", "PAGING"}) {
		t.Errorf("got %v", codes)
	}
}
