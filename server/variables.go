package server

import (
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"fletch/graph"
	"fletch/report"
)

// exactEnums puts enum values in capitals: gqlparser accepts them in any case
// in a variable, and hands them on as they came.
func exactEnums(value any, t *ast.Type) any {
	definition := graph.Schema().Types[t.Name()]
	switch value := value.(type) {
	case string:
		if definition.Kind == ast.Enum {
			return strings.ToUpper(value)
		}
	case []any:
		for i := range value {
			value[i] = exactEnums(value[i], t)
		}
	case map[string]any:
		for _, field := range definition.Fields {
			if inner, given := value[field.Name]; given {
				value[field.Name] = exactEnums(inner, field.Type)
			}
		}
	}
	return value
}

// checkNulls refuses a variable that is given as null where a value is needed.
// A default lets it pass validation there, and gqlgen would take it for zero.
func checkNulls(operation *graphql.OperationContext) (err error) {
	var checkValue func(*ast.Value)
	checkValue = func(v *ast.Value) {
		if value, given := operation.Variables[v.Raw]; v.Kind == ast.Variable && given && value == nil && v.ExpectedType != nil && v.ExpectedType.NonNull {
			err = report.Errorf(report.InvalidInput, "The variable $%s is null where a value is needed. Give it one, or leave it out for the default.", v.Raw)
		}
		for _, child := range v.Children {
			checkValue(child.Value)
		}
	}
	check := func(arguments ast.ArgumentList, directives ast.DirectiveList) {
		for _, argument := range arguments {
			checkValue(argument.Value)
		}
		for _, directive := range directives {
			for _, argument := range directive.Arguments {
				checkValue(argument.Value)
			}
		}
	}
	eachSelection(operation.Operation.SelectionSet, func(selection ast.Selection) {
		switch s := selection.(type) {
		case *ast.Field:
			check(s.Arguments, s.Directives)
		case *ast.InlineFragment:
			check(nil, s.Directives)
		case *ast.FragmentSpread:
			check(nil, s.Directives)
		}
	})
	return err
}
