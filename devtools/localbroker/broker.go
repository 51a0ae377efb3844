// Package localbroker fetches a real Apache Artemis and runs it on loopback,
// for tests, benchmarks and the demo.
//
// It also reads, changes and fills the broker by means of its own. It imports
// nothing else from fletch, so that tests can use it to check fletch's answers.
package localbroker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
)

// Options says which broker to start, and where.
type Options struct {
	// Version defaults to $ARTEMIS_VERSION, and then to DefaultVersion.
	Version string
	// Dir is required. It holds the broker's configuration, data and logs.
	Dir string
	// ManagementPort serves Jolokia, and MessagingPort both core and AMQP.
	// Zero picks a free port.
	ManagementPort, MessagingPort int
	// JavaOptions override the defaults, which favour a quick start:
	// -Xmx1g, -XX:TieredStopAtLevel=1 and the serial collector.
	JavaOptions []string
	// Store, if set, is a folder for its data that it shares with another node.
	// It is the primary of the two, or with Backup waits until that has stopped.
	Store  string
	Backup bool
	// XML is more elements for the core of broker.xml. The disk is watched only if it has max-disk-usage.
	XML string
	// Acceptor is more parameters for the messaging acceptor, such as "anycastPrefix=jms.queue.;a=b".
	Acceptor string
	// Agent is more options for Jolokia, be it the agent or the console's, such as "maxCollectionSize=50,a=b".
	Agent string
	// Password is Jolokia's. It defaults to a random one.
	Password string
	// Progress is told when a download begins. It defaults to standard error.
	Progress io.Writer
}

// Broker is a running Artemis. Its methods are safe for concurrent use.
type Broker struct {
	URL     string // of Jolokia
	AMQPURL string
	// User and Password are required by Jolokia. Messaging accepts anyone.
	User, Password string
	Version        string

	dir         string
	home        string // where the downloaded broker is
	ports       ports
	javaOptions []string
	store       string
	backup      bool
	xml         string
	acceptor    string
	agent       string
	http        *http.Client

	reloading sync.Mutex // lets one configuration reload run at a time

	mu     sync.Mutex
	server *process    // nil while stopped
	client *coreClient // nil until first needed
}

// PID is the id of its process, which must be running.
func (b *Broker) PID() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.server.cmd.Process.Pid
}

// Start downloads the broker if it is not in the user's cache, starts it, and
// waits until it answers. The context bounds only that: the broker runs until
// Stop or, on Linux, until this process dies.
//
// A port that is taken gives a *PortInUseError.
func Start(ctx context.Context, opts Options) (*Broker, error) {
	b, err := newBroker(opts)
	if err != nil {
		return nil, err
	}
	wanted := ports{management: opts.ManagementPort, messaging: opts.MessagingPort}
	if _, err := wanted.choose(); err != nil {
		return nil, err // before the user has waited for a download
	}
	if err := checkJDK(ctx); err != nil {
		return nil, err
	}
	if b.home, err = download(ctx, b.Version, cmp.Or[io.Writer](opts.Progress, os.Stderr)); err != nil {
		return nil, err
	}

	// Another program can take a free port before the JVM gets to it.
	for range 5 {
		if err = b.startOn(ctx, wanted); !errors.Is(err, errPortTaken) {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	return b, nil
}

func newBroker(opts Options) (*Broker, error) {
	version := cmp.Or(opts.Version, os.Getenv("ARTEMIS_VERSION"), DefaultVersion)
	if err := checkVersion(version); err != nil {
		return nil, err
	}
	if opts.Dir == "" {
		return nil, errors.New("set Options.Dir to a directory for the broker's data and log")
	}
	dir, err := filepath.Abs(opts.Dir)
	if err != nil {
		return nil, err
	}
	return &Broker{
		User:        "admin",
		Password:    cmp.Or(opts.Password, rand.Text()),
		Version:     version,
		dir:         dir,
		javaOptions: opts.JavaOptions,
		store:       opts.Store,
		backup:      opts.Backup,
		xml:         opts.XML,
		acceptor:    opts.Acceptor,
		agent:       opts.Agent,
		// With no idle connections, none is stale after a restart.
		http: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}},
	}, nil
}

func (b *Broker) startOn(ctx context.Context, wanted ports) (err error) {
	if b.ports, err = wanted.choose(); err != nil {
		return err
	}
	b.AMQPURL = "amqp://" + loopback(b.ports.messaging)
	b.URL = "http://" + loopback(b.ports.management) + "/jolokia"
	if hasConsole(b.Version) {
		b.URL = "http://" + loopback(b.ports.management) + "/console/jolokia"
	}
	if err := b.configure(ctx); err != nil {
		return fmt.Errorf("configure Artemis in %s: %w", b.dir, err)
	}
	return b.launch(ctx)
}

// Stop shuts the broker down and waits until its processes are gone. The data
// stays in Options.Dir. Stopping a stopped broker does nothing.
func (b *Broker) Stop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stop()
}

// Restart stops the broker if it is running, and starts it on the same ports
// and data. Consumers attached by Hold and Reject do not come back.
func (b *Broker) Restart(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stop()
	if _, err := b.ports.choose(); err != nil {
		return err
	}
	return b.launch(ctx)
}

// RestartWith is Restart with other elements in place of Options.XML.
func (b *Broker) RestartWith(ctx context.Context, xml string) error {
	b.Stop()
	b.xml = xml
	if err := b.configure(ctx); err != nil {
		return err
	}
	return b.Restart(ctx)
}

func (b *Broker) stop() {
	if b.client != nil {
		b.client.stop()
		b.client = nil
	}
	if b.server != nil {
		b.server.stop()
		b.server = nil
	}
}
