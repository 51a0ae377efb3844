package route

import (
	"context"
	"slices"
	"strings"

	"fletch/broker"
	"fletch/report"
)

// twinsNamed bounds the queues that a warning lists.
const twinsNamed = 5

// AreTwins reports whether two queues of one address each get a copy of the same dead letters. A dead
// letter has no routing type, so the stock anycast DLQ is a twin of each queue that the broker makes beside it.
func AreTwins(a, b *broker.Queue) bool {
	overlap := a.Filter == "" || b.Filter == "" || a.Filter == b.Filter
	takeTurns := a.RoutingType == broker.Anycast && b.RoutingType == broker.Anycast
	return overlap && !takeTurns && a.Name != b.Name && !a.Internal && !b.Internal
}

// TwinWarning is for a retry from a queue to these homes. A twin is named even
// if it is empty, since its copies may be gone by having been retried.
func TwinWarning(ctx context.Context, view View, from broker.Queue, homes ...Home) []report.Notice {
	siblings, err := view.QueuesOn(ctx, from.Address)
	if err != nil {
		return []report.Notice{report.Warnf("NOT_CHECKED",
			"fletch could not check whether another queue holds copies of these messages. %s", report.Explain(err))}
	}
	var twins []string
	for _, q := range siblings {
		if AreTwins(&from, &q.Queue) && takesFromAny(q.Filter, homes) {
			twins = append(twins, view.Describe(q.QueueRef))
		}
	}
	if len(twins) == 0 {
		return nil
	}
	if more := len(twins) - twinsNamed; more > 0 {
		twins = append(twins[:twinsNamed], report.Plural(more, "other queue"))
	}
	return []report.Notice{report.Warnf("TWIN_QUEUE",
		"What arrives in %q is also put in %s. Retrying both copies has a message processed twice: "+
			"check that the other has not been retried already, and delete it afterwards.",
		from.Name, strings.Join(twins, " and "))}
}

// takesFromAny is false only for a queue that the broker made for the dead letters of some other address.
func takesFromAny(filter string, homes []Home) bool {
	origin, isForOne := strings.CutPrefix(filter, broker.OriginalAddressProperty+" = '")
	origin, rest, _ := strings.Cut(origin, "'")
	isHome := func(home Home) bool { return home.Address == broker.BareAddress(origin) }
	return !isForOne || rest != "" || slices.ContainsFunc(homes, isHome)
}
