package broker

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/report"
)

const (
	// fetchPatience is how long a fetch waits for a message beyond the time that a browse took to find it.
	fetchPatience = 2 * time.Second
	// deepQueue is a depth at which a pass over the queue is not made to confirm what is already certain.
	deepQueue = 10_000
)

// Why a message is not fetched whole. Each is a sentence.
const (
	sharedKey   = "Another message has the same user id, timestamp and origin, and over AMQP nothing tells them apart."
	unsureKey   = "Its sender chose its user id, or gave none, and while the queue moves it could be taken for another. Pause the queue's consumers and senders, or have them set a core message id."
	goneMessage = "It has left the queue, or gone to a consumer, since it was listed."
	otherFields = "What came over AMQP does not agree with what the broker's management shows."
	noUserID    = "It has no user id, and a broker before Artemis 2.38 cannot pick such a message out."
	cutByBroker = "Its bytes are compressed, and the broker cuts those short when it sends them over AMQP."
)

// Fetch is a request for the whole of some messages that a browse has shown.
type Fetch struct {
	// Queue was read before the browse.
	Queue Queue
	Rows  []Message
	// FromHead is set if Rows is every message from the head of the queue on.
	FromHead bool
	Wanted   func(Message) bool
}

// Fetched is a message's whole form, or else why it is not had.
type Fetched struct {
	Message
	WhyNot string
}

type wholeBudgetKey struct{}

// WithWholeBudget returns a context in which at most so many bytes of messages are fetched whole.
func WithWholeBudget(ctx context.Context, bytes int) context.Context {
	left := &atomic.Int64{}
	left.Store(int64(bytes))
	return context.WithValue(ctx, wholeBudgetKey{}, left)
}

// weight is about the bytes that the message takes once it is unpacked.
func (m Message) weight() int64 { return max(m.Size, m.number(largeSizeProperty)) }

// Whole fetches the wanted rows over AMQP in one batch, and returns each by its
// id. No body is ever given for a row unless it is certainly that row's. With an
// error, what is missing from the result could not be tried.
func (r *Reader) Whole(ctx context.Context, f Fetch) (map[int64]Fetched, error) {
	results, twins := map[int64]Fetched{}, byKey(f.Rows)
	id, err := r.c.identify(ctx)
	if err != nil {
		return results, err
	}
	var wanted []Message
	for _, row := range f.Rows {
		if row.Stage != Waiting || !f.Wanted(row) {
			continue
		}
		if why := r.whyNotTried(ctx, id.version, row, len(twins[keyOf(row)])); why != "" {
			results[row.ID] = Fetched{WhyNot: why}
		} else {
			wanted = append(wanted, row)
		}
	}
	if len(wanted) == 0 {
		return results, nil
	}
	settle, err := reserveFor(ctx, wanted)
	if err != nil {
		return results, err
	}
	defer settle(results)
	ctx, err = AsOneCall(ctx)
	if err != nil {
		return results, err
	}
	a := attempt{r: r, Fetch: f, results: results}
	if err = a.run(ctx, wanted, false); errors.Is(err, errDisturbed) {
		err = a.run(ctx, wanted, true)
	}
	return results, err
}

func (r *Reader) whyNotTried(ctx context.Context, version Version, row Message, sharing int) string {
	limits := r.c.limits
	left, _ := ctx.Value(wholeBudgetKey{}).(*atomic.Int64)
	switch {
	case sharing > 1:
		return sharedKey
	case keyOf(row).userID == "" && keyOf(row).originID == 0 && version.Before(SinceNullUserID):
		return noUserID
	case row.weight() > int64(limits.WholeMessageBytes):
		return report.Exceeded("wholeMessageBytes", limits.WholeMessageBytes, "It is too large").Message
	case left != nil && left.Add(-row.weight()) < 0:
		left.Add(row.weight())
		return report.Exceeded("wholeRequestBytes", limits.WholeRequestBytes, "This request has fetched too many bytes").Message
	}
	return ""
}

// errDisturbed ends a quick attempt on a queue that did not stand still.
var errDisturbed = errors.New("the queue has moved")

// attempt is one batch of a Fetch. A message is accepted if a browse finds just
// that one with its key, both before and after, and if its key is unique by
// construction or the queue has stood still.
//
// In a queue that stands still a browser's order is that of a browse, and the
// first with a key is the same message in both. A quick attempt relies on that,
// and makes no pass over the queue to look for later ones.
type attempt struct {
	Fetch
	r       *Reader
	results map[int64]Fetched
}

