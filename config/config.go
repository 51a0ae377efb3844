// Package config reads fletch's configuration, and decodes other YAML and JSON
// files as strictly. Its errors never quote a password.
//
// To add a key, add a tagged field here and a row to docs/configuration.md, or for a limit to docs/limits.md.
package config

import (
	"log/slog"
	"time"
)

// Config is a checked configuration, with every default filled in.
type Config struct {
	Listen string      `yaml:"listen"`
	TLS    ListenerTLS `yaml:"tls"`
	CORS   CORS        `yaml:"cors"`
	// TrustedProxies is the addresses whose X-Forwarded-For and X-Forwarded-Host are believed.
	TrustedProxies []Network `yaml:"trustedProxies"`
	OIDC           OIDC      `yaml:"oidc"`
	// Load makes a SQLite file's path absolute, like every other.
	Database      Database      `yaml:"database"`
	Environments  []Environment `yaml:"environments"`
	Poll          Poll          `yaml:"poll"`
	Findings      Findings      `yaml:"findings"`
	Subscriptions Subscriptions `yaml:"subscriptions"`
	Bulk          Bulk          `yaml:"bulk"`
	Limits        Limits        `yaml:"limits"`
	Log           Log           `yaml:"log"`
}

// Brokers lists those of every environment.
func (cfg Config) Brokers() (all []Broker) {
	for _, environment := range cfg.Environments {
		all = append(all, environment.Brokers...)
	}
	return all
}

// Environment is a named group of brokers.
type Environment struct {
	Name string `yaml:"name"`
	// Guarded makes every write need a reason.
	Guarded  bool     `yaml:"guarded"`
	ReadOnly bool     `yaml:"readOnly"`
	Brokers  []Broker `yaml:"brokers"`
}

// Broker says how to reach one broker.
type Broker struct {
	// Name is unique across environments.
	Name string `yaml:"name"`
	// URL is the Jolokia endpoint. It has a scheme and a path, no trailing
	// slash and no credentials, so it is safe to show.
	URL string `yaml:"url"`
	// AMQP is an amqp or amqps URL with a port and nothing after it, or empty.
	AMQP string `yaml:"amqp"`
	// BackupURL and BackupAMQP are the same for the broker's other node, if it has one.
	BackupURL  string `yaml:"backupUrl"`
	BackupAMQP string `yaml:"backupAmqp"`
	Username   string `yaml:"username"`
	// Password holds the contents of PasswordFile, where that is set.
	Password     Secret `yaml:"password"`
	PasswordFile string `yaml:"passwordFile"`
	// Origin is sent as the Origin header, which Jolokia's policy checks.
	Origin string `yaml:"origin"`
	// ReadOnly is the broker's own setting. Its environment's applies as well.
	ReadOnly bool `yaml:"readOnly"`
	TLS      TLS  `yaml:"tls"`
	// Timeout bounds one call.
	Timeout   time.Duration `yaml:"timeout,positive"`
	Wildcards Wildcards     `yaml:"wildcards"`
}

// Poll says how often a broker is asked.
type Poll struct {
	// Watched is for the depths of queues that someone subscribes to.
	Watched time.Duration `yaml:"watched,positive"`
	// Inventory is for the list of all queues.
	Inventory time.Duration `yaml:"inventory,positive"`
	// SilentAfter is how long a poll may be out before its broker counts as silent.
	SilentAfter time.Duration `yaml:"silentAfter,positive"`
	// StalledAfter is the older name of Findings.StalledAfter, to which Load copies it.
	StalledAfter time.Duration `yaml:"stalledAfter,positive"`
}

// Findings holds the thresholds of what counts as wrong.
type Findings struct {
	// StalledAfter is how long a consumer may hold messages and acknowledge none.
	StalledAfter time.Duration `yaml:"stalledAfter,positive"`
	// RaiseAfter is how long a state that healthy brokers pass through must last, and ClearAfter how long it must be over.
	RaiseAfter time.Duration `yaml:"raiseAfter,positive"`
	ClearAfter time.Duration `yaml:"clearAfter,positive"`
	// QuietAfter is how long after the last one dead letters count as arriving, and messages as being dropped.
	QuietAfter time.Duration `yaml:"quietAfter,positive"`
	// OldAfter is the age at which the message at the head is old.
	OldAfter time.Duration `yaml:"oldAfter,positive"`
	// OldBinAfter is the age at which a bin that still holds messages is old.
	OldBinAfter time.Duration `yaml:"oldBinAfter,positive"`
	// A backlog keeps growing if it has for GrowingFor, by GrowingBy messages or more.
	GrowingFor time.Duration `yaml:"growingFor,positive"`
	GrowingBy  int           `yaml:"growingBy,positive"`
	// NearlyFullPercent is the share of a limit from which an address, the memory or the disk is near it.
	NearlyFullPercent int `yaml:"nearlyFullPercent,positive"`
}

// Subscriptions says how WebSockets and event streams are kept.
type Subscriptions struct {
	// InitTimeout is how long a new WebSocket has to sign in.
	InitTimeout time.Duration `yaml:"initTimeout,positive"`
	KeepAlive   time.Duration `yaml:"keepAlive,positive"`
	// DropAfter is how long a client may leave a message untaken, or a ping unanswered.
	DropAfter time.Duration `yaml:"dropAfter,positive"`
}

// Bulk says how bulk actions are run.
type Bulk struct {
	// AnswerTimeout is how long an action in one go may take before its outcome is unknown.
	AnswerTimeout time.Duration `yaml:"answerTimeout,positive"`
	// Lease is how long a server may be silent before others take it for dead.
	Lease time.Duration `yaml:"lease,positive"`
}

