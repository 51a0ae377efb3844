package broker

import (
	"context"
	"slices"
)

// AddressLoad is what an address holds, and what it turns away.
type AddressLoad struct {
	RoutingTypes []RoutingType
	// Paging is also set for one that is full, if its policy is DROP or FAIL.
	Paging                                           bool
	AddressSize, NumberOfPages, NumberOfBytesPerPage int64
	// UnRoutedMessageCount includes what only a divert took, and what went to the dead-letter address for lack of a queue.
	UnRoutedMessageCount int64
	// BlockedViaManagement is never set before SinceBlockedAttribute.
	BlockedViaManagement bool
}

// AddressLoads reads every address that fletch may, by name, and takes no lock. It leaves
// out the one for the broker's notifications, to which most of the time nobody listens.
func (r *Reader) AddressLoads(ctx context.Context) (map[string]*AddressLoad, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	var server struct{ ManagementNotificationAddress string }
	if err := r.c.read(ctx, id.server.attributes(&server, "ManagementNotificationAddress", "Version")); err != nil {
		return nil, err
	}
	names := []string{"UnRoutedMessageCount", "RoutingTypes", "Paging", "AddressSize", "NumberOfPages", "NumberOfBytesPerPage"}
	if !id.version.Before(SinceBlockedAttribute) {
		names = append(names, "BlockedViaManagement")
	}
	read, _, err := readAllowed[*AddressLoad](ctx, r.c.read, mbean{id.addressPrefix(anyValue), errNoMBean}, names)
	if err != nil {
		return nil, err
	}
	loads := make(map[string]*AddressLoad, len(read))
	for objectName, load := range read {
		loads[objectKeys(objectName)["address"]] = load
	}
	delete(loads, server.ManagementNotificationAddress)
	return loads, nil
}

// Load lacks the count of unrouted messages, and whether it is blocked by hand.
func (a Address) Load() AddressLoad {
	return AddressLoad{
		RoutingTypes: a.RoutingTypes, Paging: a.Paging,
		AddressSize: a.usage.AddressSize, NumberOfPages: a.usage.NumberOfPages, NumberOfBytesPerPage: a.usage.NumberOfBytesPerPage,
	}
}

// IsTopic reports whether it has only subscriptions, for which a message with no taker is the usual thing.
func (l AddressLoad) IsTopic() bool { return !slices.Contains(l.RoutingTypes, Anycast) }

// Pages reports whether a full address puts new messages on disk.
func (c capacity) Pages() bool {
	return c.AddressFullMessagePolicy == "" || c.AddressFullMessagePolicy == "PAGE"
}

// Limit is a setting past which an address stops taking messages.
type Limit struct {
	// Setting is as broker.xml names it, and Policy is BLOCK, FAIL or DROP.
	Setting, Policy string
	// Used is 1 or more once it is reached.
	Used float64
}

// NearestLimit is zero for an address with no such limit of its own. A message counts once, in however many queues.
func (c capacity) NearestLimit(load AddressLoad, messages int64) (nearest Limit) {
	consider := func(setting, policy string, amount, limit int64) {
		if used := float64(amount) / float64(limit); limit > 0 && used > nearest.Used {
			nearest = Limit{setting, policy, used}
		}
	}
	switch {
	case !c.Pages():
		consider("max-size-bytes", c.AddressFullMessagePolicy, load.AddressSize, c.MaxSizeBytes)
		consider("max-size-messages", c.AddressFullMessagePolicy, messages, c.MaxSizeMessages)
	case load.Paging && turnsAway(c.PageFullMessagePolicy):
		consider("page-limit-bytes", c.PageFullMessagePolicy, load.NumberOfPages*load.NumberOfBytesPerPage, c.PageLimitBytes)
		consider("page-limit-messages", c.PageFullMessagePolicy, messages, c.PageLimitMessages)
	}
	return nearest
}

// MessagesIn is about how many an address with these queues holds. Multicast queues share theirs.
func MessagesIn[Q interface{ holding() (RoutingType, int64) }](queues []Q) int64 {
	var shared, apart int64
	for _, q := range queues {
		if routingType, depth := q.holding(); routingType == Multicast {
			shared = max(shared, depth)
		} else {
			apart += depth
		}
	}
	return shared + apart
}

func (q Queue) holding() (RoutingType, int64) { return q.RoutingType, q.Depth }
