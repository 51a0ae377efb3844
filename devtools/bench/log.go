package main

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"sync/atomic"
	"time"
)

var receiptTook = regexp.MustCompile(`msg="a batch has ended".* receipt=(\S+)`)

// serverLog takes a server's log. It shows the errors, and adds up what a log at the level debug says of receipts.
type serverLog struct {
	unfinished []byte
	receipts   atomic.Int64
}

func (l *serverLog) Write(p []byte) (int, error) {
	l.unfinished = append(l.unfinished, p...)
	for {
		line, rest, whole := bytes.Cut(l.unfinished, []byte("\n"))
		if !whole {
			return len(p), nil
		}
		if found := receiptTook.FindSubmatch(line); found != nil {
			took, err := time.ParseDuration(string(found[1]))
			if err != nil {
				return 0, err
			}
			l.receipts.Add(int64(took))
		} else if !routine.Match(line) {
			fmt.Fprintf(os.Stderr, "%s\n", line)
		}
		l.unfinished = rest
	}
}

var routine = regexp.MustCompile(`^time=\S+ level=(DEBUG|INFO|WARN) `)

// onReceipts is the time that paced actions have spent on receipts so far.
func (l *serverLog) onReceipts() time.Duration { return time.Duration(l.receipts.Load()) }
