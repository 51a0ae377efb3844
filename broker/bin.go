package broker

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"fletch/record"
	"fletch/report"
	"fletch/selector"
)

// binPrefix starts the name of each of a bin's queues, which has an address of the same name to itself.
const binPrefix = "fletch.bin."

// BinQueue is the nth queue of a bin.
func BinQueue(bin string, n int) QueueRef {
	name := fmt.Sprintf("%s%s-%d", binPrefix, bin, n)
	return QueueRef{Name: name, Address: name, RoutingType: Anycast}
}

// IsBin reports whether a queue or an address is named as a bin's.
func IsBin(name string) bool { return strings.HasPrefix(name, binPrefix) }

// binSettings overrides each inherited setting by which the broker could drop, expire, move or delete what is parked.
var binSettings = map[string]any{
	"noExpiry": true, "expiryDelay": -1, "minExpiryDelay": -1, "maxExpiryDelay": -1,
	"addressFullMessagePolicy": "PAGE", "diskFullMessagePolicy": "BLOCK", "pageLimitMessages": -1, "pageLimitBytes": -1,
	"autoDeleteQueues": false, "autoDeleteCreatedQueues": false, "autoDeleteAddresses": false,
	"configDeleteQueues": "OFF", "configDeleteAddresses": "OFF", "autoCreateQueues": false, "autoCreateAddresses": false,
	"redistributionDelay": -1, "retroactiveMessageCount": 0, "slowConsumerThreshold": -1,
	// A relay that is cut off counts as a failed delivery.
	"maxDeliveryAttempts": -1, "redeliveryDelay": 0,
}

// CreateBinQueue makes one of a bin's queues, unless it is there, and fails unless it is then safe to park in.
func (w *Writer) CreateBinQueue(ctx context.Context, q QueueRef) error {
	id, err := w.identify(ctx)
	if err != nil {
		return err
	}
	text, _ := json.Marshal(binSettings) // plain values
	if err := w.c.write(ctx, id.server.operation("addAddressSettings(String,String)", nil, q.Address, string(text))); err != nil {
		return err
	}
	err = w.createQueue(ctx, q, map[string]any{
		"auto-delete": false, "purge-on-no-consumers": false, "ring-size": -1, "last-value": false, "last-value-key": "", "non-destructive": false,
		// The one consumer is the relay.
		"max-consumers": 1, "consumers-before-dispatch": 0, "delay-before-dispatch": -1,
	})
	if err != nil && !report.Is(err, report.Conflict) {
		return err
	}
	return w.checkBinQueue(ctx, id, q)
}

// checkBinQueue reads the settings back. An old broker lacks some, and then does not do what they guard against.
func (w *Writer) checkBinQueue(ctx context.Context, id *identity, q QueueRef) error {
	var settings map[string]any
	var attributes configAttributes
	if err := w.c.poll(ctx, id.settingsInto(&settings, q.Address), id.queue(q).attributes(&attributes, id.configAttributeNames()...)); err != nil {
		return err
	}
	var wrong []string
	for name, want := range binSettings {
		if got := settings[name]; got != nil && fmt.Sprint(got) != fmt.Sprint(want) {
			wrong = append(wrong, name)
		}
	}
	made := attributes.config(q)
	for name, isWrong := range map[string]bool{
		"enabled": !made.Enabled, "durable": !made.Durable, "filter": made.Filter != "", "auto-delete": made.AutoDelete,
		"purge-on-no-consumers": made.PurgeOnNoConsumers, "ring-size": made.RingSize > 0, "last-value-key": made.LastValueKey != "",
	} {
		if isWrong {
			wrong = append(wrong, name)
		}
	}
	if len(wrong) == 0 {
		return nil
	}
	slices.Sort(wrong)
	return report.Errorf(report.WouldLoseMessages,
		"The broker has not taken the settings that keep the bin's queue %q safe: %s. Nothing was put into it. Look for a plugin or a setting that overrides them for %s*.",
		q.Name, strings.Join(wrong, ", "), binPrefix)
}

