package selector

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind int

const (
	endToken tokenKind = iota
	// symbolToken is an operator, a punctuation mark or a keyword in upper case.
	symbolToken
	nameToken
	quotedNameToken
	stringToken
	numberToken
)

type token struct {
	kind tokenKind
	// text has no quotes and no doubled quotes.
	text       string
	start, end int
}

func (t token) is(symbol string) bool { return t.kind == symbolToken && t.text == symbol }

func isKeyword(word string) bool {
	switch strings.ToUpper(word) {
	case "NOT", "AND", "OR", "BETWEEN", "LIKE", "ESCAPE", "IN", "IS", "TRUE", "FALSE", "NULL", "XPATH", "XQUERY":
		return true
	}
	return false
}

// symbols has each operator before any that is a prefix of it.
var symbols = []string{"<>", "<=", ">=", "<", ">", "=", "+", "-", "*", "/", "%", "(", ")", ","}

// number matches a floating, hexadecimal, octal or decimal literal. Tokens need
// no space between them: 1OR is 1 and OR, but 1LIKE is 1L and IKE.
var number = regexp.MustCompile(`^(?:(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+|0[xX][[:xdigit:]]+|0[0-7]*|[1-9]\d*[lL]?)`)

// leadingWord returns the unquoted name or keyword that text starts with, if any.
func leadingWord(text string, hyphenated bool) string {
	for i, r := range text {
		starts := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || r == '_' || r == '$'
		continues := i > 0 && ('0' <= r && r <= '9' || hyphenated && r == '-')
		if !starts && !continues {
			return text[:i]
		}
	}
	return text
}

type lexer struct {
	source
	offset int
	// lastLineEnd is the offset after which -- no longer starts a comment: the
	// broker takes it for one only when a line end follows.
	lastLineEnd int
}

// lex splits the expression into tokens, the last of which is an endToken.
func lex(src source) ([]token, error) {
	for offset, r := range src.text {
		if r == utf8.RuneError && !strings.HasPrefix(src.text[offset:], "\uFFFD") {
			return nil, src.errorf(offset, "this byte is not UTF-8. Send the selector in that encoding.")
		}
	}
	l := lexer{source: src, offset: src.start, lastLineEnd: strings.LastIndexAny(src.text, "\r\n")}
	var tokens []token
	for {
		if err := l.skipBlanks(); err != nil {
			return nil, err
		}
		t, err := l.next()
		if err != nil {
			return nil, err
		}
		tokens = append(tokens, t)
		if t.kind == endToken {
			return tokens, nil
		}
	}
}

// skipBlanks moves past white space and comments.
func (l *lexer) skipBlanks() error {
	for l.offset < len(l.text) {
		rest := l.text[l.offset:]
		switch {
		case strings.IndexByte(" \t\n\r\f", rest[0]) >= 0:
			l.offset++
		case strings.HasPrefix(rest, "--") && l.offset < l.lastLineEnd:
			l.offset += strings.IndexAny(rest, "\r\n")
		case strings.HasPrefix(rest, "/*"):
			_, after, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				return l.errorf(l.offset, "this comment is never closed. End it with */.")
			}
			l.offset = len(l.text) - len(after)
		default:
			return nil
		}
	}
	return nil
}

func (l *lexer) next() (token, error) {
	rest := l.text[l.offset:]
	switch {
	case rest == "":
		return l.take(endToken, "", 0), nil
	case rest[0] == '\'':
		return l.quoted(stringToken, "this string is never closed. End it with ', and write '' for a quote inside it.")
	case rest[0] == '"':
		return l.quoted(quotedNameToken, `this quoted name is never closed. End it with ", and write "" for a quote inside it.`)
	case strings.HasPrefix(rest, "=="):
		return token{}, l.errorf(l.offset, "== is not an operator. Write = instead.")
	}
	if word := leadingWord(rest, l.hyphenated); isKeyword(word) {
		return l.take(symbolToken, strings.ToUpper(word), len(word)), nil
	} else if word != "" {
		return l.take(nameToken, word, len(word)), nil
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(rest, symbol) {
			return l.take(symbolToken, symbol, len(symbol)), nil
		}
	}
	if digits := number.FindString(rest); digits != "" {
		return l.number(digits)
	}
	return token{}, l.errorf(l.offset, "%s", strayCharacter(rest))
}

func (l *lexer) take(kind tokenKind, text string, length int) token {
	l.offset += length
	return token{kind: kind, text: text, start: l.offset - length, end: l.offset}
}

// quoted reads a string or a quoted name. A doubled quote is the only escape.
func (l *lexer) quoted(kind tokenKind, unclosed string) (token, error) {
	if kind == quotedNameToken && l.hyphenated {
		return token{}, l.errorf(l.offset, "double quotes cannot be used after %s. Remove that prefix, and quote the names that have hyphens.", hyphenatedPrefix)
	}
	rest := l.text[l.offset:]
	quote := rest[:1]
	for i := 1; i < len(rest); i++ {
		if strings.HasPrefix(rest[i:], quote+quote) {
			i++
		} else if rest[i] == quote[0] {
			return l.take(kind, strings.ReplaceAll(rest[1:i], quote+quote, quote), i+1), nil
		}
	}
	return token{}, l.errorf(l.offset, "%s", unclosed)
}

// number checks a literal that starts with 0. The broker takes decimal numbers
// of any size, but hexadecimal and octal ones only up to 63 bits.
func (l *lexer) number(digits string) (token, error) {
	isHex := strings.ContainsAny(digits, "xX")
	isOctal := !isHex && digits[0] == '0' && !strings.ContainsAny(digits, ".eE")
	after := l.text[l.offset+len(digits):]
	if isOctal && (strings.HasPrefix(after, "8") || strings.HasPrefix(after, "9")) {
		return token{}, l.errorf(l.offset, "a number that starts with 0 is octal, and has no 8 or 9. Remove the zero, or put single quotes around text.")
	}
	if isHex || isOctal {
		if _, err := strconv.ParseInt(digits, 0, 64); err != nil {
			return token{}, l.errorf(l.offset, "this number is too large for a long. If it is text, put single quotes around it.")
		}
	}
	return l.take(numberToken, digits, len(digits)), nil
}

// strayCharacter gives the cause and remedy for text that starts no token.
func strayCharacter(rest string) string {
	r, _ := utf8.DecodeRuneInString(rest)
	switch {
	case strings.HasPrefix(rest, "!="):
		return "!= is not an operator. Write <> instead."
	case r == '!':
		return "! is not an operator. Write NOT (...) instead."
	case r == '&':
		return "& and && are not operators. Write AND instead."
	case r == '|':
		return "| and || are not operators. Write OR instead."
	case r == '[' || r == ']':
		return "square brackets have no meaning. Write a list as IN ('a', 'b')."
	case strings.ContainsRune("‘’‚“”„«»`´", r):
		return string(r) + ` is not a straight quote. Put ' around text, and " around a name.`
	case r == ':':
		return `a colon only ends a prefix such as ` + convertPrefix + `, which comes first and in lower case. Put double quotes around a name that has one, and single quotes around text.`
	case !unicode.IsGraphic(r) || unicode.IsSpace(r):
		return "the invisible character " + strconv.QuoteRuneToASCII(r) + " is not white space to the broker. Remove it, or type a space."
	}
	return strconv.QuoteRune(r) + " can only be used inside quotes. Put double quotes around a name that has it, and single quotes around text."
}
