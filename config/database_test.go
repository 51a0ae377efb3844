package config_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lib/pq"

	"fletch/config"
)

func TestAURLAsLibpqTakesItLeadsTheDriverToEachHost(t *testing.T) {
	t.Setenv("PGPORT", "6000")
	for url, want := range map[string]string{
		"postgres://u:p%40ss@a:1,b:2/db":                      "u p@ss db a:1 b:2",
		"postgresql://u:p,w@a,b:2,c/db?sslmode=disable":       "u p,w db a:5432 b:2 c:5432",
		"postgres://u:p@ss@a,b/db":                            "u p@ss db a:6000 b:6000",
		"postgres://u:p@[::1]:1,[2001:db8::2]/db":             "u p db ::1:1 2001:db8::2:5432",
		"postgres://u:p@%2Frun%2Fpostgresql/db":               "u p db /run/postgresql:6000",
		"postgres:///db?host=a,b&port=1,2&user=u&password=p":  "u p db a:1 b:2",
		"postgres://a:1?dbname=db&user=u@corp&password=p":     "u@corp p db a:1",
		"postgres://u:p@a/db?options=-c%20search_path%3Dmine": "u p db a:6000",
	} {
		driverURL, err := config.DatabaseAt(url).DriverURL()
		if err != nil {
			t.Errorf("%s: %v", url, err)
			continue
		}
		read, err := pq.NewConfig(driverURL)
		got := fmt.Sprintf("%s %s %s %s:%d", read.User, read.Password, read.Database, read.Host, read.Port)
		for _, host := range read.Multi {
			got += fmt.Sprintf(" %s:%d", host.Host, host.Port)
		}
		if err != nil || got != want {
			t.Errorf("%s gives %q (%v), want %q", url, got, err, want)
		}
	}
	if shown := config.DatabaseAt("postgres://u:p@a:1,b:2/db?password=p").String(); shown != "postgres://a:1,b:2/db" {
		t.Errorf("it is shown as %s", shown)
	}
}

func TestAFaultInTheURLIsNamedAndThePasswordIsNot(t *testing.T) {
	for url, want := range map[string]string{
		"postgres://u:hunter2@a/db?sslmode=require&channel_binding=require": "lacks the option channel_binding",
		"postgres://u@a/db?sslpassword=hunter2&gssencmode=disable":          "lacks the option gssencmode and sslpassword",
		"postgres://u:hunter2@a:x,b/db":                                     "cannot be read",
		"postgres://u:hunter2/@a/db":                                        "cannot be read",
		"postgres://u:12?hunter2@a/db":                                      "cannot be read",
	} {
		_, err := load(t, fmt.Sprintf("database: %q", url))
		if said := fmt.Sprint(err, config.DatabaseAt(url)); !strings.Contains(said, want) || strings.Contains(said, "hunter2") {
			t.Errorf("%s gives %s", url, said)
		}
	}
}

func TestTheKeysThatNeedARestartAreNamed(t *testing.T) {
	const running = "database: postgres://u:p@a/db\nenvironments: [{name: a}]\n"
	for file, want := range map[string][]string{
		running: nil,
		"database: postgres://v:other@a/db\nenvironments: [{name: b, guarded: true}]": nil,
		"database: postgres://u:p@b/db":                                               {"database"},
		"database: postgres://u:p@a/db?sslmode=disable":                               {"database"},
		running + "listen: ':1'\ntrustedProxies: [10.0.0.1]\nlimits: {pageSize: 5}":   {"listen", "trustedProxies", "limits.pageSize"},
	} {
		before, _ := load(t, running)
		after, err := load(t, file)
		if got := before.NeedsRestart(after); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gives %v (%v), want %v", file, got, err, want)
		}
	}
	secure := func(name string) config.Config {
		return config.Config{TLS: config.ListenerTLS{CertFile: name, KeyFile: name}}
	}
	if renewed, dropped := secure("a").NeedsRestart(secure("b")), secure("a").NeedsRestart(secure("")); len(renewed) > 0 || len(dropped) != 2 {
		t.Errorf("another certificate gives %v, and none %v", renewed, dropped)
	}
}
