package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fletch/report"
	"fletch/selector"
)

// DivertRoutingType is the routing type that a divert gives what it forwards.
type DivertRoutingType string

// Beside Anycast and Multicast, a divert can keep a message's own routing type, or remove it.
const (
	Pass  DivertRoutingType = "PASS"
	Strip DivertRoutingType = "STRIP"
)

// Divert reroutes or duplicates what arrives at an address.
type Divert struct {
	Name              string `json:"UniqueName"`
	RoutingName       string
	SourceAddress     string `json:"Address"`
	ForwardingAddress string
	// Exclusive is set when the address's own queues go without what it takes.
	Exclusive   bool
	Filter      string
	RoutingType DivertRoutingType

	TransformerClassName  string
	TransformerProperties map[string]string
	// Internal marks one that a retroactive address made.
	Internal bool `json:"RetroactiveResource"`

	// Denied is set if the broker does not let fletch read it. Only its name and source are then known.
	Denied error `json:"-"`
}

var divertAttributeNames = []string{
	"UniqueName", "RoutingName", "Address", "ForwardingAddress", "Exclusive", "Filter", "RoutingType",
	"TransformerClassName", "TransformerProperties", "RetroactiveResource",
}

// NoDivert is the error for a divert that is not there.
func NoDivert(broker, name string) *report.Error {
	return report.Errorf(report.NotFound, "Broker %q has no divert %q. Names are case-sensitive; `diverts` lists them.", broker, name)
}

// Targets lists the addresses that each get a copy: the broker splits on commas.
func (d Divert) Targets() []string {
	targets := strings.Split(d.ForwardingAddress, ",")
	for i := range targets {
		targets[i] = strings.TrimSpace(targets[i])
	}
	return targets
}

// Admits selects, of the messages that the broker moves and this divert then
// takes, those that can enter queues of the given type.
func (d Divert) Admits(queues RoutingType) selector.Selector {
	switch d.RoutingType {
	case Strip, DivertRoutingType(queues):
		return selector.Selector{}
	case Pass:
		// A moved message gets back the routing type that it had before its last move.
		const kept = "_AMQ_ORIG_ROUTING_TYPE"
		return selector.Or(selector.IsNull(kept), selector.HasText(kept, routingTypeNumbers[queues]))
	}
	return selector.Or()
}

// TakesTurnsWith reports whether a divert that should copy gets messages in place of a queue on
// its source. The broker shares messages among all that have one routing name.
func (d Divert) TakesTurnsWith(q QueueRef) bool {
	return !d.Exclusive && d.RoutingName == q.RoutingName()
}

// DivertsFrom reads the diverts that take from an address, by name.
func (r *Reader) DivertsFrom(ctx context.Context, address string) ([]Divert, error) {
	all, err := r.Diverts(ctx)
	if err != nil {
		return nil, err
	}
	return DivertsOf(all, address, r.Wildcards())
}

// DivertsOf picks those that take from an address. It fails if one of them is denied, which never passes for absent.
func DivertsOf(all []Divert, address string, syntax Wildcards) ([]Divert, error) {
	picked := slices.DeleteFunc(slices.Clone(all), func(d Divert) bool { return !syntax.Covers(d.SourceAddress, address) })
	return picked, CheckReadable(picked...)
}

// CheckReadable fails if the broker denies fletch any of these diverts.
func CheckReadable(diverts ...Divert) error {
	for _, d := range diverts {
		if d.Denied != nil {
			return d.Denied
		}
	}
	return nil
}

// Diverts reads every divert, by name, those that are Denied too.
func (r *Reader) Diverts(ctx context.Context) ([]Divert, error) {
	all, err := onceForRows(ctx, r.c, "diverts", r.diverts)
	return slices.Clone(all), err
}

func (r *Reader) diverts(ctx context.Context) ([]Divert, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	read, denied, err := readAllowed[Divert](ctx, r.c.read, id.diverts(anyValue, anyValue), divertAttributeNames)
	all := slices.Collect(maps.Values(read))
	for _, name := range denied {
		keys := objectKeys(name)
		// It names none, since the caller may have no right to know of it.
		why := report.Errorf(report.BrokerRefused,
			"Broker %q does not let the user %q read one of the diverts that this concerns. %s", r.c.Name, r.c.access().Username, allowIt)
		all = append(all, Divert{Name: keys["divert"], SourceAddress: keys["address"], Denied: why})
	}
	slices.SortFunc(all, func(a, b Divert) int { return strings.Compare(a.Name, b.Name) })
	return all, err
}

