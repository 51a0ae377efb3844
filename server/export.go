package server

import (
	"bufio"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"fletch/memory"
	"fletch/ops"
	"fletch/report"
)

// farewell is how long an export's client is given to take the last line when the server stops.
const farewell = time.Second

var exportParameters = []string{"broker", "queue", "selector", "originalAddress", "bin", "limit", "keepMasked"}

var exportStatuses = map[report.Code]int{
	report.InvalidInput: http.StatusBadRequest, report.InvalidSelector: http.StatusBadRequest,
	report.Unauthenticated: http.StatusUnauthorized, report.Forbidden: http.StatusForbidden, report.Masked: http.StatusForbidden,
	report.NotFound: http.StatusNotFound, report.Unsupported: http.StatusUnprocessableEntity, report.LimitExceeded: http.StatusUnprocessableEntity,
	report.BrokerRefused: http.StatusBadGateway, report.BrokerUnreachable: http.StatusBadGateway,
}

// serveExport streams a queue's messages as JSON Lines. Until the first line a refusal has a status, and GraphQL's form.
func (s *Server) serveExport(w http.ResponseWriter, r *http.Request) {
	requestID := newRequestID()
	w.Header().Set("Content-Type", jsonType+"; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("X-Request-Id", requestID)
	refuse := func(status int, err error) {
		s.writeResponse(w, status, response{Errors: s.engine.errors(r.Context(), err)})
	}
	if r.Method != http.MethodGet {
		w.Header().Set("Allow", http.MethodGet)
		refuse(http.StatusMethodNotAllowed, report.Errorf(report.InvalidInput, "Use GET. The mutation messagesImport sends an export's lines to a queue."))
		return
	}
	caller, err := s.authenticate(r.Context(), r.Header.Get("Authorization"), s.proxies.clientAddress(r))
	if err != nil {
		refuse(signInStatus(w, err), err)
		return
	}
	caller.RequestID = requestID
	in, err := readExportInput(r.URL.RawQuery)
	if err != nil {
		refuse(http.StatusBadRequest, err)
		return
	}
	leave, err := s.connections.enter()
	if err != nil {
		refuse(busyStatus(w), err)
		return
	}
	defer leave()

	account := s.budget.Open(memory.Request)
	defer account.Close()
	ctx, cancel := context.WithCancelCause(s.ops.ForRequest(memory.With(r.Context(), account), caller))
	defer cancel(nil)
	defer s.endWithServer(w, cancel)()
	var export *ops.Export
	if err = account.Take(ctx, requestBytes+pieceBytes); err == nil {
		export, err = s.ops.OpenExport(ctx, caller, in)
	}
	if err != nil {
		refuse(exportStatus(w, err), err)
		return
	}
	s.streamExport(ctx, w, export)
}

func (s *Server) streamExport(ctx context.Context, w http.ResponseWriter, export *ops.Export) {
	w.Header().Set("Content-Type", "application/jsonl; charset=utf-8")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx keeps the messages in a file of its own
	_ = http.NewResponseController(w).Flush() // the first messages may take long to find
	watched := s.watchResponse(w, false)
	defer watched.finish() //nolint:errcheck // a client that has left needs no answer
	lines := bufio.NewWriterSize(watched, pieceBytes)
	export.Write(ctx, lines)
	_ = lines.Flush()
}

// endWithServer cancels an export when the server stops, until the function that it returns is called.
func (s *Server) endWithServer(w http.ResponseWriter, cancel context.CancelCauseFunc) (stop func()) {
	ended := make(chan struct{})
	forget := context.AfterFunc(s.connections.life, func() {
		defer close(ended)
		cancel(report.Errorf(report.ServerBusy, "The server is stopping. Export again."))
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(farewell))
	})
	return func() {
		if !forget() {
			<-ended
		}
	}
}

func exportStatus(w http.ResponseWriter, err error) int {
	if report.Is(err, report.ServerBusy) || report.Is(err, report.BrokerBusy) {
		return busyStatus(w)
	}
	for code, status := range exportStatuses {
		if report.Is(err, code) {
			return status
		}
	}
	return http.StatusInternalServerError
}

// readExportInput passes over nothing, since a selector that is misspelt or badly encoded would export everything.
func readExportInput(query string) (in ops.ExportInput, _ error) {
	values, err := url.ParseQuery(query)
	if err != nil {
		return in, report.Errorf(report.InvalidInput, "The URL's parameters cannot be read. Encode each value, as `curl -G --data-urlencode` does: %% is %%25, and ; is %%3B.")
	}
	for name, given := range values {
		if !slices.Contains(exportParameters, name) {
			return in, report.Errorf(report.InvalidInput, "An export has no parameter %.50q. It takes %s.", name, strings.Join(exportParameters, ", "))
		}
		if len(given) > 1 {
			return in, report.Invalid(name, "The parameter `%s` is given twice. Give it once.", name)
		}
	}
	in = ops.ExportInput{
		Bin: values.Get("bin"), Broker: values.Get("broker"), Queue: values.Get("queue"),
		Selector: values.Get("selector"), OriginalAddress: values.Get("originalAddress"),
	}
	if in.Bin == "" && (in.Broker == "" || in.Queue == "") {
		return in, report.Errorf(report.InvalidInput, "Say what to export, as in /export?broker=NAME&queue=NAME or /export?bin=ID.")
	}
	if in.Bin != "" && in.Broker+in.Queue+in.Selector+in.OriginalAddress != "" {
		return in, report.Invalid("bin", "A bin is exported whole, or up to `limit`. Leave out `broker`, `queue`, `selector` and `originalAddress`, and pick lines from the file.")
	}
	if text := values.Get("limit"); text != "" {
		if in.Limit, err = strconv.ParseInt(text, 10, 64); err != nil || in.Limit < 1 {
			return in, report.Invalid("limit", "`limit` must be a whole number from 1. Leave it out for all.")
		}
	}
	if text := values.Get("keepMasked"); text != "" {
		if in.KeepMasked, err = strconv.ParseBool(text); err != nil {
			return in, report.Invalid("keepMasked", "`keepMasked` must be true or false.")
		}
	}
	return in, nil
}
