package broker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"fletch/report"
)

// prefixes is an acceptor's anycastPrefix and multicastPrefix. The broker takes one such prefix off
// each name that a client sends, and creates what is left if it is missing. So a name that really
// begins with one is written with another before it, wherever the broker then reads it right.
type prefixes struct {
	kinds map[string]RoutingType
	// elsewhere is the port of an acceptor for AMQP that has none, if the broker has one.
	elsewhere string
}

// acceptor is one entry of the broker's AcceptorsAsJSON. Which of the two maps holds a parameter is the broker's choice.
type acceptor struct{ Params, ExtraProps map[string]any }

func (a acceptor) parameter(name, fallback string) string {
	for _, parameters := range []map[string]any{a.ExtraProps, a.Params} {
		if value := parameters[name]; value != nil {
			return fmt.Sprint(value)
		}
	}
	return fallback
}

func (a acceptor) prefixes() map[string]RoutingType {
	kinds := map[string]RoutingType{}
	for name, kind := range map[string]RoutingType{"anycastPrefix": Anycast, "multicastPrefix": Multicast} {
		for prefix := range strings.SplitSeq(a.parameter(name, ""), ",") {
			if prefix != "" {
				kinds[prefix] = kind
			}
		}
	}
	return kinds
}

// prefixesAt returns those of the acceptor that has a connection with this local address, which ends in host:port.
func prefixesAt(acceptors []acceptor, localAddress string) prefixes {
	var found acceptor
	for _, a := range acceptors {
		port := ":" + a.parameter("port", "61616")
		if strings.HasSuffix(localAddress, a.parameter("host", "localhost")+port) {
			found = a
			break
		}
		if strings.HasSuffix(localAddress, port) {
			found = a
		}
	}
	p := prefixes{kinds: found.prefixes()}
	for _, a := range acceptors {
		port := a.parameter("port", "") // one in the JVM has none
		if port != "" && len(a.prefixes()) == 0 && strings.Contains(a.parameter("protocols", "AMQP"), "AMQP") {
			p.elsewhere = port
		}
	}
	return p
}

// of lists the prefixes that a name begins with. Of several, the broker takes off any one.
func (p prefixes) of(name string) (found []string) {
	for prefix := range p.kinds {
		if strings.HasPrefix(name, prefix) {
			found = append(found, prefix)
		}
	}
	slices.Sort(found)
	return found
}

// protect writes a name so that the broker reads it as it is. A prefix also sets
// the routing type, and so must be of the given one, unless that is empty.
func (p prefixes) protect(name string, kind RoutingType) (written string, ok bool) {
	if len(p.of(name)) == 0 {
		return name, true
	}
	for prefix, its := range p.kinds {
		if (kind == "" || kind == its) && len(p.of(prefix+name)) == 1 {
			return prefix + name, true
		}
	}
	return "", false
}

// target is the name by which a sender reaches an address, or one queue on it.
func (p prefixes) target(ctx context.Context, r *Reader, to Target) (string, error) {
	address, ok := p.protect(to.Address, to.RoutingType)
	if !ok {
		return "", p.misread(to.Address, "")
	}
	if to.Queue == "" {
		return address, nil
	}
	// After :: a queue must be written as it is. The broker then creates the one without the prefix, if it has to.
	for _, prefix := range p.of(to.Queue) {
		_, err := r.Queue(ctx, strings.TrimPrefix(to.Queue, prefix), nil)
		if report.Is(err, report.NotFound) {
			return "", p.misread(to.Queue, "Resend it to an `address` that has a queue of its own, and use messageMove from there.")
		} else if err != nil {
			return "", err
		}
	}
	return address + "::" + to.Queue, nil
}

// source is the name by which a browser reaches a queue.
func (p prefixes) source(ctx context.Context, r *Reader, version Version, q QueueRef) (string, error) {
	queue, ok := p.protect(q.Name, "")
	taken := p.of(q.Address)
	const copyOut = "Copy the message to another queue with messageCopy, and read it there."
	switch {
	case !ok:
		return "", p.misread(q.Name, copyOut)
	case len(taken) > 0 && q.Name == q.Address && q.RoutingType == Anycast:
		return queue, nil
	case queue != q.Name && version.Before(SincePrefixedQueue):
		return "", p.misread(q.Name, copyOut)
	}
	// Before :: an address must be written as it is. The broker then creates the one without the prefix, if it has to.
	for _, prefix := range taken {
		bare := strings.TrimPrefix(q.Address, prefix)
		_, err := r.Address(ctx, bare)
		if report.Is(err, report.NotFound) {
			return "", p.misread(q.Address, fmt.Sprintf("Create the address %q, which needs no queue.", bare))
		} else if err != nil {
			return "", err
		}
	}
	return q.Address + "::" + queue, nil
}

// misread refuses a name that has no safe spelling. The remedy, if any, is one that works on this acceptor.
func (p prefixes) misread(name, remedy string) error {
	prefix := p.of(name)[0]
	otherAcceptor := "Add an acceptor without this prefix, and give `amqp` its address."
	if p.elsewhere != "" {
		otherAcceptor = "Give `amqp` the address of the acceptor on port " + p.elsewhere + ", which has no prefix."
	}
	if remedy != "" {
		otherAcceptor += " Or else: " + remedy
	}
	return report.Errorf(report.Unsupported,
		"The broker's acceptor has %sPrefix=%s, so over AMQP it would take %q for %q, and create that. %s",
		strings.ToLower(string(p.kinds[prefix])), prefix, name, strings.TrimPrefix(name, prefix), otherAcceptor)
}
