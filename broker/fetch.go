package broker

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"reflect"
	"slices"
	"time"

	"github.com/Azure/go-amqp"
)

// errDisturbed ends a fetch by position on a queue that did not stand still.
var errDisturbed = errors.New("the queue has moved")

// fetchBatch is the rows of a Fetch that are worth trying. Over AMQP a message has no id,
// so there are two ways to know whose body has come: byPosition and byKey.
type fetchBatch struct {
	Fetch
	r      *Reader
	wanted []Message
}

// byPosition serves a queue that stands still. There a browser's order is that of a
// browse, so the nth message with a key is the same one in both.
func (f fetchBatch) byPosition(ctx context.Context) (map[int64]Fetched, error) {
	if !f.Queue.quiet() {
		return nil, errDisturbed
	}
	results, paging, err := f.readInOrder(ctx)
	if err != nil || !paging || f.allUnique() {
		return results, err
	}
	// While the broker reads ahead in page files, which no counter shows, a browser can skip or repeat a message.
	// The first reading is let go, since memory has been taken for only one.
	seed := maphash.MakeSeed()
	for id, first := range results {
		results[id] = Fetched{first.digested(seed), first.WhyNot}
	}
	again, _, err := f.readInOrder(ctx)
	if err != nil {
		return nil, err
	}
	for id, second := range again {
		switch first := results[id]; {
		case second.WhyNot != "":
		case first.WhyNot != "":
			again[id] = first
		case !reflect.DeepEqual(first.Message, second.digested(seed)):
			return nil, errDisturbed
		}
	}
	return again, nil
}

// digested returns what is shown of a message, with a hash in place of its body.
func (m Message) digested(seed maphash.Seed) Message {
	m.raw = nil
	if m.Body != nil {
		text, encoded := maphash.String(seed, orEmpty(m.Body.Text)), maphash.String(seed, orEmpty(m.Body.Base64))
		m.Body = &Body{Text: new(fmt.Sprint(text, encoded))}
	}
	return m
}

func (f fetchBatch) readInOrder(ctx context.Context) (results map[int64]Fetched, paging bool, err error) {
	b, err := f.open(ctx)
	if err != nil {
		return nil, false, err
	}
	drained := true
	defer func() { b.close(drained) }()
	if !b.from.quiet() {
		return nil, false, errDisturbed
	}

	started := time.Now()
	listed, cutShort := f.Rows, false
	if !f.FromHead || !b.from.stillSince(f.Queue) || slices.ContainsFunc(f.wanted, Message.lacksIDOrTime) {
		listed, cutShort, err = f.listAsFarAsWanted(ctx)
		if err != nil {
			return nil, false, err
		}
	}
	coming := comingUpTo(listed, f.wanted)
	if at := slices.IndexFunc(coming, Message.mayNotConvert); at >= 0 {
		coming = coming[:at]
	}
	for bytes := weightOf(coming); bytes > int64(f.r.c.limits.WholeRequestBytes); coming = coming[:len(coming)-1] {
		bytes -= coming[len(coming)-1].weight()
	}
	coming = comingUpTo(coming, f.wanted)
	if err := b.reserveForOthers(ctx, coming, f.wanted); err != nil {
		return nil, false, err
	}
	got := map[key][]Message{}
	if len(coming) > 0 {
		err = b.ask(len(coming))
	}
	if err == nil {
		err = b.collect(ctx, got, coming, patienceFor(weightOf(coming), time.Since(started)))
	}
	drained = err == nil
	if err != nil && !errors.Is(err, errIdle) {
		return nil, false, err
	}
	if err := f.checkStoodStill(ctx, b.from.Queue, coming); err != nil {
		return nil, false, err
	}

	results = map[int64]Fetched{}
	rows := byKey(coming)
	for _, row := range f.wanted {
		switch k := keyOf(row); {
		case withID(rows[k], row.ID) != nil:
			results[row.ID] = judgeByPosition(row, rows[k], got[k])
		case cutShort || withID(listed, row.ID) != nil:
			results[row.ID] = Fetched{WhyNot: farBehind}
		default:
			results[row.ID] = Fetched{WhyNot: goneMessage}
		}
	}
	return results, b.from.paging, nil
}

