package gate

import (
	"context"
	"slices"
	"strconv"

	"fletch/audit"
	"fletch/broker"
	"fletch/mask"
	"fletch/memory"
	"fletch/policy"
	"fletch/report"
	"fletch/selector"
)

// readUnmasked is the trail's action for a look at what a rule hides.
const readUnmasked = "messagesReadUnmasked"

// Query is what a read of a queue's messages asks.
type Query struct {
	Selector string
	// OriginalAddress, if set, narrows it to the messages that came from there.
	OriginalAddress string
	// GroupedBy holds the property that the matches are counted by, if they are.
	GroupedBy []string
	// KeepMasked has the caller treated as if they could not see unmasked.
	KeepMasked bool
}

// MaskedRead is one caller's look at what a queue's messages hold. The broker can be asked
// only inside Ask and Show, which record what the caller learns unmasked before they return.
type MaskedRead struct {
	// Asked is the caller's selector, and Match that less the masked messages of the rules in LeftOut.
	Asked, Match selector.Selector
	LeftOut      mask.Rules

	gate   *Gate
	caller policy.Caller
	rights *policy.Rights
	broker *Broker
	// queue has no name for what a transaction holds.
	queue broker.QueueRef
	// masks is how the caller has chosen to look. What they may do depends on their own view.
	masks, own mask.View
	keepMasked bool
	// lifted is the rules under which the caller learns something unmasked, and detail says how they asked.
	lifted   mask.Rules
	detail   Detail
	recorded bool
}

// Message is a message as the caller may see it.
type Message struct {
	mask.Message
	Stage broker.Stage
	// Bound is the rules that keep the caller from sending it elsewhere.
	Bound mask.Rules
}

// ReadMessages is the read gate for a queue's messages.
func (g *Gate) ReadMessages(ctx context.Context, c policy.Caller, b *Broker, q broker.Queue, need policy.Permission, query Query) (*MaskedRead, error) {
	place := b.Place(q.Name, q.Address)
	rights, err := g.allowed(c, need, place)
	if err != nil {
		return nil, err
	}
	if err := b.checkNotBin(rights, place); err != nil {
		return nil, err
	}
	if _, err := b.reader(); err != nil {
		return nil, err
	}
	match, err := g.parseSelector(query.Selector, "selector")
	if err != nil {
		return nil, err
	}
	if len(query.OriginalAddress) > g.limits.SelectorBytes {
		return nil, report.Invalid("originalAddress", "The original address is far too long. Give one from countByOriginalAddress.")
	} else if query.OriginalAddress != "" {
		match = selector.And(match, selector.Equals(broker.OriginalAddressProperty, query.OriginalAddress))
	}
	if err := CheckBodyRight(rights, place, match); err != nil {
		return nil, err
	}
	masks := g.Masks(rights, b)
	if masks.Needs(q) {
		if masks, err = g.masksIn(ctx, masks, b, q, 0); err != nil {
			return nil, err
		}
	}
	r := g.newMaskedRead(c, rights, b, q.QueueRef, masks, query.KeepMasked)
	return r, r.selectBy(ctx, match, query.GroupedBy...)
}

func (g *Gate) newMaskedRead(c policy.Caller, rights *policy.Rights, b *Broker, q broker.QueueRef, masks mask.View, keepMasked bool) *MaskedRead {
	r := &MaskedRead{gate: g, caller: c, rights: rights, broker: b, queue: q, keepMasked: keepMasked, detail: Detail{}}
	r.setMasks(masks)
	return r
}

func (r *MaskedRead) setMasks(own mask.View) {
	r.masks, r.own = own, own
	if r.keepMasked {
		r.masks = own.KeptMasked()
	}
}

// selectBy checks a selector, and any property that is grouped by, against the rules.
func (r *MaskedRead) selectBy(ctx context.Context, match selector.Selector, properties ...string) error {
	reads := mask.ReadsOf(match, properties...)
	if refusal := r.masks.CheckReads(r.queue, reads); refusal != nil {
		return refusal
	}
	if !match.IsEmpty() {
		r.detail["selector"] = r.masks.Rules.Blank(match.Filter())
	}
	if len(properties) > 0 {
		r.detail["groupedBy"] = properties
	}
	following := r.masks.Following(r.queue)
	if len(following.All().Hiding(reads)) > 0 {
		if err := r.followStrays(ctx); err != nil {
			return err
		}
	}
	r.LeftOut = following.Bound.Hiding(reads)
	masked := r.masks.Masked(r.queue, r.LeftOut)
	r.Asked, r.Match = match, mask.LeaveOut(masked, match)

	r.lifted = r.masks.Queue(r.queue).Lifted.Hiding(reads)
	for _, rule := range following.Lifted.Hiding(reads) {
		if slices.Contains(r.lifted, rule) {
			continue
		}
		holds, err := r.broker.conn.Reader.AtLeast(ctx, r.queue, mask.LeaveOut(masked, r.masks.Covered(r.queue, rule)), 1)
		if err != nil {
			return err
		}
		if holds {
			r.lifted = append(r.lifted, rule)
		}
	}
	return nil
}

// Ask runs questions about the matches, such as a count. No record, no answer.
func (r *MaskedRead) Ask(ctx context.Context, ask func(*broker.Reader) error) error {
	if err := ask(r.broker.conn.Reader); err != nil {
		return err
	}
	if r.recorded {
		return nil
	}
	return r.record(ctx, nil)
}

