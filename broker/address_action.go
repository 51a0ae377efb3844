package broker

import (
	"context"
	"slices"
	"strings"
)

// CreateAddress makes an address with no queue.
func (w *Writer) CreateAddress(ctx context.Context, name string, types []RoutingType) error {
	id, err := w.identify(ctx)
	if err != nil {
		return err
	}
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = string(t)
	}
	return w.c.write(ctx, id.server.operation("createAddress(String,String)", nil, name, strings.Join(names, ",")))
}

// DeleteAddress deletes an address. The broker refuses one that has a queue, or that a divert takes from.
func (w *Writer) DeleteAddress(ctx context.Context, name string) error {
	id, err := w.identify(ctx)
	if err != nil {
		return err
	}
	return w.lockedWrite(ctx, id.server.operation("deleteAddress(String)", nil, name))
}

// IsOwnAddress reports whether the broker, or fletch, keeps an address for its own use.
func IsOwnAddress(name string) bool {
	return InternalName(name) || name == "activemq.notifications" || name == "activemq.management"
}

// AllSettings reads the settings of every address, and under the wildcard for any name those that the rest
// would get. The broker cannot list its matches, so one that covers no address today is not found.
func (r *Reader) AllSettings(ctx context.Context) (map[string]Settings, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	names, err := r.AddressNames(ctx)
	if err != nil {
		return nil, err
	}
	names = append(slices.DeleteFunc(names, Unsendable), r.Wildcards().AnyWords)
	all := map[string]Settings{}
	for some := range slices.Chunk(names, mostGathered) {
		calls, answers := make([]*call, len(some)), make([]func() Settings, len(some))
		for i, name := range some {
			calls[i], answers[i] = id.settings(name)
		}
		if err := r.c.read(ctx, calls...); err != nil {
			return nil, err
		}
		for i, name := range some {
			all[name] = answers[i]()
		}
	}
	return all, nil
}
