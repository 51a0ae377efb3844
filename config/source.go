package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var documentMarker = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)

// prepare returns one document that the YAML parser reads faithfully, with every
// line where it was. Left to itself, the parser drops whatever follows an empty
// document, refuses a tab on a blank line, and takes some tabs for indentation.
func prepare(text string) (string, *fault) {
	var started, ended, braced bool
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", &fault{i + 1, "this line is not UTF-8 text; save the file as UTF-8"}
		}
		if documentMarker.MatchString(line) {
			line, ended = strings.TrimSpace(line[3:]), started
		} else if !started && strings.HasPrefix(line, "%YAML") {
			line = ""
		}
		content := strings.TrimLeftFunc(line, unicode.IsSpace)
		oddIndent := strings.Trim(line[:len(line)-len(content)], " ")
		switch {
		case content == "" || content[0] == '#':
			if oddIndent != "" {
				line = ""
			}
		case ended:
			return "", &fault{i + 1, "a second document starts here; remove the --- or ... above and join the two"}
		case strings.HasPrefix(content, "//") && (braced || !started):
			return "", &fault{i + 1, slashComment}
		case !started && content[0] == '{':
			started, braced = true, true
		case oddIndent != "" && !braced:
			return "", &fault{i + 1, indentedWith(oddIndent)}
		default:
			started = true
		}
		lines[i] = line
	}
	return strings.Join(lines, "\n") + "\n", nil
}

func indentedWith(indent string) string {
	what := "a tab"
	if r, _ := utf8.DecodeRuneInString(indent); r != '\t' {
		what = fmt.Sprintf("the character %U", r)
	}
	return "this line is indented with " + what + ", which YAML does not allow; indent with spaces"
}

const (
	slashComment = "// does not start a comment in YAML or JSON; write # instead"
	unquotedStar = `a value that starts with * is read as a YAML alias, and no anchor above has that name; put it in quotes, as in "*"`
)

var endsInStar = regexp.MustCompile(`^[\s-]*\w+:\s+\*\s*(#.*)?$`)

// syntaxHints are tried in order on a line that the parser refused.
var syntaxHints = []struct {
	line *regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`^\s*//`), slashComment},
	{regexp.MustCompile("^```"), "this line is a Markdown code fence; remove it, and the other one"},
	{regexp.MustCompile(`[:-]\x{a0}`), "a no-break space, as copied from a web page, follows the colon or dash; type a plain space"},
	{regexp.MustCompile(`^[\s-]*\w+:\S`), "the colon after the key needs a space after it"},
	{regexp.MustCompile(`^[\s-]*\w+\s*=`), "a key is followed by a colon, not by =; write key: value"},
	{regexp.MustCompile(`^\s*-\s*\t`), "a tab follows the dash, which YAML does not allow; indent with spaces"},
	{regexp.MustCompile(`([:,-]\s+|[\[{])\*(\W|$)`), unquotedStar},
	{regexp.MustCompile(`[\[{,].*\s\$\{`), `inside { } or [ ] a variable needs quotes, as in "${NAME}"`},
	{regexp.MustCompile(`\s\$\S*\[`), "inside { } or [ ] a value that holds a bracket needs quotes"},
	{regexp.MustCompile(`".*\\`), "a backslash inside double quotes starts an escape; double it, or use single quotes"},
}

// syntaxFault explains a line that the parser refused. The parser's own words
// are never used: they quote the file, which may hold passwords.
func syntaxFault(text string, line int) *fault {
	lines := strings.Split(text, "\n")
	line = min(max(line, 1), len(lines))
	// The parser takes what follows a lone * for its name, and fails further down.
	if i := slices.IndexFunc(lines[:line], endsInStar.MatchString); i >= 0 {
		return &fault{i + 1, unquotedStar}
	}
	for _, h := range syntaxHints {
		if h.line.MatchString(lines[line-1]) {
			return &fault{line, h.hint}
		}
	}
	return &fault{line, "this is not valid YAML or JSON; check the indentation, quotes, commas and brackets " +
		"here and on the lines around, and put a value that holds punctuation in single quotes"}
}
