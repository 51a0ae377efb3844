package config

import (
	"reflect"
	"slices"
)

// NeedsRestart lists the keys in which next differs, and that a running server cannot change.
func (cfg Config) NeedsRestart(next Config) []string {
	reloaded := []string{"environments", "oidc.caFile"}
	if (cfg.TLS == ListenerTLS{}) == (next.TLS == ListenerTLS{}) {
		reloaded = append(reloaded, "tls.certFile", "tls.keyFile")
	}
	if cfg.Database.IsSameAs(next.Database) {
		reloaded = append(reloaded, "database")
	}
	keys := differences("", reflect.ValueOf(cfg), reflect.ValueOf(next))
	return slices.DeleteFunc(keys, func(key string) bool { return slices.Contains(reloaded, key) })
}

func differences(path string, a, b reflect.Value) (keys []string) {
	if reflect.DeepEqual(a.Interface(), b.Interface()) {
		return nil
	}
	if kindOf(a.Type()) != mapping {
		return []string{path}
	}
	for _, f := range fieldsOf(a.Type()) {
		keys = append(keys, differences(child(path, f.key), a.Field(f.index), b.Field(f.index))...)
	}
	return keys
}
