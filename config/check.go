package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"fletch/pattern"
)

// checker finds the faults that decoding cannot see, and completes the values.
type checker struct {
	*faults
	// folder is where relative paths start.
	folder string
}

func (c *checker) config(cfg *Config) {
	c.blame("listen", CheckListen(cfg.Listen))
	c.database(&cfg.Database)
	c.http(cfg)
	if _, given := c.byPath["findings.stalledAfter"]; !given {
		cfg.Findings.StalledAfter = cmp.Or(cfg.Poll.StalledAfter, cfg.Findings.StalledAfter)
	}
	if cfg.Findings.NearlyFullPercent > 100 {
		c.blame("findings.nearlyFullPercent", errors.New("a share of a limit is at most 100; write a smaller number, or 100 for no early warning"))
	}
	cfg.Log.Format = strings.ToLower(cfg.Log.Format)
	if cfg.Log.Format != "text" && cfg.Log.Format != "json" {
		c.blame("log.format", errors.New("expected text or json"))
	}
	environments, brokers := map[string]string{}, map[string]string{}
	for i, env := range cfg.Environments {
		envPath := item("environments", i)
		c.name(envPath, env.Name, environments)
		for j := range env.Brokers {
			path := item(envPath+".brokers", j)
			c.name(path, env.Brokers[j].Name, brokers)
			c.broker(path, &env.Brokers[j])
		}
	}
}

// file makes a path absolute, if it is set.
func (c *checker) file(path string, file *string) {
	switch {
	case strings.HasPrefix(*file, "~/"):
		c.blame(path, errors.New("~ is not expanded; write ${HOME} in its place"))
	case *file != "" && !filepath.IsAbs(*file):
		*file = filepath.Join(c.folder, *file)
	}
}

// name checks the name of an environment or broker. Grants match it by pattern,
// so it must be a pattern for itself alone. taken maps names to their paths.
func (c *checker) name(owner, name string, taken map[string]string) {
	path := owner + ".name"
	_, literal := pattern.Compile(name).Literal()
	switch {
	case strings.TrimSpace(name) == "":
		c.blame(path, errors.New("a name is needed; give one that is not blank"))
	case !literal:
		c.blame(path, errors.New("a name cannot hold * or the word #, which are wildcards in grants; choose another"))
	case pattern.Check(name) != nil:
		c.blame(path, errors.New("the name has space at an end, or an invisible character; type it again"))
	case taken[name] != "":
		c.blame(path, fmt.Errorf("%q is already the name of %s, on line %d; names are unique in the whole file, so choose another",
			name, taken[name], c.Line(taken[name])))
	default:
		taken[name] = owner
	}
}

func (c *checker) broker(path string, b *Broker) {
	var err error
	b.URL, err = jolokiaURL(b.URL, "username and password")
	c.blame(path+".url", err)
	b.AMQP, err = amqpURL(b.AMQP, "username and password")
	c.blame(path+".amqp", err)
	if b.BackupURL != "" {
		b.BackupURL, err = jolokiaURL(b.BackupURL, "username and password")
		c.blame(path+".backupUrl", err)
	}
	if b.BackupAMQP, err = amqpURL(b.BackupAMQP, "username and password"); err == nil && b.BackupAMQP != "" && b.BackupURL == "" {
		err = errors.New("it is used only while the broker at backupUrl is the active one; set that too")
	}
	c.blame(path+".backupAmqp", err)
	b.Origin, err = originURL(b.Origin)
	c.blame(path+".origin", err)
	b.Timeout = cmp.Or(b.Timeout, defaultTimeout)
	c.wildcards(path+".wildcards", b.Wildcards)

	if b.PasswordFile != "" {
		c.file(path+".passwordFile", &b.PasswordFile)
		if _, both := c.byPath[path+".password"]; both {
			err = errors.New("password is set as well; keep one of the two")
		} else {
			b.Password, err = readPassword(b.PasswordFile)
		}
		c.blame(path+".passwordFile", err)
	}
	c.blame(path+".username", checkUsername(b.Username, b.Password))

	c.file(path+".tls.caFile", &b.TLS.CAFile)
	c.file(path+".tls.certFile", &b.TLS.CertFile)
	c.file(path+".tls.keyFile", &b.TLS.KeyFile)
	_, err = b.TLS.Client()
	c.blame(path+".tls", err)
}

func readPassword(file string) (Secret, error) {
	text, err := readText("the file", file)
	password := strings.TrimRight(text, "\n")
	switch {
	case err != nil:
		return Secret{}, err
	case strings.ContainsRune(password, 0):
		return Secret{}, errors.New("the file is not UTF-8 text; save the file as UTF-8")
	case password == "":
		return Secret{}, errors.New("the file is empty; put the password in it")
	case strings.Contains(password, "\n"):
		return Secret{}, errors.New("the file has several lines; it must hold the password alone")
	}
	return NewSecret(password), nil
}

func checkUsername(username string, password Secret) error {
	switch {
	case username == "" && password.Reveal() != "":
		return errors.New("a password is set but no user; name the broker's user")
	case strings.Contains(username, ":"):
		return errors.New("HTTP cannot send a user name with a colon in it; give the name and the password apart")
	}
	return nil
}
