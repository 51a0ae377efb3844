// Package finding decides what is wrong, from what has been read of the brokers, and
// keeps that from flickering. It asks no broker, and knows of callers only a Viewer.
package finding

import (
	"cmp"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"fletch/broker"
	"fletch/report"
	"fletch/watch"
)

// Severity is how much harm a finding stands for.
type Severity string

// The severities.
const (
	// Info explains, and needs nobody.
	Info Severity = "INFO"
	// Warning will do harm if it is left.
	Warning Severity = "WARNING"
	// Critical loses messages, or has stopped work.
	Critical Severity = "CRITICAL"
)

func (s Severity) rank() int {
	switch s {
	case Critical:
		return 2
	case Warning:
		return 1
	default:
		return 0
	}
}

// Below reports whether s is the milder of the two.
func (s Severity) Below(other Severity) bool { return s.rank() < other.rank() }

// Finding is one thing that is wrong. Show it only as For returns it.
type Finding struct {
	// ID is set by the Board, and so is Since unless the start is known better.
	ID       string
	Since    time.Time
	Code     string
	Severity Severity
	// Message names nothing but its own place.
	Message string
	Place

	// topic is the same for findings of one place that are stages of one trouble.
	topic  string
	timing timing
	// consumers has the ids of those that it is about.
	consumers []string
	// retell, if set, gives the code and the message for one who may know more.
	retell func(Viewer) Finding
	// caveat is added to the message while it is not known to hold.
	caveat string
}

// Place is what a finding is about: a queue, an address or a broker.
type Place struct {
	Environment, Broker, Address, Queue string
	// Queues is those concerned. Whoever may view one of them may see the finding.
	Queues []*watch.Sample
	// NeedsAll is set on a broker's finding that is only for those who may view all its queues.
	NeedsAll bool
}

// Viewer is what one caller may know.
type Viewer interface {
	// MayView takes the zero QueueRef for all of the broker's queues.
	MayView(brokerName string, q broker.QueueRef) bool
	// PeerName is that of the broker which is this node of another's cluster, or "".
	PeerName(of, nodeID string) string
	// SplitBrain describes that problem of a broker, or is "" if it is over.
	SplitBrain(brokerName string) string
}

// timing says when a finding comes and goes.
type timing int

const (
	// lingering comes at once, and stays for findings.clearAfter.
	lingering timing = iota
	// patient also has to last for findings.raiseAfter first, since healthy brokers have it for moments.
	patient
	// settled comes and goes at once, since only a person changes it.
	settled
)

// found makes a finding whose message says what is wrong, and what to do. A test holds its code to docs/codes.md.
func found(code string, severity Severity, format string, args ...any) Finding {
	return Finding{Code: code, Severity: severity, Message: fmt.Sprintf(format, args...), topic: code}
}

func (f Finding) timed(t timing) Finding {
	f.timing = t
	return f
}

func (f Finding) about(topic string) Finding {
	f.topic = topic
	return f
}

func (f Finding) since(t time.Time) Finding {
	f.Since = t
	return f
}

// told returns a finding whose words depend on who reads it.
func told(tell func(Viewer) Finding) Finding {
	f := tell(stranger{})
	f.retell = tell
	return f
}

// stranger may view nothing.
type stranger struct{}

func (stranger) MayView(string, broker.QueueRef) bool { return false }
func (stranger) PeerName(_, _ string) string          { return "" }
func (stranger) SplitBrain(string) string             { return "" }

// For returns the finding in the words for one who may see it.
func (f *Finding) For(v Viewer) *Finding {
	if f.retell == nil && f.caveat == "" {
		return f
	}
	shown := *f
	if f.retell != nil {
		retold := f.retell(v)
		shown.Code, shown.Message = retold.Code, retold.Message
	}
	shown.Message += f.caveat
	return &shown
}

// Notice is the finding as Queue.findings gives it.
func (f *Finding) Notice() report.Notice {
	level := report.Warning
	if f.Severity == Info {
		level = report.Info
	}
	return report.Notice{Code: f.Code, Level: level, Message: f.Message}
}

// KnownAddress is the address, unless it is about a broker.
func (f *Finding) KnownAddress() (string, bool) { return f.Address, f.Address != "" }

// KnownQueue is the queue, unless it is about a broker or an address.
func (f *Finding) KnownQueue() (string, bool) { return f.Queue, f.Queue != "" }

// Compare puts the worst first, and then the oldest.
func Compare(a, b *Finding) int {
	if a.Severity != b.Severity {
		return cmp.Compare(b.Severity.rank(), a.Severity.rank())
	}
	if byAge := a.Since.Compare(b.Since); byAge != 0 {
		return byAge
	}
	return strings.Compare(a.ID, b.ID)
}

// key is the same for a trouble from one look to the next.
type key struct{ broker, address, queue, topic string }

func (f *Finding) key() key { return key{f.Broker, f.Address, f.Queue, f.topic} }

func (k key) id() string {
	id := "finding"
	for _, part := range []string{k.broker, k.address, k.queue, k.topic} {
		id += "/" + url.PathEscape(part)
	}
	return id
}

// at gives the findings their place.
func at(place Place, findings []Finding) []Finding {
	for i := range findings {
		findings[i].Place = place
	}
	return findings
}

// mostNamed bounds the consumers or queues that one message lists.
const mostNamed = 3

// list joins the first few of the items, and counts the rest.
func list(items []string) string {
	if more := len(items) - mostNamed; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:mostNamed], ", "), more)
	}
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

// viewable quotes the names of those queues that may be viewed.
func viewable(v Viewer, queues []*watch.Sample) (names []string) {
	for _, q := range queues {
		if v.MayView(q.Broker, q.QueueRef) {
			names = append(names, strconv.Quote(q.Name))
		}
	}
	return names
}

func messages(n int64) string { return report.Plural(n, "message") }
