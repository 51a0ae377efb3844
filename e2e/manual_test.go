package e2e

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"

	"fletch/graph"
)

const graphQLBlock = "(?s)```graphql\n(.*?)```"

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
	used := findAll(t, `(?:report\.Infof|report\.Warnf|found)\("([A-Z_]+)"`, "*/*.go", "ops/*/*.go")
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

func TestTheManualsExamplesAndTheDashboardsOperationsAreValid(t *testing.T) {
	anyVersion(t)
	examples := findAll(t, graphQLBlock, "README.md", "docs/*.md")
	examples = append(examples, findAll(t, `"?query"?: "((?:subscription )?\{.*?\})"`, "docs/*.md")...)
	examples = append(examples, findAll(t, "(?s)(.+)", "examples/*/*.graphql")...)
	for _, example := range examples {
		if _, faults := gqlparser.LoadQueryWithRules(graph.Schema(), example, nil); faults != nil {
			t.Errorf("%v in:\n%s", faults, example)
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	anyVersion(t)
	pages, err := filepath.Glob("../docs/*.md")
	check(t, err)
	for _, page := range append(pages, "../README.md", "../examples/dashboard/README.md") {
		text, err := os.ReadFile(page)
		check(t, err)
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(string(text), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if link[2] != "" && !slices.Contains(anchors(t, strings.TrimPrefix(target, "../")), link[2]) {
				t.Errorf("%s: %s has no heading %s", page, target, link[2])
			}
		}
	}
}

func anchors(t *testing.T, page string) []string {
	t.Helper()
	headings := findAll(t, "(?m)^#+ (.+)", page)
	for i, heading := range headings {
		headings[i] = strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	}
	return headings
}

func TestEverythingInTheSchemaIsDescribed(t *testing.T) {
	anyVersion(t)
	want := func(description string, path ...string) {
		if description == "" && !strings.Contains(strings.Join(path, "."), "__") {
			t.Errorf("%s has no description", strings.Join(path, "."))
		}
	}
	for _, definition := range graph.Schema().Types {
		want(definition.Description, definition.Name)
		for _, field := range definition.Fields {
			want(field.Description, definition.Name, field.Name)
			for _, argument := range field.Arguments {
				want(argument.Description, definition.Name, field.Name, argument.Name)
			}
		}
		for _, value := range definition.EnumValues {
			want(value.Description, definition.Name, value.Name)
		}
	}
}
