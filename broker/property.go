package broker

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fletch/report"
)

const amqpProtocol = "AMQP"

// PropertyType is a property's type in the broker.
type PropertyType string

// The types of property.
const (
	StringProperty  PropertyType = "STRING"
	BooleanProperty PropertyType = "BOOLEAN"
	ByteProperty    PropertyType = "BYTE"
	ShortProperty   PropertyType = "SHORT"
	IntProperty     PropertyType = "INT"
	LongProperty    PropertyType = "LONG"
	FloatProperty   PropertyType = "FLOAT"
	DoubleProperty  PropertyType = "DOUBLE"
	BytesProperty   PropertyType = "BYTES"
	UnknownProperty PropertyType = "UNKNOWN"
)

// Property is one property of a message.
type Property struct {
	Name string
	Type PropertyType
	// Value is the value as text, bytes in Base64. It is nil where the broker shows none.
	Value    *string
	Complete bool
}

func (p Property) text() string {
	if p.Value == nil {
		return ""
	}
	return *p.Value
}

// typedProperties is how a browse gives properties. Numbers stay as the broker
// wrote them, so that 64 bits stay exact.
type typedProperties struct {
	StringProperties                                               smallMap[string]
	BooleanProperties                                              smallMap[json.RawMessage]
	ByteProperties, ShortProperties, IntProperties, LongProperties smallMap[json.RawMessage]
	FloatProperties, DoubleProperties                              smallMap[json.RawMessage]
	// PropertiesText prints every value again, so it must never be passed on.
	PropertiesText string
}

func (t *typedProperties) properties(amqp bool, limit cutLimit) []Property {
	var all []Property
	for name, value := range t.StringProperties {
		kept, whole := limit.text(value)
		all = append(all, Property{name, StringProperty, &kept, whole})
	}
	for _, typed := range []struct {
		kind   PropertyType
		values map[string]json.RawMessage
	}{
		{BooleanProperty, t.BooleanProperties}, {ByteProperty, t.ByteProperties}, {ShortProperty, t.ShortProperties},
		{IntProperty, t.IntProperties}, {LongProperty, t.LongProperties}, {FloatProperty, t.FloatProperties}, {DoubleProperty, t.DoubleProperties},
	} {
		for name, value := range typed.values {
			all = append(all, literalProperty(name, typed.kind, value))
		}
	}
	for _, name := range t.byteArrayNames() {
		all = append(all, Property{Name: name, Type: BytesProperty})
	}
	if amqp {
		all = withCoreNames(all)
	}
	return sortedProperties(all)
}

// literalProperty takes a number or boolean as written. Jolokia writes a value
// that JSON has no number for, such as NaN, as null or as a string.
func literalProperty(name string, kind PropertyType, value json.RawMessage) Property {
	if string(value) == "null" {
		return Property{Name: name, Type: kind}
	}
	return Property{name, kind, new(kind.plain(strings.Trim(string(value), `"`))), true}
}

// plain writes a floating-point number in one way, whether Java, Jolokia or Go has written it before.
func (t PropertyType) plain(text string) string {
	if t != FloatProperty && t != DoubleProperty {
		return text
	}
	bits := 64
	if t == FloatProperty {
		bits = 32
	}
	switch f, err := strconv.ParseFloat(text, bits); {
	case err != nil || math.IsNaN(f):
		return text
	case math.IsInf(f, 0):
		return strings.TrimPrefix(fmt.Sprint(f), "+") + "inity"
	case f != 0 && (math.Abs(f) < 1e-6 || math.Abs(f) >= 1e21):
		return strconv.FormatFloat(f, 'e', -1, bits)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', -1, bits) + ".0"
	default:
		return strconv.FormatFloat(f, 'f', -1, bits)
	}
}

// printedArray finds a byte array in a map as Java prints it.
var printedArray = regexp.MustCompile(`(?:^\{|, )([^=,]+)=\[B@[0-9a-f]+`)

// byteArrayNames finds the byte-array properties, which are in no typed map.
// It gives up where a String's value could be taken for such a name.
func (t *typedProperties) byteArrayNames() []string {
	const sign = "=[B@"
	if !strings.Contains(t.PropertiesText, sign) {
		return nil
	}
	for _, value := range t.StringProperties {
		if strings.Contains("="+value, sign) {
			return nil
		}
	}
	var names []string
	for _, match := range printedArray.FindAllStringSubmatch(t.PropertiesText, -1) {
		names = append(names, match[1])
	}
	return names
}

