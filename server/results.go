package server

import (
	"context"
	"sync"
	"weak"

	"github.com/99designs/gqlgen/graphql"
)

// results has the resolvers' fields under one field at the top. gqlgen keeps each result in its field's
// context, and a stopped timer or an idle connection can keep that context long after its memory has been given back.
type results struct {
	mu sync.Mutex
	// fields are weak, so that one which has failed or ended is freed as early as without this.
	fields []weak.Pointer[graphql.FieldContext]
}

type resultsKey struct{}

func noteResult(ctx context.Context, field *graphql.FieldContext) {
	if !field.IsResolver {
		return
	}
	if r, ok := ctx.Value(resultsKey{}).(*results); ok {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.fields = append(r.fields, weak.Make(field))
	}
}

// drop empties those fields, and all on the way to them but the root, which the fields at the top share.
func (r *results) drop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, noted := range r.fields {
		for field := noted.Value(); field != nil && field.Parent != nil; field = field.Parent {
			field.Result = nil
		}
	}
	r.fields = nil
}
