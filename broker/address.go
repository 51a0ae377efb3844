package broker

import (
	"context"
	"slices"
	"strings"
)

// Address is one reading of an address and its settings.
type Address struct {
	Name         string
	RoutingTypes []RoutingType
	Paging       bool
	Paused       bool
	// Queues names its queues, also those of wildcard addresses and of other cluster nodes.
	Queues []string
	Settings
	usage usage
}

// Settings is the address-settings that apply to a name. The name need not exist.
type Settings struct {
	DeadLetterAddress, ExpiryAddress string
	// With these the broker makes a queue for a message that is about to arrive there.
	AutoCreateDeadLetterResources, AutoCreateExpiryResources bool
	// The auto-created queue is named prefix, address, suffix.
	DeadLetterQueuePrefix, DeadLetterQueueSuffix string
	ExpiryQueuePrefix, ExpiryQueueSuffix         string
	// RedistributionDelay is how many milliseconds messages with no consumer wait
	// before they follow one on another node. At -1, the default, they never do.
	RedistributionDelay int64
	// MaxDeliveryAttempts is below 1 for no limit. RedeliveryDelay is in milliseconds.
	MaxDeliveryAttempts int
	RedeliveryDelay     int64
	// AutoDeleteQueuesMessageCount is the most that a queue may hold and still be auto-deleted, or -1 for any number.
	AutoDeleteQueuesMessageCount int64
	// SendToDLAOnNoRoute dead-letters what arrives while the address has no queue.
	SendToDLAOnNoRoute bool
	// DefaultNonDestructive is what a queue is made with, unless it says otherwise.
	DefaultNonDestructive bool
	capacity
	// cutAt is where the broker cuts bodies and properties.
	cutAt cutLimit
}

// settingsReply has the defaults filled in, since from 2.32 the broker leaves
// out what is not set.
type settingsReply struct {
	Settings
	DLA                                 *string // up to 2.31
	ManagementMessageAttributeSizeLimit int
}

func (id *identity) settings(address string) (*call, func() Settings) {
	r := settingsReply{
		Settings: Settings{
			DeadLetterQueuePrefix: "DLQ.", ExpiryQueuePrefix: "EXP.", RedistributionDelay: -1, MaxDeliveryAttempts: 10,
			capacity: capacity{AddressFullMessagePolicy: "PAGE", MaxSizeBytes: -1},
		},
		ManagementMessageAttributeSizeLimit: defaultCut,
	}
	one := id.settingsInto(&r, address)
	return one, func() Settings {
		if r.DLA != nil {
			r.DeadLetterAddress = *r.DLA
		}
		r.cutAt = cutLimit{units: r.ManagementMessageAttributeSizeLimit, known: one.err == nil && !id.version.Before(SinceWholeSettings)}
		return r.Settings
	}
}

func (id *identity) settingsInto(into any, address string) *call {
	return ofAddress(address, func(name string) *call {
		return id.server.operation("getAddressSettingsAsJSON(String)", &jsonText{into}, name)
	})
}

// Settings reads the settings that apply to an address.
func (r *Reader) Settings(ctx context.Context, address string) (Settings, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return Settings{}, err
	}
	ask, settings := id.settings(address)
	err = r.c.read(ctx, ask)
	return settings(), err
}

// AddressNames lists every address, sorted. The rows of a response share the list.
func (r *Reader) AddressNames(ctx context.Context) ([]string, error) {
	return onceForRows(ctx, r.c, "address names", r.addressNames)
}

func (r *Reader) addressNames(ctx context.Context) ([]string, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	var read struct{ AddressNames []string }
	err = r.c.read(ctx, id.server.attributes(&read, "AddressNames", "Version"))
	slices.Sort(read.AddressNames)
	return read.AddressNames, err
}

// Address reads one address, or answers NotFound. It leaves out MessageCount
// and QueueCount, which take the management lock.
func (r *Reader) Address(ctx context.Context, name string) (Address, error) {
	return onceForRows(ctx, r.c, "address "+name, func(ctx context.Context) (Address, error) { return r.address(ctx, name) })
}

func (r *Reader) address(ctx context.Context, name string) (Address, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return Address{}, err
	}
	var read struct {
		RoutingTypes   []RoutingType
		Paging, Paused bool
		AllQueueNames  []string
		usage
	}
	ask, settings := id.settings(name)
	state := ofAddress(name, func(name string) *call {
		return id.address(name).attributes(&read, "RoutingTypes", "Paging", "Paused", "AllQueueNames", "AddressSize", "NumberOfPages", "NumberOfBytesPerPage")
	})
	err = r.c.read(ctx, ask, state, id.server.attributes(&read.usage, "AddressMemoryUsage", "GlobalMaxSize", "DiskStoreUsage", "MaxDiskUsage"))
	if err != nil {
		return Address{}, err
	}
	slices.Sort(read.RoutingTypes)
	return Address{
		Name: name, RoutingTypes: read.RoutingTypes, Paging: read.Paging, Paused: read.Paused,
		Queues: read.AllQueueNames, Settings: settings(), usage: read.usage,
	}, nil
}

// BareAddress returns the address of a name that may be written address::queue.
func BareAddress(name string) string {
	address, _, _ := strings.Cut(name, "::")
	return address
}