// DivertsDenied is the notice for a list that leaves out those that are denied, if any is.
func DivertsDenied(all []Divert) []report.Notice {
	var names []string
	for _, d := range all {
		if d.Denied != nil {
			names = append(names, d.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []report.Notice{report.Warnf("DIVERTS_DENIED",
		"The broker does not let fletch read %s, such as %q. Those are left out, and nothing is sent through their addresses. %s",
		report.Plural(len(names), "divert"), names[0], allowIt)}
}

// DivertNames lists the names of all diverts.
func (r *Reader) DivertNames(ctx context.Context) ([]string, error) {
	id, err := r.c.identify(ctx)
	if err != nil {
		return nil, err
	}
	var read struct{ DivertNames []string }
	err = r.c.read(ctx, id.server.attributes(&read, "DivertNames", "Version"))
	return read.DivertNames, err
}

// CreateDivert makes a divert with no transformer.
func (w *Writer) CreateDivert(ctx context.Context, d Divert) error {
	var filter any
	if d.Filter != "" {
		filter = d.Filter
	}
	return w.changeDivert(ctx, d, "createDivert(String,String,String,String,boolean,String,String,String)",
		d.Name, d.RoutingName, d.SourceAddress, d.ForwardingAddress, d.Exclusive, filter, nil, string(d.RoutingType))
}

// UpdateDivert gives a divert the forwarding address, filter and routing type
// of d, whose other fields must be those that it has. It needs SinceWholeDivertUpdate.
//
// Every key is sent: the broker clears a filter that is left out, and up to 2.53
// it stores the request as the whole divert, and cannot start if that lacks an address.
func (w *Writer) UpdateDivert(ctx context.Context, d Divert) error {
	settings := map[string]any{
		"name": d.Name, "routing-name": d.RoutingName, "address": d.SourceAddress, "forwarding-address": d.ForwardingAddress,
		"exclusive": d.Exclusive, "routing-type": d.RoutingType,
	}
	if d.Filter != "" {
		settings["filter-string"] = d.Filter
	}
	if d.TransformerClassName != "" {
		properties := map[string]string{}
		maps.Copy(properties, d.TransformerProperties)
		settings["transformer-configuration"] = map[string]any{"class-name": d.TransformerClassName, "properties": properties}
	}
	text, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	return w.changeDivert(ctx, d, "updateDivert(String)", string(text))
}

// changeDivert reads the divert back and compares: the broker can report success without having done it.
func (w *Writer) changeDivert(ctx context.Context, want Divert, signature string, args ...any) error {
	id, err := w.identify(ctx)
	if err != nil {
		return err
	}
	var got Divert
	readBack := id.diverts(quoted(want.SourceAddress), quoted(want.Name)).attributes(&got, divertAttributeNames...).mayFail()
	if err := w.c.write(ctx, id.server.operation(signature, nil, args...), readBack); err != nil {
		return err
	}
	switch field := want.differsFrom(got); {
	case errors.Is(readBack.err, errNoMBean):
		return report.Errorf(report.BrokerRefused, "Broker %q reported success, but has no divert %q on %q. Look in the broker's log for the cause.", id.broker, want.Name, want.SourceAddress)
	case readBack.err != nil:
		return unanswered(true, readBack.err)
	case field != "":
		return fmt.Errorf("%w: %w", ErrFailed, report.Errorf(report.BrokerRefused,
			"Broker %q reported success, but the divert %q has another %s than was asked for. Look at it, and in the broker's log for the cause.", id.broker, want.Name, field))
	}
	return nil
}

// Equals reports whether the two are one divert with the same settings.
func (d Divert) Equals(other Divert) bool {
	return d.Name == other.Name && d.SourceAddress == other.SourceAddress && d.differsFrom(other) == ""
}

// differsFrom names the first field that differs, or returns "".
func (d Divert) differsFrom(other Divert) string {
	switch {
	case d.RoutingName != other.RoutingName:
		return "routing name"
	case d.ForwardingAddress != other.ForwardingAddress:
		return "forwarding address"
	case d.Exclusive != other.Exclusive:
		return "effect"
	case d.Filter != other.Filter:
		return "filter"
	case d.RoutingType != other.RoutingType:
		return "routing type"
	case d.TransformerClassName != other.TransformerClassName || !maps.Equal(d.TransformerProperties, other.TransformerProperties):
		return "transformer"
	}
	return ""
}

// DeleteDivert removes a divert.
func (w *Writer) DeleteDivert(ctx context.Context, name string) error {
	id, err := w.identify(ctx)
	if err != nil {
		return err
	}
	return w.c.write(ctx, id.server.operation("destroyDivert(String)", nil, name))
}
