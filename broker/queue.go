package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"fletch/report"
)

// RoutingType says how an address shares messages among its queues.
type RoutingType string

// The routing types.
const (
	// Anycast queues of one address take turns.
	Anycast RoutingType = "ANYCAST"
	// Multicast queues of one address each get every message.
	Multicast RoutingType = "MULTICAST"
)

var routingTypeNumbers = map[RoutingType]string{Multicast: "0", Anycast: "1"}

// QueueRef is what it takes to name a queue to the broker.
type QueueRef struct {
	Name        string      `json:"name"`
	Address     string      `json:"address"`
	RoutingType RoutingType `json:"routingType"`
}

// RoutingName is the same for the queues that take turns at an address's messages.
func (q QueueRef) RoutingName() string {
	if q.RoutingType == Anycast {
		return q.Address
	}
	return q.Name
}

// Queue is one reading of a queue. None of it waits for a lock of the broker's.
type Queue struct {
	QueueRef
	// Incarnation differs when a queue was deleted and made again.
	Incarnation int64
	Durable     bool
	// Internal marks the broker's own queues and clients' temporary ones.
	Internal bool
	Filter   string
	Counters
}

// Counters is a queue's depth and its totals since the broker started.
type Counters struct {
	// Depth includes Scheduled and InFlight.
	Depth, Scheduled, InFlight, Bytes    int64
	Consumers                            int
	Added, Acknowledged, Expired, Killed int64
}

// Waiting is about how many messages a browse can show.
func (c Counters) Waiting() int64 { return max(0, c.Depth-c.Scheduled-c.InFlight) }

// BytesEach is about the size of one of the queue's messages.
func (c Counters) BytesEach() int64 { return c.Bytes / max(1, c.Depth) }

type queueAttributes struct {
	ID                                                                   int64
	Durable, Temporary, InternalQueue                                    bool
	Filter                                                               string
	MessageCount, ScheduledCount, DeliveringCount, PersistentSize        int64
	ConsumerCount                                                        int
	MessagesAdded, MessagesAcknowledged, MessagesExpired, MessagesKilled int64
}

// queueAttributeNames never asks for everything: some attributes wait for the
// queue's monitor, and one shows a message's properties.
func (id *identity) queueAttributeNames() []string {
	names := []string{
		"ID", "Durable", "Temporary", "Filter", "MessageCount", "ScheduledCount", "DeliveringCount", "PersistentSize",
		"ConsumerCount", "MessagesAdded", "MessagesAcknowledged", "MessagesExpired", "MessagesKilled",
	}
	if !id.version.Before(SinceInternalAttribute) {
		names = append(names, "InternalQueue")
	}
	return names
}

func (a queueAttributes) queue(ref QueueRef) Queue {
	// Deleting a scheduled message takes 2.31 below zero in flight, and the depth with it.
	if a.DeliveringCount < 0 {
		a.MessageCount, a.DeliveringCount = a.MessageCount-a.DeliveringCount, 0
	}
	return Queue{
		QueueRef:    ref,
		Incarnation: a.ID,
		Durable:     a.Durable,
		Internal:    a.Temporary || a.InternalQueue || InternalName(ref.Name),
		Filter:      a.Filter,
		Counters: Counters{
			Depth: a.MessageCount, Scheduled: a.ScheduledCount, InFlight: a.DeliveringCount, Bytes: a.PersistentSize,
			Consumers: a.ConsumerCount,
			Added:     a.MessagesAdded, Acknowledged: a.MessagesAcknowledged, Expired: a.MessagesExpired, Killed: a.MessagesKilled,
		},
	}
}

// InternalName reports whether the broker, or fletch, names a queue or address so for its own use.
func InternalName(name string) bool {
	return name == Discard.Name || IsBin(name) || strings.HasPrefix(name, "$.artemis.internal.") || strings.HasPrefix(name, "$sys.") || strings.HasPrefix(name, "$ACTIVEMQ_ARTEMIS_MIRROR")
}

func refOf(objectName string) QueueRef {
	keys := objectKeys(objectName)
	return QueueRef{Name: keys["queue"], Address: keys["address"], RoutingType: RoutingType(strings.ToUpper(keys["routing-type"]))}
}

// Inventory reads every queue but those that the broker denies fletch. It is far
// cheaper than listQueues, and does not wait while a queue is busy with a bulk action.
func (r *Reader) Inventory(ctx context.Context) (queues []Queue, denied []QueueRef, err error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, nil, err
	}
	read, deniedNames, err := readAllowed[queueAttributes](ctx, r.c.poll, id.queues(anyValue, anyValue), id.queueAttributeNames())
	for _, name := range deniedNames {
		denied = append(denied, refOf(name))
	}
	queues = make([]Queue, 0, len(read))
	for name, attributes := range read {
		queues = append(queues, attributes.queue(refOf(name)))
	}
	return queues, denied, err
}

// DeniedNotice says that a list lacks these queues, of which there is at least one.
func DeniedNotice(broker string, denied []QueueRef) report.Notice {
	which := fmt.Sprintf("the queue %q", denied[0].Name)
	if len(denied) > 1 {
		which += fmt.Sprintf(" and %d more", len(denied)-1)
	}
	return report.Warnf("QUEUES_DENIED",
		"Broker %q does not let fletch read %s, which its lists and totals therefore leave out. %s", broker, which, allowIt)
}

