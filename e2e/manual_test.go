package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/vektah/gqlparser/v2"

	"fletch/graph"
)

// findAll returns the first group of each match in the files that the patterns name.
func findAll(t *testing.T, expression string, patterns ...string) []string {
	t.Helper()
	var found []string
	for _, pattern := range patterns {
		files, err := filepath.Glob(filepath.Join("..", pattern))
		check(t, err)
		for _, file := range files {
			text, err := os.ReadFile(file)
			check(t, err)
			for _, match := range regexp.MustCompile(expression).FindAllSubmatch(text, -1) {
				found = append(found, string(match[1]))
			}
		}
	}
	if len(found) == 0 {
		t.Fatalf("nothing in %v matches %s", patterns, expression)
	}
	return found
}

func TestTheManualListsEveryCodeAndNoOther(t *testing.T) {
	anyVersion(t)
	used := findAll(t, `report\.(?:Infof|Warnf)\("([A-Z_]+)"`, "*/*.go")
	for _, code := range graph.Schema().Types["ErrorCode"].EnumValues {
		used = append(used, code.Name)
	}
	listed := findAll(t, "(?m)^\\| `([A-Z_]+)` \\|", "docs/codes.md")

	for _, code := range used {
		if !slices.Contains(listed, code) {
			t.Errorf("docs/codes.md lacks %s", code)
		}
	}
	for _, code := range listed {
		if !slices.Contains(used, code) {
			t.Errorf("docs/codes.md lists %s, which is never given", code)
		}
	}
}

func TestTheManualsExamplesAreValid(t *testing.T) {
	anyVersion(t)
	for _, example := range findAll(t, "(?s)```graphql\n(.*?)```", "README.md", "docs/*.md") {
		if _, faults := gqlparser.LoadQueryWithRules(graph.Schema(), example, nil); faults != nil {
			t.Errorf("%v in:\n%s", faults, example)
		}
	}
}
