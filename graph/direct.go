package graph

import (
	"bytes"
	"context"
	"io"
	"slices"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"fletch/ops"
	"fletch/watch"
)

// WriteDirectly is a field middleware that itself writes the lists that can be
// long. The generated code spends a goroutine on each item and a context on each
// value, which is most of the time of such an answer. It still gets every list
// with a field that can fail, or that is not known here.
func WriteDirectly(ctx context.Context, next graphql.Resolver) (any, error) {
	result, err := next(ctx)
	if err != nil {
		return result, err
	}
	switch result := result.(type) {
	case *watch.Sample:
		if result != nil {
			return marshal(result, SelectedColumns(ctx).appendRow), nil
		}
	case []*watch.Sample:
		return marshal(result, listOf(SelectedColumns(ctx).appendRow)), nil
	case <-chan *watch.Sample:
		return streamOf(ctx, result, SelectedColumns(ctx).appendRow), nil
	case <-chan []*watch.Sample:
		return streamOf(ctx, result, listOf(SelectedColumns(ctx).appendRow)), nil
	case []*ops.Queue:
		return directList(ctx, result, "Queue", queueField), nil
	case []*ops.Message:
		return directList(ctx, result, "Message", messageField), nil
	}
	return result, nil
}

// appender adds a value's JSON to a text.
type appender[T any] func(text []byte, value T) []byte

func marshal[T any](value T, write appender[T]) graphql.Marshaler {
	return graphql.WriterFunc(func(w io.Writer) { _, _ = w.Write(write(nil, value)) }) // to a buffer
}

// fieldWriter returns nil for a field that is left to the generated code.
type fieldWriter[T any] func(context.Context, graphql.CollectedField) appender[T]

// directList returns the items themselves where it cannot write them.
func directList[T any](ctx context.Context, items []T, typeName string, field fieldWriter[T]) any {
	if write := objectOf(ctx, graphql.GetFieldContext(ctx).Field.Selections, typeName, field); write != nil && items != nil {
		return marshal(items, listOf(write))
	}
	return items
}

// objectOf returns nil unless it can write every selected field.
func objectOf[T any](ctx context.Context, selections ast.SelectionSet, typeName string, field fieldWriter[T]) appender[T] {
	fields := graphql.CollectFields(graphql.GetOperationContext(ctx), selections, []string{typeName})
	values := make([]appender[T], len(fields))
	for i := range fields {
		if fields[i].Name == "__typename" {
			values[i] = func(text []byte, _ T) []byte { return appendString(text, typeName) }
		} else if values[i] = field(ctx, fields[i]); values[i] == nil {
			return nil
		}
	}
	return func(text []byte, value T) []byte {
		text = append(text, '{')
		for i := range fields {
			text = values[i](appendKey(text, i, fields[i]), value)
		}
		return append(text, '}')
	}
}

func listOf[T any](write appender[T]) appender[[]T] {
	const long = 100
	return func(text []byte, items []T) []byte {
		text = append(text, '[')
		for i, item := range items {
			if i > 0 {
				text = append(text, ',')
			}
			// A long list's items are much alike, and growing by steps would copy it several times.
			if text = write(text, item); i == long {
				text = slices.Grow(text, min(len(text)/long*(len(items)-long), 64<<20))
			}
		}
		return append(text, ']')
	}
}

// streamOf returns what gqlgen calls for each response of a subscription.
func streamOf[T any](ctx context.Context, states <-chan T, write appender[T]) func(context.Context) graphql.Marshaler {
	field := []graphql.CollectedField{graphql.GetFieldContext(ctx).Field}
	return func(context.Context) graphql.Marshaler {
		state, more := <-states
		if !more {
			return nil
		}
		data := graphql.NewFieldSet(field)
		data.Values[0] = marshal(state, write)
		return data
	}
}

// appendKey starts an object's nth field. An alias needs no escapes.
func appendKey(text []byte, n int, field graphql.CollectedField) []byte {
	if n > 0 {
		text = append(text, ',')
	}
	return append(append(append(text, '"'), field.Alias...), '"', ':')
}

func appendDateTime(text []byte, t time.Time) []byte {
	if t.IsZero() || t.After(lastDateTime) {
		return appendMarshaled(text, MarshalDateTime(t))
	}
	return append(t.UTC().AppendFormat(append(text, '"'), dateTimeLayout), '"')
}

func appendString(text []byte, value string) []byte {
	for _, c := range []byte(value) {
		if c < ' ' || c == '"' || c == '\\' {
			return appendMarshaled(text, graphql.MarshalString(value))
		}
	}
	return append(append(append(text, '"'), value...), '"')
}

func appendMarshaled(text []byte, value graphql.Marshaler) []byte {
	buffer := bytes.NewBuffer(text)
	value.MarshalGQL(buffer)
	return buffer.Bytes()
}
