package shell

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"fletch/client"
)

// steers reports whether a terminal would act on a character, and not just show it.
func steers(r rune) bool {
	return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
}

// plain makes any text one line that is safe to print. All but JSON and the prompt passes through it.
func plain(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if steers(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// plainJSON escapes the steering characters that JSON allows in a string. The value stays the same.
func plainJSON(text []byte) []byte {
	const del = 0x7f
	var safe []byte
	copied := 0
	for i := 0; i < len(text); i++ {
		if text[i] < del {
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		if steers(r) {
			safe = fmt.Appendf(append(safe, text[copied:i]...), `\u%04x`, r)
			copied = i + size
		}
		i += size - 1
	}
	if safe == nil {
		return text
	}
	return append(safe, text[copied:]...)
}

func sayTo(w io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintln(w, plain(fmt.Sprintf(format, args...))) // there is nowhere else to say it
}

// say prints a line that is not data.
func (s *session) say(format string, args ...any) { sayTo(s.stderr, format, args...) }

// notify prints each notice once, however many answers repeat it.
func (s *session) notify(notices ...client.Notice) {
	for _, notice := range notices {
		if s.told[notice.Message] {
			continue
		}
		s.told[notice.Message] = true
		label := "note"
		if notice.Level == client.NoticeLevelWarning {
			label = "warning"
		}
		if !s.apiWords {
			notice.Message = inShellWords(notice.Message)
		}
		s.say("%s: %s", label, notice.Message)
	}
}

// table is data for a person: rows of cells, of which the first may be a heading.
type table [][]string

func line(format string, args ...any) table { return table{{fmt.Sprintf(format, args...)}} }

func (t table) String() string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range t {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = plain(cell)
		}
		_, _ = fmt.Fprintln(columns, strings.Join(cells, "\t")) // a Builder cannot fail
	}
	_ = columns.Flush()
	return text.String()
}

// print writes a command's data: the API's rows with --json, and otherwise the table.
func (s *session) print(rows any, t table) error {
	if s.JSON {
		return printJSON(rows, "  ")
	}
	_, err := fmt.Print(t)
	return err
}

// printJSON writes one line if there is no indent.
func printJSON(value any, indent string) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := os.Stdout.Write(plainJSON(text.Bytes()))
	return err
}

// screen returns the size of a terminal that can be drawn on, or false.
func screen(file *os.File) (width, height int, ok bool) {
	width, height, err := term.GetSize(int(file.Fd()))
	return width, height, err == nil && width > 0 && height > 0 && os.Getenv("TERM") != "dumb"
}

// cell writes a value that may be missing.
func cell[T any](value *T) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprint(*value)
}

func countText(count client.Count) string {
	if !count.Exact {
		return fmt.Sprintf("at least %d", count.Value)
	}
	return fmt.Sprint(count.Value)
}

func rateText(perSecond *float64) string {
	switch {
	case perSecond == nil:
		return "-"
	case *perSecond > 0 && *perSecond < 10:
		return fmt.Sprintf("%.1f", *perSecond)
	}
	return fmt.Sprintf("%.0f", *perSecond)
}

// durationText keeps the two largest units.
func durationText(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = max(0, d).Round(time.Second); {
	case d >= day:
		return fmt.Sprintf("%dd%dh", d/day, d%day/time.Hour)
	case d >= time.Hour:
		return fmt.Sprintf("%dh%dm", d/time.Hour, d%time.Hour/time.Minute)
	}
	return d.String()
}

// ago says how long ago a time of the API was.
func ago(moment string) string {
	t, err := time.Parse(time.RFC3339, moment)
	if err != nil {
		return moment
	}
	return durationText(time.Since(t))
}
