package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Database is the path of a SQLite file, or a PostgreSQL URL. It prints without a password.
type Database struct{ text Secret }

// DatabaseAt returns the database at a path or URL.
func DatabaseAt(text string) Database { return Database{NewSecret(text)} }

// UnmarshalText takes the path or URL as it is.
func (d *Database) UnmarshalText(text []byte) error { return d.text.UnmarshalText(text) }

// Reveal returns the path, or the whole URL.
func (d Database) Reveal() string { return d.text.Reveal() }

// IsPostgres reports whether it is a PostgreSQL URL.
func (d Database) IsPostgres() bool { return postgresURL.MatchString(d.Reveal()) }

func (d Database) String() string {
	if !d.IsPostgres() {
		return d.Reveal()
	}
	if u, hosts, err := d.parse(); err == nil {
		return "postgres://" + hosts + u.Path
	}
	return "postgres://"
}

// IsSameAs reports whether the two differ in no more than a user and a password.
func (d Database) IsSameAs(other Database) bool {
	return d.String() == other.String() && d.optionsBesideLogin() == other.optionsBesideLogin()
}

func (d Database) optionsBesideLogin() string {
	u, _, err := d.parse()
	if err != nil {
		return ""
	}
	options := u.Query()
	options.Del("user")
	options.Del("password")
	return options.Encode()
}

var (
	// postgresURL takes one apart around its hosts, of which libpq allows several and net/url one.
	postgresURL = regexp.MustCompile(`(?s)^(postgres(?:ql)?://(?:[^/?#]*@)?)([^/?#]*)(.*)`)
	hostAndPort = regexp.MustCompile(`^(\[[^\]]+\]|[^:\[\]]*)(?::\d*)?$`)
	optionName  = regexp.MustCompile(`^[\w.]+$`)

	errUnreadableURL = errors.New("the URL cannot be read; write postgres://USER:PASSWORD@HOST/NAME, with any of / ? # % or space in the password as %XX")
)

// parse returns the URL without its hosts, and those as they are written. Its error quotes nothing.
func (d Database) parse() (u *url.URL, hosts string, err error) {
	parts := postgresURL.FindStringSubmatch(d.Reveal())
	if parts == nil {
		return nil, "", errUnreadableURL
	}
	u, err = url.Parse(parts[1] + parts[3])
	if err != nil || strings.Contains(u.Path+u.Fragment, "@") {
		return nil, "", errUnreadableURL
	}
	for name := range u.Query() {
		if !optionName.MatchString(name) {
			return nil, "", errUnreadableURL
		}
	}
	for host := range strings.SplitSeq(parts[2], ",") {
		if _, err := url.PathUnescape(host); err != nil || !hostAndPort.MatchString(host) {
			return nil, "", errUnreadableURL
		}
	}
	return u, parts[2], nil
}

// lackedOptions is those of libpq, and JDBC's ssl, that lib/pq does not know. It would pass them to the server as settings.
var lackedOptions = []string{
	"channel_binding", "gssdelegation", "gssencmode", "gsslib", "keepalives", "keepalives_count", "keepalives_idle", "keepalives_interval",
	"oauth_client_id", "oauth_client_secret", "oauth_issuer", "oauth_scope", "require_auth", "requirepeer", "requiressl",
	"scram_client_key", "scram_server_key", "ssl", "sslcertmode", "sslcompression", "sslcrl", "sslcrldir", "sslkeylogfile", "sslpassword",
}

// DriverURL returns a PostgreSQL URL as lib/pq takes it, which has several hosts only as options.
func (d Database) DriverURL() (string, error) {
	u, written, err := d.parse()
	if err != nil {
		return "", err
	}
	options := u.Query()
	lacked := slices.DeleteFunc(slices.Sorted(maps.Keys(options)), func(name string) bool { return !slices.Contains(lackedOptions, name) })
	if len(lacked) > 0 {
		return "", fmt.Errorf("fletch's PostgreSQL driver, lib/pq, lacks the option %s; take that out of the URL", strings.Join(lacked, " and "))
	}
	hosts, ports := splitHosts(written)
	options.Set("host", cmp.Or(options.Get("host"), hosts))
	options.Set("port", cmp.Or(options.Get("port"), ports))
	u.Host, u.Path, u.RawQuery = "", cmp.Or(u.Path, "/"), options.Encode()
	return u.String(), nil
}

// splitHosts turns a:1,b into a,b and 1,5432. Where no host has a port there are none, so that PGPORT counts.
func splitHosts(written string) (hostList, portList string) {
	var hosts, ports []string
	hasPort := false
	for one := range strings.SplitSeq(written, ",") {
		host, port, err := net.SplitHostPort(one)
		if err != nil {
			host = strings.Trim(one, "[]")
		}
		host, _ = url.PathUnescape(host) // parse has tried that
		hosts, ports = append(hosts, host), append(ports, cmp.Or(port, "5432"))
		hasPort = hasPort || port != ""
	}
	if !hasPort {
		ports = nil
	}
	return strings.Join(hosts, ","), strings.Join(ports, ",")
}

// connectionString finds a URL, SQLite's :memory: and file:, and PostgreSQL's
// key=value form. A Windows drive letter is none of them.
var connectionString = regexp.MustCompile(`://|^\s*([\w+]{2,}|:memory):|\b(host|dbname)=`)

func (c *checker) database(d *Database) {
	switch text := d.Reveal(); {
	case d.IsPostgres():
		_, err := d.DriverURL()
		c.blame("database", err)
	case strings.TrimSpace(text) == "":
		c.blame("database", errors.New("the path is empty; name a SQLite file, or remove the key for fletch.db"))
	case connectionString.MatchString(text):
		c.blame("database", errors.New("this looks like a connection string; give the path of a SQLite file, such as fletch.db, or a postgres:// URL"))
	default:
		c.file("database", &text)
		*d = DatabaseAt(text)
	}
}
