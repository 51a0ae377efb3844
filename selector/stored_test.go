package selector_test

import (
	"testing"

	"fletch/selector"
)

func TestAStoredFilterIsReadAsItWillBeOnceValuesAreRewritten(t *testing.T) {
	known := map[string]any{"origin": "it's", "id": int64(7)}
	for filter, want := range map[string]string{
		`origin = 'it''s'`:                "TRUE",
		`origin <> 'it''s'`:               "FALSE",
		`origin IN ('a', 'it''s')`:        "TRUE",
		`origin NOT IN ('a', 'it''s')`:    "FALSE",
		`origin IS NULL OR id IS NULL`:    "FALSE",
		`NOT (origin = 'a')`:              "TRUE",
		`origin = 'a' AND t = 1`:          "FALSE",
		`origin = 'it''s' AND t = 1`:      "t = 1",
		`origin = 'a' OR t = 1 OR id > u`: "t = 1 OR 7 > u",
		`origin LIKE 'it%'`:               `'it''s' LIKE 'it%'`,
		`JMSPriority > 4`:                 `"JMSPriority" > 4`,
	} {
		stored, err := selector.ParseStored(filter)
		if err != nil {
			t.Fatal(err)
		}
		given := stored.Given(known)
		matches, constant := given.Constant()
		if given.Filter() != want || matches != (want == "TRUE") || constant != (want == "TRUE" || want == "FALSE") {
			t.Errorf("%s became %s (matches %v, constant %v), want %s", filter, given.Filter(), matches, constant, want)
		}
	}
}
