package server

import (
	"fmt"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"fletch/config"
	"fletch/report"
)

const (
	// mostRepeats bounds how often one selection set may name the same field.
	// Validation compares every pair of them.
	mostRepeats = 10
	// valuesPerSelection sets the bound on variables, directives and the values of
	// arguments. Validation goes through a fragment's again for each operation.
	valuesPerSelection = 10
	// longestAlias bounds what is repeated in each row of an answer.
	longestAlias = 200
	// deepestField leaves room for introspection, which clients nest 15 deep. Far
	// deeper lists would hold a goroutine for each of limits.objects at once.
	deepestField = 20
)

// boundDocument refuses a document that would be costly to validate or to run.
// It comes before validation, which can itself take exponential time.
func boundDocument(text string, limits config.Limits) error {
	if len(text) > limits.DocumentBytes {
		return report.Exceeded("documentBytes", limits.DocumentBytes, fmt.Sprintf("The GraphQL document has %d bytes (large values belong in variables)", len(text)))
	}
	document, err := parser.ParseQuery(&ast.Source{Input: text})
	if err != nil {
		return err
	}
	w := &documentWalk{limit: limits.Selections, fragments: map[string]*ast.FragmentDefinition{}, walked: map[*ast.FragmentDefinition]bool{}, open: map[string]bool{}}
	for _, fragment := range document.Fragments {
		if w.fragments[fragment.Name] == nil {
			w.fragments[fragment.Name] = fragment
		}
	}
	for _, operation := range document.Operations {
		w.countDirectives(operation.Directives)
		for _, variable := range operation.VariableDefinitions {
			w.countValue(variable.DefaultValue)
			w.countDirectives(variable.Directives)
		}
		if err := w.walk(operation.SelectionSet, map[string]int{}); err != nil {
			return err
		}
	}
	// Validation also works through the fragments that nothing uses.
	for _, fragment := range document.Fragments {
		if !w.walked[fragment] {
			if err := w.expand(fragment, map[string]int{}); err != nil {
				return err
			}
		}
	}
	return nil
}

// documentWalk counts selections with fragments expanded, and stops at the limit.
type documentWalk struct {
	limit, count int
	values       int
	depth        int
	fragments    map[string]*ast.FragmentDefinition
	walked       map[*ast.FragmentDefinition]bool
	// open holds the fragments being expanded. A cycle is left for validation to name.
	open map[string]bool
}

// walk counts a selection set. The names are those already seen at its level.
func (w *documentWalk) walk(set ast.SelectionSet, names map[string]int) (err error) {
	for _, selection := range set {
		if w.count++; w.count > w.limit {
			return report.Exceeded("selections", w.limit, "The GraphQL document has too many selections once its fragments are expanded")
		}
		switch s := selection.(type) {
		case *ast.Field:
			w.countArguments(s.Arguments)
			w.countDirectives(s.Directives)
			if len(s.Alias) > longestAlias {
				return report.Errorf(report.LimitExceeded, "The GraphQL document has a field or alias of over %d characters. Shorten it.", longestAlias)
			}
			// Clients add __typename to every fragment.
			if names[s.Alias]++; names[s.Alias] > mostRepeats && s.Name != "__typename" {
				return report.Errorf(report.LimitExceeded, "The GraphQL document selects %q more than %d times in one place. Select it once.", s.Alias, mostRepeats)
			}
			if w.depth++; w.depth > deepestField {
				return report.Errorf(report.LimitExceeded, "The GraphQL document nests its fields more than %d deep. Ask for the inner ones in a query of their own.", deepestField)
			}
			err = w.walk(s.SelectionSet, map[string]int{})
			w.depth--
		case *ast.InlineFragment:
			w.countDirectives(s.Directives)
			err = w.walk(s.SelectionSet, names)
		case *ast.FragmentSpread:
			w.countDirectives(s.Directives)
			if fragment := w.fragments[s.Name]; fragment != nil && !w.open[s.Name] {
				err = w.expand(fragment, names)
			}
		}
		if err != nil {
			return err
		}
		if w.values > valuesPerSelection*w.limit {
			return report.Exceeded("selections", w.limit, fmt.Sprintf(
				"The GraphQL document has over %d values and directives (long lists belong in variables), which is %d for each selection", valuesPerSelection*w.limit, valuesPerSelection))
		}
	}
	return nil
}

func (w *documentWalk) countDirectives(directives ast.DirectiveList) {
	for _, directive := range directives {
		w.values++
		w.countArguments(directive.Arguments)
	}
}

func (w *documentWalk) countArguments(arguments ast.ArgumentList) {
	for _, argument := range arguments {
		w.countValue(argument.Value)
	}
}

func (w *documentWalk) countValue(value *ast.Value) {
	if w.values++; value != nil {
		for _, child := range value.Children {
			w.countValue(child.Value)
		}
	}
}

func (w *documentWalk) expand(fragment *ast.FragmentDefinition, names map[string]int) error {
	w.walked[fragment], w.open[fragment.Name] = true, true
	defer delete(w.open, fragment.Name)
	w.countDirectives(fragment.Directives)
	return w.walk(fragment.SelectionSet, names)
}
