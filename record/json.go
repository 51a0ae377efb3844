package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// ExactNumbers has a number decoded into a json.Number as it was written, so that 64 bits stay exact.
var ExactNumbers = jsonv2.WithUnmarshalers(jsonv2.UnmarshalFromFunc(func(decoder *jsontext.Decoder, into *any) error {
	if decoder.PeekKind() != '0' {
		return errors.ErrUnsupported // which leaves it to the library
	}
	number, err := decoder.ReadValue()
	*into = json.Number(number)
	return err
}))

// parseObject's errors quote nothing of the line.
func parseObject(text []byte) (map[string]any, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text))
	var fields map[string]any
	err := jsonv2.UnmarshalDecode(decoder, &fields, ExactNumbers)
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case bytes.IndexByte(text[:min(2, len(text))], 0) >= 0:
		return nil, errors.New("it looks like UTF-16 with no byte-order mark. Save the file as UTF-8")
	case text[0] == '[':
		return nil, errors.New("it is not a JSON object, but starts a list. `jq -c '.[]'` gives each item a line of its own")
	case text[0] != '{':
		return nil, errors.New("it is not a JSON object. Each line must be one, as `jq -c` writes them")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("it is incomplete. The file may have been cut, or a message spread over several lines, which `jq -c` mends")
	case err != nil && !utf8.Valid(text):
		return nil, errors.New("it is not UTF-8. Save the file as that")
	case isSyntax && errors.Is(err, jsontext.ErrDuplicateName):
		return nil, fmt.Errorf("it has a key for the second time, at byte %d. Keep one of the two", syntax.ByteOffset+1)
	case isSyntax && bytes.HasPrefix(text[syntax.ByteOffset:], []byte(`\u`)):
		return nil, fmt.Errorf(`it has half of a character at byte %d, as a \u escape without its partner or its four digits`, syntax.ByteOffset+1)
	case isSyntax:
		return nil, fmt.Errorf("it is not JSON from byte %d on. Look there for a missing quote or comma, or a tab or quote in a text that lacks its backslash", syntax.ByteOffset+1)
	case err != nil:
		return nil, err
	case decoder.InputOffset() < int64(len(text)):
		return nil, fmt.Errorf("it goes on after its end, at byte %d. Give each message a line of its own", decoder.InputOffset())
	}
	return fields, nil
}
