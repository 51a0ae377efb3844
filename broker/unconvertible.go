package broker

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"fletch/memory"
	"fletch/report"
	"fletch/selector"
)

// The broker cannot turn a core stream that has bytes among its items into AMQP, and then dead-letters
// it, or drops it if there is no such address. It does so for a browser too. No selector sees a
// message's type, so management must look at the core messages before AMQP is sent any.

const (
	unconvertible = "It is a core stream that may hold bytes, which the broker would dead-letter if it were read over AMQP. " +
		"fletch can rule that out only in a stream that management shows whole, within management-message-attribute-size-limit."
	// mostUnconvertible bounds those that a selector leaves out, which must fit in one frame.
	mostUnconvertible = 1000
	// A page of the look has at most so many rows, or about so many bytes.
	screenRows, screenBytes, rowBytes = 4000, 16 << 20, 1500
	streamTypeNumber                  = 6
)

// mayNotConvert reports whether a row must be kept from AMQP.
func (m Message) mayNotConvert() bool {
	return m.Type == StreamMessage && !m.IsAMQP() && m.raw == nil && m.Body != nil && (!m.Body.Complete || !isPlainStream([]byte(m.Body.Content())))
}

// streamWidths is the bytes of each item of a fixed size, by the number of its type.
var streamWidths = map[byte]int{2: 1, 3: 1, 5: 2, 6: 4, 7: 8, 8: 4, 9: 8, 11: 2}

// isPlainStream reports whether a core stream is well formed, and has only strings and items of a fixed size.
func isPlainStream(body []byte) bool {
	const stringItem = 10
	for len(body) > 0 {
		width, known := streamWidths[body[0]]
		if body[0] == stringItem {
			width, known = streamStringWidth(body[1:])
		}
		if !known || width >= len(body) {
			return false
		}
		body = body[1+width:]
	}
	return true
}

// streamStringWidth reads a flag for null and a length. By that length, UTF-16 follows, or UTF-8 or UTF-16 with a length of its own.
func streamStringWidth(item []byte) (width int, ok bool) {
	switch {
	case len(item) >= 1 && item[0] == 0:
		return 1, true
	case len(item) < 5:
		return 0, false
	}
	switch length := int(binary.BigEndian.Uint32(item[1:])); {
	case length < 9:
		return 5 + 2*length, true
	case length < 0xfff && len(item) >= 7:
		return 7 + int(binary.BigEndian.Uint16(item[5:])), true
	default:
		return 9 + 2*length, true
	}
}

// screening is what a look at a queue's matches has found.
type screening struct {
	// safe is the matches less leftOut, which has those that may not convert and any that no selector tells from them.
	safe    selector.Selector
	leftOut []Message
	// reach is how many of safe, from the head, are known to be so.
	reach int64
	// pageSize is that of the look, and blocked is set once it has met one that safe does not leave out.
	pageSize int
	blocked  bool
}

// screen looks at the core messages among the matches, until it has seen at least most.
func (r *Reader) screen(ctx context.Context, q Queue, match selector.Selector, most int64) (screening, error) {
	ctx, err := AsOneCall(ctx)
	if err != nil {
		return screening{}, err
	}
	size := int(min(most, screenRows, max(50, screenBytes/(rowBytes+q.BytesEach()))))
	found := screening{safe: match, reach: math.MaxInt64, pageSize: size}
	var risky []Message
	for page := 1; len(risky) <= mostUnconvertible; page++ {
		some, full, err := r.screenPage(ctx, q.QueueRef, match, page, size)
		if err != nil {
			return found, err
		}
		if risky = append(risky, some...); !full {
			break
		}
		if seen := int64(page * size); seen >= min(most, q.Depth+1) {
			found.reach = seen
			break
		}
	}
	if len(risky) > 0 && len(risky) <= mostUnconvertible {
		found.safe = selector.And(selector.Fails(likeAny(risky)), match)
		found.leftOut, err = r.Browse(ctx, q.QueueRef, selector.And(likeAny(risky), match), 1, mostUnconvertible+1)
		found.reach = max(0, found.reach-int64(len(found.leftOut)))
	}
	if max(len(risky), len(found.leftOut)) > mostUnconvertible {
		return found, report.Errorf(report.Unsupported,
			"Over %d of the matches are core streams that may hold bytes, which the broker would dead-letter if they were read over AMQP. Leave them out with a selector.", mostUnconvertible)
	}
	return found, err
}

// extend looks at one more page, for a pass that may well end before it has needed all.
func (s *screening) extend(ctx context.Context, r *Reader, q QueueRef) error {
	ctx = context.WithValue(context.WithValue(ctx, lockCalls, nil), brokerCalls, nil) // the first look has been charged
	page := int(s.reach)/s.pageSize + 1
	risky, full, err := r.screenPage(ctx, q, s.safe, page, s.pageSize)
	switch {
	case err != nil:
	case len(risky) > 0:
		s.blocked = true
	case full:
		s.reach = int64(page * s.pageSize)
	default:
		s.reach = math.MaxInt64
	}
	return err
}

// screenPage reads a page whole only if it has a stream.
func (r *Reader) screenPage(ctx context.Context, q QueueRef, match selector.Selector, page, size int) (risky []Message, full bool, _ error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, false, err
	}
	scratch := memory.From(ctx).Part()
	defer scratch.Close()
	ctx = memory.With(ctx, scratch)
	// Every AMQP message has a group sequence, which is 0 unless it is set.
	match = selector.And(selector.Fails(selector.EqualsNumber("JMSXGroupSeq", 0)), match)
	var types []int
	onlyTypes := id.queue(q).operation(browseSignature, &types, page, size, filterOf(match))
	onlyTypes.Path = "*/type" // which spares the broker two thirds of the work
	if err := r.lockedRead(ctx, onlyTypes); err != nil {
		return nil, false, err
	}
	if !slices.Contains(types, streamTypeNumber) {
		return nil, len(types) == size, nil
	}
	rows, err := r.Browse(ctx, q, match, page, size)
	return slices.DeleteFunc(rows, func(m Message) bool { return !m.mayNotConvert() }), len(types) == size, err
}
