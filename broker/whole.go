package broker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"fletch/report"
)

// Why a message is not fetched whole. Each is a sentence.
const (
	sharedKey   = "Another message has the same user id, timestamp and origin, and over AMQP nothing tells them apart."
	unsureKey   = "It has no user id, so only its position tells it from others, and the queue is moving. Stop the queue's consumers and senders, or have the senders set a message id."
	farBehind   = "Only its position tells it from others, and too many like it come first. Have the senders set a message id."
	slowBroker  = "The broker was slow: the message is still in the queue, but did not come in time. Ask again, or for fewer messages at once."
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
	giveBack, err := reserveFor(ctx, wanted)
	if err != nil {
		return results, err
	}
	defer giveBack(results)
	ctx, err = AsOneCall(ctx)
	if err != nil {
		return results, err
	}
	batch := fetchBatch{Fetch: f, r: r, wanted: wanted}
	fetched, err := batch.byPosition(ctx)
	if errors.Is(err, errDisturbed) {
		fetched, err = batch.byKey(ctx)
	}
	maps.Copy(results, fetched)
	return results, err
}

func (r *Reader) whyNotTried(ctx context.Context, version Version, row Message, sharing int) string {
	limits := r.c.limits
	left, _ := ctx.Value(wholeBudgetKey{}).(*atomic.Int64)
	switch {
	case row.mayNotConvert():
		return unconvertible
	case sharing > 1 && !row.lacksIDOrTime():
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
