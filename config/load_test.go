package config_test

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"fletch/config"
)

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, text string) (config.Config, error) {
	t.Helper()
	return config.Load(write(t, filepath.Join(t.TempDir(), "fletch.yaml"), text))
}

// withBroker returns a file with one broker, whose further keys start on line 7.
func withBroker(keys ...string) string {
	return "environments:\n  - name: production\n    brokers:\n      - name: orders\n        url: mq:8161\n        username: fletch\n        " +
		strings.Join(keys, "\n        ") + "\n"
}

// loadBroker loads withBroker(keys...) from dir.
func loadBroker(t *testing.T, dir string, keys ...string) (config.Broker, error) {
	t.Helper()
	cfg, err := config.Load(write(t, filepath.Join(dir, "fletch.yaml"), withBroker(keys...)))
	if err != nil {
		return config.Broker{}, err
	}
	return cfg.Environments[0].Brokers[0], nil
}

func TestAFileChangesOnlyWhatItNames(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(filepath.Dir(dir))
	write(t, filepath.Join(dir, "fletch.yaml"), `
listen: :9000
environments:
  - name: production
    guarded: yes
    brokers:
      - {name: a, url: "https://mq1/jolokia/", username: u, password: 007123, timeout: 5s, readOnly: true}
      - {name: b, url: mq2:8161, origin: "https://ops.example/"}
poll: {watched: 250}
limits: {replyBytes: 1 GiB, lockWait: 2s}
log: {level: WARN, format: JSON}
`)
	want := config.Default()
	want.Listen, want.Database = ":9000", config.DatabaseAt(filepath.Join(dir, "fletch.db"))
	want.Environments = []config.Environment{{Name: "production", Guarded: true, Brokers: []config.Broker{
		{
			Name: "a", URL: "https://mq1/jolokia", Username: "u", Password: config.NewSecret("007123"),
			Origin: "http://localhost", Timeout: 5 * time.Second, ReadOnly: true,
		},
		{Name: "b", URL: "http://mq2:8161/console/jolokia", Origin: "https://ops.example", Timeout: 70 * time.Second},
	}}}
	want.Poll.Watched = 250 * time.Millisecond
	want.Limits.ReplyBytes, want.Limits.LockWait = 1<<30, 2*time.Second
	want.Log = config.Log{Level: slog.LevelWarn, Format: "json"}
	if got, err := config.Load(filepath.Join(filepath.Base(dir), "fletch.yaml")); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestEveryFaultIsReportedOnceInTheFilesOrder(t *testing.T) {
	_, err := load(t, `listen: 8080
environments:
  - name: production
    readonly: true
    brokers:
      - name: orders
        url: tcp://mq:61616
        guarded: true
      - name: [x]
      - just a word
  - name: production
    brokers:
      - {name: orders, url: mq, user: me}
      - {name: "eu.*", url: mq, read_only: true}
      - {name: " ", url: mq, timeout: 0}
      - {name: "eu ", url: mq, password: x}
limits: {pageSize: -1, listen: x}
log: {level: loud, format: xml}
`)
	wantFaults(t, err,
		"fletch.yaml:1: listen: expected host:port",
		`:4: unknown key "readonly"; the nearest known key here is "readOnly"`,
		":7: environments[0].brokers[0].url: tcp:// is a messaging address",
		`:8: unknown key "guarded"…belongs under environments[],`,
		":9: …name: expected one value",
		":9: …url: the broker's Jolokia address is needed",
		":10: environments[0].brokers[2]: expected keys",
		`:11: …"production" is already the name of environments[0], on line 3`,
		`:13: unknown key "user"…"username"`,
		`:13: …"orders" is already the name…line 6`,
		`:14: unknown key "read_only"…"readOnly"`,
		":14: …cannot hold *",
		":15: …timeout: must be above zero",
		":15: …a name is needed",
		":16: …space at an end",
		":16: …username: a password is set but no user",
		":17: limits.pageSize: must be above zero",
		`:17: unknown key "listen"…belongs at the top level`,
		":18: log.level: expected debug",
		":18: log.format: expected text or json",
	)
}

func TestEveryLimitMustBePositive(t *testing.T) {
	for f := range reflect.TypeFor[config.Limits]().Fields() {
		_, err := load(t, "limits: {"+strings.ToLower(f.Name[:1])+f.Name[1:]+": 0}")
		wantFaults(t, err, "must be above zero")
	}
}

func TestOnlyAMissingConfigurationIsErrNotExist(t *testing.T) {
	dir := t.TempDir()
	_, loadErr := config.Load(filepath.Join(dir, "none.yaml"))
	_, databaseErr := config.LoadForCommand(filepath.Join(dir, "none.yaml"))
	if !errors.Is(loadErr, fs.ErrNotExist) || !errors.Is(databaseErr, fs.ErrNotExist) {
		t.Errorf("got %v and %v", loadErr, databaseErr)
	}
	_, err := loadBroker(t, dir, "passwordFile: none", "tls: {caFile: none}")
	wantFaults(t, err, ":7: …passwordFile: the file cannot be read", ":8: …caFile cannot be read")
	if errors.Is(err, fs.ErrNotExist) {
		t.Error("a missing password file reads as a missing configuration")
	}
}

func TestVariablesAreExpandedOnceAndOtherDollarsStay(t *testing.T) {
	t.Setenv("A", "x: [y] # ${B}")
	t.Setenv("B", "007")
	for typed, want := range map[string]string{
		"${A}": "x: [y] # ${B}", `"${B}-${B}"`: "007-007", "pa$$word$": "pa$$word$", "$B": "$B", "$${B}": "${B}",
	} {
		if b, err := loadBroker(t, t.TempDir(), "password: "+typed); err != nil || b.Password.Reveal() != want {
			t.Errorf("%s: got %q, %v", typed, b.Password.Reveal(), err)
		}
	}
	if b, err := loadBroker(t, t.TempDir(), "timeout: ${B}s"); err != nil || b.Timeout != 7*time.Second {
		t.Errorf("got %v, %v", b.Timeout, err)
	}
}

func TestAVariableThatCannotBeExpandedIsAFault(t *testing.T) {
	for key, want := range map[string]string{
		"password: ${FLETCH_UNSET}":  "fletch.yaml:7: …FLETCH_UNSET is not set",
		"password: ${A:-b}":          ":7: …with no default",
		"tls: {caFile: ${HOME}/pem}": ":7: …a variable needs quotes",
	} {
		_, err := load(t, withBroker(key))
		wantFaults(t, err, want)
	}
}

func TestAPasswordFileLosesOnlyItsLineEnding(t *testing.T) {
	dir := t.TempDir()
	for _, text := range []string{" pä ", " pä \n", "\ufeff pä \r\n", inUTF16("\ufeff pä \r\n", binary.LittleEndian)} {
		write(t, filepath.Join(dir, "secret"), text)
		if b, err := loadBroker(t, dir, "passwordFile: secret"); err != nil || b.Password.Reveal() != " pä " {
			t.Errorf("%q: got %q, %v", text, b.Password.Reveal(), err)
		}
	}
}

func TestAPasswordFileMustBeTheOneSourceOfOnePassword(t *testing.T) {
	dir := t.TempDir()
	for text, want := range map[string]string{"\n": "is empty", "a\nb\n": "several lines"} {
		write(t, filepath.Join(dir, "secret"), text)
		_, err := loadBroker(t, dir, "passwordFile: secret")
		wantFaults(t, err, want)
	}
	_, err := loadBroker(t, dir, "password: a", "passwordFile: secret")
	wantFaults(t, err, ":8: …keep one of the two")
}

func TestLoadForCommandNeedsNothingOfTheBrokersButTheirKeys(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "fletch.yaml")
	t.Setenv("DATA", "data")
	write(t, path, withBroker("password: ${FLETCH_UNSET}", "timeout: ${FLETCH_UNSET}", "tls: {caFile: none}")+"database: ${DATA}/f.db")
	if got, err := config.LoadForCommand(path); err != nil || got.Database.Reveal() != filepath.Join(dir, "data", "f.db") {
		t.Errorf("got %q, %v", got.Database, err)
	}
	_, err := config.LoadForCommand(write(t, path, withBroker("readonly: true")+"database: ${FLETCH_UNSET}"))
	wantFaults(t, err, ":7: unknown key", ":8: …FLETCH_UNSET is not set")
}

