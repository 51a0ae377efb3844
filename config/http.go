package config

import (
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"strings"
)

// ListenerTLS names the PEM files with which fletch serves HTTPS.
type ListenerTLS struct {
	CertFile string `yaml:"certFile"`
	KeyFile  string `yaml:"keyFile"`
}

// Server reads the files. It returns nil when none is set.
func (t ListenerTLS) Server() (*tls.Config, error) {
	certificates, err := TLS{CertFile: t.CertFile, KeyFile: t.KeyFile}.certificates()
	if certificates == nil {
		return nil, err
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, Certificates: certificates}, nil
}

// CORS says which other sites' pages may call the API, over HTTP and WebSocket.
type CORS struct {
	AllowedOrigins []string `yaml:"allowedOrigins"`
}

// OIDC says whose bearer tokens sign users in. With no Issuer there are none.
type OIDC struct {
	Issuer       string `yaml:"issuer"`
	Audience     string `yaml:"audience"`
	SubjectClaim string `yaml:"subjectClaim"`
	GroupsClaim  string `yaml:"groupsClaim"`
	CAFile       string `yaml:"caFile"`
	// RequireVerifiedEmail refuses a token that does not say that its address is verified.
	RequireVerifiedEmail bool `yaml:"requireVerifiedEmail"`
}

// Network is an IP address, or a range of them.
type Network struct{ prefix netip.Prefix }

// UnmarshalText reads 10.0.0.1 or 10.0.0.0/8.
func (n *Network) UnmarshalText(text []byte) (err error) {
	if one, err := netip.ParseAddr(string(text)); err == nil {
		n.prefix = netip.PrefixFrom(one, one.BitLen())
		return nil
	}
	n.prefix, err = netip.ParsePrefix(string(text))
	if err != nil {
		return errors.New("expected an IP address such as 10.0.0.1, or a range such as 10.0.0.0/8")
	}
	return nil
}

// Contains reports whether the address is in the network.
func (n Network) Contains(address netip.Addr) bool { return n.prefix.Contains(address.Unmap()) }

// http checks how callers reach the API: TLS, CORS and OIDC.
func (c *checker) http(cfg *Config) {
	c.file("tls.certFile", &cfg.TLS.CertFile)
	c.file("tls.keyFile", &cfg.TLS.KeyFile)
	_, err := cfg.TLS.Server()
	c.blame("tls", err)
	for i, origin := range cfg.CORS.AllowedOrigins {
		if origin != "*" {
			cfg.CORS.AllowedOrigins[i], err = pageOrigin(origin)
			c.blame(item("cors.allowedOrigins", i), err)
		}
	}
	if _, given := c.byPath["oidc"]; given {
		c.oidc(&cfg.OIDC)
	}
}

// pageOrigin writes an origin as a browser sends it.
func pageOrigin(text string) (string, error) {
	origin, err := originURL(text)
	if err != nil || !strings.Contains(text, "://") {
		return "", errors.New("expected a scheme, a host and an optional port, such as https://dashboard.example.com, or * for any site")
	}
	if strings.HasPrefix(origin, "https:") {
		return strings.ToLower(strings.TrimSuffix(origin, ":443")), nil
	}
	return strings.ToLower(strings.TrimSuffix(origin, ":80")), nil
}

func (c *checker) oidc(o *OIDC) {
	// The issuer is left as it was typed, since a token must name it exactly.
	switch u, err := parseHTTP(o.Issuer, "https://login.example.com/realms/shop"); {
	case err != nil:
		c.blame("oidc.issuer", err)
	case !strings.HasPrefix(o.Issuer, "https://") && (!strings.HasPrefix(o.Issuer, "http://") || u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback()):
		c.blame("oidc.issuer", errors.New("whoever can answer at this URL can sign anyone in; write it with https://, as in the tokens' iss claim"))
	}
	if strings.TrimSpace(o.Audience) == "" {
		c.blame("oidc.audience", errors.New("an audience is needed, or tokens for any other application would do; give the aud claim of fletch's tokens"))
	}
	if o.SubjectClaim == "" {
		c.blame("oidc.subjectClaim", errors.New("a claim's name is needed; remove the key for sub"))
	}
	c.file("oidc.caFile", &o.CAFile)
	_, err := TLS{CAFile: o.CAFile}.Client()
	c.blame("oidc.caFile", err)
}
