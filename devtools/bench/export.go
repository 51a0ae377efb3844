package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"fletch/devtools/localbroker"
)

// importPart is about the bytes of lines in one request.
const importPart = 4 << 20

// exportSuite needs a distribution, for its command.
func exportSuite(ctx context.Context, s settings) error {
	s.version = "2.56.0"
	return withBroker(ctx, s, benchExport)
}

// exportBench takes core messages of 1 KB from a queue to a file, and from there to another queue.
type exportBench struct {
	settings
	artemis *localbroker.Broker
	dir     string
	queues  int
}

func benchExport(ctx context.Context, s settings, artemis *localbroker.Broker, dir string) error {
	b := &exportBench{settings: s, artemis: artemis, dir: dir}
	var times [4][]time.Duration
	var memory string
	// The first round is for the broker's compiler.
	for round := range s.repeat + 1 {
		took, peak, err := b.round(ctx, s.exported, true)
		if err != nil {
			return err
		}
		for i := 0; round > 0 && i < len(times); i++ {
			times[i] = append(times[i], took[i])
		}
		memory = peak
	}
	fmt.Printf("\n| %d messages | fletch | `artemis` | Times as fast |\n|---|---|---|---|\n", s.exported)
	for i, name := range []string{"Export", "Import"} {
		ours, theirs := percentile(times[i], 50).Seconds(), percentile(times[2+i], 50).Seconds()
		fmt.Printf("| %s | %.1f s | %.1f s | %.2f |\n", name, ours, theirs, theirs/ours)
	}
	fmt.Printf("\n| Messages | fletch's peak memory after the export | After the import |\n|---|---|---|\n| %d | %s |\n", s.exported, memory)
	took, memory, err := b.round(ctx, 10*s.exported, false)
	if err == nil {
		fmt.Printf("| %d | %s |\n\nThose took %.1f s and %.1f s.\n", 10*s.exported, memory, took[0].Seconds(), took[1].Seconds())
	}
	return err
}

// round times an export and an import on a new server, and then the command's two.
func (b *exportBench) round(ctx context.Context, n int, withCommand bool) (took [4]time.Duration, memory string, err error) {
	b.queues++
	from, ours, theirs := fmt.Sprint("from", b.queues), fmt.Sprint("ours", b.queues), fmt.Sprint("theirs", b.queues)
	lines, xml := filepath.Join(b.dir, from+".jsonl"), filepath.Join(b.dir, from+".xml")
	err = errors.Join(fillOrders(ctx, b.artemis, from, n, 1024),
		b.artemis.CreateQueue(ctx, localbroker.Queue{Name: ours}), b.artemis.CreateQueue(ctx, localbroker.Queue{Name: theirs}))
	if err != nil {
		return took, "", err
	}
	server, err := startServer(ctx, b.binary, b.dir, b.artemis, "amqp: "+b.artemis.AMQPURL)
	if err != nil {
		return took, "", err
	}
	defer server.stop()
	steps := []func() error{
		func() error { return server.export(ctx, from, lines) },
		func() error { return server.importFile(ctx, ours, lines) },
		func() error {
			return b.artemis.Command(ctx, "consumer", "--destination", "queue://"+from, "--message-count", strconv.Itoa(n), "--data", xml)
		},
		func() error {
			return b.artemis.Command(ctx, "producer", "--destination", "queue://"+theirs, "--data", xml)
		},
	}
	depths := map[string]int{from: 0, ours: n, theirs: n}
	if !withCommand {
		steps, depths = steps[:2], map[string]int{from: n, ours: n}
	}
	var peaks []string
	for i, step := range steps {
		started := time.Now()
		if err := step(); err != nil {
			return took, "", err
		}
		took[i], peaks = time.Since(started), append(peaks, server.peakMemory())
	}
	for queue, want := range depths {
		if got, err := b.artemis.Depth(ctx, queue); err != nil || got != want {
			return took, "", errors.Join(err, fmt.Errorf("%s holds %d messages, and should hold %d", queue, got, want))
		}
		err = errors.Join(err, b.artemis.Exec(ctx, b.artemis.BrokerMBean(), "destroyQueue(java.lang.String)", nil, queue))
	}
	return took, strings.Join(peaks[:2], " | "), err
}

func (s *server) export(ctx context.Context, queue, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(s.url, "graphql")+"export?broker=bench&queue="+queue, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+s.secret)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close() //nolint:errcheck // only read from
	if response.StatusCode != http.StatusOK {
		refusal, _ := io.ReadAll(response.Body)
		return fmt.Errorf("the export was refused: %s", refusal)
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, response.Body)
	return errors.Join(err, file.Close())
}

// importFile sends a file part by part, each with a key, as a careful client would.
func (s *server) importFile(ctx context.Context, queue, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read from
	lines := bufio.NewScanner(file)
	for part := 0; ; part++ {
		var text []byte
		for len(text) < importPart && lines.Scan() {
			text = append(append(text, lines.Bytes()...), '\n')
		}
		if len(text) == 0 {
			return lines.Err()
		}
		var data struct {
			Result struct{ Error *struct{ Message string } }
		}
		err := s.askWith(ctx, `mutation($queue: String!, $lines: String!, $key: String) {
			result: messagesImport(broker: "bench", queue: $queue, lines: $lines, idempotencyKey: $key) { error { message } } }`,
			map[string]any{"queue": queue, "lines": string(text), "key": fmt.Sprint(queue, "-", part)}, &data)
		if err != nil {
			return err
		}
		if data.Result.Error != nil {
			return errors.New(data.Result.Error.Message)
		}
	}
}
