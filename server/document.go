package server

import (
	"cmp"
	"fmt"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"fletch/config"
	"fletch/graph"
	"fletch/report"
)

const (
	// valuesPerSelection sets the bound on variables, directives and the values of
	// arguments. Validation goes through a fragment's again for each operation.
	valuesPerSelection = 10
	// longestAlias bounds what is repeated in each row of an answer.
	longestAlias = 200
	// deepestField leaves room for introspection, which clients nest 15 deep. Far
	// deeper lists would hold a goroutine for each of limits.objects at once.
	deepestField = 20
)

var rootTypes = map[ast.Operation]string{ast.Query: "Query", ast.Mutation: "Mutation", ast.Subscription: "Subscription"}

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
		if err := w.walk(operation.SelectionSet, rootTypes[operation.Operation], place{}); err != nil {
			return err
		}
	}
	// Validation also works through the fragments that nothing uses.
	for _, fragment := range document.Fragments {
		if !w.walked[fragment] {
			if err := w.expand(fragment, place{}); err != nil {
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
	comparisons  int
	// depth counts the fields around the walk, and inline the inline fragments.
	depth, inline int
	fragments     map[string]*ast.FragmentDefinition
	walked        map[*ast.FragmentDefinition]bool
	// open holds the fragments being expanded. A cycle is left for validation to name.
	open map[string]bool
}

// walk counts a selection set on a type.
func (w *documentWalk) walk(set ast.SelectionSet, on string, at place) (err error) {
	for _, selection := range set {
		if w.count++; w.count > w.limit {
			return report.Exceeded("selections", w.limit, "The GraphQL document has too many selections once its fragments are expanded")
		}
		switch s := selection.(type) {
		case *ast.Field:
			err = w.walkField(s, on, at)
		case *ast.InlineFragment:
			w.countDirectives(s.Directives)
			w.inline++
			err = w.walk(s.SelectionSet, cmp.Or(s.TypeCondition, on), at)
			w.inline--
		case *ast.FragmentSpread:
			w.countDirectives(s.Directives)
			if fragment := w.fragments[s.Name]; fragment != nil && !w.open[s.Name] {
				err = w.expand(fragment, at)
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

func (w *documentWalk) walkField(field *ast.Field, on string, at place) error {
	if len(field.Alias) > longestAlias {
		return report.Errorf(report.LimitExceeded, "The GraphQL document has a field or alias of over %d characters. Shorten it.", longestAlias)
	}
	w.countDirectives(field.Directives)
	before := w.values
	w.countArguments(field.Arguments)
	returns := typeOfField(on, field.Name)
	inner, comparisons := at.add(field, returns.String(), w.values-before)
	// Validation compares anew for each fragment around the field.
	if w.comparisons += comparisons * (1 + len(w.open)) * (1 + w.inline); w.comparisons > mostComparisons {
		return report.Errorf(report.LimitExceeded, "The GraphQL document selects %q too often in one place. Select it once, or give each use an alias of its own.", field.Alias)
	}
	if w.depth++; w.depth > deepestField {
		return report.Errorf(report.LimitExceeded, "The GraphQL document nests its fields more than %d deep. Ask for the inner ones in a query of their own.", deepestField)
	}
	defer func() { w.depth-- }()
	return w.walk(field.SelectionSet, returns.Name(), inner)
}

// typeOfField is the type "?" if the schema has no such field.
func typeOfField(on, name string) *ast.Type {
	if definition := graph.Schema().Types[on]; definition != nil {
		if field := definition.Fields.ForName(name); field != nil {
			return field.Type
		}
	}
	return ast.NamedType("?", nil)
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

func (w *documentWalk) expand(fragment *ast.FragmentDefinition, at place) error {
	w.walked[fragment], w.open[fragment.Name] = true, true
	defer delete(w.open, fragment.Name)
	w.countDirectives(fragment.Directives)
	return w.walk(fragment.SelectionSet, fragment.TypeCondition, at)
}
