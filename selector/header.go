package selector

import (
	"strings"

	"fletch/report"
)

const (
	jmsDeliveryMode = "JMSDeliveryMode"
	durableHeader   = "AMQDurable"
)

// headers are the names that the broker reads from a message's header, with
// the kind of value that each holds.
var headers = map[string]kind{
	"AMQPriority":   numberNode,
	"AMQTimestamp":  numberNode,
	"AMQExpiration": numberNode,
	"AMQSize":       numberNode,
	"AMQUserID":     stringNode,
	"AMQGroupID":    stringNode,
	"AMQAddress":    stringNode,
	durableHeader:   stringNode,
}

// coreNames are the JMS names of those headers. A JMS client translates them,
// but management takes them for properties, and silently finds none.
var coreNames = map[string]string{
	"JMSPriority":   "AMQPriority",
	"JMSTimestamp":  "AMQTimestamp",
	"JMSExpiration": "AMQExpiration",
	"JMSMessageID":  "AMQUserID",
	"JMSXGroupID":   "AMQGroupID",
	jmsDeliveryMode: durableHeader,
}

var coreDeliveryModes = map[string]string{"PERSISTENT": "DURABLE", "NON_PERSISTENT": "NON_DURABLE"}

// Header reports whether name, in its JMS or its core spelling, is a header
// and not a property, and returns the core spelling. The broker can select by
// a header, but cannot group by one.
func Header(name string) (core string, ok bool) {
	if _, ok := headers[name]; ok {
		return name, true
	}
	core, ok = coreNames[name]
	return core, ok
}

// translate rewrites JMS names in a new tree, and says what it changed. A name
// in double quotes is left alone, so that a property so called can be reached.
func translate(root *node) []report.Notice {
	var changes list
	root.walk(func(n *node) {
		// A comparison is visited before its operands, while they have their JMS names.
		n.comparisons(func(subject, other *node) {
			if subject.kind != nameNode || subject.quoted || subject.text != jmsDeliveryMode || other.kind != stringNode {
				return
			}
			if core, ok := coreDeliveryModes[other.text]; ok {
				changes.add("'" + other.text + "' became '" + core + "'")
				other.text = core
			}
		})
		if core, ok := coreNames[n.text]; ok && n.kind == nameNode && !n.quoted {
			changes.add(n.text + " became " + core)
			n.text, n.translated = core, true
		}
	})
	if len(changes) == 0 {
		return nil
	}
	notice := report.Infof("SELECTOR_TRANSLATED", "The broker has its own names for JMS headers, so %s.", changes)
	if root.readsMessageID() {
		notice.Message += " An OpenWire sender's id is looked for in " + openWireID + " too."
	}
	return []report.Notice{notice}
}

// notAHeader explains a name that looks like a header but is read as a
// property, in whole sentences. It returns "" for any other name.
func notAHeader(name string) string {
	switch name {
	case "JMSRedelivered", "JMSXDeliveryCount":
		return "A selector cannot see " + name + ", which is set only on delivery."
	case "JMSDestination":
		return "A selector cannot see JMSDestination. Use AMQAddress."
	case "JMSDeliveryTime":
		return "A selector cannot see JMSDeliveryTime. A scheduled core message has _AMQ_SCHED_DELIVERY."
	case "JMSXGroupSeq":
		return "Only AMQP messages have JMSXGroupSeq. Others have _AMQ_GROUP_SEQUENCE."
	case "JMSXUserID":
		return "Only AMQP messages have JMSXUserID. Others may have _AMQ_VALIDATED_USER, and OpenWire ones __HDR_USER_ID."
	}
	if _, ok := coreNames[name]; ok {
		return "In double quotes, " + name + " is a property. Remove them to test the header."
	}
	if spelling := headerSpelling(name); spelling != name {
		return "Case matters, so " + name + " is not " + spelling + "."
	}
	return ""
}

// headerSpelling corrects the case of a header's name, and returns any other name as it is.
func headerSpelling(name string) string {
	known := []string{"JMSCorrelationID", "JMSType", "AMQSize", "AMQAddress"}
	for jms, core := range coreNames {
		known = append(known, jms, core)
	}
	for _, spelling := range known {
		if strings.EqualFold(name, spelling) {
			return spelling
		}
	}
	return name
}
