package graph

import (
	"github.com/99designs/gqlgen/graphql"

	"fletch/broker"
)

// DivertUpdate is the one input in which null and left out mean different things.
type DivertUpdate struct {
	ForwardingAddress *string
	Filter            graphql.Omittable[*string]
	RoutingType       *broker.DivertRoutingType
}
