package server

import (
	"log/slog"
	"strings"
	"testing"

	"fletch/config"
	"fletch/ops"
	"fletch/policy"
)

// No request can make a real service panic, so this one lacks its policy.
func TestAPanicInAResolverCostsOneRequest(t *testing.T) {
	var log strings.Builder
	e := newEngine(&ops.Service{}, config.Default().Limits, slog.New(slog.NewTextHandler(&log, nil)))
	answer := func(query string) string {
		operation, faults := e.prepare(t.Context(), request{Query: query})
		if faults != nil {
			t.Fatal(faults)
		}
		return string(e.answer(t.Context(), policy.Caller{RequestID: "r-1"}, operation).encode())
	}

	if got := answer("{ viewer { subject } }"); !strings.Contains(got, `"INTERNAL"`) || !strings.Contains(got, "r-1") || strings.Contains(got, "panic") {
		t.Errorf("got %s", got)
	}
	if got := answer("{ __typename }"); got != `{"data":{"__typename":"Query"}}` || !strings.Contains(log.String(), "nil pointer") {
		t.Errorf("the next request got %s, and the log has %s", got, &log)
	}
}
