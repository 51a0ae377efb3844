package mask

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"fletch/policy"
)

const (
	// deepest is the most levels of objects and arrays that are masked field by field.
	deepest       = 100
	byteOrderMark = "\uFEFF"
	jsonSpace     = " \t\r\n"
)

// document masks one JSON text in a single pass, and copies all that it does
// not replace. The text has been validated, so nothing here checks its syntax.
type document struct {
	*hider
	paths []path
	text  string
	// at is the next byte to read, and copied the first that out lacks.
	at, copied int
	out        strings.Builder
	// tracks is a stack: the paths under way at each open object or array, outermost first.
	tracks  []track
	tooDeep bool
	// paid is the memory that has been taken for what out has beyond the text, and refused is set if no more was given.
	paid    int
	refused bool
}

// track is a path of which so many steps have been taken.
type track struct{ path, taken int }

// maskJSON returns the text with the paths hidden, or else why it cannot be masked field by field.
func (h *hider) maskJSON(text string, paths []path) (masked, whyNot string) {
	bare := strings.TrimLeft(strings.TrimPrefix(text, byteOrderMark), jsonSpace)
	if bare == "" || bare[0] != '{' && bare[0] != '[' || !json.Valid([]byte(bare)) {
		return "", "It is not a JSON object or array."
	}
	d := document{hider: h, paths: paths, text: text, at: len(text) - len(bare)}
	var hiding *Field
	for i := range paths {
		hiding = d.follow(track{path: i}, 0, hiding)
	}
	if d.value(0, hiding, 0); d.tooDeep {
		return "", "It is nested more than " + strconv.Itoa(deepest) + " deep."
	}
	if d.refused {
		return "", "The server has no room to mask it."
	}
	if d.copied == 0 {
		return text, ""
	}
	d.out.WriteString(text[d.copied:])
	return d.out.String(), ""
}

// follow adds a track to those that start at from. If its path has ended, it
// returns the stricter of its field and hiding instead.
func (d *document) follow(t track, from int, hiding *Field) *Field {
	p := &d.paths[t.path]
	switch {
	case t.taken < len(p.steps) && !slices.Contains(d.tracks[from:], t):
		d.tracks = append(d.tracks, t)
	case t.taken == len(p.steps) && (hiding == nil || p.stricter(*hiding)):
		return &p.Field
	}
	return hiding
}

// value reads one value, whose tracks start at from. All in it is hidden if hiding is set.
func (d *document) value(from int, hiding *Field, depth int) {
	start := d.at
	switch d.text[start] {
	case '{', '[':
		d.members(from, hiding, depth+1)
		return
	case '"':
		d.skipString()
	default:
		d.at += strings.IndexAny(d.text[start:], ",]}"+jsonSpace)
	}
	if hiding != nil && !d.refused {
		d.replace(start, *hiding)
	}
}

func (d *document) members(from int, hiding *Field, depth int) {
	isObject, end := d.text[d.at] == '{', len(d.tracks)
	d.tooDeep = depth > deepest
	d.at++
	for index := 0; !d.tooDeep; index++ {
		if d.skipBetween(); d.text[d.at] == '}' || d.text[d.at] == ']' {
			d.at++
			return
		}
		var name string
		if start := d.at; isObject {
			d.skipString()
			name = unquote(d.text[start:d.at])
			d.skipBetween()
		} else if end > from {
			name = strconv.Itoa(index)
		}
		inner := hiding
		for _, t := range d.tracks[from:end] {
			step := &d.paths[t.path].steps[t.taken]
			if step.AtAnyDepth {
				inner = d.follow(t, end, inner)
			}
			if step.Any || step.Name == name {
				inner = d.follow(track{t.path, t.taken + 1}, end, inner)
			}
		}
		d.value(end, inner, depth)
		d.tracks = d.tracks[:end]
	}
}

// skipBetween moves past space, commas and colons.
func (d *document) skipBetween() {
	for c := d.text[d.at]; c <= ' ' || c == ',' || c == ':'; c = d.text[d.at] {
		d.at++
	}
}

func (d *document) skipString() {
	for d.at++; d.text[d.at] != '"'; d.at++ {
		if d.text[d.at] == '\\' {
			d.at++
		}
	}
	d.at++
}

func unquote(quoted string) string {
	if !strings.Contains(quoted, `\`) {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal([]byte(quoted), &text) // it has been validated
	return text
}

// replace hides the value that has just been read. A null hides nothing, and stays.
func (d *document) replace(start int, f Field) {
	var shown string
	switch value := d.text[start:d.at]; value[0] {
	case 'n':
		return
	case 't', 'f':
		d.redact(f) // of two values, a hash would tell which
		shown = "false"
	case '"':
		shown = quote(d.hide(f, unquote(value)), f)
	default:
		if shown = d.hide(f, value); shown == Hidden {
			shown = "0"
		} else {
			shown = quote(shown, f)
		}
	}
	if d.copied == 0 {
		d.out.Grow(len(d.text) + len(Hidden))
	}
	d.out.WriteString(d.text[d.copied:start])
	d.out.WriteString(shown)
	d.copied = d.at
	d.payForGrowth()
}

// payForGrowth takes memory as the text gets longer, which many short values can make it 17 times.
// For a moment out is there twice, while it is copied into more room.
func (d *document) payForGrowth() {
	needed := 2 * (d.out.Len() - d.copied)
	if d.take == nil || needed <= d.paid {
		return
	}
	more := needed + needed/4 - d.paid
	d.refused = d.take(more) != nil
	d.paid += more
}

// quote writes what hide returned. Only LastFour keeps characters that may need escaping.
func quote(shown string, f Field) string {
	if f.Method != policy.LastFour {
		return `"` + shown + `"`
	}
	quoted, _ := json.Marshal(shown) // a string
	return string(quoted)
}
