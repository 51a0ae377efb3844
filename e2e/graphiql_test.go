package e2e

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"fletch/graph"
)

var (
	graphiQLSource = os.DirFS("../server/graphiql")

	// namesFile finds the files that each kind of file names.
	namesFile = map[string]*regexp.Regexp{
		".html": regexp.MustCompile(`(?:src|href)="([^"]+)"`),
		".css":  regexp.MustCompile(`(?:url\(|@import\s+)["']?([^"')]+)`),
		".js":   regexp.MustCompile(`"([^"\s]+\.(?:js|graphql))"`),
	}
	otherOrigin = regexp.MustCompile(`(?:\w:|["'(])//\w`)
)

// pageFiles loads the page with no token, and all that it names, by their paths.
// Third-party scripts are not searched: the Content-Security-Policy binds them.
func pageFiles(t *testing.T) map[string]reply {
	t.Helper()
	files := map[string]reply{}
	var load func(file, kind string)
	load = func(file, kind string) {
		answer := client{t: t, server: shared}.http(http.MethodGet, file, "")
		if answer.status != http.StatusOK {
			t.Fatalf("%s gives %d", file, answer.status)
		}
		files[file] = answer
		if namesFile[kind] == nil || kind == ".js" && isThirdParty(file) {
			return
		}
		for _, match := range namesFile[kind].FindAllStringSubmatch(string(answer.body), -1) {
			switch name := match[1]; {
			case strings.HasPrefix(name, "data:"):
			case strings.HasPrefix(name, "/") || strings.Contains(name, ":"):
				t.Errorf("%s names %s, which is not relative", file, name)
			default:
				load(path.Join(path.Dir(file), name), path.Ext(name))
			}
		}
	}
	load("/", ".html")
	return files
}

func isThirdParty(file string) bool { return strings.Contains(file, "/third_party/") }

func graphiQLSources(t *testing.T, pattern string) map[string][]byte {
	t.Helper()
	names, err := fs.Glob(graphiQLSource, pattern)
	check(t, err)
	if len(names) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	files := map[string][]byte{}
	for _, name := range names {
		files[name], err = fs.ReadFile(graphiQLSource, name)
		check(t, err)
	}
	return files
}

func TestGraphiQLNeedsNoTokenAndNoOtherOrigin(t *testing.T) {
	anyVersion(t)
	types := map[string]string{"": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml", ".graphql": "text/plain"}
	files := pageFiles(t)
	for file, answer := range files {
		wantContains(t, answer.header.Get("Content-Type"), types[path.Ext(file)])
		wantContains(t, answer.header.Get("X-Content-Type-Options"), "nosniff")
		// An SVG names its XML namespace, which is never fetched.
		if !isThirdParty(file) && path.Ext(file) != ".svg" && otherOrigin.Match(answer.body) {
			t.Errorf("%s names another origin", file)
		}
	}

	page := files["/"].header
	wantContains(t, page.Get("Referrer-Policy"), "no-referrer")
	policy := page.Get("Content-Security-Policy")
	wantContains(t, policy, "default-src 'none';", "script-src 'self';", "connect-src 'self';", "frame-ancestors 'none'")
	for directive := range strings.SplitSeq(policy, ";") {
		for _, source := range strings.Fields(directive)[1:] {
			if source != "data:" && !strings.HasPrefix(source, "'") {
				t.Errorf("the policy allows %s", source)
			}
		}
	}
}

func TestGraphiQLIsCompressedAndNotSentTwice(t *testing.T) {
	anyVersion(t)
	get := func(headers ...string) reply {
		return client{t: t, server: shared}.http(http.MethodGet, "/graphiql/page.js", "", headers...)
	}
	plain := get("Accept-Encoding", "gzip;q=0, identity")
	wantContains(t, string(plain.body), "createFetcher")

	compressed := get("Accept-Encoding", "gzip, br")
	wantContains(t, compressed.header.Get("Content-Encoding"), "gzip")
	reader, err := gzip.NewReader(bytes.NewReader(compressed.body))
	check(t, err)
	unpacked, err := io.ReadAll(reader)
	check(t, err)
	if !bytes.Equal(unpacked, plain.body) {
		t.Error("the compressed file differs from the plain one")
	}

	for tag, want := range map[string]int{plain.header.Get("ETag"): http.StatusNotModified, `W/"older"`: http.StatusOK} {
		if got := get("If-None-Match", tag).status; got != want {
			t.Errorf("the tag %s gives %d, want %d", tag, got, want)
		}
	}
}

func TestGraphiQLAnswersForItsOwnFilesOnly(t *testing.T) {
	anyVersion(t)
	for _, file := range []string{"/nothing", "/graphiql/", "/graphiql/examples", "/graphiql/nothing.js"} {
		if got := admin(t).http(http.MethodGet, file, "").status; got != http.StatusNotFound {
			t.Errorf("%s gives %d, want 404", file, got)
		}
	}
}

func TestThirdPartyFilesAreServedAsPublished(t *testing.T) {
	anyVersion(t)
	sums, err := fs.ReadFile(graphiQLSource, "third_party/SHA256SUMS")
	check(t, err)
	files := graphiQLSources(t, "third_party/*/*")
	for name := range files {
		served := admin(t).http(http.MethodGet, "/graphiql/"+name, "").body
		wantContains(t, string(sums), fmt.Sprintf("%x  %s", sha256.Sum256(served), strings.TrimPrefix(name, "third_party/")))
	}
	if listed := bytes.Count(sums, []byte("\n")); listed != len(files) {
		t.Errorf("there are %d sums for %d files", listed, len(files))
	}
}

func TestEveryExampleIsValidHarmlessAndOnThePage(t *testing.T) {
	anyVersion(t)
	onPage := pageFiles(t)
	documents := graphiQLSources(t, "examples/*")
	documents["discovery.graphql"] = onPage["/graphiql/discovery.graphql"].body
	for name, text := range documents {
		if _, ok := onPage["/graphiql/"+name]; !ok {
			t.Errorf("the page does not load %s", name)
		}
		document, faults := gqlparser.LoadQueryWithRules(graph.Schema(), string(text), nil)
		if faults != nil {
			t.Errorf("%s: %v", name, faults)
			continue
		}
		for _, operation := range document.Operations {
			if operation.Operation == ast.Mutation && !onlyDryRuns(operation) {
				t.Errorf("%s is not a dry run", name)
			}
		}
	}
}

func onlyDryRuns(operation *ast.OperationDefinition) bool {
	for _, selection := range operation.SelectionSet {
		if field, ok := selection.(*ast.Field); !ok || field.ArgumentMap(nil)["dryRun"] != true {
			return false
		}
	}
	return true
}