// WakeBinQueue makes all of its messages wait. One that was delivered early, or has a delay
// of its own, is scheduled anew by the move there and by a restart, where no browse or batch reaches it.
func (w *Writer) WakeBinQueue(ctx context.Context, q QueueRef) error {
	_, err := w.DeliverMessages(ctx, q, selector.Selector{})
	return err
}

// DeleteBinQueue removes what is left of an empty one: the queue, its address and its settings.
func (w *Writer) DeleteBinQueue(ctx context.Context, q QueueRef) error {
	id, err := w.identify(ctx)
	if err != nil {
		return err
	}
	// Unlike the depth, a browse waits for a move whose answer was lost.
	if _, err = (&Reader{w.handle}).AtLeast(ctx, q, selector.Selector{}, 1); err == nil {
		err = w.DeleteQueue(ctx, q)
	}
	if err == nil || report.Is(err, report.NotFound) {
		err = w.DeleteAddress(ctx, q.Address)
	}
	if err != nil && !report.Is(err, report.NotFound) {
		return err
	}
	return w.c.write(ctx, id.server.operation("removeAddressSettings(String)", nil, q.Address))
}

// Provenance is the part of an origin that a bin remembers. It is zero for none. Its JSON is stored.
type Provenance struct {
	Address string `json:"address,omitempty"`
	Queue   string `json:"queue,omitempty"`
}

// Provenance is none for a message that has only been moved back out of a bin.
func (m Message) Provenance() Provenance {
	if m.Origin == nil || IsBin(m.Origin.Address) {
		return Provenance{}
	}
	return Provenance{m.Origin.Address, m.Origin.Queue}
}

// IsNone reports whether the messages had no origin.
func (p Provenance) IsNone() bool { return p == Provenance{} }

// Origin is nil for none.
func (p Provenance) Origin() *Origin {
	if p.IsNone() {
		return nil
	}
	return &Origin{Address: p.Address, Queue: p.Queue}
}

// Selector selects the messages that have it.
func (p Provenance) Selector() selector.Selector {
	lacks := func(name string) selector.Selector {
		return selector.Or(selector.IsNull(name), selector.Equals(name, ""))
	}
	switch {
	case p.IsNone():
		return selector.Or(lacks(OriginalAddressProperty), selector.Glob(OriginalAddressProperty, binPrefix+"*"))
	case p.Queue == "":
		return selector.And(selector.Equals(OriginalAddressProperty, p.Address), lacks(OriginalQueueProperty))
	}
	return selector.And(selector.Equals(OriginalQueueProperty, p.Queue), selector.Equals(OriginalAddressProperty, p.Address))
}

// Unparked returns a message of a bin as it was before. The move there has made its own address its origin.
func (m Message) Unparked(before Provenance) Message {
	parked := m.Origin
	m.Address, m.Origin = "", before.Origin()
	m.Properties = slices.DeleteFunc(slices.Clone(m.Properties), func(p Property) bool { return strings.HasPrefix(p.Name, "_AMQ_ORIG_") })
	for name, value := range map[string]string{OriginalAddressProperty: before.Address, OriginalQueueProperty: before.Queue} {
		if value != "" {
			m.Properties = append(m.Properties, amqpProperty(name, value))
		}
	}
	m.Properties = sortedProperties(m.Properties)
	if parked == nil {
		return m
	}
	m.Address = parked.Address
	if m.Origin != nil {
		m.Origin.ExpiredAt, m.Origin.Cut = parked.ExpiredAt, parked.Cut
	}
	return m
}

// Unparked is Message.Unparked for one that has come over AMQP. The id that it had before its last failure is not known.
func (c Carried) Unparked(before Provenance) Carried {
	c.Message = c.Message.Unparked(before)
	c.Record.Origin = nil
	if o := c.Message.Origin; o != nil {
		c.Record.Origin = &record.Origin{Address: o.Address, Queue: o.Queue, ExpiredAt: o.ExpiredAt}
	}
	return c
}
