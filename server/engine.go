package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/executor"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"fletch/config"
	"fletch/graph"
	"fletch/memory"
	"fletch/ops"
	"fletch/policy"
	"fletch/report"
	"fletch/resolvers"
)

const (
	// mostErrors bounds the errors in one response, and longestError the bytes of each.
	mostErrors, longestError = 100, 8 << 10
)

// request is what a client sends, on any transport.
type request struct {
	Query         string         `json:"query"`
	OperationName string         `json:"operationName"`
	Variables     map[string]any `json:"variables"`
	Extensions    map[string]any `json:"extensions"`
}

// onlyHash reports whether it is an automatic persisted query, with a hash in place of its text.
func (r request) onlyHash() bool { return r.Query == "" && r.Extensions["persistedQuery"] != nil }

// engine is gqlgen's executor, with our bounds before it and our errors after.
type engine struct {
	ops       *ops.Service
	limits    config.Limits
	log       *slog.Logger
	executor  *executor.Executor
	documents documentCache
	turns     turns
}

func newEngine(service *ops.Service, limits config.Limits, log *slog.Logger) *engine {
	e := &engine{
		ops: service, limits: limits, log: log, turns: newTurns(),
		executor: executor.New(graph.NewExecutableSchema(graph.Config{Schema: graph.Schema(), Resolvers: resolvers.New(service)})),
	}
	e.executor.SetQueryCache(&e.documents)
	e.executor.SetErrorPresenter(e.presentFirst)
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
	if r.onlyHash() {
		// On exactly these words Apollo Client and urql send the text, now and from then on.
		return nil, e.errors(ctx, report.Errorf(report.Unsupported, "PersistedQueryNotSupported"))
	}
	// Only a document that has passed both the bounds and validation is cached.
	if _, known := e.documents.Get(ctx, r.Query); !known {
		// It is parsed twice.
		if err := memory.Take(ctx, 2*syntaxBytes*min(len(r.Query), e.limits.DocumentBytes)); err != nil {
			return nil, e.errors(ctx, err)
		}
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
	if err := e.checkSubscription(operation); err != nil {
		return nil, e.errors(ctx, err)
	}
	if err := memory.Take(ctx, runningCost(operation)); err != nil {
		return nil, e.errors(ctx, err)
	}
	operation.DisableIntrospection = false
	operation.RootResolverMiddleware, operation.ResolverMiddleware = aroundRootField, aroundField
	for _, v := range operation.Operation.VariableDefinitions {
		if value, given := operation.Variables[v.Variable]; given {
			operation.Variables[v.Variable] = exactEnums(value, v.Type)
		}
	}
	return operation, nil
}

func (e *engine) checkSubscription(operation *graphql.OperationContext) error {
	if operation.Operation.Operation != ast.Subscription {
		return nil
	}
	if len(graphql.CollectFields(operation, operation.Operation.SelectionSet, []string{"Subscription"})) != 1 {
		return report.Errorf(report.InvalidInput, "A subscription must select exactly one field, and not skip it. Send one subscription for each.")
	}
	if rows, width := e.rowsAsked(operation); rows*width > e.limits.AnswerBytes {
		return answerTooLarge(e.limits.AnswerBytes)
	}
	return nil
}

// dispatch starts a prepared operation. Each call of next gives a response, which
// the account pays for, and whose data holds only until the call after it.
func (e *engine) dispatch(ctx context.Context, c policy.Caller, operation *graphql.OperationContext) (next func(*memory.Account) (response, bool), _ context.Context) {
	responses, ctx := e.executor.DispatchOperation(resolvers.WithCaller(e.ops.ForRequest(ctx, c), c), operation)
	return func(account *memory.Account) (result response, ok bool) {
		x := &execution{mutation: operation.Operation.Operation == ast.Mutation, account: account, limit: e.limits.AnswerBytes, turns: e.turns}
		running, stop := context.WithCancelCause(context.WithValue(memory.With(ctx, account), executionKey{}, x))
		x.stop, x.resolving.Account = stop, account.Part()
		defer x.resolving.Account.Close()
		defer stop(nil)
		// gqlgen recovers while it resolves a field, but not while it writes one.
		defer func() {
			if cause := recover(); cause != nil {
				result, ok = response{Errors: e.errors(ctx, panicked(ctx, cause))}, true
			}
		}()
		r := responses(e.ops.ForResponse(running))
		if r == nil {
			return response{}, false
		}
		if failure := cmp.Or(context.Cause(running), account.Refusal()); failure != nil && !x.mutation {
			return response{Errors: e.errors(ctx, failure), Data: [][]byte{[]byte("null")}, stopped: true}, true
		}
		for _, fault := range r.Errors {
			account.Force(2 * len(fault.Message)) // and as JSON
		}
		return response{Errors: r.Errors, Data: x.spliced(r.Data), acted: x.mutation}, true
	}, ctx
}

// answer executes a prepared query or mutation. The context's account holds the response.
func (e *engine) answer(ctx context.Context, c policy.Caller, operation *graphql.OperationContext) response {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	next, ctx := e.dispatch(ctx, c, operation)
	result, ok := next(memory.From(ctx))
	if !ok {
		result.Errors = e.errors(ctx, ctx.Err())
	}
	return result
}

func (e *engine) errors(ctx context.Context, err error) gqlerror.List {
	return gqlerror.List{e.present(ctx, err)}
}

// presentFirst is present for the errors that a response will show. gqlgen would keep them all.
func (e *engine) presentFirst(ctx context.Context, err error) *gqlerror.Error {
	if x := executionOf(ctx); x != nil && x.errors.Add(1) > mostErrors {
		return nil
	}
	return e.present(ctx, err)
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
		coded = report.Unexpected(err, requestID)
	}
	shown.Message = shortened(policy.HideSecrets(coded.Message))
	shown.Extensions = map[string]any{"code": coded.Code}
	if coded.Field != "" {
		shown.Extensions["field"] = coded.Field
	}
	return shown
}

// shortened cuts the middle out of a long message, which can only be quoting a caller's text.
func shortened(message string) string {
	if len(message) <= longestError {
		return message
	}
	return strings.ToValidUTF8(message[:longestError/2]+"…"+message[len(message)-longestError/2:], "")
}
