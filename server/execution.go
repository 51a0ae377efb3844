package server

import (
	"bytes"
	"context"
	"io"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"

	"fletch/graph"
	"fletch/memory"
	"fletch/report"
)

// splice stands in gqlgen's own copy of a response for a value that was written
// apart. JSON cannot hold this byte.
var splice = []byte{0}

// execution is the making of one response. It counts the memory of each step,
// and stops at the first that does not fit. The answer to a mutation is never
// stopped: it tells what has been done, and the schema keeps it small.
type execution struct {
	mutation bool
	// account holds the response's text.
	account *memory.Account
	// resolving pays for the goroutines and the lists of the generated code.
	resolving memory.Pool
	stop      context.CancelCauseFunc

	// limit bounds written, the bytes of that text.
	limit           int
	written, errors atomic.Int64
	// values has the text for each splice, in their order.
	values [][][]byte

	turns  turns
	fields atomic.Int64
	// asking is held by the goroutine that waits for a turn on behalf of all.
	asking  sync.Mutex
	hasTurn atomic.Bool
}

type executionKey struct{}

// executionOf returns nil while a subscription is being set up.
func executionOf(ctx context.Context) *execution {
	x, _ := ctx.Value(executionKey{}).(*execution)
	return x
}

// aroundRootField writes each field at the top as soon as it has been resolved, which frees all that lies behind it.
func aroundRootField(ctx context.Context, next graphql.RootResolver) graphql.Marshaler {
	work := memory.From(ctx).Part()
	defer work.Close()
	var held results
	defer held.drop()
	return executionOf(ctx).write(ctx, next(context.WithValue(memory.With(ctx, work), resultsKey{}, &held)))
}

// aroundField counts the goroutine of a resolver, which may wait long, and the items of a list.
func aroundField(ctx context.Context, next graphql.Resolver) (any, error) {
	x := executionOf(ctx)
	if x == nil {
		return openStream(ctx, next)
	}
	field := graphql.GetFieldContext(ctx)
	noteResult(ctx, field)
	if x.mutation {
		return next(ctx)
	}
	if err := x.awaitTurn(ctx); err != nil {
		return nil, err
	}
	if field.IsResolver {
		if err := x.take(ctx, goroutineBytes); err != nil {
			return nil, err
		}
		defer x.resolving.Give(goroutineBytes)
	}
	result, err := graph.WriteDirectly(ctx, next)
	if err != nil {
		if refusal := x.account.Refusal(); refusal != nil {
			x.stop(refusal)
		}
		return nil, err
	}
	if list := reflect.ValueOf(result); list.Kind() == reflect.Slice && len(field.Field.Selections) > 0 {
		err = x.take(ctx, list.Len()*itemCost(field.Field.Selections))
	}
	return result, err
}

// openStream resolves a subscription's field. Its states are counted where graph writes them.
func openStream(ctx context.Context, next graphql.Resolver) (any, error) {
	result, err := graph.WriteDirectly(ctx, next)
	nextState, direct := result.(func(context.Context) graphql.Marshaler)
	if !direct {
		return result, err
	}
	return func(ctx context.Context) graphql.Marshaler { return executionOf(ctx).write(ctx, nextState(ctx)) }, err
}

// awaitTurn holds a field back while its execution is heavy and it is the turn of others.
func (x *execution) awaitTurn(ctx context.Context) error {
	if x.fields.Add(1) <= heavyFields || x.hasTurn.Load() {
		return ctx.Err()
	}
	if err := x.take(ctx, parkedBytes); err != nil {
		return err
	}
	defer x.resolving.Give(parkedBytes)
	x.asking.Lock()
	defer x.asking.Unlock()
	if ctx.Err() == nil && !x.hasTurn.Load() {
		x.turns.take(&x.hasTurn)
	}
	return ctx.Err()
}

func (x *execution) take(ctx context.Context, size int) error {
	err := x.resolving.Take(ctx, size)
	if err != nil {
		x.stop(err)
	}
	return err
}

// write turns a value into text, and returns what leaves a splice in its place.
func (x *execution) write(ctx context.Context, value graphql.Marshaler) graphql.Marshaler {
	if value == nil || value == graphql.Null || value == graphql.RequiredNull {
		return value
	}
	text := memory.NewBuffer(memory.With(ctx, x.account))
	if x.mutation {
		text = memory.NewBuffer(memory.With(ctx, nil))
		value.MarshalGQL(text)
		x.account.Force(text.Len())
	} else if err := marshal(value, boundedText{x, text}); err != nil {
		x.stop(err)
		return graphql.Null
	}
	pieces := text.Pieces()
	return graphql.WriterFunc(func(w io.Writer) {
		x.values = append(x.values, pieces)
		_, _ = w.Write(splice) // to a buffer
	})
}

// spliced returns gqlgen's copy of the data, with the values in their places.
func (x *execution) spliced(data []byte) (pieces [][]byte) {
	if data == nil {
		return nil
	}
	for i, between := range bytes.Split(data, splice) {
		if i > 0 {
			pieces = append(pieces, x.values[i-1]...)
		}
		pieces = append(pieces, between)
	}
	x.values = nil // for the reason that results gives
	return pieces
}

// boundedText is a writer that panics with an overflow, since a Marshaler heeds no error.
type boundedText struct {
	*execution
	text *memory.Buffer
}

type overflow struct{ error }

func (t boundedText) Write(p []byte) (int, error) { return t.check(t.text.Write(p)) }

func (t boundedText) WriteString(s string) (int, error) { return t.check(t.text.WriteString(s)) }

func (t boundedText) check(n int, err error) (int, error) {
	if err == nil && t.written.Add(int64(n)) > int64(t.limit) {
		err = answerTooLarge(t.limit)
	}
	if err != nil {
		panic(overflow{err})
	}
	return n, nil
}

// marshal turns any panic into an error: on the goroutine of a field it would end the process.
func marshal(value graphql.Marshaler, into boundedText) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case overflow:
			err = cause.error
		default:
			err = panicked(context.Background(), cause)
		}
	}()
	value.MarshalGQL(into)
	return nil
}

func answerTooLarge(limit int) error {
	return report.Exceeded("answerBytes", limit, "The answer would have too many bytes (fewer rows or fields make it smaller)")
}
