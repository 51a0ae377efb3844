package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"fletch/config"
	"fletch/memory"
	"fletch/ops"
	"fletch/server"
)

const (
	// firstPollWait is how long the server waits for its brokers before it
	// serves without the ones that are silent.
	firstPollWait = 2 * time.Second
	// shutdownWait is how long requests get to finish. A write that has been
	// sent is waited for in any case, so that its outcome reaches the trail.
	shutdownWait = 15 * time.Second
)

type serveCommand struct {
	brokerFlags
	Listen string `placeholder:"ADDR" help:"Where to listen (default: 127.0.0.1:8080)."`
}

// load is the configuration with the command's flags.
func (c serveCommand) load() (config.Config, error) {
	cfg, err := c.brokerFlags.load()
	if err != nil || c.Listen == "" {
		return cfg, err
	}
	if err := config.CheckListen(c.Listen); err != nil {
		return cfg, fmt.Errorf("--listen: %w", err)
	}
	cfg.Listen = c.Listen
	return cfg, nil
}

func (c serveCommand) Run(ctx context.Context) error {
	// First of all, or a SIGHUP during the start would end the process.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	cfg, err := c.load()
	if err != nil {
		return err
	}
	reloads := &reloader{hangups: hangups, load: c.load, started: cfg}
	// Before the database, so that a first token is never made and then not shown.
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cfg.Listen)
	if err != nil {
		return fmt.Errorf("%w; stop whatever has that address, or choose another with --listen", err)
	}
	defer listener.Close() //nolint:errcheck // the HTTP server has usually closed it
	log := newLogger(cfg.Log)
	slog.SetDefault(log) // store reports a panic there
	switch secure, err := cfg.TLS.Server(); {
	case err != nil:
		return err
	case secure != nil:
		listener = tls.NewListener(listener, reloads.secure(secure))
	case !listener.Addr().(*net.TCPAddr).IP.IsLoopback():
		log.Warn("serving plain HTTP beyond loopback, so tokens and messages can be read on the way; set tls, or end TLS in a proxy on a network that you trust", "listen", cfg.Listen)
	}
	return withService(ctx, cfg, log, func(service *ops.Service) error { return serve(ctx, cfg, service, listener, reloads, log) })
}

func serve(ctx context.Context, cfg config.Config, service *ops.Service, listener net.Listener, reloads *reloader, log *slog.Logger) error {
	if err := service.Recover(ctx); err != nil {
		return err
	}
	// The service outlives ctx until the last request has been answered.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { service.Run(life) })
	running.Go(func() { memory.PaceCollector(life, cfg.Limits.MemoryBytes) })
	running.Go(func() { reloads.run(life, service, log) })
	defer running.Wait()
	defer end()

	waiting, stopWaiting := context.WithTimeout(ctx, firstPollWait)
	service.AwaitFirstPoll(waiting)
	stopWaiting()

	link := browserLink(listener.Addr(), cfg.TLS.CertFile != "")
	secret, err := service.CreateFirstToken(ctx, localCaller())
	if err != nil {
		return fmt.Errorf("create the first token: %w", err)
	}
	if secret != "" {
		// On standard output and not in the log, which gets shipped and kept.
		fmt.Printf("This is the token \"admin\". It is shown only this once:\n\n  %s\n\nOpen GraphiQL, signed in with it:\n\n  %s#token=%[1]s\n\n", secret, link)
	}

	handler := server.New(service, cfg, log)
	var handling sync.WaitGroup
	web := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			handling.Add(1)
			defer handling.Done()
			handler.ServeHTTP(w, r)
		}),
		ConnContext:       server.ConnContext,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	web.RegisterOnShutdown(handler.CloseStreams)
	failed := make(chan error, 1)
	running.Go(func() { failed <- web.Serve(listener) })
	log.Info("serving", "url", link, "version", ownVersion())

	select {
	case err = <-failed:
	case <-ctx.Done():
		log.Info("stopping")
	}
	finishing, stopFinishing := context.WithTimeout(life, shutdownWait)
	defer stopFinishing()
	if web.Shutdown(finishing) != nil {
		_ = web.Close()
	}
	handler.CloseStreams()
	handling.Wait()
	return err
}

// browserLink is the server's root as a browser on this machine reaches it.
func browserLink(addr net.Addr, secure bool) string {
	host, port, _ := net.SplitHostPort(addr.String())
	if net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	if secure {
		return "https://" + net.JoinHostPort(host, port) + "/"
	}
	return "http://" + net.JoinHostPort(host, port) + "/"
}
