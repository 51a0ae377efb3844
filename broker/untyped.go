package broker

import (
	"context"
	"slices"
)

// A core message of no type can have a body that the broker leaves out over AMQP, where it then
// looks like an empty JMS message. Only management shows the difference, and only while the message waits.

const mayHideBody = "It arrives over AMQP with no body, and management could not confirm that it has none."

// lookAtBodies browses for messages that may hide a body. For the key of each that it finds
// it gives why that cannot be carried, or "". Of several with one key, the worst counts.
func (r *Reader) lookAtBodies(ctx context.Context, q QueueRef, doubtful []Message) (map[key]string, error) {
	ctx, err := AsOneCall(ctx)
	if err != nil {
		return nil, err
	}
	most := r.c.limits.LookupMessages
	for size := min(len(doubtful)+1, most); ; size = min(10*size, most) {
		rows, err := r.Browse(ctx, q, likeAny(doubtful), 1, size)
		if err != nil || len(rows) == most {
			return nil, err
		}
		if len(rows) < size {
			return verdictsOn(rows), nil
		}
	}
}

func verdictsOn(rows []Message) map[key]string {
	hidesBody := func(row Message) bool {
		return row.Type == GenericMessage && !row.IsAMQP() && (!row.Body.Complete || row.Body.Content() != "")
	}
	verdicts := map[key]string{}
	for k, alike := range byKey(rows) {
		verdicts[k] = ""
		if slices.ContainsFunc(alike, hidesBody) {
			verdicts[k] = untypedBody
		}
	}
	return verdicts
}

// doubtfulOf returns those of some messages that may hide a body.
func doubtfulOf(carried []Carried) (doubtful []Message) {
	for _, c := range carried {
		if c.mayHideBody {
			doubtful = append(doubtful, c.Message)
		}
	}
	return doubtful
}

// judge ends the doubt about a message's body, if there is any.
func (c *Carried) judge(verdicts map[key]string) {
	if !c.mayHideBody {
		return
	}
	why, found := verdicts[keyOf(c.Message)]
	if !found {
		why = mayHideBody
	}
	if c.mayHideBody = false; why != "" {
		c.refuse(why)
	}
}
