package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"fletch/broker"
	"fletch/config"
	"fletch/report"
	"fletch/store"
)

// checkTimeout bounds one call to a broker, for someone who is waiting.
const checkTimeout = 15 * time.Second

type checkCommand struct {
	brokerFlags
}

// finding is one line of the report: what is well, or what to change.
type finding struct {
	text  string
	fault bool
}

func (c checkCommand) Run(ctx context.Context) error {
	cfg, err := c.load()
	if err != nil {
		return err
	}
	var brokers []config.Broker
	for _, environment := range cfg.Environments {
		brokers = append(brokers, environment.Brokers...)
	}
	ofBrokers := make([]finding, len(brokers))
	var checking sync.WaitGroup
	for i, b := range brokers {
		checking.Go(func() { ofBrokers[i] = checkBroker(ctx, b, cfg.Limits) })
	}
	checking.Wait()

	ofConfig := finding{text: fmt.Sprintf("The configuration has %s.", report.Plural(len(brokers), "broker"))}
	if len(brokers) == 0 {
		ofConfig = finding{"The configuration has no broker. Add one under `environments`.", true}
	}
	faults := 0
	for _, f := range append([]finding{ofConfig, checkDatabase(ctx, cfg.Database)}, ofBrokers...) {
		if f.fault {
			faults++
			fmt.Println("FAULT", f.text)
		} else {
			fmt.Println("ok   ", f.text)
		}
	}
	if faults > 0 {
		return errors.New(report.Plural(faults, "fault") + " to mend")
	}
	return nil
}

// checkDatabase makes no database: one made by whoever runs the check might not
// be writable by the user who runs the server.
func checkDatabase(ctx context.Context, path string) finding {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		trial, err := os.CreateTemp(filepath.Dir(path), ".fletch-check")
		if err == nil {
			err = errors.Join(trial.Close(), os.Remove(trial.Name()))
		}
		if err != nil {
			return finding{fmt.Sprintf("The database %s cannot be created: %v. Create its folder, or set `database`.", path, errors.Unwrap(err)), true}
		}
		return finding{text: fmt.Sprintf("The database %s will be created on first use.", path)}
	}
	if err := store.Check(ctx, path); err != nil {
		return finding{fmt.Sprintf("The database %s cannot be used: %v.", path, err), true}
	}
	return finding{text: fmt.Sprintf("The database %s can be read and written.", path)}
}

func checkBroker(ctx context.Context, b config.Broker, limits config.Limits) finding {
	b.Timeout = min(b.Timeout, checkTimeout)
	conn, err := broker.Connect(b, limits)
	if err != nil {
		return finding{err.Error(), true}
	}
	defer conn.Close()
	status, _, err := conn.Reader.Probe(ctx, nil)
	if err != nil {
		return finding{err.Error(), true}
	}
	queues, err := conn.Reader.Inventory(ctx)
	if err != nil {
		return finding{err.Error(), true}
	}
	text := fmt.Sprintf("Broker %q is active at %s: Artemis %s, with %s.", b.Name, b.URL, status.VersionText, report.Plural(len(queues), "queue"))
	if b.AMQP == "" {
		return finding{text: text}
	} else if err := conn.Reader.CheckAMQP(ctx); err != nil {
		return finding{err.Error(), true}
	}
	return finding{text: text + " It speaks AMQP at " + b.AMQP + "."}
}
