package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"
)

// certificate makes one for 127.0.0.1 that is its own authority, and fit for both ends of a connection.
func certificate(t *testing.T) (certFile, keyFile string, both *tls.Config) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	der, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	certPEM, roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	certFile, keyFile = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	check(t, errors.Join(certErr, keyErr, os.WriteFile(certFile, certPEM, 0o600), os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600)))
	return certFile, keyFile, &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}, RootCAs: roots, ClientCAs: roots, ClientAuth: tls.RequireAndVerifyClientCert,
	}
}

// behindTLS returns the URL with TLS in front of its host.
func behindTLS(t *testing.T, url string, settings *tls.Config) string {
	scheme, rest, _ := strings.Cut(url, "://")
	host, _, _ := strings.Cut(rest, "/")
	listener, err := tls.Listen("tcp", "127.0.0.1:0", settings)
	check(t, err)
	t.Cleanup(func() { check(t, listener.Close()) })
	go func() {
		for outer, err := listener.Accept(); err == nil; outer, err = listener.Accept() {
			if inner, err := net.Dial("tcp", host); err == nil {
				hangUp := sync.OnceFunc(func() { _, _ = outer.Close(), inner.Close() })
				go func() { _, _ = io.Copy(inner, outer); hangUp() }()
				go func() { _, _ = io.Copy(outer, inner); hangUp() }()
			}
		}
	}()
	return scheme + "s://" + strings.Replace(rest, host, listener.Addr().String(), 1)
}

func TestABrokerIsReachedOverTLSWithItsOwnAuthorityAndAClientCertificate(t *testing.T) {
	anyVersion(t)
	cert, key, settings := certificate(t)
	queue, url, amqp := newQueue(t, texts(long("end"))...), behindTLS(t, artemis.URL, settings), fmt.Sprintf("amqp: %q", behindTLS(t, artemis.AMQPURL, settings))
	c := startFletch(t, oneEnvironment(
		brokerAt(open, url, amqp, fmt.Sprintf("tls: {caFile: %q, certFile: %[1]q, keyFile: %q}", cert, key)),
		brokerAt("anonymous", url, fmt.Sprintf("tls: {caFile: %q}", cert)))).admin(t)

	c.awaitState("ACTIVE")
	c.bodies(queue).want(`[%s]`, long("end"))
	eventually(t, "the other is told what it lacks", func() bool {
		return strings.Contains(c.on("anonymous").ofBroker("problem { message }").String(), "tls.certFile")
	})
}

func TestTheListenerServesTLSAndWarnsOfPlainHTTPBeyondLoopback(t *testing.T) {
	anyVersion(t)
	cert, key, settings := certificate(t)
	f := startFletch(t, fmt.Sprintf("tls: {certFile: %q, keyFile: %q}", cert, key))
	dialer := websocket.Dialer{TLSClientConfig: settings, Subprotocols: []string{"graphql-transport-ws"}}
	conn, response, err := dialer.DialContext(t.Context(), "wss"+strings.TrimPrefix(f.url, "https")+"/graphql", http.Header{"Authorization": {"Bearer " + f.adminSecret}})
	check(t, err)
	var answer struct{ Type string }
	if check(t, errors.Join(conn.WriteJSON(vars{"type": "connection_init"}), conn.ReadJSON(&answer), response.Body.Close(), conn.Close())); answer.Type != "connection_ack" {
		t.Errorf("got %+v", answer)
	}

	const warning = "plain HTTP beyond loopback"
	exposed := startFletch(t, "")
	if check(t, exposed.stop()); strings.Contains(exposed.stderr.String(), warning) {
		t.Error("it warns on loopback")
	}
	check(t, exposed.start(nil, "--listen", ":0"))
	wantContains(t, exposed.stderr.String(), warning)
}

func TestCORSAndWebSocketsShareOneListOfOrigins(t *testing.T) {
	anyVersion(t)
	c := startFletch(t, "cors: {allowedOrigins: ['https://Dashboard.example.com']}").admin(t)
	for origin, allowed := range map[string]bool{"https://dashboard.example.com": true, "http://dashboard.example.com": false, "https://dashboard.example.com.evil.example": false, "null": false} {
		preflight := c.http(http.MethodOptions, "/graphql", "", "Origin", origin, "Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization,content-type")
		answer := c.http(http.MethodPost, "/graphql", requestBody("{ __typename }", nil), "Origin", origin)
		conn, response, err := websocket.DefaultDialer.DialContext(t.Context(), "ws"+strings.TrimPrefix(c.server.url, "http")+"/graphql", http.Header{"Origin": {origin}})
		if check(t, response.Body.Close()); err == nil {
			check(t, conn.Close())
		}
		const header = "Access-Control-Allow-Origin"
		if (preflight.header.Get(header) == origin) != allowed || (answer.header.Get(header) == origin) != allowed || (err == nil) != allowed {
			t.Errorf("%s gets %v, then %v, and a socket %v", origin, preflight.header, answer.header, err)
		}
	}
}
