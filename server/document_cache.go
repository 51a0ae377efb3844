package server

import (
	"context"
	"sync"

	"github.com/vektah/gqlparser/v2/ast"
)

// cachedBytes bounds the text of the cached documents, which take up to syntaxBytes times as much.
const cachedBytes = 256 << 10

// documentCache keeps validated documents, and forgets them all when it is full. The zero cache is ready.
type documentCache struct {
	mu     sync.RWMutex
	byText map[string]*ast.QueryDocument
	bytes  int
}

func (c *documentCache) Get(_ context.Context, text string) (*ast.QueryDocument, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	document, known := c.byText[text]
	return document, known
}

func (c *documentCache) Add(_ context.Context, text string, document *ast.QueryDocument) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byText == nil || c.bytes+len(text) > cachedBytes {
		c.byText, c.bytes = map[string]*ast.QueryDocument{}, 0
	}
	c.byText[text] = document
	c.bytes += len(text)
}
