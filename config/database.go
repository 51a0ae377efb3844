package config

import (
	"errors"
	"net/url"
	"regexp"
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
func (d Database) IsPostgres() bool {
	return strings.HasPrefix(d.Reveal(), "postgres://") || strings.HasPrefix(d.Reveal(), "postgresql://")
}

func (d Database) String() string {
	if !d.IsPostgres() {
		return d.Reveal()
	}
	if u, err := url.Parse(d.Reveal()); err == nil {
		return "postgres://" + u.Host + u.Path
	}
	return "postgres://"
}

// connectionString finds a URL, SQLite's :memory: and file:, and PostgreSQL's
// key=value form. A Windows drive letter is none of them.
var connectionString = regexp.MustCompile(`://|^\s*([\w+]{2,}|:memory):|\b(host|dbname)=`)

func (c *checker) database(d *Database) {
	switch text := d.Reveal(); {
	case d.IsPostgres():
		if u, err := url.Parse(text); err != nil || strings.Contains(u.Path+u.Fragment, "@") {
			c.blame("database", errors.New("the URL cannot be read; write postgres://USER:PASSWORD@HOST/NAME, with any of / ? # % or space in the password as %XX"))
		}
	case strings.TrimSpace(text) == "":
		c.blame("database", errors.New("the path is empty; name a SQLite file, or remove the key for fletch.db"))
	case connectionString.MatchString(text):
		c.blame("database", errors.New("this looks like a connection string; give the path of a SQLite file, such as fletch.db, or a postgres:// URL"))
	default:
		c.file("database", &text)
		*d = DatabaseAt(text)
	}
}
