package record

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"strings"
	"time"
	"unicode/utf8"
)

// Writer writes lines, each in one call of the underlying writer.
type Writer struct{ encoder *json.Encoder }

// NewWriter returns a Writer that keeps nothing back.
func NewWriter(w io.Writer) *Writer {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return &Writer{encoder}
}

// WriteHeader writes the first line, with the format's Version.
func (w *Writer) WriteHeader(h Header) error {
	h.Version, h.StartedAt = Version, h.StartedAt.UTC().Truncate(time.Millisecond)
	return w.encoder.Encode(map[string]Header{headerKey: h})
}

// WriteTrailer writes the last line.
func (w *Writer) WriteTrailer(t Trailer) error {
	return w.encoder.Encode(map[string]Trailer{trailerKey: t})
}

type writtenMessage struct {
	Masked        bool           `json:"masked,omitempty"`
	UserID        any            `json:"userId,omitempty"`
	Timestamp     string         `json:"timestamp,omitempty"`
	ExpiresAt     string         `json:"expiresAt,omitempty"`
	TimeToLive    int64          `json:"timeToLive,omitempty"`
	Priority      int            `json:"priority"`
	Durable       bool           `json:"durable"`
	Origin        *writtenOrigin `json:"origin,omitempty"`
	CorrelationID any            `json:"correlationId,omitempty"`
	Fields
	Properties  map[string]typed `json:"properties"`
	Annotations map[string]typed `json:"annotations,omitempty"`
	Footer      map[string]typed `json:"footer,omitempty"`
	Body        writtenBody      `json:"body"`
}

type writtenOrigin struct {
	Address   string `json:"address"`
	Queue     string `json:"queue,omitempty"`
	MessageID int64  `json:"messageId,omitempty,string"`
	ExpiredAt string `json:"expiredAt,omitempty"`
}

type writtenBody struct {
	Type    BodyType         `json:"type"`
	Section Section          `json:"section,omitempty"`
	Bare    bool             `json:"bare,omitempty"`
	Text    any              `json:"text,omitempty"`
	Base64  *string          `json:"base64,omitempty"`
	Entries map[string]typed `json:"entries,omitzero"`
	Items   []typed          `json:"items,omitzero"`
	Value   *typed           `json:"value,omitempty"`
}

// WriteMessage writes one message, unless its Check fails.
func (w *Writer) WriteMessage(m Message) error {
	if err := m.Check(); err != nil {
		return err
	}
	written := writtenMessage{
		Masked: m.Masked, UserID: writeID(m.UserID), CorrelationID: writeID(m.CorrelationID),
		Timestamp: writeAnyTime(m.Timestamp), ExpiresAt: writeAnyTime(m.ExpiresAt), TimeToLive: m.TimeToLive.Milliseconds(),
		Priority: m.Priority, Durable: m.Durable, Fields: m.Fields,
		Properties: writeMap(m.Properties), Annotations: writeMap(m.Annotations), Footer: writeMap(m.Footer),
		Body: writeBody(m.Body),
	}
	if o := m.Origin; o != nil {
		written.Origin = &writtenOrigin{o.Address, o.Queue, o.MessageID, writeAnyTime(o.ExpiredAt)}
	}
	return w.encoder.Encode(written)
}

func writeID(id any) any {
	if _, isText := id.(string); isText || id == nil {
		return id
	}
	return write(id)
}

func writeAnyTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return writeTime(t)
}

func writeBody(b Body) writtenBody {
	written := writtenBody{Type: b.Type, Section: b.Section, Bare: b.Bare}
	switch value := b.Value.(type) {
	case nil:
		if b.Type == TextBody {
			written.Text = json.RawMessage("null")
		}
	case string:
		written.Text = value
	case []byte:
		if text := string(value); b.Type == BytesBody && isReadable(text) {
			written.Text = text
		} else {
			written.Base64 = new(base64.StdEncoding.EncodeToString(value))
		}
	case map[string]any:
		written.Entries = writeMap(value)
	case []any:
		written.Items = writeList(value)
	default:
		written.Value = new(write(value))
	}
	return written
}

func isReadable(text string) bool {
	isControl := func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' }
	return utf8.ValidString(text) && !strings.ContainsFunc(text, isControl)
}
