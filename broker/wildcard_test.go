package broker

import (
	"strings"
	"testing"
)

func TestAWildcardCoversWholeWordsInTheBrokersOwnSyntax(t *testing.T) {
	usual := Wildcards{Delimiter: ".", AnyWords: "#", SingleWord: "*"}
	other := Wildcards{Delimiter: "/", AnyWords: ">", SingleWord: "+"}
	translate := strings.NewReplacer(".", "/", "#", ">", "*", "+").Replace
	for _, c := range []struct {
		source, address string
		want            bool
	}{
		{"a.b", "a.b", true}, {"a.b", "a.B", false}, {"a", "a.b", false},
		{"#", "a.b.c", true}, {"a.#", "a", true}, {"a.#", "a.b.c", true}, {"a.#", "ab", false},
		{"#.c", "c", true}, {"a.#.c", "a.c", true}, {"a.#.c", "a.c.b.c", true}, {"a.#.c", "a.c.b", false},
		{"a.*", "a.b", true}, {"a.*", "a", false}, {"a.*", "a.b.c", false}, {"*.*.#", "a", false},
		{"a*", "ab", false},
		{strings.Repeat("#.", 50) + "b", strings.Repeat("a.", 50) + "c", false},
	} {
		if got := usual.Covers(c.source, c.address); got != c.want {
			t.Errorf("%s covers %s is %v", c.source, c.address, got)
		}
		if got := other.Covers(translate(c.source), translate(c.address)); got != c.want {
			t.Errorf("%s covers %s is %v", translate(c.source), translate(c.address), got)
		}
	}
	if other.Covers("a.#", "a.b") || other.In("a.#") || !other.In("a/+") || !usual.In("a.#") || usual.In("a/+") {
		t.Error("one syntax's characters have a meaning in the other")
	}
}
