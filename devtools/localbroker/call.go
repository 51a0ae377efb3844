package localbroker

import (
	"context"
	"errors"
)

// request is one line to the core client. The command "end" asks the call with
// that id to wind up; any other begins a call.
type request struct {
	ID       int           `json:"id"`
	Command  string        `json:"command"`
	Target   string        `json:"target"` // an address or a queue
	Count    int           `json:"count"`
	Messages []wireMessage `json:"messages,omitempty"`
	Branch   *Branch       `json:"branch,omitempty"`
}

// reply is one line from the core client. A call that stays attached first
// says so, and every call has one last reply that is not Attached.
type reply struct {
	ID       int           `json:"id"`
	Attached bool          `json:"attached"`
	Error    string        `json:"error"`
	Messages []wireMessage `json:"messages"`
}

// call is a request that the core client is working on.
type call struct {
	client  *coreClient
	id      int
	replies chan reply // closed after the last reply, or when the client exits
}

// run makes a call that ends by itself.
func (b *Broker) run(ctx context.Context, req request) ([]wireMessage, error) {
	c, err := b.begin(ctx, req)
	if err != nil {
		return nil, err
	}
	r, err := c.await(ctx)
	return r.Messages, err
}

// attach makes a call that lasts until detach.
func (b *Broker) attach(ctx context.Context, req request) (detach func(), err error) {
	c, err := b.begin(ctx, req)
	if err != nil {
		return nil, err
	}
	if _, err := c.await(ctx); err != nil {
		return nil, err
	}
	return func() {
		c.end()
		<-c.replies
	}, nil
}

func (b *Broker) begin(ctx context.Context, req request) (*call, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	client, err := b.coreClient(ctx)
	if err != nil {
		return nil, err
	}
	return client.begin(req)
}

// await returns the next reply, and gives the call up if the context ends first.
func (c *call) await(ctx context.Context) (reply, error) {
	select {
	case r, ok := <-c.replies:
		if !ok {
			return reply{}, c.client.exitError()
		}
		if r.Error != "" {
			return reply{}, errors.New(r.Error)
		}
		return r, nil
	case <-ctx.Done():
		c.end()
		return reply{}, ctx.Err()
	}
}

func (c *call) end() {
	_ = c.client.write(request{ID: c.id, Command: "end"}) // if the client is gone, so is the call
}
