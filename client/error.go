package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/Khan/genqlient/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"
)

const largestRefusal = 1 << 20

// Error makes a write's error, and a query's, one type.
func (e *UserError) Error() string { return e.Message }

// ConnectionError is a request that got no answer from the server.
type ConnectionError struct {
	URL string
	// Sent is set if the request may have arrived, so that a write may have happened.
	Sent  bool
	Cause error
}

func (e *ConnectionError) Error() string {
	if e.Sent {
		return fmt.Sprintf("No answer came from %s: %v.", e.URL, e.Cause)
	}
	return fmt.Sprintf("%s cannot be reached: %v.", e.URL, e.Cause)
}

func (e *ConnectionError) Unwrap() error { return e.Cause }

func (c *Client) lost(sent bool, cause error) error {
	return &ConnectionError{URL: c.URL(), Sent: sent, Cause: cause}
}

// Passing reports whether the same request may well work in a moment.
func Passing(err error) bool {
	if coded, ok := errors.AsType[*UserError](err); ok {
		return coded.Code == ErrorCodeServerBusy
	}
	_, lost := errors.AsType[*ConnectionError](err)
	return lost
}

// refusal explains a response that is not the one asked for. It may be a proxy's, or another program's.
func (c *Client) refusal(response *http.Response) error {
	var answer graphql.Response
	if json.NewDecoder(io.LimitReader(response.Body, largestRefusal)).Decode(&answer) == nil && len(answer.Errors) > 0 {
		return joined(answer.Errors)
	}
	if response.StatusCode == http.StatusRequestEntityTooLarge {
		return &UserError{Code: ErrorCodeLimitExceeded, Message: "The request is too large for a proxy in front of the server."}
	}
	if response.StatusCode >= http.StatusInternalServerError {
		return c.lost(true, fmt.Errorf("something in between answered %s", response.Status))
	}
	if location, err := response.Location(); err == nil {
		return c.lost(false, fmt.Errorf("it redirects to %s", location.Redacted()))
	}
	return c.lost(false, fmt.Errorf("what answers there with %q is not fletch", response.Status))
}

// joined turns a response's errors into one, with the code of the first.
func joined(list gqlerror.List) error {
	if len(list) == 0 {
		return nil
	}
	code, _ := list[0].Extensions["code"].(string)
	first := &UserError{Code: ErrorCode(code), Message: list[0].Message}
	if field, ok := list[0].Extensions["field"].(string); ok {
		first.Field = &field
	}
	seen := map[string]bool{first.Message: true}
	for _, other := range list[1:] {
		if !seen[other.Message] {
			seen[other.Message] = true
			first.Message += " " + other.Message
		}
	}
	return first
}