func TestTheDatabaseIsNeverAFileWithAStrangeName(t *testing.T) {
	for database, want := range map[string]string{
		"mysql://db/fletch": "a postgres:// URL", "file:f.db?mode=ro": "a postgres:// URL", ":memory:": "a postgres:// URL",
		"host=db dbname=fletch": "a postgres:// URL", "": "is empty", "~/f.db": "${HOME}",
	} {
		_, err := load(t, "database: '"+database+"'")
		wantFaults(t, err, ":1: database: …"+want)
	}
}

func TestWhatStandsBeforeTheAPIIsCheckedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"oidc: {issuer: 'http://login.example.com', audience: a}": "oidc.issuer: …https://",
		"oidc: {issuer: login.example.com, audience: a}":          "oidc.issuer: …https://",
		"oidc: {issuer: 'https://login.example.com'}":             "oidc.audience: …aud claim",
		"cors: {allowedOrigins: [dashboard.example.com]}":         "cors.allowedOrigins[0]: …a scheme",
		"cors: {allowedOrigins: ['https://a.example.com/app']}":   "cors.allowedOrigins[0]: …a scheme",
		"trustedProxies: [proxy.example.com]":                     "trustedProxies[0]: …10.0.0.0/8",
		"tls: {certFile: cert.pem}":                               "tls: …both or neither",
	} {
		_, err := load(t, "listen: ':1'\n"+text)
		wantFaults(t, err, ":2: "+want)
	}
	cfg, err := load(t, "database: postgres://u:hunter2@db:5432/fletch?password=hunter2\ncors: {allowedOrigins: ['HTTPS://A.example.com:443/']}")
	if err != nil || cfg.Database.String() != "postgres://db:5432/fletch" || cfg.CORS.AllowedOrigins[0] != "https://a.example.com" {
		t.Errorf("got %+v, %v", cfg, err)
	}
}

func TestStalledAfterIsAlsoTakenUnderItsOlderName(t *testing.T) {
	for file, want := range map[string]time.Duration{
		"findings: {stalledAfter: 2s}":                            2 * time.Second,
		"poll: {stalledAfter: 1s}":                                time.Second,
		"poll: {stalledAfter: 1s}\nfindings: {stalledAfter: 30s}": 30 * time.Second,
	} {
		if cfg, err := load(t, file); err != nil || cfg.Findings.StalledAfter != want {
			t.Errorf("%s: got %s, %v", file, cfg.Findings.StalledAfter, err)
		}
	}
}
