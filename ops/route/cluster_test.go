package route_test

import (
	"testing"

	"fletch/broker"
	"fletch/ops/route"
)

func nodeB(queues ...queue) *table { return &table{name: "b", queues: queues} }

func TestARouteGoesOnToTheNodesThatWouldGetTheMessages(t *testing.T) {
	q, publish, two := queue{name: "q"}, route.Publish("q"), waiting(message(), message())
	consumed, disabled := queue{name: "q", consumers: 1}, queue{name: "q", disabled: true}
	lossy := queue{name: "q", consumers: 1, disabled: true}
	subscription := queue{name: "s", address: "q", multicast: true}
	lossySubscription := queue{name: "s", address: "q", multicast: true, consumers: 1, disabled: true}
	redistributes := map[string]broker.Settings{"q": {RedistributionDelay: 0}}
	keeps := map[string]broker.Settings{"q": {RedistributionDelay: -1}}
	home := route.Home{QueueConfig: q.config()}
	retried := waiting(message(broker.OriginalQueueProperty, "q"), message(broker.OriginalQueueProperty, "q"))
	follow(t, map[string]routeCase{
		"to a consumer":             {queues: []queue{q}, settings: keeps, peer: nodeB(consumed), cargo: fresh(), way: publish, arrives: "q q@b", notices: "OTHER_NODE"},
		"whose queue is disabled":   {queues: []queue{q}, peer: nodeB(lossy), cargo: fresh(), way: publish, loses: `"q" on b is disabled`},
		"not without a consumer":    {queues: []queue{q}, peer: nodeB(disabled), cargo: fresh(), way: publish, arrives: "q"},
		"but under STRICT":          {queues: []queue{q}, peer: nodeB(disabled), balancing: broker.Strict, cargo: fresh(), way: publish, loses: "on b is disabled"},
		"and never under OFF":       {queues: []queue{q}, peer: nodeB(lossy), balancing: broker.Off, cargo: fresh(), way: publish, arrives: "q"},
		"a queue only there":        {peer: nodeB(q), cargo: fresh(), way: publish, arrives: "q@b", notices: "OTHER_NODE"},
		"which OFF does not reach":  {peer: nodeB(q), balancing: broker.Off, cargo: fresh(), way: publish, loses: "has no queue"},
		"a subscription's namesake": {queues: []queue{subscription}, peer: nodeB(lossySubscription), cargo: fresh(), way: publish, loses: `"s" on b is disabled`},
		"a ring there": {
			queues: []queue{q}, peer: nodeB(queue{name: "q", consumers: 1, ringSize: 1}), cargo: retried, way: route.Retry(home),
			kind: route.PushesOut, loses: "on b is a ring",
		},
		"an exclusive divert there": {
			peer:  &table{name: "b", queues: []queue{q}, diverts: []broker.Divert{moves("q", "nowhere", "")}},
			cargo: fresh(), way: publish, loses: `"nowhere" has no queue`,
		},
		"a silent node": {peer: &table{name: "b", queues: []queue{q}, silent: true}, cargo: fresh(), way: publish, arrives: linkName, notices: "PEER_NOT_CHECKED"},

		"a move is stranded":       {queues: []queue{q}, settings: keeps, peer: nodeB(lossy), cargo: two, way: route.Move(q.config()), arrives: "q", notices: "MESSAGES_STRANDED"},
		"unless it is consumed":    {queues: []queue{consumed}, settings: keeps, peer: nodeB(consumed), cargo: two, way: route.Move(consumed.config()), arrives: "q"},
		"or redistributed":         {queues: []queue{q}, settings: redistributes, peer: nodeB(consumed), cargo: two, way: route.Move(q.config()), arrives: "q", notices: "OTHER_NODE"},
		"which can lose it":        {queues: []queue{q}, settings: redistributes, peer: nodeB(lossy), cargo: two, way: route.Move(q.config()), loses: "on b is disabled"},
		"a retry is not stranded":  {queues: []queue{q}, settings: keeps, peer: nodeB(consumed), cargo: retried, way: route.Retry(home), arrives: "q q@b", notices: "OTHER_NODE"},
		"but in part under STRICT": {queues: []queue{q}, peer: nodeB(consumed), balancing: broker.Strict, cargo: retried, way: route.Retry(home), arrives: "q q@b", notices: "MESSAGES_STRANDED OTHER_NODE"},
	})
}
