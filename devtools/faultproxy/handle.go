package faultproxy

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
)

func (p *Proxy) handle(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		reset(r)
		return
	}
	key := string(body)
	injected := p.arrive(key)
	defer p.leave(key)

	switch injected.fault {
	case ResetBefore:
		reset(r)
	case ResetAfter:
		p.forward(r, body)
		reset(r)
	case Hang:
		if p.outwaits(r, key, injected) {
			p.forward(r, body).write(w)
		}
	case HangAfter:
		if answer := p.forward(r, body); p.outwaits(r, key, injected) {
			answer.write(w)
		}
	case HalfReply:
		p.forward(r, body).writeHalf(w)
	case Padded:
		answer := p.forward(r, body)
		answer.body = append(answer.body, bytes.Repeat([]byte(" "), 1<<20)...)
		answer.header.Del("Content-Length")
		answer.write(w)
	case HTML:
		loginPage().write(w)
	case Busy:
		failing(body, busy).write(w)
	case Vanished:
		failing(body, vanished).write(w)
	default:
		p.forward(r, body).write(w)
	}
}

// outwaits waits for the fault to be removed, and reports whether the
// request's caller stayed that long.
func (p *Proxy) outwaits(r *http.Request, body string, i injection) bool {
	p.countHeld(body, 1)
	defer p.countHeld(body, -1)
	select {
	case <-i.removed:
	case <-r.Context().Done():
	}
	return r.Context().Err() == nil
}

// forward returns the target's whole reply, or status 502 if it gives none.
func (p *Proxy) forward(r *http.Request, body []byte) reply {
	out := r.Clone(r.Context())
	out.URL.Scheme, out.URL.Host, out.Host = p.target.Scheme, p.target.Host, p.target.Host
	out.RequestURI, out.TransferEncoding = "", nil
	out.Body, out.ContentLength = http.NoBody, int64(len(body))
	if len(body) > 0 {
		out.Body = io.NopCloser(bytes.NewReader(body))
	}
	resp, err := p.transport.RoundTrip(out)
	if err != nil {
		return badGateway(err)
	}
	answer, err := io.ReadAll(resp.Body)
	if err := errors.Join(err, resp.Body.Close()); err != nil {
		return badGateway(err)
	}
	resp.Header.Del("Connection") // it is about the connection to the target
	return reply{status: resp.StatusCode, header: resp.Header, body: answer}
}

// reset ends the request's connection with a TCP reset. Its steps fail only if
// the caller has already gone.
func reset(r *http.Request) {
	conn := r.Context().Value(connKey{})
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	tcp := conn.(*net.TCPConn)
	_ = tcp.SetLinger(0)
	_ = tcp.Close()
}
