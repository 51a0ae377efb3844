package broker

import "fletch/selector"

// originAliases has the names under which a selector finds an AMQP message's origin among its annotations. The
// broker's retry goes by those. Its selectors do not: they miss an origin that came with the message, as that of an
// imported or restored dead letter does, and prefer a sender's property of the same name.
var originAliases = map[string]string{
	OriginalAddressProperty: "m.x-opt-ORIG-ADDRESS",
	OriginalQueueProperty:   "m.x-opt-ORIG-QUEUE",
	OriginalIDProperty:      "m.x-opt-ORIG-MESSAGE-ID",
	ExpiredAtProperty:       "m.x-opt-ACTUAL-EXPIRY",
}

// filterOf writes a selector on a queue's messages for the broker. It sees the origin that a browse shows.
func filterOf(match selector.Selector) string { return match.Preferring(originAliases).Filter() }
