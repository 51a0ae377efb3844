package broker

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
	"unicode/utf8"

	"fletch/report"
)

// Body is what management shows of a message's body: Text or Base64, or
// neither where it shows nothing. It never holds one of the broker's placeholders.
type Body struct {
	Text, Base64 *string
	Complete     bool
	Notices      []report.Notice
}

// RaiseCutLimit is the remedy for a body or property that management cut.
const RaiseCutLimit = "Raising management-message-attribute-size-limit in the broker's address-settings (-1 for no limit) shows more too."

func (r *browsedRow) body(m Message, limit cutLimit) *Body {
	_, compressed := m.Property(compressedProperty)
	switch {
	case compressed:
		return &Body{Notices: []report.Notice{report.Warnf("BODY_COMPRESSED",
			"The sender compressed this body, and the broker's management does not unpack it. %s A sender can also turn compressLargeMessage off.", NeedsAMQP)}}
	case r.LargeMessage:
		return &Body{Notices: []report.Notice{report.Warnf("BODY_LARGE",
			"This is a large message, whose body the broker keeps in a file that its management does not read. %s A sender can also raise its minLargeMessageSize.", NeedsAMQP)}}
	case r.Text == nil:
		bytes := unsigned(r.BodyPreview)
		return binaryBody(m.Type, bytes, limit.wholeBytes(len(bytes)))
	}
	text, whole := limit.text(*r.Text)
	if m.Protocol == amqpProtocol {
		return amqpBody(m, text, whole)
	}
	return textBody(text, whole)
}

func textBody(text string, whole bool) *Body {
	return &Body{Text: &text, Complete: whole, Notices: cutNotices(whole)}
}

func cutNotices(whole bool) []report.Notice {
	if whole {
		return nil
	}
	return []report.Notice{report.Warnf("BODY_CUT", "The broker's management shows only the start of this body. %s %s", NeedsAMQP, RaiseCutLimit)}
}

func binaryBody(kind MessageType, bytes []byte, whole bool) *Body {
	encoded := kind == MapMessage || kind == StreamMessage || kind == ObjectMessage
	if text, ok := asText(bytes, whole); ok && !encoded {
		return textBody(text, whole)
	}
	body := &Body{Base64: new(inBase64(bytes)), Complete: whole, Notices: cutNotices(whole)}
	if encoded {
		body.Notices = append(body.Notices, report.Infof("BODY_ENCODED",
			"This %s body is shown in the binary form in which the broker stores it. A messaging client can decode it.", strings.ToLower(string(kind))))
	}
	return body
}

// asText returns bytes that are UTF-8, less any character that the cut split.
func asText(bytes []byte, whole bool) (string, bool) {
	if !whole {
		for i := len(bytes) - 1; i >= 0 && i > len(bytes)-utf8.UTFMax; i-- {
			if utf8.RuneStart(bytes[i]) && !utf8.FullRune(bytes[i:]) {
				bytes = bytes[:i]
				break
			}
		}
	}
	if !utf8.Valid(bytes) {
		return "", false
	}
	return string(bytes), true
}

// inBase64 spares the second copy that EncodeToString makes.
func inBase64(bytes []byte) string {
	var text strings.Builder
	text.Grow(base64.StdEncoding.EncodedLen(len(bytes)))
	encoder := base64.NewEncoder(base64.StdEncoding, &text)
	_, _ = encoder.Write(bytes) // a Builder takes all
	_ = encoder.Close()
	return text.String()
}

// amqpBody undoes Java's printing of an AMQP body, as far as that can be done.
func amqpBody(m Message, printed string, whole bool) *Body {
	_, hasContentType := m.Property("contentType")
	escaped, isData := strings.CutPrefix(printed, "Data{")
	switch {
	// A string that starts the same way is TEXT with no content type.
	case isData && (m.Type != TextMessage || hasContentType):
		if whole {
			escaped = strings.TrimSuffix(escaped, "}")
		}
		return binaryBody(m.Type, unescapeBinary(escaped), whole)
	case m.Type == TextMessage:
		return textBody(printed, whole)
	case m.Type == GenericMessage, printed == "AmqpValue{null}":
		return textBody("", true)
	case m.Type == BytesMessage, m.Type == ObjectMessage:
		return binaryBody(m.Type, unescapeBinary(printed), whole)
	}
	body := textBody(printed, whole)
	body.Complete = false
	body.Notices = append(body.Notices, report.Warnf("BODY_RENDERED",
		"This is how Java prints the AMQP body, which loses its types and quoting. %s", NeedsAMQP))
	return body
}

// unescapeBinary reads printable ASCII and \xNN. It drops an escape that the cut split.
func unescapeBinary(text string) []byte {
	var bytes []byte
	for {
		plain, rest, escaped := strings.Cut(text, `\`)
		bytes = append(bytes, plain...)
		if !escaped || len(rest) < len("xNN") {
			return bytes
		}
		value, err := hex.DecodeString(rest[1:3])
		if err != nil {
			return bytes
		}
		bytes, text = append(bytes, value...), rest[3:]
	}
}
