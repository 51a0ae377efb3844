package mask

import (
	"fletch/broker"
	"fletch/record"
)

// Record is the message as a masked line of an export. It has only what m shows.
func (m Message) Record() record.Message {
	r := record.Message{
		Masked: true, Timestamp: m.Timestamp(), ExpiresAt: m.ExpiresAt(), Priority: m.Priority(), Durable: m.Durable(),
		Properties: map[string]any{},
	}
	if id, has := m.UserID(); has {
		r.UserID = id
	}
	if o := m.Origin(); o != nil {
		r.Origin = &record.Origin{Address: o.Address, Queue: o.Queue, MessageID: o.MessageID, ExpiredAt: o.ExpiredAt}
	}
	fields := map[string]**string{
		broker.GroupProperty: &r.Group, "JMSType": &r.JMSType, "JMSReplyTo": &r.ReplyTo, "replyToGroupId": &r.ReplyToGroup,
		"contentType": &r.ContentType, "contentEncoding": &r.ContentEncoding,
	}
	for _, p := range m.Properties() {
		switch field := fields[p.Name]; {
		case field != nil:
			*field = p.Value
		case p.Name == broker.CorrelationProperty && p.Value != nil:
			r.CorrelationID = *p.Value
		case !record.BrokersProperty(p.Name):
			r.Properties[p.Name] = shownValue(p)
		}
	}
	kind, _ := m.Type()
	r.Body.Type = record.BodyType(kind)
	if body := m.Body(); body.Base64 != nil {
		r.Body.Value = []byte(body.Content())
	} else {
		r.Body.Value = body.Content()
	}
	return r
}

// shownValue keeps a property's type, unless what stands for its value is not of that type.
func shownValue(p broker.Property) any {
	if p.Value == nil {
		return nil
	}
	if value, err := record.Type(p.Type).Parse(*p.Value); err == nil {
		return value
	}
	return *p.Value
}
