package selector_test

import "testing"

func TestAnAliasStandsInForANameAlsoUnderNot(t *testing.T) {
	aliases := map[string]string{"origin": "m.origin"}
	values := []any{nil, "a", "b"}
	for _, text := range []string{
		"origin = 'a'", "origin <> 'a'", "NOT (origin = 'a')", "origin IS NULL", "NOT (origin IS NULL OR n = 1)",
		"origin NOT IN ('a') AND n = 2", "TRUE <> (origin = 'a')",
	} {
		plain := parse(t, text)
		for _, underName := range values {
			for _, underAlias := range values {
				meant := underAlias
				if meant == nil {
					meant = underName
				}
				want, _ := plain.Matches(func(name string) any { return map[string]any{"origin": meant, "n": int64(2)}[name] })
				got, _ := plain.Preferring(aliases).Matches(func(name string) any {
					return map[string]any{"origin": underName, "m.origin": underAlias, "n": int64(2)}[name]
				})
				if got != want {
					t.Errorf("%s, with %v under the name and %v under the alias: got %t", text, underName, underAlias, got)
				}
			}
		}
	}
}
