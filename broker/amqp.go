package broker

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/report"
)

const (
	// concurrentFetches and concurrentScans bound the browsers that are open on one broker.
	concurrentFetches, concurrentScans = 4, 2
	// concurrentRecordScans is apart from those, since such a pass lasts as long as its reader likes.
	concurrentRecordScans = 4
	// redialPause is how long AMQP is taken to be down once it has been found so.
	redialPause = 2 * time.Second
)

// NeedsAMQP is the remedy for what management cannot do.
const NeedsAMQP = "Set the broker's `amqp` address in fletch's configuration (--amqp)."

// amqpPool holds the connections that no browser is using.
type amqpPool struct {
	idle                    chan *line
	fetches, scans, records chan struct{}
	down                    atomic.Pointer[outage]
}

type outage struct {
	cause error
	until time.Time
}

func newAMQPPool() *amqpPool {
	return &amqpPool{
		idle:    make(chan *line, concurrentFetches),
		fetches: make(chan struct{}, concurrentFetches), scans: make(chan struct{}, concurrentScans), records: make(chan struct{}, concurrentRecordScans),
	}
}

// take returns an idle connection, or nil.
func (p *amqpPool) take() *line {
	select {
	case l := <-p.idle:
		return l
	default:
		return nil
	}
}

func (p *amqpPool) put(l *line) {
	select {
	case p.idle <- l:
	default:
		l.close()
	}
}

func (p *amqpPool) closeIdle() {
	for l := p.take(); l != nil; l = p.take() {
		l.close()
	}
}

// line is one AMQP connection with its session. It has one user at a time, who can cut it off.
type line struct {
	// to is the broker that it has been found to lead to.
	to *identity
	// prefixes is those of the acceptor that it came in by.
	prefixes prefixes
	wire     *meteredConn
	// tap is set on a line that carries records.
	tap     *payloadTap
	conn    *amqp.Conn
	session *amqp.Session
}

// close does not wait for a broker that has stopped reading.
func (l *line) close() {
	if l.tap != nil {
		l.tap.discard()
	}
	_ = l.wire.SetDeadline(time.Now().Add(time.Second))
	_ = l.conn.Close()
}

// meteredConn fails once it has read up to its bound. Nothing in AMQP keeps
// the broker from sending a message of any size, which would be held in memory.
type meteredConn struct {
	net.Conn
	read, bound atomic.Int64
}

func (m *meteredConn) Read(p []byte) (int, error) {
	if m.spent() {
		return 0, errors.New("too much has arrived")
	}
	n, err := m.Conn.Read(p)
	m.read.Add(int64(n))
	return n, err
}

func (m *meteredConn) allow(more int64) { m.bound.Store(m.read.Load() + more) }
func (m *meteredConn) spent() bool      { return m.read.Load() > m.bound.Load() }

// HasAMQP reports whether the broker's AMQP address is configured.
func (r *Reader) HasAMQP() bool { return r.c.node().amqp != "" }

// CheckAMQP connects over AMQP, and says what is wrong if it cannot.
func (r *Reader) CheckAMQP(ctx context.Context) error {
	l, err := r.c.dialAMQP(ctx, nil)
	if err == nil {
		l.close()
	}
	return err
}

func (c *client) tappedLine(ctx context.Context) (*line, error) {
	return c.dialAMQP(ctx, newPayloadTap(c.limits.WholeMessageBytes))
}

