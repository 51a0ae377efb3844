package record

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const unescapedText = "`artemis consumer` writes a text as it is, so one with ]]> or a control character breaks the file. Mend that by hand, or use `artemis data exp`"

var errStrayText = errors.New("there is text outside the CDATA of a <body>. Remove it if it is a line of a log. " + unescapedText)

// section is the content of one CDATA.
type section string

// xmlTokens adds to a decoder what takes a token's own bytes. The `artemis` command
// indents around CDATA, and escapes no carriage return, which XML then drops.
type xmlTokens struct {
	decoder *xml.Decoder
	source  *bufio.Reader
	// raw is what has been read and not yet been given as a token.
	raw           []byte
	longest, room int
	// line is where the last token starts.
	line int
	// keepsReturns is set while the lines end in LF alone, so that a carriage return can only be a message's.
	keepsReturns bool
}

func newXMLTokens(r io.Reader, longest int) *xmlTokens {
	t := &xmlTokens{source: bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop))), longest: longest}
	t.decoder = xml.NewDecoder(t)
	t.decoder.CharsetReader = func(name string, same io.Reader) (io.Reader, error) {
		if !strings.HasPrefix(strings.ToUpper(name), "UTF-16") { // which has become UTF-8 by now
			return nil, t.fault(fmt.Errorf("the file says that it is in %.100q. Save it as UTF-8, and take `encoding` out of this line", name))
		}
		return same, nil
	}
	return t
}

// allowMore starts the count of one message's bytes.
func (t *xmlTokens) allowMore() { t.room = t.longest }

// ReadByte is how the decoder reads.
func (t *xmlTokens) ReadByte() (byte, error) {
	if t.room--; t.room < 0 {
		return 0, t.fault(fmt.Errorf("the message is longer than %d bytes", t.longest))
	}
	b, err := t.source.ReadByte()
	if err == nil {
		t.raw = append(t.raw, b)
	}
	return b, err
}

func (t *xmlTokens) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }

func (t *xmlTokens) fault(cause error) error { return &LineError{t.line, cause} }

// next returns an xml.StartElement, an xml.EndElement or a section.
func (t *xmlTokens) next() (xml.Token, error) {
	for {
		t.line, _ = t.decoder.InputPos()
		before := t.decoder.InputOffset()
		token, err := t.decoder.Token()
		if err != nil {
			return nil, t.explain(err)
		}
		raw := t.raw[:t.decoder.InputOffset()-before]
		t.raw = t.raw[len(raw):]

		switch token := token.(type) {
		case xml.EndElement:
			return token, nil
		case xml.StartElement:
			if t.keepsReturns && bytes.ContainsRune(raw, '\r') {
				escaped, err := xml.NewDecoder(strings.NewReader(strings.ReplaceAll(string(raw), "\r", "&#13;"))).Token()
				if err == nil { // or it was between attributes
					return escaped, nil
				}
			}
			return token, nil
		case xml.CharData:
			content, isSection := bytes.CutPrefix(raw, []byte("<![CDATA["))
			switch text := bytes.TrimLeft(token, " \t\n"); {
			case isSection && t.keepsReturns:
				return section(content[:len(content)-len("]]>")]), nil
			case isSection:
				return section(token), nil
			case len(text) > 0:
				t.line += bytes.Count(token[:len(token)-len(text)], []byte("\n"))
				return nil, t.fault(errStrayText)
			}
			t.keepsReturns = !bytes.ContainsRune(raw, '\r')
		}
	}
}

func (t *xmlTokens) explain(err error) error {
	syntax, isSyntax := errors.AsType[*xml.SyntaxError](err)
	switch own, isOwn := errors.AsType[*LineError](err); {
	case isOwn:
		return own
	case !isSyntax:
		return err
	case syntax.Msg == "invalid UTF-8":
		return &LineError{syntax.Line, errors.New("it is not UTF-8. Save the file as that")}
	case strings.HasPrefix(syntax.Msg, "unexpected EOF"):
		return &LineError{syntax.Line, errors.New("the file ends too soon, so it has been cut. To import the messages before, remove what is left of this one and close the open elements")}
	}
	return &LineError{syntax.Line, fmt.Errorf("it is not well-formed XML: %.100s. %s", syntax.Msg, unescapedText)}
}
