package config_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"fletch/config"
)

func TestNoTLSFilesMeanNoTLSSettings(t *testing.T) {
	if got, err := (config.TLS{}).Client(); got != nil || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestTLSFilesSavedOnWindowsReachAServerThatAsksForACertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for name, block := range map[string]*pem.Block{
		"cert.pem": {Type: "CERTIFICATE", Bytes: server.Certificate().Raw},
		"key.pem":  {Type: "PRIVATE KEY", Bytes: key},
	} {
		write(t, filepath.Join(dir, name), "\ufeff"+strings.ReplaceAll(string(pem.EncodeToMemory(block)), "\n", "\r\n"))
	}

	b, err := loadBroker(t, dir, "tls: {caFile: cert.pem, certFile: cert.pem, keyFile: key.pem}")
	if err != nil {
		t.Fatal(err)
	}
	settings, err := b.TLS.Client()
	if err != nil {
		t.Fatal(err)
	}
	client := http.Client{Transport: &http.Transport{TLSClientConfig: settings}}
	response, err := client.Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	_ = response.Body.Close()
}

func TestLoadChecksTLSFiles(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "junk"), "not PEM")
	_, err := loadBroker(t, dir, "tls: {caFile: junk, certFile: junk}")
	wantFaults(t, err, ":7: …caFile holds no PEM certificate", ":7: …set both or neither")
	_, err = loadBroker(t, dir, "tls: {certFile: junk, keyFile: junk}")
	wantFaults(t, err, ":7: …not a pair")
}
