package broker

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"fletch/report"
)

// wholeReplies asks Jolokia to cut nothing. Under the limits of its own settings
// it shortens lists, maps and byte arrays with no mark. A request's larger number
// is lowered to those, but its 0, which means no limit, is taken.
const wholeReplies = "maxCollectionSize=0&maxObjects=0&maxDepth=0"

const (
	// agentDepth is the maxDepth of a JVM agent that was given none. No reply is nearly so deep.
	agentDepth = 15
	// longestTrial bounds the list with which the limits are tried.
	longestTrial = 10_000
	// objectLimitMark stands in place of each value past maxObjects.
	objectLimitMark = "[Object limit exceeded]"
)

// replyLimits is the settings by which a Jolokia cuts its replies. Zero is no limit.
type replyLimits struct{ MaxCollectionSize, MaxObjects, MaxDepth looseNumber }

// String lists those that could cut one of fletch's replies, or is empty.
func (l replyLimits) String() string {
	var set []string
	if l.MaxCollectionSize > 0 {
		set = append(set, fmt.Sprint("maxCollectionSize=", l.MaxCollectionSize))
	}
	if l.MaxObjects > 0 {
		set = append(set, fmt.Sprint("maxObjects=", l.MaxObjects))
	}
	if l.MaxDepth > 0 && l.MaxDepth < agentDepth {
		set = append(set, fmt.Sprint("maxDepth=", l.MaxDepth))
	}
	return strings.Join(set, ", ")
}

// mayHaveCut reports whether a reply looks as if the limits had been applied, and
// so is worth asking for once more. Jolokia's requests share one builder of their
// options, so now and then one gets the limits of another that runs at that moment.
func (l replyLimits) mayHaveCut(body []byte) bool {
	if l.MaxObjects > 0 && bytes.Contains(body, []byte(objectLimitMark)) {
		return true
	}
	var reply any
	return l.MaxCollectionSize > 0 && json.Unmarshal(body, &reply) == nil && holdsCollectionOf(int(l.MaxCollectionSize), reply)
}

func holdsCollectionOf(size int, value any) bool {
	items, _ := value.([]any)
	if object, ok := value.(map[string]any); ok {
		items = slices.Collect(maps.Values(object))
	}
	return len(items) == size || slices.ContainsFunc(items, func(item any) bool { return holdsCollectionOf(size, item) })
}

// ReplyLimits names the limits that the broker's Jolokia has for other clients, or is empty.
func (r *Reader) ReplyLimits(ctx context.Context) (string, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return "", err
	}
	return id.replyLimits.String(), nil
}

// checkReplyLimits reads the limits, and fails if they hold in spite of
// wholeReplies, as Jolokia's manual says they would. No list could be trusted
// then. A reply that maxDepth has cut needs no trial, since it cannot be decoded.
func (c *client) checkReplyLimits(ctx context.Context) (replyLimits, error) {
	var agent struct{ Config replyLimits }
	if err := c.poll(ctx, &call{Type: "version", into: &agent, optional: true}); err != nil {
		return replyLimits{}, err
	}
	limits := agent.Config
	size := int(min(max(limits.MaxCollectionSize, limits.MaxObjects), longestTrial))
	if size <= 0 {
		return limits, nil
	}

	// Twice, since one trial can get through on another request's options.
	for range 2 {
		whole, err := c.comesWhole(ctx, size+2)
		if err != nil {
			return limits, err
		}
		if !whole {
			return limits, c.problemf(Misconfigured, report.BrokerRefused,
				"has a Jolokia that cuts its replies short (%s), so queues and messages would go unseen. "+
					"Take that out of Jolokia's settings, or have any proxy in front of it pass on the URL's query.", limits)
		}
	}
	return limits, nil
}

// comesWhole asks for a reply of so many entries. With errors ignored,
// attributes that do not exist make one of any length.
func (c *client) comesWhole(ctx context.Context, entries int) (bool, error) {
	names := make([]string, entries)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	var trial map[string]any
	everyJVMHas := mbean{name: "JMImplementation:type=MBeanServerDelegate"}
	err := c.poll(ctx, everyJVMHas.attributes(&trial, names...).ignoringErrors())
	return len(trial) == entries && !slices.Contains(slices.Collect(maps.Values(trial)), any(objectLimitMark)), err
}
