package ops

import (
	"context"
	"fmt"
	"slices"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/report"
)

// ResolveTransaction commits or rolls back a transaction in doubt.
func (s *Service) ResolveTransaction(ctx context.Context, c policy.Caller, brokerName, xid string, commit bool, o gate.Options) gate.Result {
	a := transactionRollback
	if commit {
		a = transactionCommit
	}
	return s.gate.Write(ctx, c, gate.Request{
		Action: a, Options: o, Target: gate.OnBroker(brokerName), Detail: gate.Detail{"xid": xid},
		Input: func(*gate.Write) error {
			if _, ok := broker.DecodeXID(xid); !ok {
				return report.Invalid("xid", "This is not a transaction's `xid`. Give it exactly as `inDoubt` lists it, with any = at its end.")
			}
			return nil
		},
		Prepare: func(ctx context.Context, w *gate.Write) (gate.Act, error) {
			all, err := w.Reader.Transactions(ctx)
			if err != nil {
				return nil, err
			}
			at := slices.IndexFunc(all, func(t broker.Transaction) bool { return t.XID == xid })
			if at < 0 {
				return nil, alreadyResolved(ctx, w, xid)
			}
			describeResolution(w, all[at], commit)
			return func(ctx context.Context, writer *broker.Writer) error {
				found, err := writer.ResolveTransaction(ctx, xid, commit)
				if err == nil && !found {
					return alreadyResolved(ctx, w, xid)
				}
				return err
			}, nil
		},
	})
}

func describeResolution(w *gate.Write, t broker.Transaction, commit bool) {
	// The broker's lists keep only the XID, from which the parts cannot be got back.
	w.Detail["globalId"], w.Detail["branch"], w.Detail["formatId"] = t.GlobalID, t.Branch, t.FormatID
	w.Detail["sends"], w.Detail["receives"] = len(t.Sends), len(t.Receives)
	sends := report.Plural(len(t.Sends), "message")
	if t.MayHavePaged {
		sends = "at least " + sends
	}
	effect := fmt.Sprintf("Discards %s and releases %d for redelivery.", sends, len(t.Receives))
	if commit {
		effect = fmt.Sprintf("Delivers %s and removes %d permanently.", sends, len(t.Receives))
	}
	w.Notify(report.Warnf("RESOLUTION_EFFECT", "%s", effect), overridesManager)

	addresses := map[string]bool{}
	for _, m := range slices.Concat(t.Sends, t.Receives) {
		addresses[broker.BareAddress(m.Address)] = true
	}
	for _, sample := range w.Broker.Poller.Samples() {
		if addresses[sample.Address] {
			w.Touch(sample.Name)
		}
	}
}

// alreadyResolved says how, if the broker's lists tell.
func alreadyResolved(ctx context.Context, w *gate.Write, xid string) error {
	how := "its transaction manager has resolved it, or there never was one with this id"
	switch all, err := w.Reader.Resolutions(ctx); {
	case err != nil:
		how = "someone else got there first"
	case slices.Contains(all.Committed, xid):
		how = "someone has already committed it by hand"
	case slices.Contains(all.RolledBack, xid):
		how = "someone has already rolled it back by hand"
	}
	return report.Errorf(report.AlreadyResolved, "The transaction is not in doubt: %s. Nothing was changed.", how)
}
