package mask

import (
	"slices"
	"time"

	"fletch/broker"
)

// Unhashed returns the view in which what would be a hash is redacted.
func (v View) Unhashed() View {
	v.key = nil
	return v
}

// Paying returns the view that calls take for what masking adds to a body. If that fails, the body is hidden whole.
func (v View) Paying(take func(bytes int) error) View {
	v.take = take
	return v
}

// Show returns a message, for a caller who may read it, without what the rules that bind them hide.
func (v View) Show(m broker.Message, c Cover) Message {
	if len(c.Bound)+len(c.Lifted) == 0 {
		return Message{m: m}
	}
	h := &hider{key: v.key, take: v.take}
	masking := &Masking{ShownUnmasked: len(c.Lifted) > 0}
	if len(c.Bound) > 0 && m.QuotesFilter() {
		m.Body = &broker.Body{Text: new(Hidden)}
		masking.WholeBodyReason = new("All of the body is hidden. It has a queue's filter, which can hold a hidden value.")
	} else if m.Body != nil {
		m.Body, masking.WholeBodyReason = h.body(m.Body, c.Bound)
	}
	m.Properties = slices.Clone(m.Properties)
	for i, p := range m.Properties {
		if f, hidden := c.Bound.property(p.Name); hidden && p.Complete && p.Value != nil {
			m.Properties[i].Value = new(h.hide(f, *p.Value))
		} else if hidden {
			// The end of a value that was cut is not its last four, nor would its hash match.
			m.Properties[i].Value, m.Properties[i].Complete = new(h.redact(f)), true
		}
	}
	h.headers(&m, c.Bound)
	masking.Fields = append([]Field{}, h.fields...)
	return Message{m, masking}
}

// Group returns a message group's name as these rules let it be seen.
func (v View) Group(name string, bound Rules) string {
	(&hider{key: v.key}).text(&name, broker.GroupProperty, bound)
	return name
}

// property returns the strictest field that hides a property.
func (rs Rules) property(name string) (strictest Field, hidden bool) {
	for _, r := range rs {
		if f, ok := r.property(name); ok && f.stricter(strictest) {
			strictest, hidden = f, true
		}
	}
	return strictest, hidden
}

// headers hides the fields of a message that repeat a hidden value.
func (h *hider) headers(m *broker.Message, bound Rules) {
	h.text(&m.UserID, broker.UserIDHeader, bound)
	h.text(&m.Address, broker.AddressHeader, bound)
	if _, hidden := bound.property(broker.ScheduleProperty); hidden {
		m.ScheduledFor = time.Time{}
	}
	if m.Origin == nil {
		return
	}
	m.Origin = new(*m.Origin)
	h.text(&m.Origin.Address, broker.OriginalAddressProperty, bound)
	h.text(&m.Origin.Queue, broker.OriginalQueueProperty, bound)
	if _, hidden := bound.property(broker.OriginalIDProperty); hidden {
		m.Origin.MessageID = 0
	}
	if _, hidden := bound.property(broker.ExpiredAtProperty); hidden {
		m.Origin.ExpiredAt = time.Time{}
	}
}

func (h *hider) text(value *string, name string, bound Rules) {
	if f, hidden := bound.property(name); hidden && *value != "" {
		*value = h.hide(f, *value)
	}
}

// body hides the rules' paths, or else all of the body, and then says why.
func (h *hider) body(b *broker.Body, bound Rules) (*broker.Body, *string) {
	var paths []path
	for _, r := range bound {
		paths = append(paths, r.paths...)
	}
	var masked, why string
	switch {
	case len(paths) == 0:
		return b, nil
	case !b.Complete:
		why = "The broker does not show all of it, so it cannot be read as JSON."
	case b.Text == nil:
		why = "It is not text."
	default:
		masked, why = h.maskJSON(*b.Text, paths)
	}
	if why == "" {
		return &broker.Body{Text: &masked, Complete: true, Notices: b.Notices}, nil
	}
	h.fields = nil
	for _, p := range paths {
		h.redact(p.Field)
	}
	return &broker.Body{Text: new(Hidden), Notices: b.Notices}, new("All of the body is hidden. " + why)
}