// amqpFields gives the fields of an AMQP message's properties section the names
// that they have on a core message. Those with none here repeat a header.
var amqpFields = map[string]string{
	"correlationId": CorrelationProperty, "groupId": GroupProperty, "groupSequence": "_AMQ_GROUP_SEQUENCE",
	"subject": "JMSType", "replyTo": "JMSReplyTo",
	"to": "", "creationTime": "", "absoluteExpiryTime": "",
}

// amqpSelectorName reports whether a property, as fletch names it, is not found
// under that name by a selector on an AMQP message. The name that works may be "".
func amqpSelectorName(name string) (works string, differs bool) {
	if strings.HasPrefix(name, "x-opt-") {
		return `"m.` + name + `"`, true
	}
	works, differs = map[string]string{
		GroupProperty: "AMQGroupID", "_AMQ_GROUP_SEQUENCE": "JMSXGroupSeq",
		"JMSReplyTo": "", "contentType": "", "contentEncoding": "", "replyToGroupId": "",
	}[name]
	return works, differs
}

// AMQPNameNotices warns of the names that a selector would not find on an AMQP message.
func AMQPNameNotices(names []string) []report.Notice {
	var notices []report.Notice
	for _, name := range names {
		switch works, differs := amqpSelectorName(name); {
		case works != "":
			notices = append(notices, report.Infof("AMQP_NAME", "On an AMQP message a selector finds %s only under the name %s.", name, works))
		case differs:
			notices = append(notices, report.Infof("AMQP_NAME", "On an AMQP message a selector sees %s only if it is an application property, not the standard field.", name))
		}
	}
	return notices
}

// withCoreNames takes the broker's prefixes off an AMQP message's properties.
// The broker keeps each of its own twice, as an extra property and as an
// annotation. The annotation is the one that a retry reads, and is never cut.
func withCoreNames(prefixed []Property) []Property {
	var named []Property
	for _, section := range []string{"messageAnnotations.", "extraProperties.", "properties.", "applicationProperties."} {
		for _, p := range prefixed {
			name, inSection := strings.CutPrefix(p.Name, section)
			if !inSection {
				continue
			}
			if core, renamed := amqpFields[name]; renamed && section == "properties." {
				name = core
			} else if section == "messageAnnotations." {
				name = coreAnnotation(name)
			}
			repeats := section == "extraProperties." && slices.ContainsFunc(named, func(other Property) bool { return other.Name == name })
			if p.Name = name; name != "" && !repeats {
				named = append(named, p)
			}
		}
	}
	return named
}

// coreAnnotation turns x-opt-ORIG-ADDRESS and its kin, which are in capitals,
// back into _AMQ_ORIG_ADDRESS. Other names stay as they are.
func coreAnnotation(name string) string {
	if rest, ok := strings.CutPrefix(name, "x-opt-"); ok && rest == strings.ToUpper(rest) {
		return "_AMQ_" + strings.ReplaceAll(rest, "-", "_")
	}
	return name
}

// flatProperties reads the properties of a flat row, which tells no number's
// type from another's.
func flatProperties(values map[string]json.RawMessage, limit cutLimit) []Property {
	var all []Property
	for name, value := range values {
		if core := coreAnnotation(name); core != name && values[core] != nil {
			continue
		}
		name = coreAnnotation(name)
		var text string
		var array []int8
		switch {
		case string(value) == "null":
			all = append(all, Property{Name: name, Type: UnknownProperty, Complete: true})
		case json.Unmarshal(value, &text) == nil:
			kept, whole := limit.text(text)
			all = append(all, Property{name, StringProperty, &kept, whole})
		case json.Unmarshal(value, &array) == nil:
			all = append(all, Property{name, BytesProperty, new(base64.StdEncoding.EncodeToString(unsigned(array))), limit.wholeBytes(len(array))})
		case string(value) == "true" || string(value) == "false":
			all = append(all, literalProperty(name, BooleanProperty, value))
		default:
			all = append(all, literalProperty(name, UnknownProperty, value))
		}
	}
	return sortedProperties(all)
}

func sortedProperties(all []Property) []Property {
	slices.SortStableFunc(all, func(a, b Property) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// unsigned converts Java's signed bytes.
func unsigned(signed []int8) []byte {
	bytes := make([]byte, len(signed))
	for i, b := range signed {
		bytes[i] = byte(b)
	}
	return bytes
}
