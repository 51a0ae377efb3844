package broker

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"fletch/config"
)

// A real Jolokia applies another request's limits too rarely to be tested.
func TestAReadThatLooksCutIsMadeOnceMore(t *testing.T) {
	for _, c := range []struct {
		name         string
		limits       replyLimits
		first, later string
		want         string
		requests     int64
	}{
		{"cut to the size", replyLimits{MaxCollectionSize: 3}, `"a","b","c"`, `"a","b","c","d"`, "a b c d", 2},
		{"of just that size", replyLimits{MaxCollectionSize: 3}, `"a","b","c"`, `"a","b","c"`, "a b c", 2},
		{"longer", replyLimits{MaxCollectionSize: 3}, `"a","b","c","d"`, ``, "a b c d", 1},
		{"past maxObjects", replyLimits{MaxObjects: 3}, `"a","` + objectLimitMark + `"`, `"a","b"`, "a b", 2},
		{"no limit", replyLimits{}, `"a","b","c"`, ``, "a b c", 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			var requests atomic.Int64
			jolokia := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				names := c.later
				if requests.Add(1) == 1 {
					names = c.first
				}
				_, _ = fmt.Fprintf(w, `[{"status":200,"value":{"AddressNames":[%s]}}]`, names)
			}))
			defer jolokia.Close()
			cfg, err := config.ForBroker(jolokia.URL+"/jolokia", "", "", "", "")
			if err != nil {
				t.Fatal(err)
			}
			conn, err := Connect(cfg.Environments[0].Brokers[0], cfg.Limits)
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			conn.c.identity.Store(&identity{replyLimits: c.limits})

			names, err := conn.Reader.AddressNames(t.Context())
			if got := strings.Join(names, " "); err != nil || got != c.want || requests.Load() != c.requests {
				t.Errorf("got %q (%v) in %d requests, want %q in %d", got, err, requests.Load(), c.want, c.requests)
			}
		})
	}
}
