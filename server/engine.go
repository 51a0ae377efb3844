package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/99designs/gqlgen/graphql/handler/lru"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"fletch/config"
	"fletch/graph"
	"fletch/ops"
	"fletch/policy"
	"fletch/report"
	"fletch/resolvers"
)

const (
	cachedDocuments = 500
	// mostErrors bounds the errors in one response.
	mostErrors = 100
)

// request is what a client sends, on any transport.
type request struct {
	Query         string         `json:"query"`
	OperationName string         `json:"operationName"`
	Variables     map[string]any `json:"variables"`
	Extensions    map[string]any `json:"extensions"`
}

// response has no data at all when the request was not executed.
type response struct {
	Errors gqlerror.List
	Data   json.RawMessage
}

// engine is gqlgen's executor, with our bounds before it and our errors after.
type engine struct {
	ops       *ops.Service
	limits    config.Limits
	log       *slog.Logger
	executor  *executor.Executor
	documents graphql.Cache[*ast.QueryDocument]
}

func newEngine(service *ops.Service, limits config.Limits, log *slog.Logger) *engine {
	e := &engine{
		ops: service, limits: limits, log: log,
		executor:  executor.New(graph.NewExecutableSchema(graph.Config{Schema: graph.Schema(), Resolvers: resolvers.New(service)})),
		documents: lru.New[*ast.QueryDocument](cachedDocuments),
	}
	e.executor.SetQueryCache(e.documents)
	e.executor.SetErrorPresenter(e.present)
	e.executor.SetRecoverFunc(panicked)
	return e
}

func panicked(_ context.Context, cause any) error {
	return fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
}

// prepare bounds, parses and validates a request.
func (e *engine) prepare(ctx context.Context, r request) (operation *graphql.OperationContext, faults gqlerror.List) {
	// On a WebSocket nothing above this would keep a panic from ending the process.
	defer func() {
		if cause := recover(); cause != nil {
			operation, faults = nil, e.errors(ctx, panicked(ctx, cause))
		}
	}()
	// Only a document that has passed both the bounds and validation is cached.
	if _, known := e.documents.Get(ctx, r.Query); !known {
		if err := boundDocument(r.Query, e.limits); err != nil {
			return nil, e.errors(ctx, err)
		}
	}
	operation, faults = e.executor.CreateOperationContext(graphql.StartOperationTrace(ctx),
		&graphql.RawParams{Query: r.Query, OperationName: r.OperationName, Variables: r.Variables})
	if len(faults) > 0 {
		faults = faults[:min(len(faults), mostErrors)]
		for i, fault := range faults {
			faults[i] = e.present(ctx, fault)
		}
		return nil, faults
	}
	if err := checkNulls(operation); err != nil {
		return nil, e.errors(ctx, err)
	}
	if operation.Operation.Operation == ast.Subscription && len(graphql.CollectFields(operation, operation.Operation.SelectionSet, []string{"Subscription"})) != 1 {
		return nil, e.errors(ctx, report.Errorf(report.InvalidInput, "A subscription must select exactly one field, and not skip it. Send one subscription for each."))
	}
	size := &answerSize{limit: e.limits.AnswerBytes}
	operation.DisableIntrospection = false
	operation.ResolverMiddleware = func(ctx context.Context, next graphql.Resolver) (any, error) {
		return graph.WriteDirectly(ctx, size.bound(next))
	}
	for _, v := range operation.Operation.VariableDefinitions {
		if value, given := operation.Variables[v.Variable]; given {
			operation.Variables[v.Variable] = exactEnums(value, v.Type)
		}
	}
	return operation, nil
}

// dispatch starts a prepared operation. Each call of next gives a response,
// whose data holds only until the call after it.
func (e *engine) dispatch(ctx context.Context, c policy.Caller, operation *graphql.OperationContext) (next func() (response, bool), _ context.Context) {
	responses, ctx := e.executor.DispatchOperation(resolvers.WithCaller(e.ops.ForRequest(ctx), c), operation)
	return func() (result response, ok bool) {
		// gqlgen recovers while it resolves a field, but not while it writes one.
		defer func() {
			if cause := recover(); cause != nil {
				result, ok = response{Errors: e.errors(ctx, panicked(ctx, cause))}, true
			}
		}()
		r := responses(ctx)
		if r == nil {
			return response{}, false
		}
		return response{Errors: r.Errors[:min(len(r.Errors), mostErrors)], Data: r.Data}, true
	}, ctx
}

// answer executes a prepared query or mutation.
func (e *engine) answer(ctx context.Context, c policy.Caller, operation *graphql.OperationContext) response {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	next, ctx := e.dispatch(ctx, c, operation)
	result, ok := next()
	if !ok {
		result.Errors = e.errors(ctx, ctx.Err())
	}
	return result
}

func (e *engine) errors(ctx context.Context, err error) gqlerror.List {
	return gqlerror.List{e.present(ctx, err)}
}

// present gives every error a code. One that has none is a fault of ours: it
// goes to the log, and the caller gets only the way to find it there.
func (e *engine) present(ctx context.Context, err error) *gqlerror.Error {
	shown := &gqlerror.Error{}
	located, isLocated := errors.AsType[*gqlerror.Error](err)
	if isLocated {
		shown.Path, shown.Locations = located.Path, located.Locations
	}
	coded := report.Coded(err)
	requestID := resolvers.Caller(ctx).RequestID
	switch {
	case coded != nil:
	case isLocated && !graphql.HasOperationContext(ctx): // from parsing or validation
		coded = report.Errorf(report.InvalidInput, "%s", located.Message)
	case ctx.Err() != nil:
		coded = report.Errorf(report.Internal, "The request was cancelled.")
	default:
		e.log.Error("a request failed", "request", requestID, "path", shown.Path.String(), "error", policy.HideSecrets(err.Error()))
		coded = report.Unexpected(requestID)
	}
	shown.Message = policy.HideSecrets(coded.Message)
	shown.Extensions = map[string]any{"code": coded.Code}
	if coded.Field != "" {
		shown.Extensions["field"] = coded.Field
	}
	return shown
}

// encode writes the response as JSON. The data already is, and encoding/json
// would go over all of it again.
func (r response) encode() []byte {
	text := append(make([]byte, 0, len(r.Data)+len(`{"data":}`)), '{')
	if len(r.Errors) > 0 {
		text = append(append(text, `"errors":`...), encodeJSON(r.Errors)...)
		if r.Data != nil {
			text = append(text, ',')
		}
	}
	if r.Data != nil {
		text = append(append(text, `"data":`...), r.Data...)
	}
	return append(text, '}')
}

// encodeJSON is for values made of strings and numbers, which cannot fail.
func encodeJSON(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
