package config

import (
	"cmp"
	"errors"
	"unicode/utf8"
)

// Wildcards repeats the wildcard-addresses of a broker's broker.xml, which its
// management does not show. What is not set is empty.
type Wildcards struct {
	Delimiter  string `yaml:"delimiter"`
	AnyWords   string `yaml:"anyWords"`
	SingleWord string `yaml:"singleWord"`
}

// OrDefault fills in Artemis's own default for what is not set.
func (w Wildcards) OrDefault() Wildcards {
	return Wildcards{Delimiter: cmp.Or(w.Delimiter, "."), AnyWords: cmp.Or(w.AnyWords, "#"), SingleWord: cmp.Or(w.SingleWord, "*")}
}

func (c *checker) wildcards(path string, given Wildcards) {
	w := given.OrDefault()
	for _, key := range []struct{ name, value string }{{"delimiter", w.Delimiter}, {"anyWords", w.AnyWords}, {"singleWord", w.SingleWord}} {
		if utf8.RuneCountInString(key.value) != 1 {
			c.blame(path+"."+key.name, errors.New(`expected one character in quotes, such as "/", as wildcard-addresses in broker.xml has it`))
		}
	}
	if w.Delimiter == w.AnyWords || w.Delimiter == w.SingleWord || w.AnyWords == w.SingleWord {
		c.blame(path, errors.New("delimiter, anyWords and singleWord must differ; copy them from wildcard-addresses in broker.xml"))
	}
}
