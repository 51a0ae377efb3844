package broker

import (
	"context"
	"strings"

	"fletch/report"
)

const defaultDomain = "org.apache.activemq.artemis"

// identity is what every call needs to know of the broker. It is found on the
// first call, and again whenever the broker may have been replaced.
type identity struct {
	broker      string
	server      mbean
	version     Version
	versionText string
	replyLimits replyLimits
}

// serverAttributes is what even a backup, or a broker that is starting, will say.
type serverAttributes struct {
	Version        string
	Active, Backup bool
}

func (s *serverAttributes) from(server mbean) *call {
	return server.attributes(s, "Version", "Active", "Backup")
}

// identify returns the identity. Only one caller at a time goes to find it, so
// a wrong password is sent once however many are asking.
func (c *client) identify(ctx context.Context) (*identity, error) {
	if id := c.identity.Load(); id != nil {
		return id, nil
	}
	select {
	case c.identifying <- struct{}{}:
		defer func() { <-c.identifying }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if id := c.identity.Load(); id != nil {
		return id, nil
	}
	server, attributes, err := c.findServer(ctx)
	if err != nil {
		return nil, err
	}
	version, ok := parseVersion(attributes.Version)
	if !ok || version.Before(oldest) {
		return nil, c.problemf(Misconfigured, report.Unsupported, "runs Artemis %s, and fletch needs %s or later. Upgrade the broker.", attributes.Version, oldest)
	}
	id := &identity{broker: c.Name, server: server, version: version, versionText: attributes.Version}
	id.replyLimits, err = c.checkReplyLimits(ctx)
	if err != nil {
		return nil, err
	}
	c.identity.Store(id)
	return id, nil
}

func (w *Writer) identify(ctx context.Context) (*identity, error) {
	id, err := w.c.identify(ctx)
	return id, NotSent(err)
}

// findServer looks for the broker's MBean, whose name and domain are the
// operator's choice. Beside a colocated backup it takes the active one.
func (c *client) findServer(ctx context.Context) (mbean, serverAttributes, error) {
	noBroker := c.problemf(Starting, report.BrokerUnreachable,
		"has Jolokia running at %s, but no Artemis broker behind it. If it is not just starting, check that jmx-management-enabled is not false in broker.xml.", c.node().url)
	var names []string
	for _, domain := range []string{defaultDomain, "*"} {
		if len(names) > 0 {
			break
		}
		if err := c.poll(ctx, &call{Type: "search", MBean: domain + ":broker=*", into: &names}); err != nil {
			return mbean{}, serverAttributes{}, err
		}
	}

	var found mbean
	var attributes serverAttributes
	for _, name := range names {
		server := mbean{name, noBroker}
		var a serverAttributes
		if err := c.poll(ctx, a.from(server)); err != nil {
			return mbean{}, a, c.orStarting(err)
		}
		if a.Active && attributes.Active {
			return mbean{}, a, c.problemf(Misconfigured, report.Unsupported,
				"shares its JVM with another active broker, and fletch cannot tell which is meant. Give each a JVM of its own.")
		}
		if a.Active || found.name == "" {
			found, attributes = server, a
		}
	}
	if found.name == "" {
		return found, attributes, noBroker
	}
	return found, attributes, nil
}

// orStarting recognises the exception that a broker throws until it has started.
func (c *client) orStarting(err error) error {
	if report.Is(err, report.BrokerRefused) && strings.Contains(err.Error(), "not started") {
		return c.starting()
	}
	return err
}

func (c *client) starting() error {
	return c.problemf(Starting, report.BrokerUnreachable, "is starting or stopping. Loading a large journal can take minutes; its log shows how far it is.")
}
