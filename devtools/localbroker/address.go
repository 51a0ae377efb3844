package localbroker

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf16"
)

// settingsDir, within the broker's directory, holds a properties file for each
// address match on versions that take no settings as JSON.
const settingsDir = "etc/address-settings"

// Address describes an address to create. With only a Name, it is anycast.
type Address struct {
	Name      string
	Multicast bool
}

// CreateAddress creates an address with no queue. It fails if the address exists.
func (b *Broker) CreateAddress(ctx context.Context, a Address) error {
	routingType := "ANYCAST"
	if a.Multicast {
		routingType = "MULTICAST"
	}
	return b.Exec(ctx, b.BrokerMBean(), "createAddress(java.lang.String,java.lang.String)", nil, a.Name, routingType)
}

// SetAddressSettings replaces the settings of an address or wildcard, and they
// survive a restart. Keys are those of getAddressSettingsAsJSON on a recent
// broker, such as "deadLetterAddress" and "maxSizeMessages". What is left out
// is inherited from wider matches; an empty address switches that one off.
func (b *Broker) SetAddressSettings(ctx context.Context, match string, settings map[string]any) error {
	if !b.AtLeast("2.32.0") {
		return b.reloadWithSettings(ctx, match, settings)
	}
	text, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	var reply string
	err = b.Exec(ctx, b.BrokerMBean(), "addAddressSettings(java.lang.String,java.lang.String)", &reply, match, string(text))
	if err != nil {
		return err
	}
	// The broker drops a key that it does not know, and replies with the rest.
	for key := range settings {
		if !strings.Contains(reply, `"`+key+`":`) {
			return fmt.Errorf("%q is not an address setting in Artemis %s", key, b.Version)
		}
	}
	return nil
}

// reloadWithSettings goes through broker properties, because the positional
// addAddressSettings of old versions lacks the paging and management limits.
func (b *Broker) reloadWithSettings(ctx context.Context, match string, settings map[string]any) error {
	b.reloading.Lock()
	defer b.reloading.Unlock()
	dir := filepath.Join(b.dir, settingsDir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	name := fmt.Sprintf("%x.properties", sha256.Sum256([]byte(match)))
	if err := os.WriteFile(filepath.Join(dir, name), []byte(settingsProperties(match, settings)), 0o644); err != nil {
		return err
	}
	return b.Exec(ctx, b.BrokerMBean(), "reloadConfigurationFile()", nil)
}

func settingsProperties(match string, settings map[string]any) string {
	// A match is enclosed in double quotes by default, but may contain one.
	text := "key.surround=@@\n"
	for key, value := range settings {
		text += fmt.Sprintf("addressSettings.@@%s@@.%s=%s\n", escapeProperty(match), key, escapeProperty(fmt.Sprint(value)))
	}
	return text
}

// escapeProperty writes text so that a Java properties file keeps it as it is.
func escapeProperty(text string) string {
	var escaped []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit > ' ' && unit <= '~' && !strings.ContainsRune(`\=:`, rune(unit)) {
			escaped = append(escaped, byte(unit))
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return string(escaped)
}
