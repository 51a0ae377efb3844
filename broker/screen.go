package broker

import (
	"context"
	"math"
	"slices"

	"fletch/memory"
	"fletch/report"
	"fletch/selector"
)

const (
	// A page that is read whole has at most so many rows, or about so many bytes.
	screenRows, screenBytes, rowBytes = 4000, 16 << 20, 1500
	// A page of types has at most so many rows, and takes about this share of the broker's global-max-size.
	mostTypes, typesShare = 64_000, 16
)

// screening is a look at the core messages among a queue's matches, for those that may not convert.
type screening struct {
	reader *Reader
	queue  QueueRef
	// safe is the matches less leftOut, which has those that may not convert and any that no selector tells from them.
	safe    selector.Selector
	leftOut []Message
	// reach is how many of safe, from the head, are known to be so.
	reach int64
	// The broker reads from the head for each page, so pages double from smallest to largest.
	smallest, largest int64
	// blocked is set once it has met one that safe does not leave out.
	blocked bool
	// looking gives the next page, if that has been asked for.
	looking chan screenedPage
}

type screenedPage struct {
	risky []Message
	reach int64
	err   error
}

// screen looks until it has seen at least most.
func (r *Reader) screen(ctx context.Context, q Queue, match selector.Selector, most int64) (*screening, error) {
	ctx, err := AsOneCall(ctx)
	if err != nil {
		return nil, err
	}
	s := &screening{reader: r, queue: q.QueueRef, safe: match}
	if err := s.sizePages(ctx, q, most); err != nil {
		return nil, err
	}
	var risky []Message
	for s.reach < min(most, q.Depth+1) && len(risky) <= mostUnconvertible {
		found, reach, err := s.nextPage(ctx)
		if err != nil {
			return nil, err
		}
		risky, s.reach = append(risky, found...), reach
	}
	if len(risky) > 0 && len(risky) <= mostUnconvertible {
		s.safe = selector.And(selector.Fails(likeAny(risky)), match)
		s.leftOut, err = r.Browse(ctx, q.QueueRef, selector.And(likeAny(risky), match), 1, mostUnconvertible+1)
		s.reach = max(0, s.reach-int64(len(s.leftOut)))
	}
	if max(len(risky), len(s.leftOut)) > mostUnconvertible {
		return nil, report.Errorf(report.Unsupported,
			"Over %d of the matches are core streams that may hold bytes, which the broker would dead-letter if they were read over AMQP. Leave them out with a selector.", mostUnconvertible)
	}
	return s, err
}

func (s *screening) sizePages(ctx context.Context, q Queue, most int64) error {
	row := rowBytes + q.BytesEach()
	s.smallest = max(1, min(most, screenRows, max(50, screenBytes/row)))
	s.largest = s.smallest
	if q.Depth <= 2*s.smallest {
		return nil
	}
	id, err := s.reader.c.identify(ctx)
	if err != nil {
		return err
	}
	var server struct{ GlobalMaxSize int64 }
	if err := s.reader.c.read(ctx, id.server.attributes(&server, "GlobalMaxSize", "Version")); err != nil {
		return err
	}
	for 2*s.largest <= min(mostTypes, server.GlobalMaxSize/typesShare/row) {
		s.largest *= 2
	}
	return nil
}

// stayAhead is for a pass that may well end before it has needed all, and has asked for so
// many. It looks at the next page while the pass goes on, and waits only if that has caught up.
func (s *screening) stayAhead(ctx context.Context, asked int64) error {
	if s.looking == nil && !s.blocked && asked >= s.reach/2 {
		looking := make(chan screenedPage, 1)
		s.looking = looking
		go func() {
			risky, reach, err := s.nextPage(uncharged(ctx)) // the first look has been charged
			looking <- screenedPage{risky, reach, err}
		}()
	}
	if s.looking == nil || asked < s.reach && len(s.looking) == 0 {
		return nil
	}
	page := <-s.looking
	s.looking, s.blocked = nil, len(page.risky) > 0
	if page.err == nil && !s.blocked {
		s.reach = page.reach
	}
	return page.err
}

// nextPage returns those after reach that may not convert, and how far it has looked. It reads whole only the parts that have a stream.
func (s *screening) nextPage(ctx context.Context) (risky []Message, reach int64, _ error) {
	scratch := memory.From(ctx).Part()
	defer scratch.Close()
	size := s.smallest
	for 2*size <= min(s.reach, s.largest) {
		size *= 2
	}
	page := s.reach/size + 1
	core := coreAmong(s.safe)
	types, err := s.reader.types(memory.With(ctx, scratch), s.queue, core, int(page), int(size))
	if err != nil {
		return nil, 0, err
	}
	part := (page - 1) * size / s.smallest
	for some := range slices.Chunk(types, int(s.smallest)) {
		if part++; !slices.Contains(some, streamTypeNumber) || len(risky) > mostUnconvertible {
			continue
		}
		found, err := s.riskyIn(ctx, core, part)
		if err != nil {
			return nil, 0, err
		}
		risky = append(risky, found...)
	}
	if int64(len(types)) < size {
		return risky, math.MaxInt64, nil
	}
	return risky, page * size, nil
}

func (s *screening) riskyIn(ctx context.Context, match selector.Selector, page int64) ([]Message, error) {
	scratch := memory.From(ctx).Part()
	defer scratch.Close()
	rows, err := s.reader.Browse(memory.With(ctx, scratch), s.queue, match, int(page), int(s.smallest))
	return slices.DeleteFunc(rows, func(m Message) bool { return !m.mayNotConvert() }), err
}

// coreAmong narrows a selector. Every AMQP message has a group sequence, which is 0 unless it is set.
func coreAmong(match selector.Selector) selector.Selector {
	return selector.And(selector.Fails(selector.EqualsNumber("JMSXGroupSeq", 0)), match)
}

// types is a page of a browse with only each message's type, which spares the broker two thirds of the work.
func (r *Reader) types(ctx context.Context, q QueueRef, match selector.Selector, page, size int) (types []int, _ error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	browse := id.queue(q).operation(browseSignature, &types, page, size, filterOf(match))
	browse.Path = "*/type"
	err = r.lockedRead(ctx, browse)
	return types, err
}
