package server

import (
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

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
		writeResponse(w, status, response{Errors: s.engine.errors(r.Context(), err)})
	}
	respond := func(result response) {
		switch {
		case transport == overEvents:
			s.openEvents(w).only(result)
		case result.Data == nil && mediaType == graphQLResponseType:
			writeResponse(w, http.StatusBadRequest, result)
		default:
			writeResponse(w, http.StatusOK, result)
		}
	}

	caller, err := s.authenticate(r.Context(), r.Header.Get("Authorization"), s.clientAddress(r))
	if err != nil {
		refuse(signInStatus(w, err), err)
		return
	}
	caller.RequestID = requestID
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
		values := r.URL.Query()
		req = request{Query: values.Get("query"), OperationName: values.Get("operationName")}
		for name, into := range map[string]*map[string]any{"variables": &req.Variables, "extensions": &req.Extensions} {
			if text := values.Get(name); text != "" {
				err = errors.Join(err, decodeJSON(strings.NewReader(text), into))
			}
		}
	case http.MethodPost:
		// No form is accepted: another site's page can post one.
		if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != jsonType {
			return req, http.StatusUnsupportedMediaType, report.Errorf(report.InvalidInput, "Send the request as JSON, with the header `Content-Type: application/json`.")
		}
		// Until it is read to its end, net/http does not notice a client leave.
		body := http.MaxBytesReader(w, r.Body, int64(s.limits.RequestBytes))
		if err = decodeJSON(body, &req); err == nil {
			_, err = io.Copy(io.Discard, body)
		}
	default:
		w.Header().Set("Allow", "GET, POST")
		return req, http.StatusMethodNotAllowed, report.Errorf(report.InvalidInput, "Use POST, or GET for a query. With graphql-sse, leave `singleConnection` off.")
	}

	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return req, http.StatusRequestEntityTooLarge, report.Exceeded("requestBytes", s.limits.RequestBytes, "The request has too many bytes")
	}
	if err != nil {
		return req, http.StatusBadRequest, report.Errorf(report.InvalidInput, `The request is not JSON of the form {"query": "...", "variables": {...}}: %v.`, err)
	}
	if req.Query == "" {
		return req, http.StatusBadRequest, report.Errorf(report.InvalidInput, "The request has no `query`. GraphiQL, at this server's root, helps to write one.")
	}
	return req, http.StatusOK, nil
}

// decodeJSON keeps numbers as they were written, so that 64 bits stay exact.
func decodeJSON(from io.Reader, into any) error {
	decoder := json.NewDecoder(from)
	decoder.UseNumber()
	return decoder.Decode(into)
}

func writeResponse(w http.ResponseWriter, status int, r response) {
	text := r.encode()
	w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	w.WriteHeader(status)
	_, _ = w.Write(text) // a client that has left needs no answer
}
