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

// narrowestScan lets the broker prepare one message while another is searched.
const narrowestScan = 2

// translatedOverAMQP finds what the broker rewrites in an AMQP selector, even inside quotes.
var translatedOverAMQP = regexp.MustCompile(`PERSISTENT'|"JMS`)

func checkNotRewritten(match selector.Selector) error {
	if translatedOverAMQP.MatchString(match.Filter()) {
		return report.Errorf(report.Unsupported, "Over AMQP the broker would rewrite this selector, which has 'PERSISTENT' or a quoted JMS name in it.")
	}
	return nil
}

// Scan is a pass over a queue's waiting messages, whole, over AMQP. They have no ids.
type Scan struct {
	reader  *Reader
	browser *browser
	// expected is how many will come, since the broker does not say when it has sent the last.
	expected report.Count
	patience time.Duration
	// window is how much credit is kept issued. It grows to widest, unless maps or lists come, which are decoded at once.
	window, widest   int64
	issued, received int64
	// seen counts the messages so far with each key that lacks an id or a time.
	seen map[key]int
	// largest is the bytes of the largest message so far.
	largest  int
	screened *screening
}

// StartScan begins a pass over the matches. It takes the management lock to count them, and to look at the core ones.
func (r *Reader) StartScan(ctx context.Context, q Queue, match selector.Selector) (*Scan, error) {
	if err := checkNotRewritten(match); err != nil {
		return nil, err
	}
	screened, err := r.screen(ctx, q, match, screenRows)
	if err != nil {
		return nil, err
	}
	match = screened.safe
	b, err := r.openBrowser(ctx, r.c.amqp.scans, r.c.limits.LockWait, q.QueueRef, match, amqp.SenderSettleModeSettled)
	if err != nil {
		return nil, err
	}
	s := &Scan{reader: r, browser: b, screened: screened}
	started := time.Now()
	if s.expected, err = r.Count(ctx, b.from.Queue, match); err != nil {
		b.close(false)
		return nil, err
	}
	average := max(1, b.from.Bytes/max(1, b.from.Depth))
	s.window, s.widest = narrowestScan, min(max(scanWindow/average, narrowestScan), scanCredit)
	s.patience = patienceFor(min(s.widest, s.expected.Value)*average, time.Since(started))
	s.seen = map[key]int{}
	if err := b.account.Take(ctx, arrivalCost(min(s.widest*average, b.from.Bytes))); err != nil {
		b.close(false)
		return nil, err
	}
	return s, nil
}

// Next returns the next message, or false when no more will come.
func (s *Scan) Next(ctx context.Context) (Message, bool, error) {
	if s.expected.Exact && s.received == s.expected.Value {
		return Message{}, false, nil
	}
	b := s.browser
	if err := s.screened.stayAhead(ctx, s.issued); err != nil {
		return Message{}, false, err
	}
	if s.received == s.screened.reach {
		return Message{}, false, nil
	}
	if s.issued-s.received <= s.window/2 && s.issued < s.screened.reach {
		more := min(s.window-(s.issued-s.received), s.screened.reach-s.issued)
		if err := b.ask(int(more)); err != nil {
			return Message{}, false, err
		}
		s.issued += more
	}
	b.line.wire.allow(int64(b.c.limits.WholeRequestBytes))
	raw, err := b.next(ctx, s.patience)
	if errors.Is(err, errIdle) {
		return Message{}, false, s.checkNoneOwed(ctx)
	} else if err != nil {
		return Message{}, false, err
	}
	s.received++
	decoded := decodedCost(raw)
	s.window = max(min(s.window+1, s.widest, scanWindow/int64(decoded+1)), narrowestScan)
	m := arrived(raw)
	if m.lacksIDOrTime() {
		k := keyOf(m)
		m.position = s.seen[k]
		s.seen[k]++
	}
	return m, true, s.reserveForLargest(ctx, m, decoded)
}

// checkNoneOwed fails if a silent broker certainly has more matches to send.
func (s *Scan) checkNoneOwed(ctx context.Context) error {
	from := s.browser.from
	now, err := s.reader.standing(ctx, from.QueueRef)
	if err == nil && s.received < s.expected.Value && now.stillSince(from.Queue) {
		return report.Errorf(report.BrokerBusy, "The broker was slow, and the rest of the messages did not come in time. Try again.")
	}
	return err
}

// SawAll reports whether every match has certainly come, once Next has given false.
func (s *Scan) SawAll(ctx context.Context) (bool, error) {
	from := s.browser.from
	now, err := s.reader.standing(ctx, from.QueueRef)
	// A paging queue also sends some messages that the count has left out.
	blurred := from.paging && from.InFlight+from.Scheduled > 0
	undisturbed := now.Added == from.Added && now.Scheduled == from.Scheduled && now.Waiting() <= from.Waiting()
	return s.expected.Exact && s.received == s.expected.Value && !blurred && undisturbed && len(s.screened.leftOut) == 0, err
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
	for size := len(scanned); ; size = min(10*size, r.c.limits.LookupMessages) {
		listed, err := r.Browse(ctx, q, selector.And(likeAny(scanned), match), 1, size)
		if err != nil {
			return nil, err
		}
		last := len(listed) < size || size >= r.c.limits.LookupMessages
		rows, all := rowsOf(scanned, listed)
		if last || all {
			return rows, nil
		}
	}
}

// rowsOf picks from a browse the rows that may be those of scanned messages, and reports whether it has one for each.
func rowsOf(scanned, listed []Message) (rows []Message, all bool) {
	candidates, picked := byKey(listed), map[int64]bool{}
	all = true
	for _, m := range scanned {
		alike := candidates[keyOf(m)]
		reached := m.position < len(alike)
		if reached && m.lacksIDOrTime() && agrees(alike[m.position], m) {
			picked[alike[m.position].ID] = true
			continue
		}
		found := false
		for _, row := range alike {
			if agrees(row, m) {
				picked[row.ID], found = true, true
			}
		}
		all = all && found && reached
	}
	rows = slices.DeleteFunc(listed, func(row Message) bool { return !picked[row.ID] })
	return rows, all && len(rows) >= len(scanned)
}