// Queue reads the queue of that name, or answers NotFound. Its last known ref,
// if there is one, saves the broker a search.
func (r *Reader) Queue(ctx context.Context, name string, known *QueueRef) (Queue, error) {
	q, _, err := r.QueueAt(ctx, name, known)
	return q, err
}

// QueueAt is Queue, and says when the broker was asked, which for a row can be before this call.
func (r *Reader) QueueAt(ctx context.Context, name string, known *QueueRef) (_ Queue, asked time.Time, _ error) {
	asked = time.Now()
	id, err := r.c.identify(ctx)
	if err != nil {
		return Queue{}, asked, err
	}
	if known != nil {
		var attributes queueAttributes
		ask := ofQueue(*known, func(q QueueRef) *call { return id.queue(q).attributes(&attributes, id.queueAttributeNames()...) })
		if err := r.c.read(ctx, ask); !report.Is(err, report.NotFound) {
			return attributes.queue(*known), cmp.Or(ask.askedAt, asked), err
		}
	} else if rowOf(ctx) != nil {
		// Each search costs the broker a pass over all its objects.
		names, err := onceForRows(ctx, r.c, "queue names", r.QueueNames)
		if _, exists := slices.BinarySearch(names, name); err == nil && !exists {
			return Queue{}, time.Time{}, NoQueue(id.broker, name)
		}
	}
	read, err := readAll[queueAttributes](ctx, r.c.readAlone, id.queues(anyValue, quoted(name)), id.queueAttributeNames())
	if err != nil {
		return Queue{}, asked, err
	}
	for objectName, attributes := range read {
		return attributes.queue(refOf(objectName)), asked, nil
	}
	return Queue{}, asked, NoQueue(id.broker, name)
}

// QueueNames lists every queue, sorted.
func (r *Reader) QueueNames(ctx context.Context) ([]string, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	var read struct{ QueueNames []string }
	err = r.c.read(ctx, id.server.attributes(&read, "QueueNames", "Version"))
	slices.Sort(read.QueueNames)
	return read.QueueNames, err
}

// Paused reports whether the queue, or its address, holds back deliveries. It
// answers BrokerBusy while the queue is held by a bulk action.
func (r *Reader) Paused(ctx context.Context, q QueueRef) (bool, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return false, err
	}
	// With a single name some agents answer with the bare value.
	var state struct{ Paused bool }
	ask := ofQueue(q, func(q QueueRef) *call { return id.queue(q).attributes(&state, "Paused", "Name") })
	if err := r.c.monitorRead(ctx, ask); err != nil {
		return false, err
	}
	return state.Paused, nil
}

// CreateQueue makes a durable queue, and its address if need be.
func (w *Writer) CreateQueue(ctx context.Context, q QueueRef, filter string) error {
	settings := map[string]any{}
	if filter != "" {
		settings["filter-string"] = filter
	}
	return w.createQueue(ctx, q, settings)
}

func (w *Writer) createQueue(ctx context.Context, q QueueRef, settings map[string]any) error {
	id, err := w.identify(ctx)
	if err != nil {
		return err
	}
	maps.Copy(settings, map[string]any{"name": q.Name, "address": q.Address, "routing-type": q.RoutingType, "durable": true, "auto-create-address": true})
	text, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	return w.c.write(ctx, id.server.operation("createQueue(String)", nil, string(text)))
}

// DeleteQueue deletes an empty queue. The broker would delete a full one just
// the same, so the depth is read once more when the turn at the lock has come.
func (w *Writer) DeleteQueue(ctx context.Context, q QueueRef) error {
	id, err := w.identify(ctx)
	if err != nil {
		return err
	}
	leave, err := w.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	var last queueAttributes
	if err := w.c.poll(ctx, id.queue(q).attributes(&last, id.queueAttributeNames()...)); err != nil {
		return NotSent(err)
	}
	if depth := last.queue(q).Depth; depth > 0 {
		return NotEmpty(q.Name, depth)
	}
	return w.c.write(ctx, id.server.operation("destroyQueue(String,boolean,boolean)", nil, q.Name, false, false))
}

// NotEmpty is the refusal to delete a queue that holds messages.
func NotEmpty(queue string, depth int64) error {
	return report.Errorf(report.WouldLoseMessages, "The queue %q holds %s, which would be deleted with it. Move or delete them first.", queue, report.Plural(depth, "message"))
}

// PauseQueue stops deliveries from a queue, also after the broker restarts.
func (w *Writer) PauseQueue(ctx context.Context, q QueueRef) error {
	return w.setPaused(ctx, q, true, "pause(boolean)", true)
}

// ResumeQueue lets deliveries from a queue go on.
func (w *Writer) ResumeQueue(ctx context.Context, q QueueRef) error {
	return w.setPaused(ctx, q, false, "resume()")
}

// setPaused reads the state back: the broker swallows a failure of either call.
func (w *Writer) setPaused(ctx context.Context, q QueueRef, want bool, signature string, args ...any) error {
	id, err := w.identify(ctx)
	if err != nil {
		return err
	}
	var after struct{ Paused bool }
	queue := id.queue(q)
	readBack := queue.attributes(&after, "Paused", "Name").mayFail()
	if err := w.c.write(ctx, queue.operation(signature, nil, args...), readBack); err != nil {
		return err
	}
	if readBack.err == nil && after.Paused != want {
		return fmt.Errorf("%w: %w", ErrFailed, report.Errorf(report.BrokerRefused,
			"Broker %q accepted the call, but whether %q is paused has not changed. Its log has more.", id.broker, q.Name))
	}
	return nil
}