// Show masks the messages that fetch returns, once the trail has those that go out unmasked.
func (r *MaskedRead) Show(ctx context.Context, fetch func(*broker.Reader) ([]broker.Message, error)) ([]Message, error) {
	messages, err := fetch(r.broker.conn.Reader)
	if err == nil && r.own.NeedsForStrays() && slices.ContainsFunc(messages, r.broker.mayBeStray) {
		err = r.followStrays(ctx)
	}
	if err != nil {
		return nil, err
	}
	masked, err := r.show(ctx, messages, func(m broker.Message) mask.Cover { return r.masks.Message(r.queue, m) })
	shown := make([]Message, len(masked))
	for i := range masked {
		shown[i] = Message{Message: masked[i], Stage: messages[i].Stage, Bound: r.own.Message(r.queue, messages[i]).Bound}
	}
	return shown, err
}

func (r *MaskedRead) show(ctx context.Context, messages []broker.Message, coverOf func(broker.Message) mask.Cover) ([]mask.Message, error) {
	covers := make([]mask.Cover, len(messages))
	var bound mask.Rules
	var unmasked []string
	for i, m := range messages {
		covers[i] = coverOf(m)
		if len(covers[i].Lifted) > 0 {
			r.lifted = r.lifted.With(covers[i].Lifted)
			unmasked = append(unmasked, strconv.FormatInt(m.ID, 10))
		}
		if len(covers[i].Bound) > 0 {
			bound = bound.With(covers[i].Bound)
		}
	}
	if err := r.record(ctx, unmasked); err != nil {
		return nil, err
	}
	masks := r.masksFor(ctx, bound).Paying(func(bytes int) error { return memory.Take(ctx, bytes) })
	shown := make([]mask.Message, len(messages))
	for i, m := range messages {
		shown[i] = masks.Show(m, covers[i])
	}
	return shown, memory.From(ctx).Refusal()
}

// Searching returns the way to look inside messages for a search, which sees only what the caller may.
// Use it within Show. Whole is false where more is hidden than a browse would hide.
func (r *MaskedRead) Searching(ctx context.Context) (func(broker.Message) (shown mask.Message, whole bool), error) {
	if err := r.followStrays(ctx); err != nil {
		return nil, err
	}
	r.detail["search"] = true
	following := r.masks.Following(r.queue)
	masks := r.masksFor(ctx, r.masks.Queue(r.queue).Bound.With(following.Bound))
	return func(m broker.Message) (mask.Message, bool) {
		cover, guessed := masks.Unaddressed(r.queue, m)
		for _, rule := range cover.Lifted {
			if !slices.Contains(r.lifted, rule) {
				r.lifted = r.lifted.With(mask.Rules{rule}) // that it does not hold the text tells something too
			}
		}
		scratch := memory.From(ctx).Part()
		defer scratch.Close()
		return masks.Paying(func(bytes int) error { return scratch.Take(ctx, bytes) }).Show(m, cover), !guessed
	}, nil
}

// ShowHeld shows those of a transaction's messages that were sent to one address.
func (g *Gate) ShowHeld(ctx context.Context, c policy.Caller, b *Broker, xid, address string, messages []broker.Message, keepMasked bool) ([]mask.Message, error) {
	rights, err := g.allowed(c, policy.MessagesRead, b.Place("", ""))
	if err != nil {
		return nil, err
	}
	r := g.newMaskedRead(c, rights, b, broker.QueueRef{Address: address}, g.Masks(rights, b), keepMasked)
	var to broker.Address
	if len(r.masks.Rules) > 0 {
		r.masks = r.masks.Among(g.queuesBeside(b))
		to, err = b.conn.Reader.Address(ctx, address)
		if err != nil && !report.Is(err, report.NotFound) {
			return nil, err
		}
	}
	r.detail["xid"] = xid
	return r.show(ctx, messages, func(m broker.Message) mask.Cover { return r.masks.Held(to.Queues, m) })
}

// RecordSelector adds to the trail a write's selector on what the caller sees only
// unmasked. The count of its matches is such a read, also in a dry run.
func (w *Write) RecordSelector(ctx context.Context, match selector.Selector) error {
	r := w.gate.newMaskedRead(w.Caller, w.Rights, w.Broker, w.Queue.QueueRef, w.Masks, false)
	if err := r.selectBy(ctx, match); err != nil {
		return err
	}
	r.detail["for"] = w.Action.Name
	w.Involve(r.lifted.Names()...)
	return r.record(ctx, nil)
}

// record adds to the trail what the caller is about to learn unmasked, if anything.
func (r *MaskedRead) record(ctx context.Context, messageIDs []string) error {
	if len(r.lifted) == 0 {
		return nil
	}
	entry := audit.Entry{
		Actor: r.caller.Subject, Action: readUnmasked, Outcome: report.Succeeded, Rules: r.lifted.Names(),
		ClientAddress: r.caller.Address, RequestID: r.caller.RequestID,
		Environment: r.broker.Environment.Name, Broker: r.broker.Name, Queue: r.queue.Name, Address: r.queue.Address,
	}
	lists := slices.Collect(slices.Chunk(messageIDs, longestList))
	if len(lists) == 0 {
		lists = [][]string{nil}
	}
	for _, ids := range lists {
		r.detail["messageIds"] = ids
		var err error
		if entry.Detail, err = r.detail.Encode(); err == nil {
			_, err = r.gate.trail.Record(context.WithoutCancel(ctx), entry)
		}
		if err != nil {
			r.gate.logUnrecorded(entry, err)
			return report.Errorf(report.Internal,
				"%s, and nothing is shown unmasked without a record. Ask with `keepMasked: true`, or look at fletch's log and its database.",
				unwritable(err))
		}
	}
	r.recorded = true
	return nil
}
