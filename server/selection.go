package server

import "github.com/vektah/gqlparser/v2/ast"

// eachSelection visits all that a set selects, at any depth and through its
// fragments. The document must have been validated.
func eachSelection(set ast.SelectionSet, visit func(ast.Selection)) {
	for _, selection := range set {
		visit(selection)
		switch s := selection.(type) {
		case *ast.Field:
			eachSelection(s.SelectionSet, visit)
		case *ast.InlineFragment:
			eachSelection(s.SelectionSet, visit)
		case *ast.FragmentSpread:
			eachSelection(s.Definition.SelectionSet, visit)
		}
	}
}
