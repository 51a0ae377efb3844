package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

// Load reads and checks the configuration file, and the files that it names.
// The error holds every fault, one to a line. It is fs.ErrNotExist only when
// the file itself is missing.
func Load(path string) (Config, error) {
	cfg, c, err := read(path, nil)
	if err != nil {
		return Config{}, err
	}
	c.config(&cfg)
	if err := c.err(); err != nil {
		return Config{}, err
	}
	return cfg, nil
}

// LoadForCommand returns the defaults, with the database that Load would and the names of
// the environments and brokers. It checks every key of the file but no other value, so brokers'
// variables and files may be absent. If a name needs such a variable, there are no environments.
func LoadForCommand(path string) (Config, error) {
	cfg, c, err := read(path, regexp.MustCompile(`^database$`))
	if err != nil {
		return Config{}, err
	}
	c.database(&cfg.Database)
	if err := c.err(); err != nil {
		return Config{}, err
	}
	slim := Default()
	slim.Database = cfg.Database
	if named, c, err := read(path, regexp.MustCompile(`\.name$`)); err == nil && c.err() == nil {
		slim.Environments = named.Environments
	}
	return slim, nil
}

// read decodes the file over the defaults. Faults are left in the checker.
func read(path string, only *regexp.Regexp) (Config, *checker, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Config{}, nil, fmt.Errorf("read the configuration: %w", err)
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return Config{}, nil, fmt.Errorf("find the configuration's folder: %w", err)
	}
	cfg := Default()
	d := decoder{faults: newFaults(path), variables: true, only: only}
	d.decode(data, &cfg)
	return cfg, &checker{faults: d.faults, folder: folder}, nil
}

// ForBroker returns the defaults with one environment and one broker, both
// named "default". An empty origin is the default one. Errors name the flags
// and variables of `fletch serve --broker`.
func ForBroker(url, amqp, origin, username, password string) (Config, error) {
	b := Broker{Name: "default", Username: username, Password: NewSecret(password), Timeout: defaultTimeout}
	var errs []error
	var err error
	if b.URL, err = jolokiaURL(url, "ARTEMIS_USER and ARTEMIS_PASSWORD"); err != nil {
		errs = append(errs, fmt.Errorf("--broker: %w", err))
	}
	if b.AMQP, err = amqpURL(amqp, "ARTEMIS_USER and ARTEMIS_PASSWORD"); err != nil {
		errs = append(errs, fmt.Errorf("--amqp: %w", err))
	}
	if b.Origin, err = originURL(origin); err != nil {
		errs = append(errs, fmt.Errorf("--origin: %w", err))
	}
	if err = checkUsername(username, b.Password); err != nil {
		errs = append(errs, fmt.Errorf("ARTEMIS_USER: %w", err))
	}
	if len(errs) > 0 {
		return Config{}, errors.Join(errs...)
	}
	cfg := Default()
	cfg.Environments = []Environment{{Name: "default", Brokers: []Broker{b}}}
	return cfg, nil
}
