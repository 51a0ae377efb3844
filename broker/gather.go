package broker

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"fletch/config"
	"fletch/memory"
)

const (
	// mostGathered is how many calls go in one request.
	mostGathered = 1000
	// gatheredMonitorWait is how long rows wait together for their queues' monitors.
	gatheredMonitorWait = 2 * time.Second
	// gatheredBytes is what a call and its answer hold, beside their texts.
	gatheredBytes = 384
)

// answers is what the rows of one response have asked of brokers. Each thing is
// asked once, and what is asked while a request is out goes in the next, together.
type answers struct {
	// life ends with the response, and has the account that pays for all this.
	life context.Context

	mu    sync.Mutex
	lanes map[lane]*gathering
	whole map[wholeKey]func() (any, error)
}

// lane is a broker, and which of its lines the calls wait in.
type lane struct {
	c       *client
	monitor bool
}

type gathering struct {
	asked   map[string]*gathered
	unsent  []*gathered
	sending bool
	// ahead has the kinds of call that have been made for all the rows of a list.
	ahead map[listKind]bool
	// failure is that of a whole request. Nothing more is sent after one.
	failure error
}

type listKind struct {
	list *List
	kind string
}

// gathered is a call whose reply is kept as text, for each of its askers to decode.
type gathered struct {
	call
	done    chan struct{}
	sentAt  time.Time
	failure error
}

type (
	answersKey struct{}
	rowKey     struct{}
)

// ForResponse returns the context for making one response, which must end with it. In
// that, ForRow has effect, and calls that take no lock fail past limits.brokerCalls.
func ForResponse(ctx context.Context, limits config.Limits) context.Context {
	ctx = context.WithValue(ctx, brokerCalls, &budget{limit: limits.BrokerCalls})
	a := &answers{life: ctx}
	a.forget()
	return context.WithValue(ctx, answersKey{}, a)
}

func answersOf(ctx context.Context) *answers {
	a, _ := ctx.Value(answersKey{}).(*answers)
	return a
}

func (a *answers) forget() {
	if a == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lanes, a.whole = map[lane]*gathering{}, map[wholeKey]func() (any, error){}
}

// List is the rows that a list has on one broker. An address is a ref with no name.
type List struct{ Rows []QueueRef }

// listRow is the way to a response's answers from one row of a list, which may be nil.
type listRow struct {
	*answers
	list *List
}

// ForRow returns a context whose lock-free reads may be answered by any that the
// response has made. What is asked about this row is asked about the whole list at once.
func ForRow(ctx context.Context, list *List) context.Context {
	if a := answersOf(ctx); a != nil {
		return context.WithValue(ctx, rowKey{}, &listRow{a, list})
	}
	return ctx
}

func rowOf(ctx context.Context) *listRow {
	r, _ := ctx.Value(rowKey{}).(*listRow)
	return r
}

// ofQueue makes a call about a queue, which the other queues of a list will need too.
func ofQueue(q QueueRef, about func(QueueRef) *call) *call {
	one := about(q)
	one.forRow = func(row QueueRef) *call {
		if row.Name == "" {
			return nil
		}
		return about(row)
	}
	return one
}

// ofAddress is ofQueue for an address.
func ofAddress(name string, about func(string) *call) *call {
	one := about(name)
	one.forRow = func(row QueueRef) *call { return about(row.Address) }
	return one
}

// read is client.read by way of the response's answers.
func (r *listRow) read(ctx context.Context, via lane, calls []*call) error {
	if err := checkSendable(calls); err != nil {
		return err
	}
	asked := r.ask(via, calls)
	replies := make([]reply, len(calls))
	for i, one := range asked {
		select {
		case <-one.done:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if one.failure != nil {
			return one.failure
		}
		if err := memory.Take(ctx, len(one.raw.Value)); err != nil {
			return err
		}
		replies[i], calls[i].askedAt = *one.raw, one.sentAt
	}
	return via.c.results(calls, replies, false)
}

func (r *listRow) ask(via lane, calls []*call) (asked []*gathered) {
	r.mu.Lock()
	defer r.mu.Unlock()
	g := r.lanes[via]
	if g == nil {
		g = &gathering{asked: map[string]*gathered{}, ahead: map[listKind]bool{}}
		r.lanes[via] = g
	}
	for _, one := range calls {
		asked = append(asked, g.add(one))
		if one.forRow != nil && r.list != nil {
			g.addAhead(r.list, one.forRow)
		}
	}
	if len(g.unsent) > 0 && !g.sending {
		g.sending = true
		go r.sendAll(via, g)
	}
	return asked
}

func (c *call) key() string {
	text, _ := json.Marshal(c) // it holds only strings and numbers
	return string(text)
}

func (g *gathering) add(one *call) *gathered {
	key := one.key()
	known := g.asked[key]
	if known == nil {
		known = &gathered{call: *one, done: make(chan struct{})}
		known.into, known.forRow, known.raw = nil, nil, &reply{}
		g.asked[key] = known
		g.unsent = append(g.unsent, known)
	}
	return known
}

func (g *gathering) addAhead(list *List, forRow func(QueueRef) *call) {
	kind := listKind{list, forRow(QueueRef{Name: "any"}).key()}
	if g.ahead[kind] {
		return
	}
	g.ahead[kind] = true
	for _, row := range list.Rows {
		if one := forRow(row); one != nil && checkSendable([]*call{one}) == nil {
			g.add(one)
		}
	}
}

// sendAll has one request out at a time, so a response holds one of the broker's slots.
func (a *answers) sendAll(via lane, g *gathering) {
	for batch := a.nextBatch(g); len(batch) > 0; batch = a.nextBatch(g) {
		sentAt := time.Now()
		if g.failure == nil {
			g.failure = a.send(via, batch)
		}
		for _, one := range batch {
			one.sentAt, one.failure = sentAt, g.failure
			close(one.done)
		}
	}
}

func (a *answers) nextBatch(g *gathering) []*gathered {
	a.mu.Lock()
	defer a.mu.Unlock()
	n := min(len(g.unsent), mostGathered)
	batch := g.unsent[:n]
	g.unsent, g.sending = g.unsent[n:], n > 0
	return batch
}

func (a *answers) send(via lane, batch []*gathered) error {
	calls, held := make([]*call, len(batch)), 0
	for i, one := range batch {
		calls[i] = &one.call
		held += gatheredBytes + 2*len(one.MBean)
	}
	if err := memory.Take(a.life, held); err != nil {
		return err
	}
	if !via.monitor {
		return via.c.readAlone(a.life, calls...)
	}
	ctx, stop := context.WithTimeoutCause(a.life, gatheredMonitorWait, errHeldUp)
	defer stop()
	return via.c.monitorReadAlone(ctx, calls...)
}

type wholeKey struct {
	c    *client
	name string
}

// onceForRows gives all the rows of a response one reading of something that is
// too long for each to decode. None may change it.
func onceForRows[T any](ctx context.Context, c *client, name string, read func(context.Context) (T, error)) (T, error) {
	r := rowOf(ctx)
	if r == nil {
		return read(ctx)
	}
	key := wholeKey{c, name}
	r.mu.Lock()
	once := r.whole[key]
	if once == nil {
		once = sync.OnceValues(func() (any, error) { return read(context.WithValue(r.life, rowKey{}, r)) })
		r.whole[key] = once
	}
	r.mu.Unlock()
	value, err := once()
	return value.(T), err
}
