package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// exported is a whole export.
type exported struct {
	text                    string
	first, messages, ending value
}

func (c client) exportPath(queue string, parameters ...string) string {
	query := url.Values{"broker": {c.broker}, "queue": {queue}}
	for i := 0; i < len(parameters); i += 2 {
		query.Set(parameters[i], parameters[i+1])
	}
	return "/export?" + query.Encode()
}

// export takes further parameters as pairs.
func (c client) export(queue string, parameters ...string) exported {
	c.t.Helper()
	return c.exportAt(c.exportPath(queue, parameters...))
}

func binExportPath(bin string) string { return "/export?bin=" + url.QueryEscape(bin) }

func (c client) exportAt(path string) exported {
	c.t.Helper()
	answer := c.http(http.MethodGet, path, "")
	if answer.status != http.StatusOK {
		c.t.Fatalf("the export gave %d: %s", answer.status, answer.body)
	}
	return parseExport(c.t, answer.body)
}

func parseExport(t *testing.T, text []byte) exported {
	t.Helper()
	lines := []any{}
	for line := range bytes.Lines(text) {
		lines = append(lines, parse(t, line).raw)
	}
	last := len(lines) - 1
	e := exported{string(text), value{t, lines[0]}.at("export"), value{t, lines[1:last]}, value{t, lines[last]}.at("end")}
	e.ending.at("count").want("%s", last-1)
	return e
}

func (e exported) wantComplete() exported {
	e.ending.t.Helper()
	if !e.ending.at("complete").is("true") {
		e.ending.t.Errorf("the export ends with %s", e.ending)
	}
	return e
}

func (e exported) wantIncomplete(codes ...string) exported {
	e.ending.t.Helper()
	e.ending.at("complete").want("false")
	e.ending.at("reasons.*.code").want("%s", codes)
	return e
}

func (c client) wantExportRefused(path string, status int, code string, mentions ...string) {
	c.t.Helper()
	answer := c.http(http.MethodGet, path, "")
	if parse(c.t, answer.body).wantError(code, mentions...); answer.status != status {
		c.t.Errorf("%s has the status %d, want %d", path, answer.status, status)
	}
}

// beginExport reads up to the first message, and no more until finish is called.
func (c client) beginExport(queue string) (finish func() exported) {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodGet, c.server.url+c.exportPath(queue), nil)
	check(c.t, err)
	request.Header.Set("Authorization", "Bearer "+c.secret)
	response, err := http.DefaultClient.Do(request)
	check(c.t, err)
	c.t.Cleanup(func() { _ = response.Body.Close() })
	body := bufio.NewReader(response.Body)
	_, err = body.Peek(1000)
	check(c.t, err)
	return func() exported {
		c.t.Helper()
		var text bytes.Buffer
		_, err := text.ReadFrom(body)
		check(c.t, err)
		return parseExport(c.t, text.Bytes())
	}
}

func (c client) importLines(queue, lines string, more ...vars) value {
	c.t.Helper()
	return c.mutate("messagesImport", merged(c.named(queue), vars{"lines": lines}, merged(more...)), "imported { value exact }")
}

func (v value) wantImported(n int) value {
	v.t.Helper()
	v.succeeded().at("imported").want(`{"value": %s, "exact": true}`, n)
	return v
}

func keyed(key string) vars { return vars{"idempotencyKey": key} }

func textLine(text string, more ...vars) string {
	return asJSON(merged(vars{"body": vars{"type": "TEXT", "text": text}}, merged(more...))) + "\n"
}

func textLines(texts ...string) (lines string) {
	for _, text := range texts {
		lines += textLine(text)
	}
	return lines
}

// countingLines has n messages with no ids, whose texts count from 0.
func countingLines(n int) string {
	var lines strings.Builder
	for i := range n {
		lines.WriteString(textLine(fmt.Sprint(i)))
	}
	return lines.String()
}

func withOrigin(address, queue string) vars {
	return vars{"origin": vars{"address": address, "queue": queue, "messageId": "7"}}
}
