package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// No error in this file quotes an address, since one may hold a password.

// CheckListen refuses an address that is not host:port. The host may be empty,
// for every interface, and the port 0, for any free one.
func CheckListen(addr string) error {
	host, port, err := net.SplitHostPort(addr)
	if err != nil || strings.ContainsAny(host, "/@* \t") || strings.HasPrefix(port, "/") {
		return errors.New("expected host:port, such as 127.0.0.1:8080, or :8080 for every interface")
	}
	return checkPort(port)
}

func checkPort(port string) error {
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return errors.New("the port must be a number up to 65535")
	}
	return nil
}

var messagingSchemes = []string{"tcp", "ssl", "amqp", "amqps", "stomp", "mqtt"}

// jolokiaURL completes what was typed to a whole endpoint. The credentials are
// what to set in place of a user and password inside the URL.
func jolokiaURL(text, credentials string) (string, error) {
	const example = "http://localhost:8161" + defaultPath
	scheme, _, hasScheme := strings.Cut(strings.ToLower(strings.TrimSpace(text)), "://")
	switch {
	case strings.TrimSpace(text) == "":
		return "", errors.New("the broker's Jolokia address is needed, such as " + example)
	case strings.Contains(text, "@"):
		return "", fmt.Errorf("the URL holds credentials, which would end up in logs; remove them and set %s", credentials)
	case hasScheme && slices.Contains(messagingSchemes, scheme):
		return "", fmt.Errorf("%s:// is a messaging address; give the Jolokia address of the broker's web console, such as %s", scheme, example)
	}
	u, err := parseHTTP(text, example)
	if err != nil {
		return "", err
	}
	if u.Path == "" || u.Path == "/console" {
		u.Path = defaultPath
	}
	return u.String(), nil
}

// amqpURL completes what was typed to a scheme, a host and a port.
func amqpURL(text, credentials string) (string, error) {
	const example = "amqp://localhost:61616"
	if text = strings.TrimSpace(text); text == "" {
		return "", nil
	} else if strings.Contains(text, "@") {
		return "", fmt.Errorf("the URL holds credentials, which would end up in logs; remove them and set %s", credentials)
	} else if !strings.Contains(text, "://") {
		text = "amqp://" + text
	}
	u, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || u.Hostname() == "" || strings.HasSuffix(u.Host, ":") || u.Path != "" || strings.ContainsAny(text, "?# ") ||
		!slices.Contains([]string{"amqp", "amqps", "tcp"}, u.Scheme) {
		return "", errors.New("expected the host and port of an acceptor that speaks AMQP, such as " + example + ", or amqps:// for TLS")
	}
	scheme, port := "amqp", cmp.Or(u.Port(), "5672")
	if u.Scheme == "amqps" {
		scheme, port = u.Scheme, cmp.Or(u.Port(), "5671")
	}
	return scheme + "://" + net.JoinHostPort(u.Hostname(), port), checkPort(port)
}

func originURL(text string) (string, error) {
	if text == "" {
		return defaultOrigin, nil
	}
	u, err := parseHTTP(text, defaultOrigin)
	if err != nil {
		return "", err
	}
	if u.Path != "" || u.User != nil || strings.Contains(u.Host, "*") {
		return "", errors.New("an origin is one scheme, host and optional port, such as " + defaultOrigin + "; remove the rest")
	}
	return u.String(), nil
}

// parseHTTP reads an http or https URL, where http:// may be left out, and
// drops trailing slashes.
func parseHTTP(text, example string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	if strings.ContainsAny(text, "?#") {
		return nil, errors.New("the URL has a ? or # part; remove it, as in " + example)
	}
	u, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" ||
		strings.HasSuffix(u.Host, ":") || strings.Contains(u.Path, "//") || strings.Contains(text, " ") {
		return nil, errors.New("expected one http or https URL, such as " + example)
	}
	if u.Port() != "" {
		return u, checkPort(u.Port())
	}
	return u, nil
}
