// Package faultproxy stands on loopback in front of a real broker's Jolokia,
// and produces on demand the faults that a broker or a network has by chance.
package faultproxy

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync"
)

// Proxy forwards requests, with their paths and headers, to one target. Its
// methods are safe for concurrent use.
type Proxy struct {
	// URL is the target's, with the proxy's scheme, host and port.
	URL string

	target    *url.URL
	transport *http.Transport
	tls       *tls.Config // nil for plain HTTP
	caPEM     []byte

	listening sync.Mutex
	address   string
	server    *http.Server   // nil while down
	running   sync.WaitGroup // the server and its connections

	mu               sync.Mutex
	injections       []*injection
	seen, open, held map[string]int // numbers of requests, by body
}

// connKey holds a request's connection in its context.
type connKey struct{}

// Start listens on a free port, and forwards to the target URL.
func Start(target string) (*Proxy, error) {
	return start(target, nil, nil)
}

// StartTLS is Start for HTTPS, with a new self-signed certificate that is valid
// for 127.0.0.1 only.
func StartTLS(target string) (*Proxy, error) {
	certificate, caPEM, err := selfSigned()
	if err != nil {
		return nil, fmt.Errorf("make a certificate: %w", err)
	}
	return start(target, &tls.Config{Certificates: []tls.Certificate{certificate}}, caPEM)
}

func start(target string, config *tls.Config, caPEM []byte) (*Proxy, error) {
	targetURL, err := url.Parse(target)
	if err != nil || targetURL.Host == "" {
		return nil, fmt.Errorf("the target %q is not a URL like http://127.0.0.1:8161/console/jolokia", target)
	}
	p := &Proxy{
		target: targetURL,
		// With no idle connections, none is stale after the broker restarts.
		transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true},
		tls:       config,
		caPEM:     caPEM,
		address:   "127.0.0.1:0",
		seen:      map[string]int{},
		open:      map[string]int{},
		held:      map[string]int{},
	}
	if err := p.Up(); err != nil {
		return nil, err
	}
	own := url.URL{Scheme: "http", Host: p.address, Path: targetURL.Path}
	if config != nil {
		own.Scheme = "https"
	}
	p.URL = own.String()
	return p, nil
}

// CAPEM returns the certificate to trust after StartTLS, and nil after Start.
func (p *Proxy) CAPEM() []byte {
	return p.caPEM
}

// Up listens again, on the same port, after Down. Faults and counts are kept.
func (p *Proxy) Up() error {
	p.listening.Lock()
	defer p.listening.Unlock()
	if p.server != nil {
		return nil
	}
	listener, err := net.Listen("tcp", p.address)
	if err != nil {
		return err
	}
	p.address = listener.Addr().String()
	if p.tls != nil {
		listener = tls.NewListener(listener, p.tls)
	}
	server := &http.Server{
		Handler:   http.HandlerFunc(p.handle),
		ConnState: p.track,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
		// A client that distrusts the certificate is a test, and not news.
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
	p.server = server
	p.running.Go(func() { _ = server.Serve(listener) }) // it always ends with an error
	return nil
}

// Down closes every connection and stops listening, so that callers are
// refused. It returns when every request has ended, hung ones included.
// A client that has yet to notice may first fail on a connection that it kept.
func (p *Proxy) Down() {
	p.listening.Lock()
	defer p.listening.Unlock()
	if p.server == nil {
		return
	}
	_ = p.server.Close() // the listener is unusable even if closing it fails
	p.running.Wait()
	p.server = nil
}

// Close takes the proxy down for good, which leaves nothing running.
func (p *Proxy) Close() {
	p.Down()
}

func (p *Proxy) track(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		p.running.Add(1)
	case http.StateClosed:
		p.running.Done()
	}
}
