package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gorilla/websocket"
)

// startChild runs this program again, so that something's CPU and memory can be
// told from the benchmark's, and returns the first line that it prints.
func startChild(ctx context.Context, name string, args ...string) (_ *server, line string, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, "", err
	}
	child := &server{process: exec.CommandContext(ctx, self, append([]string{"-child", name}, args...)...)}
	child.process.Stderr = os.Stderr
	printed, err := child.process.StdoutPipe()
	if err == nil {
		err = child.process.Start()
	}
	if err != nil {
		return nil, "", err
	}
	if line, err = bufio.NewReader(printed).ReadString('\n'); err != nil {
		return nil, "", errors.Join(err, child.process.Wait())
	}
	return child, strings.TrimSpace(line), nil
}

func runChild(name string, args []string) error {
	switch {
	case name == "bare" && len(args) == 1:
		return serveBare([]byte(args[0]))
	case name == "history" && len(args) == 2:
		queues, err := strconv.Atoi(args[0])
		if err != nil {
			return err
		}
		return fillHistory(queues, args[1] == "busy")
	}
	return errors.New("-child is for the benchmark's own use; see -help for the rest")
}

// serveBare is the baseline: it writes the update to every socket once a second,
// from one loop, and neither reads nor pings.
func serveBare(update []byte) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	var mu sync.Mutex
	var sockets []*websocket.Conn
	upgrader := websocket.Upgrader{Subprotocols: []string{"graphql-transport-ws"}}
	go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { //nolint:errcheck // it serves until the process is killed
		if conn, err := upgrader.Upgrade(w, r, nil); err == nil {
			mu.Lock()
			defer mu.Unlock()
			sockets = append(sockets, conn)
		}
	}))
	fmt.Printf("http://%s\n", listener.Addr())

	before, depth, after, _ := cutDepth(update)
	return everySecond(context.Background(), func() error {
		depth++
		message := slices.Concat(before, []byte(strconv.Itoa(depth)), after)
		mu.Lock()
		defer mu.Unlock()
		for _, conn := range sockets {
			_ = conn.WriteMessage(websocket.TextMessage, message) // a viewer that lacks it is counted
		}
		return nil
	})
}
