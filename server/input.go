package server

import (
	"bytes"
	"context"
	"io"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"fletch/memory"
	"fletch/record"
	"fletch/report"
)

const (
	// mostValues bounds the values in a request's JSON, each of which takes far more memory than its text.
	mostValues = 100_000
	// longestOutline leaves room for a socket message's type and its longest id.
	longestOutline = 2 * longestID
)

var errTooManyValues = report.Errorf(report.LimitExceeded,
	"The request's variables have over %d values. Send shorter lists, in several requests.", mostValues)

// shape is a writer that measures JSON without decoding or keeping it.
type shape struct {
	bytes, values int
	// outline is the text with every inner list and object left empty, as far as longestOutline.
	outline []byte

	depth             int
	inString, escaped bool
}

func (s *shape) Write(text []byte) (int, error) {
	s.bytes += len(text)
	for _, c := range text {
		depthBefore := s.depth
		switch {
		case s.escaped:
			s.escaped = false
		case s.inString:
			s.escaped, s.inString = c == '\\', c != '"'
		case c == '"':
			s.inString = true
		case c == ',':
			s.values++
		case c == '[' || c == '{':
			s.values++
			s.depth++
		case c == ']' || c == '}':
			s.depth--
		}
		if min(depthBefore, s.depth) <= 1 && len(s.outline) < longestOutline {
			s.outline = append(s.outline, c)
		}
	}
	return len(text), nil
}

// input is the JSON that a client has sent.
type input struct {
	shape
	text []byte
	// refusal, if set, says why it must not be decoded. There is then no text.
	refusal error
	// decoding holds the text, and the copies that decoding makes of it.
	decoding *memory.Account
}

// readInput reads to the end even what it refuses, so that the client gets to hear
// why. The context's account pays for the decoded values. Close the input once it has been decoded.
func readInput(ctx context.Context, from io.Reader) (*input, error) {
	in := &input{decoding: memory.From(ctx).Part()}
	measured := io.TeeReader(from, &in.shape)
	text := memory.NewBuffer(memory.With(ctx, in.decoding))
	_, err := text.ReadFrom(measured)
	if in.refusal = in.decoding.Refusal(); in.refusal != nil {
		in.close()
		_, err = io.Copy(io.Discard, measured)
		return in, err
	}
	if err != nil {
		return in, err
	}
	if in.refusal = in.admit(ctx); in.refusal == nil {
		in.text = text.Join()
	}
	return in, nil
}

func (in *input) admit(ctx context.Context) error {
	if in.values > mostValues {
		return errTooManyValues
	}
	if err := in.decoding.Take(ctx, (textCopies-1)*in.bytes); err != nil {
		return err
	}
	return memory.Take(ctx, in.decodedCost())
}

func (in *input) decodedCost() int { return requestBytes + in.bytes + in.values*valueBytes }

func (in *input) close() {
	in.text = nil
	in.decoding.Close()
}

// lenient takes what encoding/json does, which is several times slower on the long text of an import.
var lenient = jsonv2.JoinOptions(jsonv2.MatchCaseInsensitiveNames(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func decodeJSON(text []byte, into any) error {
	return jsonv2.UnmarshalDecode(jsontext.NewDecoder(bytes.NewBuffer(text), lenient), into, record.ExactNumbers)
}
