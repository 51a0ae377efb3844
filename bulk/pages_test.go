package bulk

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"fletch/broker"
	"fletch/selector"
)

// pageFiles is a paging queue of matches, of which the first so many are in memory.
type pageFiles struct {
	messages []broker.Message
	inMemory int
	loads    int
}

func newPageFiles(matches, inMemory int, withIDs bool) *pageFiles {
	p := &pageFiles{inMemory: inMemory}
	for i := range matches {
		m := broker.Message{ID: int64(i), Priority: 4}
		if withIDs {
			m.UserID = fmt.Sprint("ID:", i)
		}
		p.messages = append(p.messages, m)
	}
	return p
}

func matching(messages []broker.Message, match selector.Selector) []broker.Message {
	return slices.DeleteFunc(slices.Clone(messages), func(m broker.Message) bool {
		matches, _ := match.Matches(m.SelectorValue)
		return !matches
	})
}

func (p *pageFiles) queue(rescans, limited bool) pagedQueue {
	return pagedQueue{
		rescans: rescans, limited: limited,
		moves: func(_ context.Context, match selector.Selector, size int64) ([]batchMove, error) {
			if len(matching(p.messages, match)) == 0 {
				return nil, nil
			}
			return []batchMove{{match: match, count: size, priority: 4}}, nil
		},
		load: func(_ context.Context, match selector.Selector, priority int) (int64, error) {
			p.loads++
			return int64(len(matching(p.messages[:p.inMemory], selector.And(match, broker.WithPriority(priority))))), nil
		},
		first: func(_ context.Context, match selector.Selector, n int64) ([]broker.Message, error) {
			return matching(p.messages, match)[:n], nil
		},
	}
}

// nextBatch returns how many the guard lets a batch of 200 take, and how many messages its selector leaves out.
func (p *pageFiles) nextBatch(t *testing.T, g *pageGuard, q pagedQueue, remaining int) (count int64, leftOut int) {
	t.Helper()
	moves, err := g.limit(t.Context(), q, selector.Selector{}, 200, int64(remaining))
	if err != nil || len(moves) != 1 {
		t.Fatalf("got %v, %v", moves, err)
	}
	return g.take(moves[0]), len(p.messages) - len(matching(p.messages, moves[0].match))
}

func TestABatchNeverEmptiesThePageFileThatTheQueueIsReading(t *testing.T) {
	for name, c := range map[string]struct {
		inMemory                  int
		rescans, limited, withIDs bool
		count                     int64
		leftOut                   int
	}{
		"it takes what is loaded":                          {inMemory: 70, count: 70},
		"and no more than its size":                        {inMemory: 500, count: 200},
		"with no match loaded it reaches into the files":   {rescans: true, count: 200},
		"a few that are loaded are pinned, and passed":     {inMemory: 5, rescans: true, withIDs: true, count: 200, leftOut: 5},
		"unless the queue will load more once they go":     {inMemory: 5, withIDs: true, count: 5},
		"or a limit would pass over others that are alike": {inMemory: 5, rescans: true, limited: true, count: 5},
	} {
		p := newPageFiles(1000, c.inMemory, c.withIDs)
		if count, leftOut := p.nextBatch(t, &pageGuard{}, p.queue(c.rescans, c.limited), 1000); count != c.count || leftOut != c.leftOut {
			t.Errorf("%s: it takes %d and leaves out %d, want %d and %d", name, count, leftOut, c.count, c.leftOut)
		}
	}
}

func TestWhatIsKnownToBeLoadedIsNotCountedAgain(t *testing.T) {
	p, g := newPageFiles(1000, 450, false), &pageGuard{}
	for range 2 {
		p.nextBatch(t, g, p.queue(false, false), 1000)
	}
	if p.loads != 1 {
		t.Errorf("two batches within 450 took %d loads", p.loads)
	}
	if p.nextBatch(t, g, p.queue(false, false), 600); p.loads != 2 {
		t.Error("the third went without a load")
	}
}

func TestPinsAreTakenLast(t *testing.T) {
	p, g := newPageFiles(1000, 5, true), &pageGuard{}
	p.nextBatch(t, g, p.queue(true, false), 1000)
	p.messages = p.messages[:5]
	if count, leftOut := p.nextBatch(t, g, p.queue(true, false), 100); count != 5 || leftOut != 0 {
		t.Errorf("with only pins left it takes %d and leaves out %d", count, leftOut)
	}
}
