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
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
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
	server, proxy := behindProxy(t, fmt.Sprintf("cors: {allowedOrigins: [%q]}\nfindings: {clearAfter: 1s}", pages.URL))
	server.admin(t).awaitState("ACTIVE")

	routes.Handle("GET /", http.FileServer(http.Dir("../examples/dashboard")))
	routes.HandleFunc("GET /config.js", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		_, _ = fmt.Fprintf(w, "export const endpoint = %q;", server.url+"/graphql")
	})
	routes.Handle("GET /proxied/", withNoUpgrade(t, server.url))
	routes.Handle("POST /proxied/", withNoUpgrade(t, server.url))
	routes.Handle("POST /backstage/{verb}", &backstage{server: server, proxy: proxy, mend: func() {}})

	// One after another, since some stop the server.
	for file, passes := range map[string]string{"dashboard": "pass 11", "actions": "pass 7", "outage": "pass 5"} {
		t.Run(file, func(t *testing.T) {
			node := program(t, "node", "../.ci/"+file+".test.js")
			node.Env = append(os.Environ(), "CHROMIUM="+chromium, "DASHBOARD_URL="+pages.URL,
				"FLETCH_URL="+server.url, "FLETCH_TOKEN="+server.adminSecret, "FLETCH_BROKER="+open, "FLETCH_PREFIX="+unique("browser"))
			output := wantSuccess(t, node)
			t.Log(output)
			wantContains(t, output, passes)
		})
	}
}

// withNoUpgrade is a proxy under the prefix /proxied that drops the header Upgrade, as nginx does by default.
func withNoUpgrade(t *testing.T, serverURL string) http.Handler {
	target, err := url.Parse(serverURL)
	check(t, err)
	return http.StripPrefix("/proxied", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Header.Del("Upgrade")
	}})
}

// backstage lets the browser's tests reach the broker directly, not through
// fletch, break fletch's way to it, and stop fletch.
type backstage struct {
	server *fletch
	proxy  *faultproxy.Proxy
	mu     sync.Mutex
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
	case "destroy":
		return nil, artemis.Exec(ctx, artemis.BrokerMBean(), "destroyQueue(java.lang.String)", nil, e.Queue)
	case "hangFletch":
		return nil, b.server.process.Process.Signal(syscall.SIGSTOP)
	case "wakeFletch":
		return nil, b.server.process.Process.Signal(syscall.SIGCONT)
	case "stopFletch":
		return nil, b.server.stop()
	case "startFletch":
		if b.server.process == nil {
			err = b.server.start(nil, "--listen", strings.TrimPrefix(b.server.url, "http://"))
		}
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
