package record

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The keys that mark the first line and the last.
const headerKey, trailerKey = "export", "end"

// Line is a line that is not blank. Exactly one of Header, Message and Trailer is set.
type Line struct {
	// Number counts from 1, blank lines included.
	Number  int
	Header  *Header
	Message *Message
	Trailer *Trailer
	// Text is the line without its end. It lasts until the next is read.
	Text []byte
}

// LineError is what is wrong with one line. It quotes no value.
type LineError struct {
	Number int
	Cause  error
}

func (e *LineError) Error() string { return fmt.Sprintf("Line %d: %v.", e.Number, e.Cause) }

// Reader reads lines one at a time. It takes a byte-order mark, CRLF and blank lines, and
// first and last lines anywhere, as in exports that have been joined or split.
type Reader struct {
	// Afford, if set, is told of each line before that is decoded: its bytes, and about how many JSON values it has. Its error is Next's.
	Afford func(bytes, values int) error

	lines   *bufio.Scanner
	longest int
	number  int
}

// NewReader returns a Reader that refuses a line of more than so many bytes.
func NewReader(r io.Reader, longest int) *Reader {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, longest+len("\r\n"))
	return &Reader{lines: lines, longest: longest}
}

// Next returns the next line, or io.EOF. For a line that is bad the error is a *LineError.
func (r *Reader) Next() (Line, error) { return r.next(false) }

// Skim is Next for passing messages on. It checks only that they are UTF-8, and leaves Message nil.
func (r *Reader) Skim() (Line, error) { return r.next(true) }

var firstOrLast = regexp.MustCompile(`^\{\s*"(?:` + headerKey + `|` + trailerKey + `)"`)

func (r *Reader) next(skim bool) (Line, error) {
	for r.lines.Scan() {
		r.number++
		text := bytes.TrimSpace(bytes.TrimPrefix(r.lines.Bytes(), []byte("\ufeff")))
		if len(text) == 0 {
			continue
		}
		if r.Afford != nil {
			if err := r.Afford(len(text), countValues(text)); err != nil {
				return Line{}, err
			}
		}
		line := Line{Number: r.number, Text: text}
		if skim && utf8.Valid(text) && !firstOrLast.Match(text) {
			return line, nil
		}
		if err := line.decode(); err != nil {
			return Line{}, &LineError{r.number, err}
		}
		return line, nil
	}
	switch err := r.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return Line{}, &LineError{r.number + 1, fmt.Errorf("it is longer than %d bytes", r.longest)}
	case err != nil:
		return Line{}, err
	}
	return Line{}, io.EOF
}

func countValues(text []byte) (values int) {
	for i, inString := 0, false; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case !inString && (c == ',' || c == '[' || c == '{'):
			values++
		}
	}
	return values
}

func (l *Line) decode() error {
	fields, err := parseObject(l.Text)
	if err != nil {
		return err
	}
	// A later release may add to the first and last lines without a new version.
	switch {
	case len(fields) == 1 && fields[headerKey] != nil:
		var first map[string]*Header
		err := json.Unmarshal(l.Text, &first)
		l.Header = first[headerKey]
		if l.Header != nil && l.Header.Version > Version {
			return fmt.Errorf("the export has version %d of the format, and this fletch reads up to %d. Upgrade it", l.Header.Version, Version)
		}
		if err != nil || l.Header.Version < 1 {
			return errors.New("it is not the first line of an export as fletch writes one. Leave it out")
		}
	case len(fields) == 1 && fields[trailerKey] != nil:
		var last map[string]*Trailer
		if json.Unmarshal(l.Text, &last) != nil {
			return errors.New("it is not the last line of an export as fletch writes one. Leave it out")
		}
		l.Trailer = last[trailerKey]
	case isObject(fields[headerKey]) || isObject(fields[trailerKey]):
		return errors.New("it is an export's first or last line, to which a message's fields have been added. Edit only the lines with a body, as `jq -c 'select(.body) | …'` does")
	case fields["errors"] != nil && fields["body"] == nil:
		return errors.New("it is no message, but the refusal of an export. Read it, and export again")
	default:
		m, err := decodeMessage(fields)
		if err != nil {
			return err
		}
		l.Message = &m
		return m.Check()
	}
	return nil
}

func isObject(value any) bool {
	_, is := value.(map[string]any)
	return is
}