// listAsFarAsWanted browses ever more of what a browser would send, until every wanted row is among it.
func (f fetchBatch) listAsFarAsWanted(ctx context.Context) (listed []Message, cutShort bool, err error) {
	limit := max(f.r.c.limits.LookupMessages, len(f.wanted))
	for size := len(f.wanted); ; size = min(10*size, limit) {
		listed, err = f.list(ctx, size)
		lacking := slices.ContainsFunc(f.wanted, func(m Message) bool { return withID(listed, m.ID) == nil })
		if err != nil || !lacking || len(listed) < size {
			return listed, false, err
		}
		if size == limit {
			return listed, true, nil
		}
	}
}

// checkStoodStill answers errDisturbed if the counters have moved, or the order of messages that share a key.
func (f fetchBatch) checkStoodStill(ctx context.Context, from Queue, coming []Message) error {
	if len(byKey(coming)) < len(coming) {
		again, err := f.list(ctx, len(coming))
		if err != nil {
			return err
		}
		if !slices.EqualFunc(coming, again, func(a, b Message) bool { return a.ID == b.ID }) {
			return errDisturbed
		}
	}
	now, err := f.r.standing(ctx, from.QueueRef)
	if err == nil && !now.stillSince(from) {
		return errDisturbed
	}
	return err
}

// judgeByPosition is given the rows and the arrivals that have the row's key, in order.
func judgeByPosition(row Message, rows, got []Message) Fetched {
	at := slices.IndexFunc(rows, func(m Message) bool { return m.ID == row.ID })
	switch {
	case len(rows) > 1 && !row.lacksIDOrTime():
		return Fetched{WhyNot: sharedKey}
	case at >= len(got):
		return Fetched{WhyNot: slowBroker}
	case !slices.EqualFunc(rows[:at], got[:at], agrees):
		return Fetched{WhyNot: otherFields}
	}
	return row.fetchedAs(got[at])
}

func (f fetchBatch) allUnique() bool {
	return !slices.ContainsFunc(f.wanted, func(m Message) bool { return !m.hasUniqueKey() })
}

func (f fetchBatch) open(ctx context.Context) (*browser, error) {
	// Those who hold the slots may well be fetching as much.
	c, like := f.r.c, likeAny(f.wanted)
	patience := c.limits.LockWait + timeToPrepare(weightOf(f.wanted))
	b, err := f.r.openBrowser(ctx, c.amqp.fetches, patience, f.Queue.QueueRef, like, amqp.SenderSettleModeUnsettled)
	if err == nil {
		// Beside what the budget has let in, there are the frames, and text can be longer in UTF-8.
		b.line.wire.allow(2 * int64(b.c.limits.WholeRequestBytes))
	}
	return b, err
}

// list browses the first of the messages that the batch's browser is sent.
func (f fetchBatch) list(ctx context.Context, size int) ([]Message, error) {
	return f.r.Browse(ctx, f.Queue.QueueRef, likeAny(f.wanted), 1, size)
}

// comingUpTo returns those of a list that a browser will send for likeAny(wanted), as far as the last that is wanted.
func comingUpTo(listed, wanted []Message) (coming []Message) {
	userIDs, ids := map[string]bool{}, map[int64]bool{}
	for _, m := range wanted {
		userIDs[m.UserID], ids[m.ID] = m.UserID != "", true
	}
	last := 0
	for _, m := range listed {
		if ids[m.ID] || userIDs[m.UserID] || m.UserID == "" && slices.ContainsFunc(wanted, m.selectedWith) {
			coming = append(coming, m)
		}
		if ids[m.ID] {
			last = len(coming)
		}
	}
	return coming[:last]
}

func weightOf(messages []Message) (bytes int64) {
	for _, m := range messages {
		bytes += m.weight()
	}
	return bytes
}

// fetchedAs is the result for a row, given the message that has been found to be its own.
func (m Message) fetchedAs(got Message) Fetched {
	switch {
	case !got.Body.Complete:
		return Fetched{WhyNot: cutByBroker}
	case !agrees(m, got):
		return Fetched{WhyNot: otherFields}
	}
	return Fetched{Message: m.completedBy(got)}
}
