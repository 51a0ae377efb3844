package broker

import (
	"regexp"
	"strings"
)

// The headers by which a selector reaches a message's user id and its address.
const (
	UserIDHeader  = "AMQUserID"
	AddressHeader = "AMQAddress"
)

// AllProperties is where OpenWire keeps a second copy of every property, as bytes.
const AllProperties = "__HDR_MARSHALL_PROP"

// sectionPrefix is what a protocol, a browse or a selector puts before a property's own name.
var sectionPrefix = regexp.MustCompile(`^(?:(?:applicationProperties|extraProperties|messageAnnotations|properties|m|mqtt\.ordered\.user\.property\.\d+)\.|JMS_AMQP_MA_)+`)

// otherNames lists the names under which a value is also shown or selected.
// An OpenWire producer's id is all of its messages' ids but their last number.
var otherNames = map[string][]string{
	UserIDHeader:          {"userID", "JMSMessageID", "NATIVE_MESSAGE_ID", "__HDR_MESSAGE_ID", "__HDR_PRODUCER_ID"},
	AddressHeader:         {"address", "to"},
	GroupProperty:         {"AMQGroupID", "JMSXGroupID", "groupId", "groupID", "__HDR_GROUP_ID"},
	"_AMQ_GROUP_SEQUENCE": {"JMSXGroupSeq", "groupSequence", "__HDR_GROUP_SEQUENCE"},
	CorrelationProperty:   {"correlationId"},
	DuplicateProperty:     {ownDuplicateProperty},
	"contentType":         {"JMS_AMQP_ContentType"},
	"contentEncoding":     {"JMS_AMQP_ContentEncoding"},
	"replyToGroupId":      {"JMS_AMQP_ReplyToGroupID"},
	"JMSType":             {"subject"},
	"JMSReplyTo":          {"replyTo", "__HDR_REPLY_TO"},
	"_AMQ_VALIDATED_USER": {"JMSXUserID", "__HDR_USER_ID"},
	ScheduleProperty:      {"_AMQ_delivery_time", "_AMQ_delivery_delay"},
}

var oneName = func() map[string]string {
	one := map[string]string{}
	for name, others := range otherNames {
		for _, other := range others {
			one[other] = name
		}
	}
	return one
}()

// ValueName gives all the names of one value the same spelling, whatever the
// protocol, and be they from a selector, a browse or a list.
func ValueName(name string) string {
	if strings.Contains(name, ".") || strings.HasPrefix(name, "JMS_") {
		name = name[len(sectionPrefix.FindString(name)):]
	}
	if rest, ok := strings.CutPrefix(name, "x-opt-"); ok {
		name = "_AMQ_" + rest
	}
	if strings.HasPrefix(name, "_AMQ_") {
		name = strings.ReplaceAll(name, "-", "_")
	}
	if one, ok := oneName[name]; ok {
		return one
	}
	return name
}