func (a attempt) run(ctx context.Context, wanted []Message, thorough bool) error {
	like := likeAny(wanted)
	b, err := a.r.openBrowser(ctx, a.r.c.amqp.fetches, a.Queue.QueueRef, like, amqp.SenderSettleModeUnsettled)
	if err != nil {
		return err
	}
	drained := true
	defer func() { b.close(drained) }()
	// On a paging queue a browse can miss a message, and so the order is no proof.
	allUnique := !slices.ContainsFunc(wanted, func(m Message) bool { return !m.hasUniqueKey() })
	thorough = thorough || !b.from.stillSince(a.Queue) || b.from.paging && !allUnique
	size := len(wanted)
	if thorough && (!allUnique || b.from.Waiting() <= deepQueue) {
		size += len(wanted) + 1
	}

	started, before := time.Now(), a.Rows
	if thorough || !a.FromHead {
		before, err = a.r.Browse(ctx, a.Queue.QueueRef, like, 1, size)
	}
	coming := comingUpTo(before, wanted)
	if err != nil {
		return err
	} else if !thorough && slices.ContainsFunc(wanted, func(m Message) bool { return withID(before, m.ID) == nil }) {
		return errDisturbed // others with these user ids come first
	}
	got, err := b.take(ctx, coming, fetchPatience+2*time.Since(started))
	if drained = err == nil; err != nil && !errors.Is(err, errIdle) {
		return err
	}

	after := before
	if thorough {
		if after, err = a.r.Browse(ctx, a.Queue.QueueRef, like, 1, size); err != nil {
			return err
		}
	}
	now, err := a.r.standing(ctx, a.Queue.QueueRef)
	still := now.stillSince(b.from.Queue)
	if err != nil {
		return err
	} else if !thorough && !still {
		return errDisturbed
	}
	// A list that is full may not hold every message with these keys.
	crowded := size > len(wanted) && max(len(before), len(after)) == size
	a.judge(wanted, byKey(before), byKey(after), byKey(got), still, crowded)
	return nil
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
			if coming = append(coming, m); ids[m.ID] {
				last = len(coming)
			}
		}
	}
	return coming[:last]
}

// selectedWith reports whether likeAny selects m, which has no user id, on account of other.
func (m Message) selectedWith(other Message) bool {
	mine, its := keyOf(m), keyOf(other)
	return other.UserID == "" && mine.userID == its.userID && (its.userID != "" || its.originID > 0 && mine.originID == its.originID || its.originID == 0 && mine.timestamp == its.timestamp)
}

// take receives as many messages as are coming.
func (b *browser) take(ctx context.Context, coming []Message, patience time.Duration) (got []Message, err error) {
	if len(coming) == 0 {
		return nil, nil
	}
	// Beside what the budget has let in, there are the frames, and text can be longer in UTF-8.
	b.line.wire.allow(2 * int64(b.c.limits.WholeRequestBytes))
	if err := b.receiver.IssueCredit(uint32(len(coming))); err != nil {
		return nil, b.c.linkProblem(err)
	}
	for range coming {
		raw, err := b.next(ctx, patience)
		if err != nil {
			return got, err
		}
		got = append(got, arrived(raw))
	}
	return got, nil
}

func (a attempt) judge(wanted []Message, before, after, got map[key][]Message, still, crowded bool) {
	for _, row := range wanted {
		k := keyOf(row)
		var result Fetched
		switch {
		case len(before[k]) > 1 || len(after[k]) > 1 || len(got[k]) > 1 || crowded && !row.hasUniqueKey():
			result.WhyNot = sharedKey
		case withID(before[k], row.ID) == nil || withID(after[k], row.ID) == nil || len(got[k]) == 0:
			result.WhyNot = goneMessage
		case !still && !row.hasUniqueKey():
			result.WhyNot = unsureKey
		case !got[k][0].Body.Complete:
			result.WhyNot = cutByBroker
		case !agrees(row, got[k][0]):
			result.WhyNot = otherFields
		default:
			result.Message = row.completedBy(got[k][0])
		}
		a.results[row.ID] = result
	}
}

// completedBy returns a row with the body and the whole properties of what has arrived for it.
func (m Message) completedBy(got Message) Message {
	properties := slices.Clone(m.Properties)
	for name, value := range got.raw.ApplicationProperties {
		if _, shown := m.Property(name); !shown && name != deliveryCountProperty {
			properties = append(properties, amqpProperty(name, value))
		}
	}
	for i, p := range properties {
		at := slices.IndexFunc(got.Properties, func(whole Property) bool {
			return whole.Name == p.Name && whole.Type == p.Type && strings.HasPrefix(whole.text(), p.text())
		})
		if !p.Complete && at >= 0 {
			properties[i] = got.Properties[at]
		}
	}
	m.Properties, m.Body, m.raw = sortedProperties(properties), got.Body, got.raw
	if m.Type == "" {
		m.Type = got.Type
	}
	m.Origin = headers{}.message(Waiting, m.Properties).Origin
	return m
}

// BodyIsPartial reports whether AMQP would give more of the body than a browse has, or give it readably.
func (m Message) BodyIsPartial() bool {
	return m.Body != nil && m.raw == nil && (!m.Body.Complete || m.Type == MapMessage || m.Type == StreamMessage)
}

// PropertiesArePartial reports whether a browse has cut a property that AMQP would give.
func (m Message) PropertiesArePartial() bool {
	return m.raw == nil && slices.ContainsFunc(m.Properties, func(p Property) bool { return !p.Complete && (p.Value != nil || !Reserved(p.Name)) })
}

// Unfetched returns the message with a notice on its body of why that stays as a browse shows it.
func (m Message) Unfetched(why string) Message {
	if !m.BodyIsPartial() {
		return m
	}
	m.Body = new(*m.Body)
	m.Body.Notices = slices.Clone(m.Body.Notices)
	for i, notice := range m.Body.Notices {
		m.Body.Notices[i].Message = strings.Replace(notice.Message, " "+NeedsAMQP, "", 1)
	}
	m.Body.Notices = append(m.Body.Notices, NotFetched(why))
	return m
}

// NotFetched is the notice for what has not been fetched whole.
func NotFetched(why string) report.Notice {
	return report.Warnf("NOT_FETCHED", "The whole message was not fetched over AMQP. %s", why)
}
