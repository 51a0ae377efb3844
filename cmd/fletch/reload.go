package main

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"os"
	"sync/atomic"

	"fletch/config"
	"fletch/ops"
)

// reloader reads the configuration again at each SIGHUP.
type reloader struct {
	hangups <-chan os.Signal
	load    func() (config.Config, error)
	// started is the configuration of the start, which stays in force for the keys that need a restart.
	started config.Config
	// listenerTLS has the certificate for new connections.
	listenerTLS atomic.Pointer[tls.Config]
}

func (r *reloader) run(ctx context.Context, service *ops.Service, log *slog.Logger) {
	for {
		select {
		case <-r.hangups:
		case <-ctx.Done():
			return
		}
		if err := r.reload(service, log); err != nil {
			log.Error("the configuration was not reloaded, and nothing has changed", "error", err)
		}
	}
}

func (r *reloader) reload(service *ops.Service, log *slog.Logger) error {
	cfg, err := r.load()
	if err != nil {
		return err
	}
	// A file that is empty, or half written, has no fault of its own.
	if len(cfg.Brokers()) == 0 && len(r.started.Brokers()) > 0 {
		return errors.New("the file has no broker; if that is meant, restart fletch")
	}
	secure, err := cfg.TLS.Server()
	if err != nil {
		return err
	}
	changes, err := service.Reload(cfg)
	if err != nil {
		return err
	}
	if secure != nil {
		r.listenerTLS.Store(secure)
	}
	if keys := r.started.NeedsRestart(cfg); len(keys) > 0 {
		log.Warn("these keys keep their old values until fletch is restarted", "keys", keys)
	}
	log.Info("the configuration was reloaded", "added", changes.Added, "replaced", changes.Replaced, "removed", changes.Removed)
	return nil
}

// secure returns settings that give each new connection the newest certificate, starting with this one.
func (r *reloader) secure(first *tls.Config) *tls.Config {
	r.listenerTLS.Store(first)
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return r.listenerTLS.Load(), nil }}
}
