package graph

import (
	"bytes"
	"context"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"fletch/ops"
	"fletch/ops/finding"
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
			return marshal(result, SelectedColumns(ctx).writeRow), nil
		}
	case []*watch.Sample:
		return marshal(result, listOf(SelectedColumns(ctx).writeRow)), nil
	case <-chan *watch.Sample:
		return streamOf(ctx, result, SelectedColumns(ctx).writeRow), nil
	case <-chan []*watch.Sample:
		return streamOf(ctx, result, listOf(SelectedColumns(ctx).writeRow)), nil
	case []*ops.Queue:
		return directList(ctx, result, "Queue", queueField), nil
	case []*finding.Finding:
		return directList(ctx, result, "Finding", findingField), nil
	case <-chan []*finding.Finding:
		if write := objectOf(ctx, graphql.GetFieldContext(ctx).Field.Selections, "Finding", findingField); write != nil {
			return streamOf(ctx, result, listOf(write)), nil
		}
	case []*ops.Message:
		return directList(ctx, result, "Message", messageField), nil
	}
	return result, nil
}

// fieldWriter returns nil for a field that is left to the generated code.
type fieldWriter[T any] func(context.Context, graphql.CollectedField) writer[T]

// directList returns the items themselves where it cannot write them.
func directList[T any](ctx context.Context, items []T, typeName string, field fieldWriter[T]) any {
	if write := objectOf(ctx, graphql.GetFieldContext(ctx).Field.Selections, typeName, field); write != nil && items != nil {
		return marshal(items, listOf(write))
	}
	return items
}

// objectOf returns nil unless it can write every selected field.
func objectOf[T any](ctx context.Context, selections ast.SelectionSet, typeName string, field fieldWriter[T]) writer[T] {
	fields := graphql.CollectFields(graphql.GetOperationContext(ctx), selections, []string{typeName})
	values := make([]writer[T], len(fields))
	for i := range fields {
		if fields[i].Name == "__typename" {
			values[i] = func(out *output, _ T) { writeString(out, typeName) }
		} else if values[i] = field(ctx, fields[i]); values[i] == nil {
			return nil
		}
	}
	return func(out *output, value T) {
		out.text = append(out.text, '{')
		for i := range fields {
			out.text = appendKey(out.text, i, fields[i])
			values[i](out, value)
		}
		out.text = append(out.text, '}')
	}
}

func listOf[T any](write writer[T]) writer[[]T] {
	return func(out *output, items []T) {
		out.text = append(out.text, '[')
		for i, item := range items {
			if i > 0 {
				out.text = append(out.text, ',')
			}
			write(out, item)
			out.spill()
		}
		out.text = append(out.text, ']')
	}
}

// streamOf returns what gqlgen calls for each response of a subscription.
func streamOf[T any](ctx context.Context, states <-chan T, write writer[T]) func(context.Context) graphql.Marshaler {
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
