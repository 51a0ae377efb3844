package record

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Deepest bounds how far maps and lists are nested.
const Deepest = 32

// BrokersProperty reports whether a property is the broker's record of a message, or tells it
// where or when to deliver one. A message keeps none: its Origin is the one way to say where it was.
func BrokersProperty(name string) bool {
	switch name {
	case "_AMQ_DUPL_ID", "_AMQ_LVQ_NAME", "_AMQ_CONTENT_TYPE", "__HDR_MESSAGE_ID": // senders set these
		return false
	}
	return name == "JMSXDeliveryCount" || hasPrefix(name, "_AMQ", "__AMQ", "__HDR_", "_HQ", "JMS_AMQP", "x-opt-ORIG")
}

// BrokersAnnotation is BrokersProperty for an annotation. The broker writes its own properties there in capitals.
func BrokersAnnotation(name string) bool {
	rest, optional := strings.CutPrefix(name, "x-opt-")
	if !optional {
		return BrokersProperty(name) || strings.HasPrefix(name, "_AMQ")
	}
	return rest == strings.ToUpper(rest) || hasPrefix(rest, "ORIG", "amq-", "delivery-", "routing-type", "jms-dest", "ingress-time")
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// Check says why the message cannot be written and sent as it is. It names a field, and never a value.
func (m Message) Check() error {
	switch {
	case m.Masked: // it is never sent, and what stands for a hidden value fits no rule
		return nil
	case m.Priority < 0 || m.Priority > 9:
		return errors.New("priority must be from 0 to 9")
	case m.TimeToLive < 0 || m.TimeToLive.Milliseconds() > math.MaxUint32:
		return errors.New("timeToLive must be at most 49 days. Give expiresAt for longer")
	case m.TimeToLive > 0 && !m.ExpiresAt.IsZero():
		return errors.New("timeToLive cannot go with expiresAt. Give one")
	case m.Origin != nil && m.Origin.Address == "":
		return errors.New("origin has no address. Give one, or leave the origin out")
	case m.Origin != nil && !utf8.ValidString(m.Origin.Address+" "+m.Origin.Queue):
		return errors.New("origin is not UTF-8")
	}
	for _, err := range []error{
		checkID("userId", m.UserID), checkID("correlationId", m.CorrelationID), m.check(), checkProperties(m.Properties),
		checkAnnotations("annotations", m.Annotations), checkAnnotations("footer", m.Footer),
	} {
		if err != nil {
			return err
		}
	}
	return m.Body.check()
}

func checkID(field string, id any) error {
	switch id.(type) {
	case nil, string, uint64, UUID, []byte:
		return at(field, checkValue(id, 0))
	}
	return fmt.Errorf("%s must be a string, or of the type ULONG, UUID or BYTES", field)
}

func (f Fields) check() error {
	for _, text := range []*string{f.Group, f.JMSType, f.ReplyTo, f.ReplyToGroup, f.User} {
		if text != nil && !utf8.ValidString(*text) {
			return errors.New("a header is not UTF-8")
		}
	}
	if f.ContentType != nil && !isASCII(*f.ContentType) || f.ContentEncoding != nil && !isASCII(*f.ContentEncoding) {
		return errors.New("contentType and contentEncoding must be ASCII")
	}
	return nil
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

func checkProperties(properties map[string]any) error {
	for name, value := range properties {
		switch {
		case name == "" || !utf8.ValidString(name):
			return errors.New("properties has one whose name is empty, or not UTF-8")
		case BrokersProperty(name):
			return brokersOwn("properties", name)
		}
		if err := checkValue(value, 0); err != nil {
			return at("properties"+key(name), err)
		}
	}
	return nil
}

func checkAnnotations(field string, annotations map[string]any) error {
	for name, value := range annotations {
		switch {
		case name == "" || !isASCII(name):
			return fmt.Errorf("%s has one whose name is empty, or not ASCII", field)
		case BrokersAnnotation(name):
			return brokersOwn(field, name)
		}
		if err := checkValue(value, Deepest); err != nil {
			return at(field+key(name), err)
		}
	}
	return nil
}

func brokersOwn(field, name string) error {
	return fmt.Errorf("%s is the broker's own: it records with it where a message came from or how to treat it. Leave it out, and give an origin in `origin`", field+key(name))
}

func (b Body) check() error {
	var fits bool
	var unusual Section
	switch value := b.Value.(type) {
	case nil:
		fits = b.Type == TextBody || b.Type == GenericBody
		if b.Type == GenericBody {
			unusual = NoSection
		}
	case string:
		fits = b.Type == TextBody
	case []byte:
		fits, unusual = b.Type == BytesBody || b.Type == ObjectBody, ValueSection
	case map[string]any:
		fits = b.Type == MapBody
	case []any:
		fits, unusual = b.Type == StreamBody, SequenceSection
		b.Value = slices.DeleteFunc(slices.Clone(value), func(item any) bool {
			_, isBinary := item.(Binary)
			return isBinary
		})
	default:
		fits = b.Type == GenericBody
	}
	switch {
	case !fits:
		return errors.New("body does not hold what its type says")
	case b.Section != "" && b.Section != unusual:
		return errors.New("body.section does not fit this body. Leave it out")
	}
	return at("body", checkValue(b.Value, Deepest))
}

// checkValue allows so many levels of maps and lists.
func checkValue(value any, levels int) error {
	switch v := value.(type) {
	case nil, bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float32, float64, []byte, time.Time, UUID:
		return nil
	case string:
		if !utf8.ValidString(v) {
			return errors.New("has text that is not UTF-8")
		}
		return nil
	case map[string]any:
		items := make([]any, 0, 2*len(v))
		for name, item := range v {
			items = append(items, name, item)
		}
		return checkValue(items, levels)
	case []any:
		if levels == 0 {
			return errors.New("has a map or list where there can be none, or nested too deep")
		}
		for _, item := range v {
			if err := checkValue(item, levels-1); err != nil {
				return err
			}
		}
		return nil
	}
	return errors.New("has a value of a type that cannot be carried there")
}

// at starts an error, if there is one, with the field that it is about.
func at(field string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %w", field, err)
}

// key is how a path goes on into an object.
func key(name string) string { return fmt.Sprintf("[%.100q]", name) }
