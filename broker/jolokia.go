package broker

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	quickjson "github.com/segmentio/encoding/json"

	"fletch/memory"
	"fletch/report"
)

// replyOptions trims replies where the agent knows these options, and has them come whole.
const replyOptions = "?includeStackTrace=false&includeRequest=false&" + wholeReplies

// reply is Jolokia's answer to one call. An older agent also echoes the
// request, passwords included, so a raw reply is never logged or shown.
type reply struct {
	Status    int             `json:"status"`
	Value     json.RawMessage `json:"value"`
	ErrorType string          `json:"error_type"`
	Error     string          `json:"error"`
	// decoded is set, in place of Value, when that is already in the call's into.
	decoded bool
}

type timeoutKey struct{}

// WithTimeout returns a context in which a call may take this long, in place of the broker's timeout.
func WithTimeout(ctx context.Context, timeout time.Duration) context.Context {
	return context.WithValue(ctx, timeoutKey{}, timeout)
}

// response is what came back for one request. It is not changed once post has returned it.
type response struct {
	status int
	body   []byte
}

// post sends the calls as one request.
func (c *client) post(ctx context.Context, scratch *memory.Account, write bool, calls []*call) (response, error) {
	status, body, err := c.fetch(ctx, scratch, write, calls)
	if id := c.identity.Load(); err == nil && !write && id != nil && id.replyLimits.mayHaveCut(body) {
		status, body, err = c.fetch(ctx, scratch, write, calls)
	}
	return response{status, body}, err
}

// fetch makes one HTTP request, and returns a response that may be Jolokia's.
func (c *client) fetch(ctx context.Context, scratch *memory.Account, write bool, calls []*call) (status int, body []byte, err error) {
	as := c.access()
	if err := as.consoleLogin.check(); err != nil {
		return 0, nil, err
	}
	timeout := as.Timeout
	if own, ok := ctx.Value(timeoutKey{}).(time.Duration); ok {
		timeout = own
	}
	timed, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	request, err := c.newRequest(httptrace.WithClientTrace(timed, trace), as, write, calls)
	if err != nil {
		return 0, nil, err
	}

	status, body, err = c.exchange(request, as, scratch, write)
	switch {
	case err != nil && ctx.Err() != nil && !write:
		return 0, nil, context.Cause(ctx)
	case report.Is(err, report.LimitExceeded), report.Is(err, report.ServerBusy):
		return 0, nil, unanswered(write, err)
	case err != nil:
		// It may come back as another version.
		c.identity.Store(nil)
		return 0, nil, unanswered(write && connected.Load(), c.networkProblem(err, connected.Load()))
	}
	if turnedAway := c.turnedAway(as, status); turnedAway != nil {
		return 0, nil, turnedAway
	}
	as.consoleLogin.accepted()
	return status, mendEscapes(body), nil
}

func (c *client) newRequest(ctx context.Context, as *access, write bool, calls []*call) (*http.Request, error) {
	body, err := json.Marshal(calls)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.node().url+replyOptions, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	request.Header.Set("Origin", as.Origin)
	if as.Username != "" {
		request.SetBasicAuth(as.Username, as.Password.Reveal())
	}
	if !write {
		// Never sent, but it lets net/http repeat a read on a connection that had gone stale.
		request.Header["Idempotency-Key"] = nil
	}
	return request, nil
}

func (c *client) exchange(request *http.Request, as *access, scratch *memory.Account, write bool) (status int, body []byte, err error) {
	defer func(started time.Time) { c.traffic.note(write, time.Since(started), err) }(time.Now())
	sender := as.reads
	if write {
		sender = as.writes
	}
	response, err := sender.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close() //nolint:errcheck // only read from
	body, err = readReply(request.Context(), scratch, io.LimitReader(response.Body, int64(c.limits.ReplyBytes)+1))
	if len(body) > c.limits.ReplyBytes {
		return 0, nil, report.Exceeded("replyBytes", c.limits.ReplyBytes, fmt.Sprintf("The reply of broker %q has too many bytes", c.Name))
	}
	return response.StatusCode, body, err
}

// decodeAtOnce fills each call's into from a batch in which all went well, in
// half the passes over the text. Otherwise it gives false, and decodeReplies finds out what did not.
// encoding/json would take over a third of the time that fletch spends on a browse.
func decodeAtOnce(body []byte, calls []*call) bool {
	replies := make([]struct {
		Status int
		Value  any
	}, len(calls))
	for i, one := range calls {
		replies[i].Value = one.into
	}
	if quickjson.Unmarshal(body, &replies) != nil || len(replies) != len(calls) {
		return false
	}
	for i, one := range calls {
		// A null replaces the pointer.
		if replies[i].Status != http.StatusOK || one.into != nil && replies[i].Value != one.into {
			return false
		}
	}
	return true
}

// smallMap is an object with few members. The quick decoder would give each map room for 64, which is up to 5 KB.
type smallMap[V any] map[string]V

func (m *smallMap[V]) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	*m = smallMap[V]{}
	return quickjson.Unmarshal(data, (*map[string]V)(m))
}

func (c *client) decodeReplies(status int, body []byte, calls int, write bool) ([]reply, error) {
	var replies []reply
	if json.Unmarshal(body, &replies) == nil && len(replies) == calls && replies[0].Status != 0 {
		return replies, nil
	}
	// A failure of the whole request is one object, even for a batch.
	var whole reply
	if json.Unmarshal(body, &whole) == nil && whole.Status != 0 && whole.Status != http.StatusOK {
		return nil, c.callError(&call{Type: "request"}, whole, write)
	}
	return nil, unanswered(write, c.strangeReply(status, body))
}

// mendEscapes corrects, in place, how Jolokia 2.6 escapes control characters:
// for the digits a to f it writes the characters that follow 9. One such
// character in one body would make a whole page unreadable.
func mendEscapes(text []byte) []byte {
	for rest := text; ; {
		at := bytes.IndexByte(rest, '\\')
		if at < 0 || at+2 > len(rest) {
			return text
		}
		escaped := rest[at+1]
		rest = rest[at+2:]
		for i := 0; escaped == 'u' && i < min(4, len(rest)); i++ {
			if rest[i] > '9' && rest[i] <= '9'+6 {
				rest[i] += 'a' - '9' - 1
			}
		}
	}
}

// unanswered turns the failure of a write that may have arrived into NoAnswer.
func unanswered(mayHaveArrived bool, cause error) error {
	if !mayHaveArrived {
		return cause
	}
	return report.Errorf(report.NoAnswer, "The request was sent and no answer came, so it may or may not have been carried out. Look at the broker before you try again. %s", cause)
}

// NotSent keeps the failure of a check just before a write from reading as the
// write's own lost answer.
func NotSent(err error) error {
	if report.Is(err, report.NoAnswer) {
		return report.Errorf(report.BrokerUnreachable, "%s Nothing was changed.", err)
	}
	return err
}
