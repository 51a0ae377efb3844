package server

import (
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
)

// Validation compares every pair of fields that have one name in one place of the answer.
const (
	// mostComparisons bounds that work. A hundred fragments that share `id` and `__typename` take a tenth of it.
	mostComparisons = 200_000
	// conflictComparisons is the cost of a pair that differs, for which validation words an error.
	conflictComparisons = 200
)

// place is one object of the answer. It holds the fields that are selected there, by their aliases.
type place map[string]*repeats

// repeats is the fields that share an alias in one place.
type repeats struct {
	first *ast.Field
	// returns is the type of the first.
	returns string
	count   int
	differ  bool
	inner   place
}

// add notes a field whose arguments have so many values. It returns the place
// within the field, and the cost of comparing it with those before it.
func (p place) add(field *ast.Field, returns string, values int) (inner place, comparisons int) {
	r := p[field.Alias]
	if r == nil {
		r = &repeats{first: field, returns: returns, inner: place{}}
		p[field.Alias] = r
	}
	r.differ = r.differ || field.Name != r.first.Name || returns != r.returns || !slices.EqualFunc(field.Arguments, r.first.Arguments, sameArgument)
	each := 1 + values*len(field.Arguments)
	if r.differ {
		each += conflictComparisons
	}
	comparisons = r.count * each
	r.count++
	return r.inner, comparisons
}

func sameArgument(a, b *ast.Argument) bool { return a.Name == b.Name && sameValue(a.Value, b.Value) }

func sameValue(a, b *ast.Value) bool {
	return a.Kind == b.Kind && a.Raw == b.Raw && slices.EqualFunc(a.Children, b.Children, func(a, b *ast.ChildValue) bool {
		return a.Name == b.Name && sameValue(a.Value, b.Value)
	})
}
