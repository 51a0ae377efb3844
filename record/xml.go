package record

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
)

// XMLReader reads the two forms that the `artemis` command writes: that of
// `consumer --data`, and that of `data exp`, which is of a whole journal.
type XMLReader struct {
	tokens    *xmlTokens
	inJournal bool
}

// XMLMessage is one message as such a file has it.
type XMLMessage struct {
	// Line is where it starts.
	Line int
	// Queues names those that held it. Only a journal says.
	Queues []string

	fromJournal bool
	headers     attributes
	properties  []attributes
	large       bool
	// sections is the body's CDATA.
	sections []string
}

// NewXMLReader returns an XMLReader that refuses a message of more than so many bytes of XML.
func NewXMLReader(r io.Reader, longest int) *XMLReader {
	return &XMLReader{tokens: newXMLTokens(r, longest)}
}

// Next returns the next message, or io.EOF. For XML that is bad the error is a *LineError.
func (r *XMLReader) Next() (XMLMessage, error) {
	for {
		r.tokens.allowMore()
		token, err := r.tokens.next()
		if err != nil {
			return XMLMessage{}, err
		}
		switch token := token.(type) {
		case section:
			return XMLMessage{}, r.tokens.fault(errStrayText)
		case xml.EndElement:
			r.inJournal = r.inJournal && token.Name.Local != "activemq-journal"
		case xml.StartElement:
			switch name := token.Name.Local; name {
			case "activemq-journal":
				r.inJournal = true
			case "message":
				m := XMLMessage{Line: r.tokens.line, fromJournal: r.inJournal, headers: token.Attr}
				err := r.readMessage(&m)
				return m, err
			case "messages", "bindings", "address-binding", "queue-binding":
			default:
				return XMLMessage{}, r.tokens.fault(unknownElement(name))
			}
		}
	}
}

func (r *XMLReader) readMessage(m *XMLMessage) error {
	for hasBody, inBody := false, false; ; {
		token, err := r.tokens.next()
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case section:
			if !inBody {
				return r.tokens.fault(errStrayText)
			}
			m.sections = append(m.sections, string(token))
		case xml.EndElement:
			inBody = false
			if token.Name.Local == "message" && !hasBody {
				return r.tokens.fault(errors.New("the message has no <body>"))
			} else if token.Name.Local == "message" {
				return nil
			}
		case xml.StartElement:
			switch name, given := token.Name.Local, attributes(token.Attr); {
			case hasBody:
				return r.tokens.fault(fmt.Errorf("there is <%.100s> where the message should end. %s", name, unescapedText))
			case name == "body":
				hasBody, inBody, m.large = true, true, given.get("isLarge") == "true"
			case name == "property":
				m.properties = append(m.properties, given)
			case name == "queue":
				m.Queues = append(m.Queues, given.get("name"))
			case name != "properties" && name != "queues":
				return r.tokens.fault(unknownElement(name))
			}
		}
	}
}

func unknownElement(name string) error {
	return fmt.Errorf("<%.100s> is nothing that `artemis consumer --data` or `artemis data exp` writes there", name)
}

type attributes []xml.Attr

func (a attributes) get(name string) string {
	for _, attribute := range a {
		if attribute.Name.Local == name {
			return attribute.Value
		}
	}
	return ""
}
