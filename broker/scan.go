package broker

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/report"
	"fletch/selector"
)

// A scan has at most this many messages, or about this many bytes, on their way.
const (
	scanCredit = 1000
	scanWindow = 8 << 20
)

// translatedOverAMQP finds what the broker rewrites in an AMQP selector, even inside quotes.
var translatedOverAMQP = regexp.MustCompile(`PERSISTENT'|"JMS`)

// Scan is a pass over a queue's waiting messages, whole, over AMQP. They have no ids.
type Scan struct {
	reader  *Reader
	browser *browser
	// expected is how many will come, since the broker does not say when it has sent the last.
	expected report.Count
	patience time.Duration
	// window is how much credit is kept issued.
	window, issued, received int64
}

// StartScan begins a pass over the matches. It takes the management lock only to count them.
func (r *Reader) StartScan(ctx context.Context, q Queue, match selector.Selector) (*Scan, error) {
	if translatedOverAMQP.MatchString(match.Filter()) {
		return nil, report.Errorf(report.Unsupported, "Over AMQP the broker would rewrite this selector, which has 'PERSISTENT' or a quoted JMS name in it.")
	}
	b, err := r.openBrowser(ctx, r.c.amqp.scans, q.QueueRef, match, amqp.SenderSettleModeSettled)
	if err != nil {
		return nil, err
	}
	s := &Scan{reader: r, browser: b}
	started := time.Now()
	if s.expected, err = r.Count(ctx, b.from.Queue, match); err != nil {
		b.close(false)
		return nil, err
	}
	s.patience = fetchPatience + 2*time.Since(started)
	s.window = min(max(scanWindow/max(1, b.from.Bytes/max(1, b.from.Depth)), 2), scanCredit)
	return s, nil
}

// Next returns the next message, or false when no more will come.
func (s *Scan) Next(ctx context.Context) (Message, bool, error) {
	if s.expected.Exact && s.received == s.expected.Value {
		return Message{}, false, nil
	}
	b := s.browser
	if s.issued-s.received <= s.window/2 {
		more := s.window - (s.issued - s.received)
		if err := b.receiver.IssueCredit(uint32(more)); err != nil {
			return Message{}, false, b.c.linkProblem(err)
		}
		s.issued += more
	}
	b.line.wire.allow(int64(b.c.limits.WholeRequestBytes))
	raw, err := b.next(ctx, s.patience)
	if errors.Is(err, errIdle) {
		return Message{}, false, nil
	} else if err != nil {
		return Message{}, false, err
	}
	s.received++
	return arrived(raw), true, nil
}

// SawAll reports whether every match has certainly come, once Next has given false.
func (s *Scan) SawAll(ctx context.Context) (bool, error) {
	from := s.browser.from
	now, err := s.reader.standing(ctx, from.QueueRef)
	// A paging queue also sends some messages that the count has left out.
	blurred := from.paging && from.InFlight+from.Scheduled > 0
	undisturbed := now.Added == from.Added && now.Scheduled == from.Scheduled && now.Waiting() <= from.Waiting()
	return s.expected.Exact && s.received == s.expected.Value && !blurred && undisturbed, err
}

// Close ends the scan at once.
func (s *Scan) Close() { s.browser.close(false) }

// outlineBytes is how much of a body an Outline keeps.
const outlineBytes = 4096

// Outline returns enough of a scanned message to Locate it, so that the rest need not be held. It leaves a row as it is.
func (m Message) Outline() Message {
	if m.raw == nil {
		return m
	}
	content := m.Body.Content()
	m.raw = &amqp.Message{ApplicationProperties: m.raw.ApplicationProperties}
	m.Body = &Body{Text: new(strings.Clone(content[:min(len(content), outlineBytes)])), Complete: len(content) <= outlineBytes}
	return m
}

// Locate browses for the rows of messages that a scan has given, among the matches.
// The result may have others that cannot be told from one, and lacks those that have gone.
func (r *Reader) Locate(ctx context.Context, q QueueRef, match selector.Selector, scanned []Message) ([]Message, error) {
	keys := byKey(scanned)
	for size := len(scanned); ; size = min(10*size, r.c.limits.LookupMessages) {
		listed, err := r.Browse(ctx, q, selector.And(likeAny(scanned), match), 1, size)
		if err != nil {
			return nil, err
		}
		last := len(listed) < size || size >= r.c.limits.LookupMessages
		located := map[key]bool{}
		rows := slices.DeleteFunc(listed, func(row Message) bool {
			k := keyOf(row)
			fits := slices.ContainsFunc(keys[k], func(m Message) bool { return agrees(row, m) })
			if fits {
				located[k] = true
			}
			return !fits
		})
		if last || len(located) == len(keys) && len(rows) >= len(scanned) {
			return rows, nil
		}
	}
}
