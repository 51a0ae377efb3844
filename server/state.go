package server

import (
	"slices"
	"sync/atomic"

	"fletch/memory"
	"fletch/resolvers"
)

// state is one response of a subscription, encoded once for all its readers.
type state struct {
	resolvers.Note
	payload []byte
	// account pays for the payload for as long as a feed keeps it or a subscriber has yet to send it.
	account *memory.Account
	holders atomic.Int32
}

func (st *state) hold() *state {
	st.holders.Add(1)
	return st
}

func (st *state) release() {
	if st.holders.Add(-1) == 0 {
		st.account.Close()
	}
}

func releaseAll(states []*state) {
	for _, st := range states {
		st.release()
	}
}

// withoutTopic releases and removes the states of a topic.
func withoutTopic(states []*state, topic string) []*state {
	return slices.DeleteFunc(states, func(st *state) bool {
		if st.Topic == topic {
			st.release()
		}
		return st.Topic == topic
	})
}
