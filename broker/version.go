package broker

import (
	"fmt"
	"slices"
)

// Version is a release of Artemis: major, minor and patch.
type Version [3]int

// oldest is the first release that fletch supports.
var oldest = Version{2, 31, 2}

// The first release with each behaviour that fletch chooses its calls by.
var (
	// SinceWholeSettings is when address settings began to include management's own limits.
	SinceWholeSettings = Version{2, 32, 0}
	// SinceLastingDivertDelete is when a deleted divert stopped coming back after a restart.
	SinceLastingDivertDelete = Version{2, 32, 0}
	// SinceLastingSubscription is when closing an AMQP consumer stopped deleting its durable subscription.
	SinceLastingSubscription = Version{2, 32, 0}
	// SinceInternalAttribute is when a queue began to say whether it is internal.
	SinceInternalAttribute = Version{2, 34, 0}
	// SinceLinkQueues is when management began to show a cluster's store-and-forward queues.
	SinceLinkQueues = Version{2, 34, 0}
	// SinceAMQPGrouping is when a grouped count began to see an AMQP message's origin.
	SinceAMQPGrouping = Version{2, 37, 0}
	// SinceCountedMove is when a move's count began to limit paged and scheduled messages too.
	SinceCountedMove = Version{2, 37, 0}
	// SinceWholeDivertUpdate is when an update could first name all of a divert. One
	// that does not leaves a broker before 2.54 unable to start.
	SinceWholeDivertUpdate = Version{2, 38, 0}
	// SinceNullUserID is when a selector that names the user id stopped failing on a message with none.
	SinceNullUserID = Version{2, 38, 0}
	// SinceCopy is when copyMessage came.
	SinceCopy = Version{2, 39, 0}
	// SinceExpiryByMessage is when the expiry address began to follow the
	// settings of the message's own address, not those of its queue's.
	SinceExpiryByMessage = Version{2, 40, 0}
	// SinceWholeCounts is when a count with a filter or a grouping stopped
	// looking only at the head of the queue.
	SinceWholeCounts = Version{2, 50, 0}
	// SinceFilteredRetry is when retryMessages began to take a filter.
	SinceFilteredRetry = Version{2, 50, 0}
	// SinceBlockedAttribute is when an address began to say whether it was blocked by hand.
	SinceBlockedAttribute = Version{2, 50, 0}
	// SinceRelabelling is when a change of priority stopped changing the order of
	// delivery, and began to make scheduled matches vanish.
	SinceRelabelling = Version{2, 53, 0}
	// SinceDeepActions is when actions by id began to reach paged and scheduled
	// messages, and to pass over paged ones without loading or stranding them.
	SinceDeepActions = Version{2, 53, 0}
	// SincePrefixedQueue is when a browser could first put an acceptor's prefix before the queue of address::queue.
	SincePrefixedQueue = Version{2, 54, 0}
)

// parseVersion reads the start of a text such as 2.33.0.redhat-00010.
func parseVersion(text string) (v Version, ok bool) {
	_, err := fmt.Sscanf(text, "%d.%d.%d", &v[0], &v[1], &v[2])
	return v, err == nil
}

// Before reports whether v is an older release than other.
func (v Version) Before(other Version) bool { return slices.Compare(v[:], other[:]) < 0 }

func (v Version) String() string { return fmt.Sprintf("%d.%d.%d", v[0], v[1], v[2]) }
