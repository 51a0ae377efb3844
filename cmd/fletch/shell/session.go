package shell

import (
	"cmp"
	"crypto/x509"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"fletch/client"
)

const (
	defaultURL = "http://127.0.0.1:8080"
	// largestText bounds a token, a list of authorities and a GraphQL document.
	largestText = 16 << 20
)

// serverFlags is what every command takes.
type serverFlags struct {
	URL       string `group:"Server:" placeholder:"URL" help:"The server (default: $$FLETCH_URL, or http://127.0.0.1:8080)."`
	TokenFile string `group:"Server:" placeholder:"FILE" predictor:"file" help:"A file that holds the token (default: the token in $$FLETCH_TOKEN)."`
	CAFile    string `group:"Server:" name:"ca-file" placeholder:"FILE" predictor:"file" help:"The PEM authorities to trust for https (default: the system's)."`
	JSON      bool   `name:"json" help:"Print the API's own rows, as JSON."`
}

// session is one command's way to the server and to its user.
type session struct {
	serverFlags
	api *client.Client
	// stderr leads above the progress bar while there is one.
	stderr io.Writer
	// keyboard is nil where there is nobody to ask.
	keyboard *os.File
	// apiWords is set for one who has written GraphQL, and is not to be told of flags.
	apiWords bool
	// told holds the notices that have been printed.
	told map[string]bool
}

// ProvideSession is how kong gets the argument of a command's Run. It sends nothing.
func (f serverFlags) ProvideSession() (*session, error) {
	token, err := f.token()
	if err != nil {
		return nil, err
	}
	authorities, err := f.authorities()
	if err != nil {
		return nil, err
	}
	api, err := client.New(cmp.Or(f.URL, os.Getenv("FLETCH_URL"), defaultURL), token, authorities)
	if err != nil {
		return nil, exitf(wrongUsage, "Check --url or FLETCH_URL: %v.", err)
	}
	if f.URL != "" {
		f.URL = api.URL() // a link may have a token in it
	}
	return &session{serverFlags: f, api: api, stderr: os.Stderr, keyboard: keyboard(), told: map[string]bool{}}, nil
}

func (f serverFlags) token() (token string, err error) {
	token, source := os.Getenv("FLETCH_TOKEN"), "FLETCH_TOKEN"
	if f.TokenFile != "" {
		source = f.TokenFile
		if token, err = readText(f.TokenFile); err != nil {
			return "", err
		}
	}
	token = strings.TrimSpace(strings.TrimPrefix(token, "\ufeff"))
	if strings.ContainsFunc(token, unicode.IsSpace) || strings.ContainsFunc(token, unicode.IsControl) || token == "" && f.TokenFile != "" {
		return "", exitf(wrongUsage, "%s must hold the token alone, as one word.", source)
	}
	return token, nil
}

func (f serverFlags) authorities() (*x509.CertPool, error) {
	if f.CAFile == "" {
		return nil, nil
	}
	text, err := readText(f.CAFile)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM([]byte(text)) {
		return nil, exitf(wrongUsage, "%s holds no PEM certificate, which starts with BEGIN CERTIFICATE.", f.CAFile)
	}
	return pool, nil
}

// open takes - for the standard input.
func open(name string) (*os.File, error) {
	if name == "-" {
		return os.Stdin, nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, exitf(wrongUsage, "%v", err)
	}
	if kind, err := file.Stat(); err == nil && kind.IsDir() {
		_ = file.Close()
		return nil, exitf(wrongUsage, "%s is a folder. Name a file.", name)
	}
	return file, nil
}

func readText(name string) (string, error) {
	file, err := open(name)
	if err != nil {
		return "", err
	}
	defer file.Close() //nolint:errcheck // only read from
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, textunicode.BOMOverride(transform.Nop)), largestText+1))
	switch {
	case err != nil:
		return "", exitf(wrongUsage, "%v", err)
	case len(text) > largestText:
		return "", exitf(wrongUsage, "%s is over %d MiB, so it cannot be the right file.", name, largestText>>20)
	}
	return string(text), nil
}

// commandLine writes a command for the user to run next, against the same server.
func (s *session) commandLine(words ...string) string {
	for _, flag := range [][]string{{"--url", s.URL}, {"--token-file", s.TokenFile}, {"--ca-file", s.CAFile}} {
		if flag[1] != "" {
			words = append(words, flag...)
		}
	}
	line := "fletch"
	for _, word := range words {
		line += " " + quote(word)
	}
	return line
}

// bareWord is one that no shell gives a meaning to.
var bareWord = regexp.MustCompile(`^[\pL\pN_./:@+-]+$`)

func quote(word string) string {
	if bareWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
