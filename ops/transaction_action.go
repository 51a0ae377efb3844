package ops

import (
	"context"
	"fmt"
	"slices"

	"fletch/broker"
	"fletch/policy"
	"fletch/report"
)

// ResolveTransaction commits or rolls back a transaction in doubt.
func (s *Service) ResolveTransaction(ctx context.Context, c policy.Caller, brokerName, xid string, commit bool, o WriteOptions) Result {
	a := transactionRollback
	if commit {
		a = transactionCommit
	}
	return s.write(ctx, c, request{
		action: a, WriteOptions: o, target: onBroker(brokerName), detail: detail{"xid": xid},
		input: func(*write) error {
			if _, ok := broker.DecodeXID(xid); !ok {
				return invalid("xid", "This is not a transaction's `xid`. Give it exactly as `inDoubt` lists it, with any = at its end.")
			}
			return nil
		},
		prepare: func(ctx context.Context, w *write) (act, error) {
			all, err := w.reader.Transactions(ctx)
			if err != nil {
				return nil, err
			}
			at := slices.IndexFunc(all, func(t broker.Transaction) bool { return t.XID == xid })
			if at < 0 {
				return nil, w.alreadyResolved(ctx, xid)
			}
			w.describeResolution(all[at], commit)
			return func(ctx context.Context, writer *broker.Writer) error {
				found, err := writer.ResolveTransaction(ctx, xid, commit)
				if err == nil && !found {
					return w.alreadyResolved(ctx, xid)
				}
				return err
			}, nil
		},
	})
}

func (w *write) describeResolution(t broker.Transaction, commit bool) {
	// The broker's lists keep only the XID, from which the parts cannot be got back.
	w.detail["globalId"], w.detail["branch"], w.detail["formatId"] = t.GlobalID, t.Branch, t.FormatID
	w.detail["sends"], w.detail["receives"] = len(t.Sends), len(t.Receives)
	sends := report.Plural(len(t.Sends), "message")
	if t.MayHavePaged {
		sends = "at least " + sends
	}
	effect := fmt.Sprintf("Discards %s and releases %d for redelivery.", sends, len(t.Receives))
	if commit {
		effect = fmt.Sprintf("Delivers %s and removes %d permanently.", sends, len(t.Receives))
	}
	w.notify(report.Warnf("RESOLUTION_EFFECT", "%s", effect), overridesManager)

	addresses := map[string]bool{}
	for _, m := range slices.Concat(t.Sends, t.Receives) {
		addresses[broker.BareAddress(m.Address)] = true
	}
	for _, sample := range w.site.poller.Samples() {
		if addresses[sample.Address] {
			w.touched = append(w.touched, sample.Name)
		}
	}
}

// alreadyResolved says how, if the broker's lists tell.
func (w *write) alreadyResolved(ctx context.Context, xid string) error {
	how := "its transaction manager has resolved it, or there never was one with this id"
	switch all, err := w.reader.Resolutions(ctx); {
	case err != nil:
		how = "someone else got there first"
	case slices.Contains(all.Committed, xid):
		how = "someone has already committed it by hand"
	case slices.Contains(all.RolledBack, xid):
		how = "someone has already rolled it back by hand"
	}
	return report.Errorf(report.AlreadyResolved, "The transaction is not in doubt: %s. Nothing was changed.", how)
}
