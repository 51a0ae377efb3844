package server

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"strings"
	"sync"
	"time"
)

//go:embed graphiql
var graphiQLFiles embed.FS

// graphiQLPolicy lets the page reach its own origin and no other. GraphiQL
// writes style elements, and has its fonts and some images as data.
const graphiQLPolicy = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; " +
	"img-src 'self' data:; font-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// assetTypes stands in for package mime, whose answers depend on the machine.
var assetTypes = map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

// acceptsGzip matches an Accept-Encoding that names gzip, unless with a weight of 0.
var acceptsGzip = regexp.MustCompile(`(?i)\bgzip\s*(,|$|;\s*q=(1|0\.0*[1-9]))`)

// asset is one of GraphiQL's files, ready to send.
type asset struct {
	plain, gzipped []byte
	digest         string
}

// assets holds an *asset for each file that has been asked for, by its name.
var assets sync.Map

// serveGraphiQL serves the page at the root, and its files under /graphiql/.
// They hold no secret, and need no token.
func serveGraphiQL(w http.ResponseWriter, r *http.Request) {
	name := cmp.Or(strings.TrimPrefix(r.URL.Path, "/"), "graphiql/index.html")
	file, err := loadAsset(name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Type", cmp.Or(assetTypes[path.Ext(name)], "text/plain")+"; charset=utf-8")
	header.Set("Content-Security-Policy", graphiQLPolicy)
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Frame-Options", "DENY")
	// The names carry no version, so a browser must check its copy each time.
	header.Set("Cache-Control", "no-cache")
	header.Set("Vary", "Accept-Encoding")
	// The tag is weak, since both encodings share it.
	header.Set("ETag", `W/"`+file.digest+`"`)

	content := file.plain
	if acceptsGzip.MatchString(r.Header.Get("Accept-Encoding")) {
		header.Set("Content-Encoding", "gzip")
		content = file.gzipped
	}
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

func loadAsset(name string) (*asset, error) {
	if loaded, ok := assets.Load(name); ok {
		return loaded.(*asset), nil
	}
	plain, err := graphiQLFiles.ReadFile(name)
	if err != nil {
		return nil, err
	}
	var gzipped bytes.Buffer
	writer := gzip.NewWriter(&gzipped)
	_, _ = writer.Write(plain) // a buffer does not fail
	_ = writer.Close()
	file := &asset{plain: plain, gzipped: gzipped.Bytes(), digest: fmt.Sprintf("%.16x", sha256.Sum256(plain))}
	assets.Store(name, file)
	return file, nil
}
