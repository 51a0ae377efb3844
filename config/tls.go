package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
)

// TLS names the PEM files for a connection to a broker.
type TLS struct {
	// CAFile holds the authorities to trust, in place of the system's.
	CAFile string `yaml:"caFile"`
	// CertFile and KeyFile identify fletch to a broker that asks.
	CertFile string `yaml:"certFile"`
	KeyFile  string `yaml:"keyFile"`
}

// Client reads the files. It returns nil when none is set.
func (t TLS) Client() (*tls.Config, error) {
	if t == (TLS{}) {
		return nil, nil
	}
	roots, rootsErr := t.roots()
	certificates, certificatesErr := t.certificates()
	if err := errors.Join(rootsErr, certificatesErr); err != nil {
		return nil, err
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots, Certificates: certificates}, nil
}

func (t TLS) roots() (*x509.CertPool, error) {
	if t.CAFile == "" {
		return nil, nil
	}
	text, err := readText("caFile", t.CAFile)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(text)) {
		return nil, errors.New("caFile holds no PEM certificate; save the file as UTF-8, " +
			"or export one from a Java keystore with keytool -exportcert -rfc")
	}
	return roots, nil
}

func (t TLS) certificates() ([]tls.Certificate, error) {
	if t.CertFile == "" && t.KeyFile == "" {
		return nil, nil
	}
	if t.CertFile == "" || t.KeyFile == "" {
		return nil, errors.New("certFile and keyFile work only together; set both or neither")
	}
	certificate, err := readText("certFile", t.CertFile)
	if err != nil {
		return nil, err
	}
	key, err := readText("keyFile", t.KeyFile)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
	if err != nil {
		return nil, fmt.Errorf("certFile and keyFile are not a pair (%w); "+
			"give a PEM certificate and its unencrypted key, saved as UTF-8", err)
	}
	return []tls.Certificate{pair}, nil
}
