package broker

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"fletch/memory"
	"fletch/report"
)

// ErrFailed marks an error that the broker raised in the middle of a write.
var ErrFailed = errors.New("part of the work may have been done")

// call is one Jolokia request, and after sending also its result.
type call struct {
	Type  string `json:"type"`
	MBean string `json:"mbean,omitempty"`
	// Attribute is a list of names, or one name. Path leads into the value of that one, or of an operation.
	Attribute any    `json:"attribute,omitempty"`
	Path      string `json:"path,omitempty"`
	Operation string `json:"operation,omitempty"`
	Arguments []any  `json:"arguments,omitempty"`
	// Config is Jolokia's processing parameters for this call.
	Config map[string]string `json:"config,omitempty"`

	// into takes the value, unless it is nil.
	into any
	// missing is the error to give when there is no such MBean.
	missing error
	// optional keeps err from failing the calls that were sent with this one.
	optional bool
	err      error

	// raw takes the whole reply in place of into, even if that is a failure.
	raw *reply
	// forRow makes the same call about another row of a list, or gives nil.
	forRow func(QueueRef) *call
	// askedAt is set if the answer is one that the rows of a response share.
	askedAt time.Time
}

// mbean is an object to read or call, and what it means if it is not there.
type mbean struct {
	name    string
	missing error
}

// attributes reads into a struct with the attributes' names.
func (m mbean) attributes(into any, names ...string) *call {
	return &call{Type: "read", MBean: m.name, Attribute: names, into: into, missing: m.missing}
}

// operation calls a method. In its signature String and Map stand for the Java types.
func (m mbean) operation(signature string, into any, args ...any) *call {
	name, parameters, _ := strings.Cut(signature, "(")
	return &call{Type: "exec", MBean: m.name, Operation: name + "(" + javaTypes.Replace(parameters), Arguments: args, into: into, missing: m.missing}
}

var javaTypes = strings.NewReplacer("String", "java.lang.String", "Map", "java.util.Map")

func (c *call) mayFail() *call {
	c.optional = true
	return c
}

func (c *call) wantsRaw() bool { return c.raw != nil }

// ignoringErrors has a read give an attribute's error in place of its value.
func (c *call) ignoringErrors() *call {
	c.Config = map[string]string{"ignoreErrors": "true"}
	return c
}

// jsonText decodes a value that is JSON inside a string.
type jsonText struct{ into any }

func (t *jsonText) UnmarshalJSON(data []byte) error {
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), t.into)
}

// Unsendable reports whether Jolokia would take the text for something else.
// From 2.4 it reads [null] as no value and a pair of double quotes as an empty
// one, whichever argument they are given for.
func Unsendable(text string) bool { return text == "[null]" || text == `""` }

// poll is read for the poller, which waits behind nobody.
func (c *client) poll(ctx context.Context, calls ...*call) error {
	return c.send(ctx, false, calls)
}

// write sends calls that change the broker and do not take the management lock.
func (c *client) write(ctx context.Context, calls ...*call) error {
	return c.send(ctx, true, calls)
}

// send posts the calls as one batch, which the broker runs in order, and
// returns the first error of one that is not optional.
func (c *client) send(ctx context.Context, write bool, calls []*call) error {
	return c.sendFor(ctx, nil, write, calls)
}

// sendFor is send that also leaves the answer on a ticket, if there is one, for those who follow it.
func (c *client) sendFor(ctx context.Context, t *ticket, write bool, calls []*call) error {
	if err := checkSendable(calls); err != nil {
		return err
	}
	if write {
		ctx = memory.With(ctx, nil) // its reply tells what it has done
	}
	scratch := memory.From(ctx).Part()
	defer scratch.Close()
	answer, err := c.post(ctx, scratch, write, calls)
	if err != nil {
		return err
	}
	if t != nil {
		t.answer = &answer
	}
	return c.decode(answer, write, calls)
}

func checkSendable(calls []*call) error {
	for _, one := range calls {
		for _, arg := range one.Arguments {
			if text, ok := arg.(string); ok && Unsendable(text) {
				return report.Errorf(report.InvalidInput, "The broker's management cannot be sent the text %s: Jolokia takes it for no value.", text)
			}
		}
	}
	return nil
}

// decode gives each call its result.
func (c *client) decode(answer response, write bool, calls []*call) error {
	if !write && !slices.ContainsFunc(calls, (*call).wantsRaw) && decodeAtOnce(answer.body, calls) {
		return c.results(calls, slices.Repeat([]reply{{Status: http.StatusOK, decoded: true}}, len(calls)), write)
	}
	replies, err := c.decodeReplies(answer.status, answer.body, len(calls), write)
	if err != nil {
		return err
	}
	return c.results(calls, replies, write)
}

func (c *client) results(calls []*call, replies []reply, write bool) error {
	var first error
	for i, one := range calls {
		one.err = c.result(one, replies[i], write)
		if first == nil && !one.optional {
			first = one.err
		}
	}
	return first
}

func (c *client) result(one *call, r reply, write bool) error {
	if one.wantsRaw() {
		*one.raw = r
		return nil
	}
	if r.Status != 200 {
		return c.callError(one, r, write)
	}
	if one.into == nil || r.decoded {
		return nil
	}
	if err := json.Unmarshal(r.Value, one.into); err != nil {
		// The decoder's words can quote the value, which can be a message's content.
		return unanswered(write, report.Errorf(report.NoAnswer,
			"Broker %q answered %s in a shape that fletch does not know. Check that its version is supported, and that Jolokia's maxDepth, maxCollectionSize and maxObjects are not set.",
			c.Name, one.describe()))
	}
	return nil
}

func (c *call) describe() string {
	if name, _, ok := strings.Cut(c.Operation, "("); ok {
		return name
	}
	// It names none, since the caller may have no right to know of it.
	if kind := objectKeys(c.MBean)["subcomponent"]; kind != "" {
		return "a " + c.Type + " of one of the " + kind + " that this concerns"
	}
	return "a " + c.Type
}
