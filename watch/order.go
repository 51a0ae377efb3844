package watch

import (
	"cmp"
	"fmt"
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
)

// Compare breaks ties by name, and then by broker.
func (o Order) Compare(a, b *Sample) int {
	var byNumber int
	switch o {
	case ByName:
	case ByDepth:
		byNumber = cmp.Compare(b.Depth, a.Depth)
	case ByInRate:
		byNumber = cmp.Compare(rateOrLast(b.InRate), rateOrLast(a.InRate))
	case ByOutRate:
		byNumber = cmp.Compare(rateOrLast(b.OutRate), rateOrLast(a.OutRate))
	case ByConsumers:
		byNumber = cmp.Compare(b.Consumers, a.Consumers)
	case ByAge:
		byNumber = cmp.Compare(ageOrLast(b), ageOrLast(a))
	default:
		panic(fmt.Sprintf("no order %q", o))
	}
	if byNumber != 0 {
		return byNumber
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