// Limits bounds what callers and brokers can make fletch do.
type Limits struct {
	// MemoryBytes bounds what all requests and subscriptions hold together.
	MemoryBytes   int `yaml:"memoryBytes,size,positive"`
	RequestBytes  int `yaml:"requestBytes,size,positive"`
	DocumentBytes int `yaml:"documentBytes,size,positive"`
	// Selections counts a document's selections once fragments are expanded.
	Selections    int `yaml:"selections,positive"`
	PublishBytes  int `yaml:"publishBytes,size,positive"`
	SelectorBytes int `yaml:"selectorBytes,size,positive"`
	SelectorDepth int `yaml:"selectorDepth,positive"`
	PageSize      int `yaml:"pageSize,positive"`
	// Queues bounds `first` on queues and addresses.
	Queues int `yaml:"queues,positive"`
	// Objects bounds the brokers, addresses and queues in one answer, however its lists are nested.
	Objects int `yaml:"objects,positive"`
	// HistoryRows bounds the rows of queueHistory in one answer.
	HistoryRows int `yaml:"historyRows,positive"`
	// AnswerBytes bounds the data of one answer.
	AnswerBytes int `yaml:"answerBytes,size,positive"`
	// LookupMessages bounds the messages read to find one by its id.
	LookupMessages int `yaml:"lookupMessages,positive"`
	// ListedMessages bounds the scheduled messages, those in flight and the groups that a queue is asked to list.
	ListedMessages int `yaml:"listedMessages,positive"`
	// WholeMessageBytes bounds a message that is fetched whole, and WholeRequestBytes all that one request fetches.
	WholeMessageBytes int `yaml:"wholeMessageBytes,size,positive"`
	WholeRequestBytes int `yaml:"wholeRequestBytes,size,positive"`
	// These three are the budget of one search.
	SearchMessages int           `yaml:"searchMessages,positive"`
	SearchBytes    int           `yaml:"searchBytes,size,positive"`
	SearchTime     time.Duration `yaml:"searchTime,positive"`
	// FailedSignIns bounds those from one address in a minute.
	FailedSignIns int `yaml:"failedSignIns,positive"`
	// BrokerCalls bounds the requests to brokers, for one answer, that take no management lock.
	BrokerCalls int `yaml:"brokerCalls,positive"`
	// LockCalls bounds the calls in one request that take a broker's management lock.
	LockCalls int `yaml:"lockCalls,positive"`
	// LockWaiters bounds the reads, and apart from them the writes, that wait for
	// one broker's management lock, and LockWait how long each waits.
	LockWaiters         int           `yaml:"lockWaiters,positive"`
	LockWait            time.Duration `yaml:"lockWait,positive"`
	ReplyBytes          int           `yaml:"replyBytes,size,positive"`
	SocketSubscriptions int           `yaml:"socketSubscriptions,positive"`
	Sockets             int           `yaml:"sockets,positive"`
}

// Log says what is logged, and how.
type Log struct {
	Level slog.Level `yaml:"level"`
	// Format is "text" or "json".
	Format string `yaml:"format"`
	// Audit also writes each entry of the trail to the log, as JSON.
	Audit bool `yaml:"audit"`
}

// The defaults of a broker.
const (
	defaultOrigin = "http://localhost"
	defaultPath   = "/console/jolokia"
	// The broker gives up on its management lock after a minute, and says so.
	defaultTimeout = 70 * time.Second
)

// Default returns the configuration that holds where there is no file. Its
// database is in the working directory.
func Default() Config {
	return Config{
		Listen:   "127.0.0.1:8080",
		Database: DatabaseAt("fletch.db"),
		OIDC:     OIDC{SubjectClaim: "sub", GroupsClaim: "groups"},
		Poll:     Poll{Watched: time.Second, Inventory: 5 * time.Second, SilentAfter: 5 * time.Second},
		Findings: Findings{
			StalledAfter: 30 * time.Second, RaiseAfter: time.Minute, ClearAfter: 30 * time.Second, QuietAfter: 5 * time.Minute,
			OldAfter: 15 * time.Minute, OldBinAfter: 7 * 24 * time.Hour, GrowingFor: 5 * time.Minute, GrowingBy: 100, NearlyFullPercent: 90,
		},
		Bulk: Bulk{AnswerTimeout: 5 * time.Minute, Lease: 10 * time.Second},
		Limits: Limits{
			MemoryBytes:         320 << 20,
			RequestBytes:        16 << 20,
			DocumentBytes:       64 << 10,
			Selections:          500,
			PublishBytes:        10 << 20,
			SelectorBytes:       16 << 10,
			SelectorDepth:       64,
			PageSize:            1000,
			Queues:              10000,
			Objects:             100000,
			HistoryRows:         100000,
			LookupMessages:      20000,
			ListedMessages:      20000,
			WholeMessageBytes:   16 << 20,
			WholeRequestBytes:   64 << 20,
			SearchMessages:      1_000_000,
			SearchBytes:         1 << 30,
			SearchTime:          30 * time.Second,
			FailedSignIns:       60,
			BrokerCalls:         500,
			LockCalls:           25,
			LockWaiters:         64,
			LockWait:            10 * time.Second,
			ReplyBytes:          64 << 20,
			AnswerBytes:         128 << 20,
			SocketSubscriptions: 200,
			Sockets:             20000,
		},
		Subscriptions: Subscriptions{InitTimeout: 10 * time.Second, KeepAlive: 15 * time.Second, DropAfter: 30 * time.Second},

		Log: Log{Level: slog.LevelInfo, Format: "text"},
	}
}
