package watch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Order is how a list of queues is sorted: names ascending, numbers descending.
type Order string

// The orders of a list of queues.
const (
	ByName      Order = "NAME"
	ByDepth     Order = "DEPTH"
	ByInRate    Order = "IN_RATE"
	ByOutRate   Order = "OUT_RATE"
	ByConsumers Order = "CONSUMERS"
	ByAge       Order = "AGE"
	// byAddress is only for finding an address's queues.
	byAddress Order = "ADDRESS"
)

// Compare breaks ties by name, and then by broker.
func (o Order) Compare(a, b *Sample) int {
	var first int
	switch o {
	case ByName:
	case byAddress:
		first = strings.Compare(a.Address, b.Address)
	case ByDepth:
		first = cmp.Compare(b.Depth, a.Depth)
	case ByInRate:
		first = cmp.Compare(rateOrLast(b.InRate), rateOrLast(a.InRate))
	case ByOutRate:
		first = cmp.Compare(rateOrLast(b.OutRate), rateOrLast(a.OutRate))
	case ByConsumers:
		first = cmp.Compare(b.Consumers, a.Consumers)
	case ByAge:
		first = cmp.Compare(ageOrLast(b), ageOrLast(a))
	default:
		panic(fmt.Sprintf("no order %q", o))
	}
	if first != 0 {
		return first
	}
	if byName := strings.Compare(a.Name, b.Name); byName != 0 {
		return byName
	}
	return strings.Compare(a.Broker, b.Broker)
}

func ageOrLast(s *Sample) time.Duration {
	if age, known := s.OldestAge(); known {
		return age
	}
	return -1
}

func rateOrLast(rate *float64) float64 {
	if rate == nil {
		return -1
	}
	return *rate
}

// Addresses is one broker's samples, by address and then by name. It is shared and must not be changed.
type Addresses []*Sample

// On returns the queues of one address.
func (all Addresses) On(address string) []*Sample {
	start, _ := slices.BinarySearchFunc(all, address, func(s *Sample, address string) int { return strings.Compare(s.Address, address) })
	end := start
	for end < len(all) && all[end].Address == address {
		end++
	}
	return all[start:end]
}
