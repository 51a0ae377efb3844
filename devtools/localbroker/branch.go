package localbroker

import (
	"context"
	"fmt"
)

// Branch is one branch of an XA transaction. It receives from Queue, and sends to Address.
type Branch struct {
	GlobalID  []byte `json:"globalID,omitempty"`
	Qualifier []byte `json:"qualifier,omitempty"`
	FormatID  int32  `json:"formatID"`

	Queue    string    `json:"queue"`
	Receives int       `json:"-"`
	Address  string    `json:"-"`
	Sends    []Message `json:"-"`
}

// Prepare does the branch's work, prepares it and abandons it, which leaves it in doubt.
func (b *Broker) Prepare(ctx context.Context, branch Branch) error {
	messages, err := toWire(branch.Sends)
	if err == nil {
		_, err = b.run(ctx, request{Command: "prepare", Target: branch.Address, Count: branch.Receives, Messages: messages, Branch: &branch})
	}
	if err != nil {
		return fmt.Errorf("prepare %q: %w", branch.GlobalID, err)
	}
	return nil
}
