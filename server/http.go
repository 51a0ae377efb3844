package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"os"
	"reflect"
	"strconv"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/vektah/gqlparser/v2/ast"

	"fletch/memory"
	"fletch/report"
)

const (
	jsonType = "application/json"
	// With this type a request that cannot be executed has the status 400, not 200.
	graphQLResponseType = "application/graphql-response+json"
)

// serveHTTP answers one operation, as GraphQL over HTTP or as graphql-sse specifies.
func (s *Server) serveHTTP(w http.ResponseWriter, r *http.Request) {
	requestID := newRequestID()
	accept := strings.Join(r.Header.Values("Accept"), ",")
	mediaType, transport := jsonType, overHTTP
	switch {
	case strings.Contains(accept, graphQLResponseType):
		mediaType = graphQLResponseType
	case strings.Contains(accept, eventStreamType) && !strings.Contains(accept, jsonType):
		transport = overEvents
	}
	w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("X-Request-Id", requestID)
	refuse := func(status int, err error) {
		s.meters.countRefused(transport)
		s.writeResponse(w, status, response{Errors: s.engine.errors(r.Context(), err)})
	}
	respond := func(result response) {
		switch {
		case transport == overEvents:
			s.openEvents(w).only(result)
		case result.Data == nil && mediaType == graphQLResponseType && result.Errors[0].Extensions["code"] == report.ServerBusy:
			s.writeResponse(w, busyStatus(w), result)
		case result.Data == nil && mediaType == graphQLResponseType:
			s.writeResponse(w, http.StatusBadRequest, result)
		default:
			s.writeResponse(w, http.StatusOK, result)
		}
	}

	caller, err := s.authenticate(r.Context(), r.Header.Get("Authorization"), s.proxies.clientAddress(r))
	if err != nil {
		refuse(signInStatus(w, err), err)
		return
	}
	caller.RequestID = requestID
	account := s.budget.Open(memory.Request)
	defer account.Close()
	r = r.WithContext(memory.With(r.Context(), account))
	request, status, err := s.readRequest(w, r)
	if err != nil {
		refuse(status, err)
		return
	}

	operation, faults := s.prepare(r.Context(), transport, request)
	switch {
	case faults != nil:
		respond(response{Errors: faults})
	case operation.Operation.Operation == ast.Mutation && r.Method == http.MethodGet:
		w.Header().Set("Allow", http.MethodPost)
		refuse(http.StatusMethodNotAllowed, report.Errorf(report.InvalidInput, "A mutation cannot be sent with GET. Use POST."))
	case operation.Operation.Operation != ast.Subscription:
		respond(s.answer(r.Context(), transport, caller, operation))
	case strings.Contains(accept, eventStreamType):
		s.serveEvents(w, r, caller, operation)
	default:
		refuse(http.StatusBadRequest, report.Errorf(report.InvalidInput, "A subscription needs a WebSocket to this same path, or the header `Accept: text/event-stream`."))
	}
}

// readRequest returns the request, or an error and its status.
func (s *Server) readRequest(w http.ResponseWriter, r *http.Request) (req request, status int, err error) {
	switch r.Method {
	case http.MethodGet:
		req, err = readParameters(r)
	case http.MethodPost:
		// No form is accepted: another site's page can post one.
		if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != jsonType {
			return req, http.StatusUnsupportedMediaType, report.Errorf(report.InvalidInput, "Send the request as JSON, with the header `Content-Type: application/json`.")
		}
		body := &timedReader{from: http.MaxBytesReader(w, r.Body, int64(s.limits.RequestBytes))}
		stop := s.watch(&body.stall, never, func() { _ = http.NewResponseController(w).SetReadDeadline(time.Now()) })
		err = readJSON(r.Context(), body, &req)
		stop()
	default:
		w.Header().Set("Allow", "GET, POST")
		return req, http.StatusMethodNotAllowed, report.Errorf(report.InvalidInput, "Use POST, or GET for a query. With graphql-sse, leave `singleConnection` off.")
	}

	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge:
		return req, http.StatusRequestEntityTooLarge, report.Exceeded("requestBytes", s.limits.RequestBytes, "The request has too many bytes")
	case report.Is(err, report.LimitExceeded):
		return req, http.StatusRequestEntityTooLarge, err
	case report.Is(err, report.ServerBusy):
		return req, busyStatus(w), err
	case os.IsTimeout(err):
		return req, http.StatusRequestTimeout, report.Errorf(report.ServerBusy, "The rest of the request did not come in time. Send it again.")
	case err != nil:
		return req, http.StatusBadRequest, malformed(err)
	case req.Query == "" && !req.onlyHash():
		return req, http.StatusBadRequest, report.Errorf(report.InvalidInput, "The request has no `query`. GraphiQL, at this server's root, helps to write one.")
	}
	return req, http.StatusOK, nil
}

var kindNames = map[jsontext.Kind]string{'"': "string", '0': "number", 't': "bool", 'f': "bool", '[': "array", '{': "object"}

// malformed words a failure to decode a request, without the names of Go's types.
func malformed(err error) error {
	cause := strings.TrimPrefix(err.Error(), "jsontext: ")
	if wrong, ok := errors.AsType[*jsonv2.SemanticError](err); ok {
		if wrong.JSONKind == '[' && wrong.GoType == reflect.TypeFor[request]() {
			return report.Errorf(report.InvalidInput, "The request is a batch, which fletch does not take. Turn batching off in the client, and send each operation by itself.")
		}
		cause = fmt.Sprintf("%s cannot be a JSON %s", cmp.Or(wrong.JSONPointer.LastToken(), "it, or a part of it,"), kindNames[wrong.JSONKind])
	}
	return report.Errorf(report.InvalidInput, `The request is not JSON of the form {"query": "...", "variables": {...}}: %s.`, cause)
}

func readParameters(r *http.Request) (req request, err error) {
	if err := memory.Take(r.Context(), requestBytes+textCopies*len(r.RequestURI)); err != nil {
		return req, err
	}
	values := r.URL.Query()
	// As part of the URL, a cached document would keep all of that.
	req = request{Query: strings.Clone(values.Get("query")), OperationName: values.Get("operationName")}
	for name, into := range map[string]*map[string]any{"variables": &req.Variables, "extensions": &req.Extensions} {
		if text := values.Get(name); text != "" {
			err = errors.Join(err, readJSON(r.Context(), strings.NewReader(text), into))
		}
	}
	return req, err
}

func readJSON(ctx context.Context, from io.Reader, into any) error {
	in, err := readInput(ctx, from)
	defer in.close()
	if err = cmp.Or(err, in.refusal); err != nil {
		return err
	}
	return decodeJSON(in.text, into)
}

// busyStatus sets the header for a request that the server has no room for, and returns its status.
func busyStatus(w http.ResponseWriter) int {
	w.Header().Set("Retry-After", "1")
	return http.StatusServiceUnavailable
}

func (s *Server) writeResponse(w http.ResponseWriter, status int, r response) {
	pieces := r.pieces()
	length := lengthOf(pieces)
	if length <= pieceBytes {
		pieces = [][]byte{bytes.Join(pieces, nil)} // each would cost a system call
	}
	w.Header().Set("Content-Length", strconv.Itoa(length))
	w.WriteHeader(status)
	_ = s.deliver(w, r.acted, pieces...) // a client that has left needs no answer
}
