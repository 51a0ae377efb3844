package config_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"fletch/config"
)

func TestABrokersURLIsCompleted(t *testing.T) {
	for typed, want := range map[string]string{
		"mq":                              "http://mq/console/jolokia",
		" mq:8161/ ":                      "http://mq:8161/console/jolokia",
		"[::1]:8161":                      "http://[::1]:8161/console/jolokia",
		"http://mq:8161/console/":         "http://mq:8161/console/jolokia",
		"HTTPS://mq":                      "https://mq/console/jolokia",
		"http://mq:8161/console/jolokia/": "http://mq:8161/console/jolokia",
		"http://mq/a%2Fb/jolokia":         "http://mq/a%2Fb/jolokia",
	} {
		if cfg, err := config.ForBroker(typed, "", "", "", ""); err != nil || cfg.Environments[0].Brokers[0].URL != want {
			t.Errorf("%q: got %+v, %v", typed, cfg.Environments, err)
		}
	}
}

func TestAnAddressThatCannotBeJolokiaIsRefused(t *testing.T) {
	for want, urls := range map[string][]string{
		"messaging address": {"tcp://mq:61616", "AMQP://mq:5672"},
		"ARTEMIS_PASSWORD":  {"http://u:p@mq", "u:p@mq:8161"},
		"expected one http": {"ftp://mq", "http://", "http:/mq", "http//mq", "mq:port", "http://a,http://b", "http://a/b c"},
		"? or #":            {"http://mq/console/#/queues"},
		"the port must":     {"mq:81610"},
		"address is needed": {""},
	} {
		for _, url := range urls {
			_, err := config.ForBroker(url, "", "", "", "")
			wantFaults(t, err, "--broker: …"+want)
		}
	}
}

func TestForBrokerIsTheDefaultsWithOneBroker(t *testing.T) {
	want := config.Default()
	want.Environments = []config.Environment{{Name: "default", Brokers: []config.Broker{{
		Name: "default", URL: "http://mq/console/jolokia", Origin: "http://localhost",
		Username: "u", Password: config.NewSecret("${p}"), Timeout: 70 * time.Second,
	}}}}
	if got, err := config.ForBroker("mq", "", "", "u", "${p}"); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	_, err := config.ForBroker("tcp://mq", "", "http://localhost/console", "", "p")
	wantFaults(t, err, "--broker: ", "--origin: ", "ARTEMIS_USER: ")
}

func TestAListenAddressIsAHostAndAPort(t *testing.T) {
	for addr, ok := range map[string]bool{
		"127.0.0.1:8080": true, ":0": true, "[::1]:80": true, "localhost:80": true,
		"": false, "8080": false, "localhost": false, "localhost:": false, ":65536": false, "*:80": false, "http://localhost:80": false,
	} {
		if err := config.CheckListen(addr); (err == nil) != ok {
			t.Errorf("%q: got %v", addr, err)
		}
	}
}

func TestAnAMQPAddressIsCompletedOrRefusedWithoutItsPassword(t *testing.T) {
	for typed, want := range map[string]string{
		"mq:61616": "amqp://mq:61616", " AMQP://mq/ ": "amqp://mq:5672", "amqps://mq": "amqps://mq:5671", "tcp://[::1]:1": "amqp://[::1]:1",
		"amqp://u:hunter2@mq": "", "http://mq:8161": "", "amqp://mq:99999": "", "tcp://mq:61616?sslEnabled=true": "", "amqp://mq/queue": "",
	} {
		cfg, err := config.ForBroker("mq", typed, "", "", "")
		if want == "" && (err == nil || !strings.HasPrefix(err.Error(), "--amqp: ") || strings.Contains(err.Error(), "hunter2")) || want != "" && (err != nil || cfg.Environments[0].Brokers[0].AMQP != want) {
			t.Errorf("%q gives %+v, %v", typed, cfg.Environments, err)
		}
	}
}
