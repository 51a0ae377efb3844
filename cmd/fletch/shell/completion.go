package shell

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"

	"fletch/client"
)

// completionWait is how long a press of Tab may wait for the server.
const completionWait = 2 * time.Second

// Each script has the shell run fletch with the line so far in COMP_LINE.
var completionScripts = map[string]string{
	"bash": "complete -o default -C fletch fletch",
	"zsh":  "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }\nautoload -U +X bashcompinit && bashcompinit\ncomplete -o default -C fletch fletch",
	"fish": "complete -c fletch -f -a '(env COMP_LINE=(commandline -cp) fletch)'",
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (completionCommand) Help() string {
	return `Where FLETCH_TOKEN is set, it completes the names of queues and brokers too. Examples, for the shell's start-up file:

	eval "$(fletch completion bash)"
	fletch completion fish | source`
}

func (c completionCommand) Run() error {
	_, err := fmt.Println(completionScripts[c.Shell])
	return err
}

// Complete answers a shell that asks for completions, and exits. Otherwise it does nothing.
func Complete(parser *kong.Kong) {
	kongplete.Complete(parser, kongplete.WithPredictors(map[string]complete.Predictor{
		"file":   complete.PredictFiles("*"),
		"broker": fromServer((*session).brokerNames),
		"queue":  fromServer((*session).queueNames),
	}))
}

// fromServer offers only names that need no quotes, since the shell puts them on the line as they are.
func fromServer(list func(*session, context.Context) ([]string, error)) complete.PredictFunc {
	return func(complete.Args) []string {
		s, err := serverFlags{}.ProvideSession()
		if err != nil || os.Getenv("FLETCH_TOKEN") == "" {
			return nil
		}
		ctx, cancel := context.WithTimeout(context.Background(), completionWait)
		defer cancel()
		names, _ := list(s, ctx) // a failure has nothing to offer
		slices.Sort(names)
		return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return quote(name) != name })
	}
}

func (s *session) queueNames(ctx context.Context) (names []string, err error) {
	listed, err := client.Queues(ctx, s.api, client.QueueFilter{}, client.QueueOrderName, nil)
	for _, q := range listed.QueueDepths {
		names = append(names, q.Queue)
	}
	return names, err
}
