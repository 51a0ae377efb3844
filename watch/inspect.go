package watch

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"fletch/broker"
	"fletch/report"
)

// What an inspection may read again, which holds its cost to a fraction of a large sweep's.
const (
	statesPerRound   = 300
	settingsPerRound = 60
	// settingsPerRequest bounds a reply, in the first round above all.
	settingsPerRequest = 250
	// The addresses and diverts are read whole, once so many a round have added up to their number.
	leastAddressesPerRound, queuesPerAddress = 200, 4
)

// Inspection is what has been read of a broker beside its queues' counters. On a
// large broker its parts are renewed in turn. It is shared, and never changed.
type Inspection struct {
	// Settings is by address. It has those of the addresses with a lasting queue, and of those that have dropped a message.
	Settings map[string]*broker.Settings
	// Addresses is nil until they have been read.
	Addresses map[string]*broker.AddressLoad
	Diverts   []broker.Divert
	// Consumers is by queue. It is renewed only while some queue has work for one.
	Consumers map[string][]broker.Consumer
	InDoubt
	// Problem says why some part is old or missing, and is nil if none is.
	Problem *report.Error
}

// inspector makes one inspection after each sweep. Only its loop touches it.
type inspector struct {
	reader *broker.Reader
	table  *table
	states stateReader

	// interval is the least time between two sweeps.
	interval time.Duration

	stateRota, settingsRota, suspectRota rota
	addressAllowance, consumerAllowance  allowance
	addressProblem                       error
	sinks                                sinks
	// prepared has the XIDs that were in doubt in the round before, and lasting those that InDoubt is of.
	prepared, lasting []string
}

// inspectLoop is apart from the sweeps, so that depths keep flowing while a busy queue holds it up.
func (p *Poller) inspectLoop(ctx context.Context) {
	in := &inspector{
		reader: p.reader, table: &p.table, interval: p.every.Inventory,
		states: stateReader{read: p.reader.QueueStates, store: p.table.setStates},
	}
	defer in.states.requests.Wait()
	for next := (Inspection{}); ; {
		select {
		case <-p.inspectNow:
		case <-ctx.Done():
			return
		}
		next.Problem = report.Coded(in.renew(ctx, p.Health().prepared, &next))
		p.inspection.Store(new(next))
		p.markPolled()
		p.changes.Raise()
	}
}

// renew replaces each part whose turn has come. One that fails stays as it was.
func (in *inspector) renew(ctx context.Context, prepared []string, next *Inspection) error {
	samples := in.table.all()
	return cmp.Or(
		in.readSettings(ctx, samples, next),
		in.readStates(ctx, samples),
		in.readAddresses(ctx, len(samples), next),
		in.readConsumers(ctx, samples, next),
		in.readInDoubt(ctx, samples, prepared, next),
	)
}

func (in *inspector) readAddresses(ctx context.Context, queues int, next *Inspection) error {
	if !in.addressAllowance.due(max(leastAddressesPerRound, queues/queuesPerAddress)) {
		return in.addressProblem
	}
	addresses, err := in.reader.AddressLoads(ctx)
	if err == nil {
		next.Addresses = addresses
	}
	diverts, divertErr := in.reader.Diverts(ctx)
	if divertErr == nil {
		next.Diverts = diverts
	}
	in.addressAllowance.spend(len(addresses) + len(diverts))
	in.addressProblem = cmp.Or(err, divertErr)
	return in.addressProblem
}

func (in *inspector) readStates(ctx context.Context, samples []*Sample) error {
	var wanted candidates
	for _, s := range samples {
		// Clients' temporary queues can come and go by the thousand.
		if s.Purpose != Internal || s.Depth > 0 {
			wanted.add(s.Name, s.pause != pauseUnknown, s.Depth > 0 || s.pause == isPaused || s.Rules.Disabled)
		}
	}
	var queues []*broker.Queue
	for _, name := range in.stateRota.next(wanted, statesPerRound) {
		if s := in.table.get(name); s != nil {
			queues = append(queues, &s.Queue)
		}
	}
	return in.states.readAll(ctx, queues)
}

func (in *inspector) readSettings(ctx context.Context, samples []*Sample, next *Inspection) (err error) {
	var wanted candidates
	settings := make(map[string]*broker.Settings, len(next.Settings))
	for address, isBusy := range in.addressesInUse(samples, next.Addresses) {
		known := next.Settings[address]
		wanted.add(address, known != nil, isBusy)
		if known != nil {
			settings[address] = known
		}
	}
	for batch := range slices.Chunk(in.settingsRota.next(wanted, settingsPerRound), settingsPerRequest) {
		var read map[string]*broker.Settings
		read, err = in.reader.SettingsOf(ctx, batch)
		if err != nil {
			break
		}
		maps.Copy(settings, read)
	}
	next.Settings, in.sinks = settings, sinksOf(settings)
	in.table.setSinks(in.sinks)
	return err
}

// addressesInUse says of each address whose settings matter whether it holds messages.
func (in *inspector) addressesInUse(samples []*Sample, loads map[string]*broker.AddressLoad) map[string]bool {
	holdsMessages := make(map[string]bool, len(samples))
	for _, s := range samples {
		if !s.Internal || s.Depth > 0 {
			holdsMessages[s.Address] = holdsMessages[s.Address] || s.Depth > 0
		}
	}
	for address, load := range loads {
		if _, listed := holdsMessages[address]; !listed && load.UnRoutedMessageCount > 0 {
			holdsMessages[address] = false
		}
	}
	// A dead-letter queue stays one when the queues that fed it have been deleted.
	for address, sink := range in.sinks {
		_, exists := holdsMessages[address]
		if _, listed := holdsMessages[sink.namedBy]; exists && !listed {
			holdsMessages[sink.namedBy] = false
		}
	}
	return holdsMessages
}
