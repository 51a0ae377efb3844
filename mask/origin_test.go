package mask

import (
	"strings"
	"testing"

	"fletch/pattern"
	"fletch/selector"
)

func TestARuleThatFollowsOriginsBindsUnlessAGrantHoldsAllOfThem(t *testing.T) {
	for _, c := range []struct {
		name           string
		follows        bool
		read, unmasked string
		want           string
	}{
		{"no grant", true, "*", "", "bound"},
		{"a grant on some origins", true, "*", "pay.cards", "bound lifted"},
		{"a grant on all of them", true, "*", "pay.#", "lifted"},
		{"no right to read the queue", true, "pay.#", "*", "bound"},
		{"a rule that does not follow", false, "*", "", ""},
	} {
		v := viewOf(cardRule("pay.#", c.follows), c.read, c.unmasked)
		if got := standing(v.Following(deadLetters)); got != c.want {
			t.Errorf("%s: the rule is %q, want %q", c.name, got, c.want)
		}
	}
}

func TestASelectorThatCannotBeExactErrsTowardsMasking(t *testing.T) {
	const manyStars = "a*b*c*d*e*f"
	for _, c := range []struct {
		name, pattern string
		loosely       bool
		has, lacks    string
	}{
		{"a rule takes a qualified origin by its queue", "pay*", true, "address LIKE '%::pay%'", "TRUE <>"},
		{"a grant does not", "pay*", false, "TRUE <> address LIKE '%::%'", "'%::pay%'"},
		{"a rule with too many stars is widened", manyStars, true, "queue LIKE 'a%b%c%d%f'", "%e%"},
		{"a grant with too many is left out", manyStars, false, "FALSE", "LIKE"},
	} {
		got := recorded{"address", "queue"}.fits(pattern.Compile(c.pattern), c.loosely).Filter()
		if !strings.Contains(got, c.has) || strings.Contains(got, c.lacks) {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
}

func TestMaskedSelectsByEveryRecordOfAnOriginLessWhatIsGranted(t *testing.T) {
	for _, c := range []struct {
		name, read, unmasked string
		exempts              bool
	}{
		{"no grant", "*", "", false},
		{"a grant on one origin", "*", "pay.cards", true},
		{"that grant without the right to read", "orders", "pay.cards", false},
	} {
		v := viewOf(cardRule("pay.#", true), c.read, c.unmasked)
		got := v.Masked(deadLetters, v.Rules).Filter()
		for _, name := range []string{"_AMQ_ORIG_ADDRESS", "_AMQ_ORIG_QUEUE", `"m.x-opt-ORIG-ADDRESS"`, `"m.x-opt-ORIG-QUEUE"`} {
			if !strings.Contains(got, name+" LIKE 'pay.%'") {
				t.Errorf("%s: %s is not tested in %s", c.name, name, got)
			}
		}
		if strings.Contains(got, "pay.cards") != c.exempts {
			t.Errorf("%s: got %s", c.name, got)
		}
	}
}

func TestLeaveOutTestsTheMaskBeforeTheCallersSelector(t *testing.T) {
	match := selector.Equals("card", "4111")
	if got := LeaveOut(View{}.Masked(deadLetters, nil), match).Filter(); got != match.Filter() {
		t.Errorf("with no rule it is %s", got)
	}
	got := LeaveOut(View{}.Covered(deadLetters, cardRule("pay.#", true)), match).Filter()
	if !strings.Contains(got, "pay.") || strings.Index(got, "card") < strings.LastIndex(got, "pay.") {
		t.Errorf("got %s", got)
	}
}
