package broker

import (
	"context"
	"errors"
	"slices"
	"time"
)

const (
	// deepQueue is a depth at which a pass over the queue is not made to confirm what is already certain.
	deepQueue = 10_000
	// stragglerWait is how long a fetch listens for a message that should not come.
	stragglerWait = 50 * time.Millisecond
)

// byKey serves a queue that moves. A message is accepted if it has an id, a browse finds
// just that one with its key both before and after, and just one comes.
func (f fetchBatch) byKey(ctx context.Context) (map[int64]Fetched, error) {
	results := map[int64]Fetched{}
	f.wanted = slices.DeleteFunc(slices.Clone(f.wanted), func(m Message) bool {
		anonymous := keyOf(m).userID == "" && !m.hasUniqueKey()
		if anonymous {
			results[m.ID] = Fetched{WhyNot: unsureKey}
		}
		return anonymous
	})
	if len(f.wanted) == 0 {
		return results, nil
	}
	size := len(f.wanted)
	if !f.allUnique() || f.Queue.Waiting() <= deepQueue {
		size += len(f.wanted) + 1
	}

	// This comes first, since a browser holds on to the head of the queue from the moment that it attaches.
	started := time.Now()
	before, err := f.list(ctx, size)
	if err != nil {
		return results, err
	}
	got, after, err := f.readAndList(ctx, comingUpTo(before, f.wanted), size, time.Since(started))
	if err != nil {
		return results, err
	}

	// A list that is full may not hold every message with these keys.
	crowded := max(len(before), len(after)) == size
	was, is := byKey(before), byKey(after)
	for _, row := range f.wanted {
		k := keyOf(row)
		listed := withID(was[k], row.ID) != nil && withID(is[k], row.ID) != nil
		switch {
		case len(was[k]) > 1 || len(is[k]) > 1 || len(got[k]) > 1 || crowded && (!listed || !row.hasUniqueKey()):
			results[row.ID] = Fetched{WhyNot: sharedKey}
		case !listed:
			results[row.ID] = Fetched{WhyNot: goneMessage}
		case len(got[k]) == 0:
			results[row.ID] = Fetched{WhyNot: slowBroker}
		default:
			results[row.ID] = row.fetchedAs(got[k][0])
		}
	}
	return results, nil
}

// readAndList receives what is coming, and then browses. It waits long only for what that browse still finds.
func (f fetchBatch) readAndList(
	ctx context.Context, coming []Message, size int, finding time.Duration,
) (got map[key][]Message, after []Message, err error) {
	if len(coming) == 0 {
		return nil, nil, nil
	}
	b, err := f.open(ctx)
	if err != nil {
		return nil, nil, err
	}
	drained := false
	defer func() { b.close(drained) }()
	// A twin that a consumer gives back between the two browses shows itself only by coming as well.
	credit := size
	if f.allUnique() {
		credit = len(coming)
	}
	if err := b.reserveForOthers(ctx, coming, f.wanted); err != nil {
		return nil, nil, err
	}
	if err := b.ask(credit); err != nil {
		return nil, nil, err
	}

	got = map[key][]Message{}
	for _, patience := range []time.Duration{patienceFor(0, finding), patienceFor(weightOf(coming), finding)} {
		err = b.collect(ctx, got, coming, patience)
		drained = err == nil
		if err != nil && !errors.Is(err, errIdle) {
			return nil, nil, err
		}
		after, err = f.list(ctx, size)
		if err != nil {
			return nil, nil, err
		}
		coming = slices.DeleteFunc(coming, func(m Message) bool { return withID(after, m.ID) == nil })
		if !slices.ContainsFunc(coming, func(m Message) bool { return len(got[keyOf(m)]) == 0 }) {
			break
		}
	}
	for !f.allUnique() && err == nil {
		err = b.receive(ctx, got, stragglerWait)
	}
	if errors.Is(err, errIdle) {
		return got, after, nil
	}
	return got, after, err
}
