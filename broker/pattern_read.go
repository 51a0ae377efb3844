package broker

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"fletch/report"
)

// sender is one of the client's ways of sending calls.
type sender func(context.Context, ...*call) error

// readAll reads every MBean that a pattern matches, by object name. It fails if
// the broker denies fletch one of them, which therefore never passes for absent.
func readAll[T any](ctx context.Context, send sender, pattern mbean, names []string) (map[string]T, error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		var read map[string]T
		err := send(ctx, pattern.attributes(&read, names...))
		if !errors.Is(err, errNoMBean) {
			return read, err
		}
		// The same error means no match, and a match that went while it was read.
		var matches []string
		if err := send(ctx, &call{Type: "search", MBean: pattern.name, into: &matches}); err != nil || len(matches) == 0 {
			return nil, err
		}
		if attempt == attempts {
			return nil, report.Errorf(report.BrokerBusy, "The broker's queues come and go too fast to be listed. Try again.")
		}
	}
}

// readAllowed is readAll for a caller who can do without some. It also returns
// the object names of those that the broker denies fletch, sorted.
func readAllowed[T any](ctx context.Context, send sender, pattern mbean, names []string) (map[string]T, []string, error) {
	read, err := readAll[T](ctx, send, pattern, names)
	if _, denied := errors.AsType[denial](err); !denied {
		return read, nil, err
	}
	ignoringErrors := func(ctx context.Context, calls ...*call) error { return send(ctx, calls[0].ignoringErrors()) }
	attempts, err := readAll[attemptedRead[T]](ctx, ignoringErrors, pattern, names)
	read = map[string]T{}
	var denied []string
	for _, name := range slices.Sorted(maps.Keys(attempts)) {
		switch attempt := attempts[name]; {
		case attempt.failure == "":
			read[name] = attempt.value
		case !strings.HasSuffix(attempt.failure, "InstanceNotFoundException"): // or it went while it was read
			denied = append(denied, name)
		}
	}
	return read, denied, err
}

// attemptedRead is one MBean's attributes, read with errors ignored.
type attemptedRead[T any] struct {
	value T
	// failure is the class of an exception that stands in place of some attribute.
	failure string
}

func (a *attemptedRead[T]) UnmarshalJSON(data []byte) error {
	var attributes map[string]any
	if err := json.Unmarshal(data, &attributes); err != nil {
		return err
	}
	for _, value := range attributes {
		a.failure = exceptionIn(value)
		if a.failure != "" {
			return nil
		}
	}
	return json.Unmarshal(data, &a.value)
}

// exceptionIn returns the class of the exception that a value stands for, or "".
// Jolokia 2.6 writes one as an object, and 2.1 as "ERROR: words (class name)".
func exceptionIn(value any) string {
	switch value := value.(type) {
	case map[string]any:
		if class, ok := value["error_type"].(string); ok && value[".error"] == true {
			return class
		}
	case string:
		if at := strings.LastIndex(value, " (class "); at >= 0 && strings.HasPrefix(value, "ERROR: ") {
			return strings.TrimSuffix(value[at+len(" (class "):], ")")
		}
	}
	return ""
}
