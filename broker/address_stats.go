package broker

import (
	"context"
	"encoding/json"
)

// AddressStats is what an address holds now, and its totals since the broker started.
type AddressStats struct {
	MemoryBytes, Pages, Routed, Unrouted int64
	// Blocked is nil if the address has room, and the broker does not tell whether it was blocked by hand.
	Blocked *bool
}

// AddressStats takes no lock.
func (r *Reader) AddressStats(ctx context.Context, name string) (AddressStats, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return AddressStats{}, err
	}
	a, err := r.Address(ctx, name)
	if err != nil {
		return AddressStats{}, err
	}
	var read struct {
		RoutedMessageCount, UnRoutedMessageCount int64
		BlockedViaManagement                     *bool
	}
	names := []string{"RoutedMessageCount", "UnRoutedMessageCount"}
	if !id.version.Before(SinceBlockedAttribute) {
		names = append(names, "BlockedViaManagement")
	}
	err = r.c.read(ctx, ofAddress(name, func(name string) *call { return id.address(name).attributes(&read, names...) }))
	if err != nil {
		return AddressStats{}, err
	}
	stats := AddressStats{
		MemoryBytes: a.usage.AddressSize, Pages: a.usage.NumberOfPages,
		Routed: read.RoutedMessageCount, Unrouted: read.UnRoutedMessageCount, Blocked: read.BlockedViaManagement,
	}
	full, err := r.stopsProducers(ctx, a)
	if full {
		stats.Blocked = &full
	}
	return stats, err
}

// stopsProducers reports whether the address, or the disk, is full under a policy that makes producers wait or fail.
func (r *Reader) stopsProducers(ctx context.Context, a Address) (bool, error) {
	u := a.usage
	switch {
	case a.DiskFull():
		return a.DiskFullMessagePolicy != "DROP", nil
	case a.AddressFullMessagePolicy != "BLOCK" && a.AddressFullMessagePolicy != "FAIL":
		return false, nil
	case reaches(u.AddressSize, a.MaxSizeBytes), reaches(u.AddressMemoryUsage, u.GlobalMaxSize):
		return true, nil
	case a.MaxSizeMessages < 1:
		return false, nil
	}
	// The address's own count takes the management lock.
	queues, err := r.QueuesOn(ctx, a.Name)
	return reaches(MessagesIn(queues), a.MaxSizeMessages), err
}

// SettingsText reads the settings that apply to an address, as the broker writes them.
func (r *Reader) SettingsText(ctx context.Context, address string) (json.RawMessage, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	var text json.RawMessage
	err = r.c.read(ctx, id.settingsInto(&text, address))
	return text, err
}
