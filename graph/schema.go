package graph

import (
	"sync"

	"github.com/vektah/gqlparser/v2/ast"
)

// Schema returns the parsed schema, less the @defer that gqlparser adds to
// every schema: no transport here sends an answer in parts.
var Schema = sync.OnceValue(func() *ast.Schema {
	schema := NewExecutableSchema(Config{}).Schema()
	delete(schema.Directives, "defer")
	return schema
})

// SDL returns schema.graphqls as it was written.
func SDL() string { return Schema().Query.Position.Src.Input }
