package ops

import (
	"encoding/base64"
	"errors"
	"strconv"
	"strings"

	"fletch/broker"
	"fletch/ops/gate"
	"fletch/report"
)

// PropertyInput is a property of a message to publish.
type PropertyInput struct {
	Name, Value string
	Type        broker.PropertyType
}

// addProperties checks the properties of an argument, and adds their values to those given.
func addProperties(given map[string]any, properties []PropertyInput, field string) (map[string]any, error) {
	for _, p := range properties {
		_, twice := given[p.Name]
		value, err := p.typed()
		switch {
		case gate.IsBlank(p.Name):
			return nil, report.Invalid(field, "A property has no name. Give it one.")
		case broker.Unsendable(p.Name):
			return nil, report.Invalid(field, "A property named %s would make its queue impossible to browse. Choose another name.", p.Name)
		case field == "properties" && (p.Name == broker.GroupProperty || p.Name == "JMSXGroupID"):
			return nil, report.Invalid(field, "Give the message's group in `group`, not as the property %s.", p.Name)
		case broker.Reserved(p.Name) && p.Name != broker.GroupProperty:
			return nil, report.Invalid(field, "The property %q is the broker's own: it records with it where a message came from or how to treat it. Leave it out.", p.Name)
		case twice:
			return nil, report.Invalid(field, "The property %q is given twice. Give it once.", p.Name)
		case err != nil:
			return nil, report.Invalid(field, "The value of the property %q is no %s. Write %s, or give it another type.", p.Name, p.Type, err)
		case p.Type != broker.StringProperty && broker.IsTextField(p.Name):
			return nil, report.Invalid(field, "The property %q is always a STRING. Leave its type out.", p.Name)
		}
		given[p.Name] = value
	}
	return given, nil
}

// typed returns the value as its type, or says how one is written. It never repeats the value.
func (p PropertyInput) typed() (any, error) {
	text := strings.TrimSpace(p.Value)
	switch p.Type {
	case broker.StringProperty:
		return p.Value, nil
	case broker.BooleanProperty:
		if word := strings.ToLower(text); word == "true" || word == "false" {
			return word == "true", nil
		}
		return nil, errors.New("true or false")
	case broker.ByteProperty:
		return wholeNumber[int8](text, 8)
	case broker.ShortProperty:
		return wholeNumber[int16](text, 16)
	case broker.IntProperty:
		return wholeNumber[int32](text, 32)
	case broker.LongProperty:
		return wholeNumber[int64](text, 64)
	case broker.FloatProperty:
		return fraction[float32](text, 32)
	case broker.DoubleProperty:
		return fraction[float64](text, 64)
	case broker.BytesProperty:
		if bytes, err := decodeBase64(text); err == nil {
			return bytes, nil
		}
		return nil, errors.New("Base64")
	}
	return nil, errors.New("it as a STRING")
}

func wholeNumber[T int8 | int16 | int32 | int64](text string, bits int) (any, error) {
	n, err := strconv.ParseInt(text, 10, bits)
	if err != nil {
		return nil, errors.New("a whole number that fits in " + strconv.Itoa(bits) + " bits")
	}
	return T(n), nil
}

func fraction[T float32 | float64](text string, bits int) (any, error) {
	n, err := strconv.ParseFloat(text, bits)
	if err != nil {
		return nil, errors.New("a number such as 1.5 that fits in " + strconv.Itoa(bits) + " bits")
	}
	return T(n), nil
}

func (p PropertyInput) isNumberAsString() bool {
	_, err := strconv.ParseFloat(p.Value, 64)
	return p.Type == broker.StringProperty && err == nil
}

// decodeBase64 takes either alphabet, with or without padding and line breaks.
func decodeBase64(text string) ([]byte, error) {
	text = strings.NewReplacer("-", "+", "_", "/").Replace(strings.Join(strings.Fields(text), ""))
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
}
