package faultproxy

import (
	"slices"
	"strings"
	"sync"
)

// Fault is what happens to a request in place of a plain round trip.
type Fault int

const (
	none Fault = iota

	// ResetBefore resets the connection. The broker never sees the request.
	ResetBefore
	// ResetAfter resets the connection once the broker has answered.
	ResetAfter
	// Hang holds the request until the fault is removed, and then forwards it
	// if the caller is still there.
	Hang
	// HangAfter forwards the request, and holds the reply until the fault is
	// removed.
	HangAfter
	// HalfReply forwards the request, and closes the connection halfway
	// through the body of the reply.
	HalfReply
	// HTML answers with a login page and status 200, without forwarding.
	HTML
	// Padded forwards the request, and adds a mebibyte of spaces to the reply.
	Padded
	// Busy answers, without forwarding, as Artemis does after waiting in vain
	// for its management lock. Each request of a batch gets that answer.
	Busy
	// Vanished answers, without forwarding, as Jolokia does when all that a
	// pattern matched has gone before it is read.
	Vanished
)

type injection struct {
	match   string
	fault   Fault
	removed chan struct{}
}

// Inject applies a fault to each new request whose body contains match, which
// for "" is every request, until remove is called. Where several faults match,
// the latest applies. Calling remove again does nothing.
func (p *Proxy) Inject(match string, fault Fault) (remove func()) {
	injected := &injection{match: match, fault: fault, removed: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.injections = append(p.injections, injected)
	return sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.injections = slices.DeleteFunc(p.injections, func(i *injection) bool { return i == injected })
		close(injected.removed)
	})
}

// Count returns how many requests with match in their body have arrived,
// whether or not they were forwarded.
func (p *Proxy) Count(match string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return sumMatching(p.seen, match)
}

// InFlight returns how many of those requests have not ended yet.
func (p *Proxy) InFlight(match string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return sumMatching(p.open, match)
}

// Held returns how many of those wait for their fault to be removed. Under HangAfter the target has then answered.
func (p *Proxy) Held(match string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return sumMatching(p.held, match)
}

func (p *Proxy) countHeld(body string, change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held[body] += change
}

// arrive counts a request and picks its fault in one step, so that a request
// that has been counted is not affected by a later Inject.
func (p *Proxy) arrive(body string) injection {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.seen[body]++
	p.open[body]++
	for _, injected := range slices.Backward(p.injections) {
		if strings.Contains(body, injected.match) {
			return *injected
		}
	}
	return injection{fault: none}
}

func (p *Proxy) leave(body string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open[body]--; p.open[body] == 0 {
		delete(p.open, body)
	}
}

func sumMatching(counts map[string]int, match string) int {
	sum := 0
	for body, n := range counts {
		if strings.Contains(body, match) {
			sum += n
		}
	}
	return sum
}
