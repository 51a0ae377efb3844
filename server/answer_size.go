package server

import (
	"context"
	"reflect"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"fletch/report"
)

// bytesPerValue stands for a field's value and punctuation.
const bytesPerValue = 16

// answerSize refuses a list that would make one operation's answer too large,
// before it is written. The other limits count rows, and aliases can make each very wide.
type answerSize struct {
	limit int
	spent atomic.Int64
}

func (a *answerSize) bound(next graphql.Resolver) graphql.Resolver {
	return func(ctx context.Context) (any, error) {
		result, err := next(ctx)
		var size int64
		switch value := reflect.ValueOf(result); {
		case value.Kind() == reflect.Chan:
			rows, _ := graphql.GetFieldContext(ctx).Args["first"].(int)
			size = int64(rows) * rowWidth(ctx)
		// A subscription's states are not one answer, and the lists within them are short.
		case value.Kind() == reflect.Slice && graphql.GetOperationContext(ctx).Operation.Operation != ast.Subscription:
			size = a.spent.Add(int64(value.Len()) * rowWidth(ctx))
		}
		if size > int64(a.limit) {
			return nil, report.Exceeded("answerBytes", a.limit, "The answer would be too large (fewer rows or fields make it smaller)")
		}
		return result, err
	}
}

// rowWidth estimates the bytes of each item of the field that is being resolved.
func rowWidth(ctx context.Context) (width int64) {
	eachSelection(graphql.GetFieldContext(ctx).Field.Selections, func(selection ast.Selection) {
		if field, ok := selection.(*ast.Field); ok {
			width += int64(len(field.Alias)) + bytesPerValue
		}
	})
	return width
}
