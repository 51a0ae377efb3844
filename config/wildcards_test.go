package config_test

import (
	"testing"

	"fletch/config"
)

func TestWildcardsKeepTheBrokersDefaultsWhereTheyAreNotGiven(t *testing.T) {
	for key, want := range map[string]config.Wildcards{
		"readOnly: true": {Delimiter: ".", AnyWords: "#", SingleWord: "*"},
		`wildcards: {delimiter: "/", singleWord: "+"}`: {Delimiter: "/", AnyWords: "#", SingleWord: "+"},
		`wildcards: {anyWords: "§"}`:                   {Delimiter: ".", AnyWords: "§", SingleWord: "*"},
	} {
		if b, err := loadBroker(t, t.TempDir(), key); err != nil || b.Wildcards.OrDefault() != want {
			t.Errorf("%s: got %v, %v", key, b.Wildcards, err)
		}
	}
}

func TestWildcardsAreThreeDifferentCharacters(t *testing.T) {
	for key, want := range map[string]string{
		`wildcards: {delimiter: "::"}`: ":7: …wildcards.delimiter: expected one character",
		`wildcards: {singleWord: "#"}`: ":7: …wildcards: …must differ",
		`wildcards: {any-words: ">"}`:  `:7: unknown key "any-words"…"anyWords"`,
	} {
		_, err := load(t, withBroker(key))
		wantFaults(t, err, want)
	}
}
