package config_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"fletch/config"
)

func TestASecretIsNeverPrinted(t *testing.T) {
	b := config.Broker{Password: config.NewSecret("hunter2")}
	var out strings.Builder
	for _, value := range []any{b.Password, &b.Password, b, &b, struct{ unexported config.Broker }{b}} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d"} {
			fmt.Fprintf(&out, verb, value)
		}
		slog.New(slog.NewTextHandler(&out, nil)).Info("", "value", value)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "value", value)
		if err := json.NewEncoder(&out).Encode(value); err != nil {
			t.Fatal(err)
		}
	}
	if strings.Contains(out.String(), "hunter2") || !strings.Contains(out.String(), "[hidden]") {
		t.Error(out.String())
	}
}

func TestNoFaultQuotesAMisplacedPassword(t *testing.T) {
	for _, text := range []string{
		withBroker("password:hunter2"),
		withBroker("password hunter2"),
		withBroker("password=hunter2"),
		withBroker("  password: hunter2"),
		withBroker("timeout: 5s", "  password:hunter2"),
		withBroker("password: hunter2", "password: hunter2"),
		withBroker("password: hunter2", "oops"),
		withBroker("password: 'hunter2"),
		withBroker("passwordFile: hunter2"),
		withBroker("tls: {certFile: hunter2, keyFile: hunter2}"),
		withBroker("origin: http://u:hunter2@mq"),
		"database: mysql://u:hunter2@db/fletch",
		"database: postgres://u:hunter2/x@db/fletch",
		"database: postgres://u:1/hunter2@db/fletch",
		"environments: [{name: a, brokers: [{name: b, url: 'http://u:hunter2/%@mq'}]}]",
		"environments: [{name: a, brokers: [{name: b, url: 'http://u:hunter2'}]}]",
		"environments: [{name: a, brokers: [{name: b, url: 'mq?password=hunter2'}]}]",
	} {
		if _, err := load(t, text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestNoFaultQuotesAPasswordThatNeededQuotes(t *testing.T) {
	pieces := rapid.SliceOfN(rapid.SampledFrom(append(strings.Split("!\"#%&'*,-:>?@[\\]`{|} ", ""), "hunter2", "hunter2", "hunter2")), 1, 6)
	path := t.TempDir() + "/fletch.yaml"
	rapid.Check(t, func(rt *rapid.T) {
		password := strings.Join(pieces.Draw(rt, "password"), "")
		for _, text := range []string{
			withBroker("password: "+password, "timeout: 1s"),
			"environments: [{name: a, brokers: [{name: b, url: mq, username: u, password: " + password + "}]}]",
		} {
			if _, err := config.Load(write(t, path, text)); err != nil && strings.Contains(err.Error(), "hunter2") {
				rt.Fatalf("%q: %v", text, err)
			}
		}
	})
}
