package broker

import (
	"context"
	"regexp"
	"strings"
)

// Directory is the names that a broker routes by.
type Directory struct {
	// Queues has its own, and those that other nodes of its cluster have on its addresses.
	Queues    []QueueRef
	Addresses []string
}

// Directory reads one attribute of every address, and the queues' names. It takes no lock.
// Of a peer's queue on an address that only the peer has, the broker does not tell the name.
func (r *Reader) Directory(ctx context.Context) (Directory, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return Directory{}, err
	}
	var queues []string
	if err := r.c.read(ctx, &call{Type: "search", MBean: id.queues(anyValue, anyValue).name, into: &queues}); err != nil {
		return Directory{}, err
	}
	var d Directory
	for _, name := range queues {
		d.Queues = append(d.Queues, refOf(name))
	}
	pattern := mbean{id.addressPrefix(anyValue), errNoMBean}
	addresses, err := readAll[struct{ RemoteQueueNames []string }](ctx, r.c.read, pattern, []string{"RemoteQueueNames", "Address"})
	for name, read := range addresses {
		address := objectKeys(name)["address"]
		d.Addresses = append(d.Addresses, address)
		for _, remote := range read.RemoteQueueNames {
			d.Queues = append(d.Queues, QueueRef{Name: WithoutNodeID(remote), Address: address})
		}
	}
	return d, err
}

var endingNodeID = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// WithoutNodeID returns the name of a peer's queue, which an address lists with the peer's node id appended.
func WithoutNodeID(name string) string { return endingNodeID.ReplaceAllString(name, "") }

// QuotesFilter reports whether a message is a mirror's order to create a queue, and shows that queue's filter.
func (m Message) QuotesFilter() bool {
	_, namesQueue := m.Property("x-opt-amq-mr-qu")
	return namesQueue && m.Body != nil && strings.Contains(m.Body.Content(), `"filter-string"`)
}
