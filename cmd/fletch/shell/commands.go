// Package shell holds the commands that are clients of a running server. They
// reach it only through the package client, so its rights, masks and trail apply.
package shell

import (
	"errors"
	"os"
	"reflect"

	"github.com/alecthomas/kong"

	"fletch/client"
)

// Commands is to be embedded in the program's own.
type Commands struct {
	Findings findingsCommand `cmd:"" help:"List what needs a person now, worst first."`
	Queues   queuesCommand   `cmd:"" help:"List queues, with their depths and rates."`
	Browse   browseCommand   `cmd:"" help:"Show a queue's waiting messages. It changes nothing."`
	Count    countCommand    `cmd:"" help:"Count a queue's waiting messages."`
	Retry    retryCommand    `cmd:"" help:"Send messages back to where they failed."`
	Park     parkCommand     `cmd:"" help:"Set messages aside in a bin, which can be undone."`
	Delete   deleteCommand   `cmd:"" help:"Delete messages for good. It needs --reason."`
	Move     moveCommand     `cmd:"" help:"Move messages to another queue."`
	Action   actionCommand   `cmd:"" help:"List, follow, pause, resume and cancel bulk actions."`
	Bin      binCommand      `cmd:"" help:"List, restore, retry and delete parked messages."`
	Export   exportCommand   `cmd:"" help:"Write a queue's messages as JSON Lines. It consumes nothing."`
	Import   importCommand   `cmd:"" help:"Send the messages of a file to a queue."`
	Query    queryCommand    `cmd:"" help:"Send any GraphQL operation, as it is written, and print its data."`

	Completion completionCommand `cmd:"" help:"Print the script that completes fletch's commands in a shell."`
}

// Owns reports whether the first command that the arguments name is one of this package's.
func Owns(parser *kong.Kong, args []string) bool {
	for _, arg := range args {
		for _, command := range parser.Model.Children {
			if command.Name == arg {
				return reflect.TypeFor[Commands]().PkgPath() == command.Target.Type().PkgPath()
			}
		}
	}
	return false
}

// Main runs the command that the arguments name, and returns its exit status.
func Main(parser *kong.Kong, args []string) int {
	command, err := parser.Parse(args)
	if wrong, ok := errors.AsType[*kong.ParseError](err); ok {
		name := parser.Model.Name
		if selected := wrong.Context.Selected(); selected != nil {
			name = selected.FullPath()
		}
		err = exitf(wrongUsage, "%v. `%s --help` has an example.", err, name)
	} else if err == nil {
		err = run(command)
	}
	if err != nil {
		sayTo(os.Stderr, "fletch: %s", explain(err))
	}
	return int(statusOf(err))
}

func run(command *kong.Context) error {
	if err := checkFlags(command); err != nil {
		return err
	}
	err := command.Run()
	if coded, ok := errors.AsType[*client.UserError](err); ok && command.Selected().Name != "query" {
		coded.Message = inShellWords(coded.Message)
	}
	return err
}

// checkFlags refuses what a script's unset variable gives, which must not pass for a flag that is left out.
func checkFlags(command *kong.Context) error {
	for _, given := range command.Path {
		if given.Flag == nil || given.Flag.Name == "reason" {
			continue
		}
		switch value := reflect.Indirect(given.Flag.Target); {
		case (value.Kind() == reflect.String || value.Kind() == reflect.Slice) && value.Len() == 0:
			return exitf(wrongUsage, "--%s is empty. Give it a value, or leave it out.", given.Flag.Name)
		case value.CanInt() && value.Int() < 1:
			return exitf(wrongUsage, "--%s is %d. Give 1 or more, or leave it out.", given.Flag.Name, value.Int())
		}
	}
	return nil
}
