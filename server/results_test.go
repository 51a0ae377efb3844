package server

import (
	"context"
	"runtime"
	"testing"
	"weak"

	"github.com/99designs/gqlgen/graphql"
)

func TestAContextThatOutlivesItsFieldKeepsNoResult(t *testing.T) {
	x := &execution{limit: 100}
	root := graphql.WithFieldContext(context.WithValue(t.Context(), executionKey{}, x), &graphql.FieldContext{Object: "Query"})
	var kept context.Context
	var results []weak.Pointer[[1024]byte]
	aroundRootField(root, func(ctx context.Context) graphql.Marshaler {
		// A list's item has a result too, and passes no middleware.
		for _, field := range []*graphql.FieldContext{{IsResolver: true}, {Index: new(0)}, {IsResolver: true}} {
			if ctx = graphql.WithFieldContext(ctx, field); field.IsResolver {
				_, _ = aroundField(ctx, func(ctx context.Context) (any, error) {
					kept = ctx
					return "resolved", nil
				})
			}
			result := new([1024]byte)
			field.Result, results = result, append(results, weak.Make(result))
		}
		return graphql.Null
	})

	runtime.GC()
	for depth, result := range results {
		if result.Value() != nil {
			t.Errorf("the result at depth %d is still held", depth)
		}
	}
	runtime.KeepAlive(kept)
}
