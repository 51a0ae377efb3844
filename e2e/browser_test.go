//go:build interop

package e2e

// This test needs Node.js and Chromium: `make test-browser` runs it.

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync"
	"testing"

	"fletch/devtools/faultproxy"
	"fletch/devtools/localbroker"
)

func TestBrowserRunsTheDashboardAndGraphiQL(t *testing.T) {
	chromium, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		t.Fatalf("%v; install Chromium, or set CHROMIUM to its path", err)
	}
	routes := http.NewServeMux()
	pages := httptest.NewServer(routes)
	t.Cleanup(pages.Close)
	server, proxy := behindProxy(t, fmt.Sprintf("cors: {allowedOrigins: [%q]}", pages.URL))
	server.admin(t).awaitState("ACTIVE")

	routes.Handle("GET /", http.FileServer(http.Dir("../examples/dashboard")))
	routes.HandleFunc("GET /config.js", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		_, _ = fmt.Fprintf(w, "export const endpoint = %q;", server.url+"/graphql")
	})
	routes.Handle("POST /broker/{verb}", &backstage{proxy: proxy, mend: func() {}})

	node := program(t, "node", "../.ci/browser.test.js")
	node.Env = append(os.Environ(), "CHROMIUM="+chromium, "DASHBOARD_URL="+pages.URL,
		"FLETCH_URL="+server.url, "FLETCH_TOKEN="+server.adminSecret, "FLETCH_BROKER="+open, "FLETCH_PREFIX="+unique("browser"))
	output := wantSuccess(t, node)
	t.Log(output)
	wantContains(t, output, "pass 12")
}

// backstage lets the browser's tests reach the broker directly, not through
// fletch, and break fletch's way to it.
type backstage struct {
	proxy *faultproxy.Proxy
	mu    sync.Mutex
	// mend removes the last fault.
	mend func()
}

// errand is the arguments of every verb.
type errand struct {
	Queue, Call string
	Settings    vars
	Messages    []message
}

func (b *backstage) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var e errand
	var result any
	err := json.NewDecoder(r.Body).Decode(&e)
	if err == nil {
		result, err = b.do(r.Context(), r.PathValue("verb"), e)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_, _ = fmt.Fprint(w, asJSON(result))
}

func (b *backstage) do(ctx context.Context, verb string, e errand) (result any, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch verb {
	case "create":
		return nil, artemis.CreateQueue(ctx, localbroker.Queue{Name: e.Queue})
	case "configure":
		return nil, artemis.SetAddressSettings(ctx, e.Queue, e.Settings)
	case "send":
		return nil, artemis.Send(ctx, e.Queue, e.Messages...)
	case "deadLetter":
		mbean, err := artemis.QueueMBean(ctx, e.Queue)
		if err != nil {
			return nil, err
		}
		return nil, artemis.Exec(ctx, mbean, "sendMessagesToDeadLetterAddress(java.lang.String)", nil, "")
	case "depth":
		return artemis.Depth(ctx, e.Queue)
	case "loseAnswers":
		b.mend = b.proxy.Inject(e.Call, faultproxy.ResetAfter)
	case "mend":
		b.mend()
	default:
		err = fmt.Errorf("there is no verb %q", verb)
	}
	return nil, err
}
