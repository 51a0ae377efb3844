package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/user"

	"fletch/config"
	"fletch/ops"
	"fletch/ops/gate"
	"fletch/policy"
	"fletch/store"
)

const defaultConfigFile = "fletch.yaml"

type configFlag struct {
	Config string `placeholder:"FILE" help:"The configuration file (default: fletch.yaml)."`
}

func (f configFlag) path() string { return cmp.Or(f.Config, defaultConfigFile) }

// absent reports whether err says only that the default file is not there.
func (f configFlag) absent(err error) bool { return f.Config == "" && errors.Is(err, fs.ErrNotExist) }

// brokerFlags chooses between a configuration file and one broker with none.
type brokerFlags struct {
	configFlag
	Broker string `placeholder:"URL" help:"One broker's Jolokia URL, in place of a file. ARTEMIS_USER and ARTEMIS_PASSWORD give its login."`
	AMQP   string `name:"amqp" placeholder:"URL" help:"With --broker, its AMQP address, for whole bodies, search and typed publishing."`
	Origin string `placeholder:"URL" help:"With --broker, the Origin that Jolokia's policy allows (default: http://localhost)."`
}

func (f brokerFlags) load() (config.Config, error) {
	switch {
	case f.Broker != "" && f.Config != "":
		return config.Config{}, errors.New("--broker stands in for a configuration file; give it or --config, not both")
	case f.Broker != "":
		return config.ForBroker(f.Broker, f.AMQP, f.Origin, os.Getenv("ARTEMIS_USER"), os.Getenv("ARTEMIS_PASSWORD"))
	case f.Origin != "" || f.AMQP != "":
		return config.Config{}, errors.New("--amqp or --origin goes with --broker; in a configuration file, set the broker's `amqp` or `origin`")
	}
	cfg, err := config.Load(f.path())
	if f.absent(err) {
		return cfg, fmt.Errorf("there is no %s here; give --broker http://HOST:8161/console/jolokia, or --config FILE", defaultConfigFile)
	}
	return cfg, err
}

func newLogger(cfg config.Log) *slog.Logger {
	options := &slog.HandlerOptions{Level: cfg.Level}
	if cfg.Format == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

// withService runs do on the configured database, and closes that afterwards.
func withService(ctx context.Context, cfg config.Config, log *slog.Logger, do func(*ops.Service) error) (err error) {
	db, err := store.Open(ctx, cfg.Database)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	service, err := ops.New(ctx, cfg, db, log)
	if err != nil {
		return err
	}
	defer service.Close(ctx)
	return do(service)
}

// withDatabase is withService for a command that needs no broker, and so none
// of their passwords either. It refuses to make a new SQLite file.
func (f configFlag) withDatabase(ctx context.Context, do func(*ops.Service) error) error {
	cfg, err := f.databaseOnly()
	if err != nil {
		return err
	}
	if isNew(cfg.Database) {
		return fmt.Errorf("there is no database at %s; run this in the server's folder, or give --config its configuration file", cfg.Database)
	}
	return withService(ctx, cfg, newLogger(cfg.Log), do)
}

// withDatabaseOrNew is withDatabase for a command that may come before a server's first start.
func (f configFlag) withDatabaseOrNew(ctx context.Context, do func(*ops.Service) error) error {
	cfg, err := f.databaseOnly()
	if err != nil {
		return err
	}
	if isNew(cfg.Database) {
		fmt.Fprintf(os.Stderr, "Making a new database at %s. For that of an existing server, give --config its configuration file.\n", cfg.Database)
	}
	return withService(ctx, cfg, newLogger(cfg.Log), do)
}

func isNew(database config.Database) bool {
	if database.IsPostgres() {
		return false
	}
	_, err := os.Stat(database.Reveal())
	return errors.Is(err, fs.ErrNotExist)
}

func (f configFlag) databaseOnly() (config.Config, error) {
	cfg, err := config.LoadForCommand(f.path())
	if f.absent(err) {
		return config.Default(), nil
	}
	return cfg, err
}

// localCaller is who the trail names for a command.
func localCaller() policy.Caller {
	if u, err := user.Current(); err == nil {
		return policy.Local(u.Username)
	}
	return policy.Local(fmt.Sprint(os.Getuid()))
}

// finish prints a write's notices, and returns its error.
func finish(result gate.Result) error {
	for _, notice := range result.Notices {
		fmt.Fprintln(os.Stderr, notice.Message)
	}
	if result.Error != nil {
		return result.Error
	}
	return nil
}