func (c *client) dialAMQP(ctx context.Context, tap *payloadTap) (*line, error) {
	if down := c.amqp.down.Load(); down != nil && time.Now().Before(down.until) {
		return nil, down.cause
	}
	id, err := c.identify(ctx)
	if err != nil {
		return nil, err
	}
	as := c.access()
	if err := as.amqpLogin.check(); err != nil {
		return nil, err
	}
	name := "fletch-" + rand.Text()
	l, err := c.openLine(ctx, as, name, tap)
	switch {
	case ctx.Err() != nil && err != nil:
		return nil, ctx.Err()
	case err != nil:
		err = c.amqpProblem(as, err)
		c.amqp.down.Store(&outage{err, time.Now().Add(redialPause)})
		return nil, err
	}
	as.amqpLogin.accepted()
	l.to = id
	l.prefixes, err = c.findConnection(ctx, id, name)
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (c *client) openLine(ctx context.Context, as *access, name string, tap *payloadTap) (_ *line, err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	u, err := url.Parse(c.node().amqp)
	if err != nil {
		return nil, err
	}
	wire, err := Dial(ctx, "tcp", u.Host)
	if err != nil {
		return nil, err
	}
	if u.Scheme == "amqps" {
		settings := as.tls.Clone()
		if settings == nil {
			settings = &tls.Config{}
		}
		settings.ServerName = u.Hostname()
		wire = tls.Client(wire, settings)
	}
	// The library does not let a context end its handshake.
	defer context.AfterFunc(ctx, func() { _ = wire.Close() })()

	l := &line{wire: &meteredConn{Conn: wire}, tap: tap}
	var framed net.Conn = l.wire
	if tap != nil {
		framed = tap.on(l.wire)
	}
	l.wire.allow(int64(c.limits.WholeRequestBytes))
	options := &amqp.ConnOptions{ContainerID: name, HostName: u.Hostname(), SASLType: amqp.SASLTypeAnonymous()}
	if as.Username != "" {
		options.SASLType = amqp.SASLTypePlain(as.Username, as.Password.Reveal())
	}
	if l.conn, err = amqp.NewConn(ctx, framed, options); err != nil {
		_ = wire.Close()
		return nil, err
	}
	if l.session, err = l.conn.NewSession(ctx, nil); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

// findConnection makes sure that AMQP and Jolokia lead to one broker, and returns the prefixes of the acceptor.
// On another broker, what has been checked here would not hold, and an attach would create queues.
func (c *client) findConnection(ctx context.Context, id *identity, name string) (prefixes, error) {
	options, _ := json.Marshal(map[string]string{"field": "clientID", "operation": "EQUALS", "value": name}) // strings
	var found struct {
		Data []struct{ ClientID, LocalAddress string }
	}
	var acceptors []acceptor
	server := struct{ AcceptorsAsJSON jsonText }{jsonText{&acceptors}}
	err := c.readClients(ctx,
		id.server.operation("listConnections(String,int,int)", &jsonText{&found}, string(options), 1, 1),
		id.server.attributes(&server, "AcceptorsAsJSON", "Version"))
	if err != nil {
		return prefixes{}, err
	}
	if len(found.Data) == 0 || found.Data[0].ClientID != name {
		return prefixes{}, c.problemf(Misconfigured, report.BrokerUnreachable, "is not what answers over AMQP at %s. Give `amqp` the address of the very broker that `url` leads to, with no router between.", c.node().amqp)
	}
	return prefixesAt(acceptors, found.Data[0].LocalAddress), nil
}

func (c *client) amqpProblem(as *access, err error) error {
	if cause := tlsTrouble(err); cause != "" {
		return c.problemf(Misconfigured, report.BrokerUnreachable, "cannot be reached over TLS at %s: %s", c.node().amqp, strings.ReplaceAll(cause, "http://", "amqp://"))
	}
	if text := err.Error(); strings.Contains(text, "SASL") && strings.Contains(text, "failed") || strings.Contains(text, "no supported auth") {
		return as.amqpLogin.refused(c.problemf(Misconfigured, report.BrokerRefused, "does not accept the user %q over AMQP. The same login must work there as in its console.", as.Username))
	}
	return c.problemf(Unreachable, report.BrokerUnreachable, "cannot be reached over AMQP at %s. Check that an acceptor listens there, and has AMQP among its protocols.", c.node().amqp)
}

// linkProblem explains the failure of a link. It never repeats the broker's words, which can quote a message.
func (c *client) linkProblem(err error) error {
	refusal, ok := errors.AsType[*amqp.Error](err)
	switch {
	case report.Coded(err) != nil:
		return err
	case !ok:
		return report.Errorf(report.BrokerUnreachable, "Broker %q broke off its AMQP connection, or sent what cannot be read. Try again, and look at its log.", c.Name)
	case refusal.Condition == amqp.ErrCondUnauthorizedAccess:
		return report.Errorf(report.BrokerRefused, "Broker %q does not give the user %q the permission for this over AMQP. Add browse and send in its security-settings.", c.Name, c.access().Username)
	}
	return report.Errorf(report.BrokerRefused, "Broker %q refused it over AMQP, with the condition %s. Its log has more.", c.Name, refusal.Condition)
}

// CheckAMQPName refuses a queue or address that the broker would take for another over AMQP, and create.
func CheckAMQPName(names ...string) error {
	for _, name := range names {
		if strings.Contains(name, "?") || strings.Contains(name, "::") {
			return report.Errorf(report.Unsupported, "Over AMQP the broker misreads the name %q, which has ? or :: in it.", name)
		}
	}
	return nil
}
