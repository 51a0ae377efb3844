package graph

import (
	"io"

	"github.com/99designs/gqlgen/graphql"
)

// spillBytes is about the most that an output holds.
const spillBytes = 8 << 10

// output is JSON on its way to a writer. It is handed on in small parts, so that
// the writer can count the bytes of an answer before there are too many.
type output struct {
	text []byte
	to   io.Writer
}

// writer adds a value's JSON to an output.
type writer[T any] func(*output, T)

func marshal[T any](value T, write writer[T]) graphql.Marshaler {
	return graphql.WriterFunc(func(w io.Writer) {
		out := &output{to: w}
		write(out, value)
		out.flush()
	})
}

// short makes a writer of a function that appends a few bytes.
func short[T any](appendTo func([]byte, T) []byte) writer[T] {
	return func(out *output, value T) { out.text = appendTo(out.text, value) }
}

func writeString(out *output, value string) {
	if len(value) > spillBytes {
		out.flush()
		graphql.MarshalString(value).MarshalGQL(out.to)
		return
	}
	out.text = appendString(out.text, value)
	out.spill()
}

func (out *output) spill() {
	if len(out.text) > spillBytes {
		out.flush()
	}
}

func (out *output) flush() {
	_, _ = out.to.Write(out.text) // a Marshaler has no way to fail
	out.text = out.text[:0]
}
