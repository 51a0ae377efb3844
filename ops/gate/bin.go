package gate

import (
	"context"
	"slices"

	"fletch/broker"
	"fletch/mask"
	"fletch/policy"
	"fletch/report"
)

// A bin's messages are under the rights and masks of the queue that they came from, which its own queues' names know nothing of.

// BinPart is one of a bin's queues as the broker has it, and the origin that it stands for.
type BinPart struct {
	Queue broker.Queue
	From  broker.Provenance
}

// SetUnknownBins names the broker's queues that look like a bin's, and that the database does not know.
func (b *Broker) SetUnknownBins(queues []string) { b.unknownBins.Store(&queues) }

func (b *Broker) isUnknownBin(queue string) bool {
	unknown := b.unknownBins.Load()
	return unknown != nil && slices.Contains(*unknown, queue)
}

// ConfirmUnknownBin reports whether a sampled queue that the database has just lacked is still there, and has not merely been tidied away.
func (b *Broker) ConfirmUnknownBin(ctx context.Context, queue string) bool {
	if b.isUnknownBin(queue) {
		return true
	}
	_, err := b.Poller.Read(ctx, queue)
	return err == nil
}

// checkNotBin keeps callers from reaching a bin's queue by its name. One that the database
// does not know could be from any queue, and so is left to those who may see all of them unmasked.
func (b *Broker) checkNotBin(rights *policy.Rights, place policy.Place) error {
	if !broker.IsBin(place.Queue) && !broker.IsBin(place.Address) {
		return nil
	}
	if !b.isUnknownBin(place.Queue) {
		return errIsBin
	}
	for _, need := range []policy.Permission{policy.MessagesRead, policy.MessagesReadUnmasked} {
		if everywhere := b.Place("", ""); !rights.Allows(need, everywhere) {
			return report.Errorf(report.Forbidden, "fletch's database does not say which queue this bin's messages came from. %s", Forbidden(need, everywhere).Message)
		}
	}
	return nil
}

var errIsBin = report.Errorf(report.Forbidden,
	"That is a bin's queue, which cannot be read or changed by its name. `bins` shows its messages, and binRestore, binRetry and binDelete act on them.")

func (w *Write) checkNotBin() error {
	if w.Broker == nil || w.Action.OnlyStops {
		return nil
	}
	return w.Broker.checkNotBin(w.Rights, w.Place)
}

// TidyBinQueues wakes what is scheduled in a bin's queues, removes those that hold nothing, and returns all that are gone by then.
// It only finishes what has passed the write gate, and so needs nobody's rights.
func (b *Broker) TidyBinQueues(ctx context.Context, refs []broker.QueueRef) (gone []broker.QueueRef, _ error) {
	if b.ReadOnly() {
		return nil, nil
	}
	queues, err := b.conn.Reader.Queues(ctx, refs)
	if err != nil {
		return nil, err
	}
	for _, q := range queues {
		if q.Scheduled == 0 {
			continue
		}
		if err := b.conn.Patient().Writer.WakeBinQueue(ctx, q.QueueRef); err != nil {
			return nil, err
		}
	}
	for _, ref := range refs {
		if slices.ContainsFunc(queues, func(q broker.Queue) bool { return q.QueueRef == ref && q.Depth > 0 }) {
			continue
		}
		if err := b.conn.Patient().Writer.DeleteBinQueue(ctx, ref); err != nil {
			return gone, err
		}
		b.Refresh(ctx, []string{ref.Name})
		gone = append(gone, ref)
	}
	return gone, nil
}

// CoverOfParked returns the rules that cover the messages of an origin, in a bin that stands for the write's queue.
func (w *Write) CoverOfParked(ctx context.Context, from broker.Provenance) (mask.Cover, error) {
	if source := w.Source(); w.Queue.QueueRef != source {
		if err := w.SetQueue(ctx, broker.Queue{QueueRef: source}); err != nil {
			return mask.Cover{}, err
		}
	}
	return w.CoverOf(ctx, broker.Message{Origin: from.Origin()})
}

// HidingOrigin returns the rules that keep the caller from counting the messages of an origin,
// in a bin that stands for the read's queue. Use it within Ask.
func (r *MaskedRead) HidingOrigin(ctx context.Context, from broker.Provenance) (hiding mask.Rules, _ error) {
	if err := r.followStrays(ctx); err != nil {
		return nil, err
	}
	reads := mask.Reads{Names: []string{broker.OriginalAddressProperty}}
	cover, _ := r.masks.Unaddressed(r.queue, broker.Message{Origin: from.Origin()})
	hiding = cover.Bound.Hiding(reads)
	if len(hiding) == 0 {
		r.lifted, r.detail["groupedBy"] = r.lifted.With(cover.Lifted.Hiding(reads)), reads.Names
	}
	return hiding, nil
}

// InBin says in the trail that what is read lies in a bin.
func (r *MaskedRead) InBin(id string) { r.detail["bin"] = id }
