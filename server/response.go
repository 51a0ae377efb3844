package server

import (
	"bytes"
	"encoding/json"

	"github.com/vektah/gqlparser/v2/gqlerror"
)

// response has no data at all when the request was not executed.
type response struct {
	Errors gqlerror.List
	// Data is JSON in pieces, which are never joined if they may be many.
	Data [][]byte
	// acted is set on the answer to a mutation.
	acted bool
	// stopped is set where one error has taken the place of all the data.
	stopped bool
}

// pieces writes the response as JSON. The data already is, and encoding/json
// would go over all of it again.
func (r response) pieces() [][]byte {
	start := []byte{'{'}
	if len(r.Errors) > 0 {
		start = append(append(start, `"errors":`...), encodeJSON(r.Errors)...)
		if r.Data != nil {
			start = append(start, ',')
		}
	}
	if r.Data != nil {
		start = append(start, `"data":`...)
	}
	return append(append([][]byte{start}, r.Data...), []byte{'}'})
}

func (r response) encode() []byte { return bytes.Join(r.pieces(), nil) }

func lengthOf(pieces [][]byte) (length int) {
	for _, piece := range pieces {
		length += len(piece)
	}
	return length
}

// encodeJSON is for values made of strings and numbers, which cannot fail.
func encodeJSON(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
