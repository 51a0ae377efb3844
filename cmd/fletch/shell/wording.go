package shell

import (
	"cmp"
	"regexp"
)

// shellWords has the commands and flags that stand for the API's mutations and arguments.
var shellWords = map[string]string{
	"`holdDeliveries: true`":   "--hold",
	"`holdDeliveries`":         "--hold",
	"`all: true`":              "--all",
	"`limit`":                  "--limit",
	"`perSecond`":              "--rate",
	"`maxTargetDepth`":         "--max-target-depth",
	"`pauseAfterArrivals`":     "--pause-after-arrivals",
	"`pace`":                   "a pace (which --one-go leaves out)",
	"`pageSize`":               "--limit",
	"`first`":                  "--limit",
	"`page`":                   "--page",
	"`selector`":               "--selector",
	"`originalAddress`":        "--origin",
	"`keepMasked`":             "--keep-masked",
	"`keepMasked: true`":       "--keep-masked",
	"countByOriginalAddress":   "`fletch count --by-origin`",
	"`countByOriginalAddress`": "`fletch count --by-origin`",
	"`queues`":                 "`fletch queues`",
	"bulkDelete":               "`fletch delete`",
	"bulkTransfer":             "`fletch move --to-broker`",
	"`bulkActions`":            "`fletch action list`",
	"`bins`":                   "`fletch bin list`",
	"bulkMove":                 "`fletch move`",
	"bulkRetry":                "`fletch retry`",
	"bulkPark":                 "`fletch park`",
	"binRestore":               "`fletch bin restore`",
	"binRetry":                 "`fletch bin retry`",
	"binDelete":                "`fletch bin delete`",
}

// apiWord also matches a name in quotes, and all after a selector's start, so as to pass over users' text.
var apiWord = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|selector: (?s:.*)|` + "`[^`]*`" + `|[\w.-]*\w`)

// inShellWords rewords a sentence of the API for someone who is using the commands.
func inShellWords(sentence string) string {
	return apiWord.ReplaceAllStringFunc(sentence, func(word string) string { return cmp.Or(shellWords[word], word) })
}
