package faultproxy

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

type reply struct {
	status int
	header http.Header
	body   []byte
}

func newReply(status int, contentType string, body []byte) reply {
	return reply{status: status, header: http.Header{"Content-Type": {contentType}}, body: body}
}

func (r reply) write(w http.ResponseWriter) {
	r.writeFirst(w, len(r.body))
}

// writeHalf sends less than it announces, so the server closes the connection.
func (r reply) writeHalf(w http.ResponseWriter) {
	r.writeFirst(w, len(r.body)/2)
}

func (r reply) writeFirst(w http.ResponseWriter, n int) {
	maps.Copy(w.Header(), r.header)
	w.Header().Set("Content-Length", strconv.Itoa(len(r.body)))
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body[:n]) // fails only if the caller has gone
}

func badGateway(err error) reply {
	return newReply(http.StatusBadGateway, "text/plain; charset=utf-8", []byte(err.Error()))
}

func loginPage() reply {
	return newReply(http.StatusOK, "text/html; charset=utf-8", []byte(`<!DOCTYPE html>
<html>
<head><title>Sign in</title></head>
<body>
<form method="post" action="/login">
<input name="username"> <input name="password" type="password"> <button>Sign in</button>
</form>
</body>
</html>
`))
}

// What Jolokia answers for Busy and for Vanished.
const (
	busy = `{"status":500,` +
		`"error_type":"org.apache.activemq.artemis.api.core.ActiveMQTimeoutException",` +
		`"error":"org.apache.activemq.artemis.api.core.ActiveMQTimeoutException : ` +
		`AMQ229245: Management controller is busy with another task. Please try again"}`
	vanished = `{"status":400,"error_type":"java.lang.IllegalArgumentException",` +
		`"error":"java.lang.IllegalArgumentException : No matching attributes [ID] found on MBeans [gone]"}`
)

// failing gives the same failure to a request, or to each of a batch.
func failing(request []byte, failure string) reply {
	body := []byte(failure)
	var batch []json.RawMessage
	if json.Unmarshal(request, &batch) == nil {
		body = []byte("[" + strings.Join(slices.Repeat([]string{failure}, len(batch)), ",") + "]")
	}
	return newReply(http.StatusOK, "application/json; charset=utf-8", body)
}
