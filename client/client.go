// Package client is a typed client of fletch's API. Its operations are generated
// from operations.graphql, and take a *Client. It knows nothing of the server but the schema.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/Khan/genqlient/graphql"
)

const (
	jsonType = "application/json"
	// answerWait leaves time for several calls to a broker, each of which may take over a minute.
	answerWait = 10 * time.Minute
)

// Client sends requests to one server. It is safe for concurrent use.
type Client struct {
	base  *url.URL
	token string
	http  *http.Client
}

// New returns a client of the server at a URL, which may end in /graphql. Nil authorities are the system's.
func New(address, token string, authorities *x509.CertPool) (*Client, error) {
	base, err := url.Parse(strings.TrimSpace(address))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("the server's URL is not of the form http://HOST:PORT or https://HOST")
	}
	base = &url.URL{Scheme: base.Scheme, Host: base.Host, Path: strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/graphql")}

	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: authorities}
	transport.ResponseHeaderTimeout = answerWait
	// A redirect would turn a POST into a GET, or take the token elsewhere.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{base: base, token: token, http: &http.Client{Transport: transport, CheckRedirect: stay}}, nil
}

// URL is the server's, without any user, query or fragment.
func (c *Client) URL() string { return c.base.String() }

// MakeRequest sends one query or mutation, once. Whatever data came with an error is in the response.
func (c *Client) MakeRequest(ctx context.Context, operation *graphql.Request, into *graphql.Response) error {
	body, err := c.post(ctx, operation, jsonType)
	if err != nil {
		return err
	}
	defer body.Close() //nolint:errcheck // only read from
	text, err := io.ReadAll(body)
	if err != nil {
		return c.lost(true, err)
	}
	return decode(text, into)
}

func decode(text []byte, into *graphql.Response) error {
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("read the server's answer: %w", err)
	}
	return joined(into.Errors)
}

func (c *Client) post(ctx context.Context, operation *graphql.Request, accept string) (io.ReadCloser, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(operation); err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base.JoinPath("graphql").String(), &body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", jsonType)
	return c.send(request, accept)
}

// send returns the body of a successful response that has the accepted type.
func (c *Client) send(request *http.Request, accept string) (io.ReadCloser, error) {
	request.Header.Set("Accept", accept)
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	var sent atomic.Bool
	trace := &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }}
	response, err := c.http.Do(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	if err != nil {
		return nil, c.lost(sent.Load(), errors.Unwrap(err))
	}
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if response.StatusCode == http.StatusOK && mediaType == accept {
		return response.Body, nil
	}
	defer response.Body.Close() //nolint:errcheck // only read from
	return nil, c.refusal(response)
}
