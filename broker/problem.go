package broker

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"fletch/report"
)

// State is how a broker stands, as fletch sees it.
type State string

// The states of a broker. Only an Active one can be used.
const (
	Active        State = "ACTIVE"
	Backup        State = "BACKUP"
	Starting      State = "STARTING"
	Unreachable   State = "UNREACHABLE"
	Misconfigured State = "MISCONFIGURED"
)

// problem is an error that is about the broker as a whole, not about one call.
type problem struct {
	state State
	err   *report.Error
}

func (p *problem) Error() string { return p.err.Message }
func (p *problem) Unwrap() error { return p.err }

// StateOf returns the state that an error from Probe or Inventory stands for.
func StateOf(err error) State {
	if p, ok := errors.AsType[*problem](err); ok {
		return p.state
	}
	return Unreachable
}

func (c *client) problemf(state State, code report.Code, format string, args ...any) *problem {
	return &problem{state, report.Errorf(code, "Broker %q %s", c.Name, fmt.Sprintf(format, args...))}
}

// networkProblem explains a request that got no whole HTTP response.
func (c *client) networkProblem(err error, connected bool) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if cause := tlsTrouble(err); cause != "" {
		return c.problemf(Misconfigured, report.BrokerUnreachable, "cannot be reached over TLS at %s: %s", c.node().url, cause)
	}
	var timeout net.Error
	timedOut := errors.Is(err, context.DeadlineExceeded) || errors.As(err, &timeout) && timeout.Timeout()
	_, unknownHost := errors.AsType[*net.DNSError](err)
	switch {
	case unknownHost:
		return c.problemf(Unreachable, report.BrokerUnreachable, "cannot be reached: the host name in %s does not resolve. Check its spelling, and this machine's DNS.", c.node().url)
	case !connected && timedOut:
		return c.problemf(Unreachable, report.BrokerUnreachable, "cannot be reached: connecting to %s timed out. Check the host, the port, any firewall between, and whether it is http or https.", c.node().url)
	case !connected:
		return c.problemf(Unreachable, report.BrokerUnreachable,
			"cannot be reached: nothing is listening at %s (%v). Start the broker, or correct the host and port. Its console listens on 8161, and only on localhost unless bootstrap.xml says otherwise.", c.node().url, err)
	case timedOut:
		return c.problemf(Unreachable, report.NoAnswer,
			"did not answer within %s. It may be overloaded or paused: look at its log. If it never has, check that %s is its console's port and not its messaging port.", c.access().Timeout, c.node().url)
	default:
		return c.problemf(Unreachable, report.NoAnswer,
			"closed the connection before it had answered. If that lasts, check that %s is its console's port and not its messaging port, and whether it needs https.", c.node().url)
	}
}

// tlsTrouble gives the cause and remedy of a TLS failure, or "" for another kind.
func tlsTrouble(err error) string {
	var (
		authority x509.UnknownAuthorityError
		host      x509.HostnameError
		invalid   *tls.CertificateVerificationError
		record    tls.RecordHeaderError
	)
	switch {
	case errors.As(err, &authority):
		return "its certificate is signed by an authority that fletch does not trust. Set the broker's tls.caFile to that authority's certificate."
	case errors.As(err, &host):
		return fmt.Sprintf("its certificate is not for this host (%v). Use a name from the certificate in the URL.", host)
	case errors.As(err, &invalid):
		return fmt.Sprintf("its certificate is not valid (%v). Renew it, or check this machine's clock.", invalid.Err)
	case errors.Is(err, http.ErrSchemeMismatch), errors.As(err, &record):
		return "that port does not speak TLS. Write http:// in the URL, or use the port that does."
	case strings.Contains(err.Error(), "tls: "):
		return fmt.Sprintf("the handshake failed (%v). If it asks for a client certificate, set the broker's tls.certFile and tls.keyFile.", err)
	}
	return ""
}

// turnedAway explains a response which proves that Jolokia ran nothing. For any
// other it returns nil.
func (c *client) turnedAway(as *access, status int) error {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return as.consoleLogin.refused(c.badLogin(as))
	case status == http.StatusTooManyRequests:
		return as.consoleLogin.refused(c.problemf(Misconfigured, report.BrokerRefused,
			"has locked out the user %q after too many wrong passwords. Correct the password in whatever sends them.", as.Username))
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		return c.problemf(Misconfigured, report.BrokerUnreachable, "has nothing at the path of %s (HTTP %d). %s", c.node().url, status, c.pathAdvice())
	case status >= 300 && status < 400:
		return c.loginPage("redirects")
	}
	return nil
}

func (c *client) badLogin(as *access) *problem {
	if as.Username == "" {
		return c.problemf(Misconfigured, report.BrokerRefused,
			"wants a user name and password. Set its username and password, or ARTEMIS_USER and ARTEMIS_PASSWORD with --broker.")
	}
	return c.problemf(Misconfigured, report.BrokerRefused,
		"refused the password of the user %q. Correct its username and password (ARTEMIS_USER and ARTEMIS_PASSWORD with --broker), and check that the user has the console's role.", as.Username)
}

// strangeReply explains a whole response that is not Jolokia's.
func (c *client) strangeReply(status int, body []byte) error {
	switch {
	case status >= 500:
		return c.problemf(Unreachable, report.NoAnswer, "answered HTTP %d at %s. It may be starting or stopping, or a proxy in front of it cannot reach it.", status, c.node().url)
	case bytes.HasPrefix(bytes.TrimSpace(body), []byte("<")) && status == http.StatusOK:
		return c.loginPage("answers with HTML")
	default:
		return c.problemf(Misconfigured, report.BrokerUnreachable, "answered at %s with something other than Jolokia's JSON (HTTP %d). Check whether it needs https. %s", c.node().url, status, c.pathAdvice())
	}
}

func (c *client) loginPage(how string) error {
	return c.problemf(Misconfigured, report.BrokerUnreachable,
		"%s at %s, which looks like a login page or the console itself. %s A sign-on proxy in front must let Basic authentication through.", how, c.node().url, c.pathAdvice())
}

func (c *client) pathAdvice() string {
	base := ""
	if u, err := url.Parse(c.node().url); err == nil {
		base = u.Scheme + "://" + u.Host
	}
	return fmt.Sprintf("The web console serves Jolokia at %s/console/jolokia, and a JVM agent at %[1]s/jolokia.", base)
}
