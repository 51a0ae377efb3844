package ops

import (
	"fletch/config"
	"fletch/ops/gate"
)

// Reload puts a configuration's brokers, passwords and authorities in force. If it fails, nothing has changed.
func (s *Service) Reload(cfg config.Config) (gate.Changes, error) {
	issuerTLS, err := config.TLS{CAFile: cfg.OIDC.CAFile}.Client()
	if err != nil {
		return gate.Changes{}, err
	}
	changes, err := s.gate.Configure(cfg.Environments, s.bulk.Leave)
	if err != nil {
		return changes, err
	}
	s.policy.TrustIssuerBy(cfg.OIDC.Issuer, issuerTLS)
	s.db.RenewLogin(cfg.Database)
	return changes, nil
}
