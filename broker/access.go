package broker

import (
	"crypto/tls"
	"net/http"
	"time"

	"fletch/config"
)

// access is how a client signs in and connects. Unlike its addresses, that can change while it works.
type access struct {
	Username string
	Password config.Secret
	Origin   string
	Timeout  time.Duration

	tls *tls.Config
	// A write gets a new connection. On a kept one that the broker had just
	// closed, a write that never arrived would look like one with no answer.
	reads, writes           *http.Client
	consoleLogin, amqpLogin loginGuard
}

func newAccess(b config.Broker, tlsConfig *tls.Config) *access {
	kept := &http.Transport{
		DialContext:         Dial,
		TLSClientConfig:     tlsConfig,
		TLSHandshakeTimeout: connectTimeout,
		MaxIdleConnsPerHost: concurrentReads + urgentReads + monitorReads + 4,
		ReadBufferSize:      32 << 10, // a page in one read
		IdleConnTimeout:     20 * time.Second,
	}
	fresh := kept.Clone()
	fresh.DisableKeepAlives = true
	// A redirect leads to a login page, and following one could repeat a write.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &access{
		Username: b.Username, Password: b.Password, Origin: b.Origin, Timeout: b.Timeout, tls: tlsConfig,
		reads:  &http.Client{Transport: kept, CheckRedirect: stay},
		writes: &http.Client{Transport: fresh, CheckRedirect: stay},
	}
}

func (c *client) access() *access { return c.currentAccess.Load() }

// Renew has later calls use this login, origin, timeout and TLS, at once even if
// the last password was refused. Calls that are out go on as they began.
func (conn *Connection) Renew(b config.Broker, tlsConfig *tls.Config) { conn.c.renew(b, tlsConfig) }

func (c *client) renew(b config.Broker, tlsConfig *tls.Config) {
	c.currentAccess.Swap(newAccess(b, tlsConfig)).reads.CloseIdleConnections()
	c.amqp.down.Store(nil)
	c.amqp.closeIdle()
	for _, n := range c.nodes {
		if n.scout != nil {
			n.scout.c.renew(b, tlsConfig)
		}
	}
}
