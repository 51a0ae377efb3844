package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/Azure/go-amqp"

	"fletch/devtools/localbroker"
)

// benchWhole measures what fletch reads over AMQP.
func benchWhole(ctx context.Context, s settings, artemis *localbroker.Broker, dir string) error {
	if err := wholePage(ctx, s, artemis, dir); err != nil {
		return err
	}
	fmt.Println("\n| Messages searched | fletch | Bare scan | Share of its speed | fletch's peak memory |\n|---|---|---|---|---|")
	for _, n := range []int{25_000, 100_000, 400_000} {
		if err := search(ctx, s, artemis, dir, n); err != nil {
			return err
		}
	}
	return nil
}

func fillOrders(ctx context.Context, artemis *localbroker.Broker, queue string, n, size int) error {
	const end = `","last":true}`
	body := `{"note":"` + strings.Repeat("x", size-len(`{"note":"`+end)) + end
	return errors.Join(artemis.CreateQueue(ctx, localbroker.Queue{Name: queue}),
		artemis.SendMany(ctx, queue, n, localbroker.Message{Text: body, Properties: map[string]any{"customer": "c-1042", "attempt": 1}}))
}

func wholePage(ctx context.Context, s settings, artemis *localbroker.Broker, dir string) error {
	if err := fillOrders(ctx, artemis, "whole", 10_000, 4096); err != nil {
		return err
	}
	plain, err := startServer(ctx, s.binary, dir, artemis)
	if err != nil {
		return err
	}
	defer plain.stop()
	whole, err := startServer(ctx, s.binary, dir, artemis, "amqp: "+artemis.AMQPURL)
	if err != nil {
		return err
	}
	defer whole.stop()
	const page = `{ queue(broker: "bench", name: "whole") { messages(pageSize: 50) { nodes { messageId body { text complete } properties { name value } } } } }`
	took, err := medians(ctx, 600, whole.probe(page, `"complete":true`, 50), plain.probe(page, `"complete":false`, 50))
	if err == nil {
		fmt.Println("\n| Work | Whole | Cut | Ratio |\n|---|---|---|---|")
		fmt.Printf("| A page of 50 bodies of 4 KB | %.1f ms | %.1f ms | %.2f |\n", milliseconds(took[0]), milliseconds(took[1]), took[0].Seconds()/took[1].Seconds())
	}
	return err
}

// search looks for a text that no message has, with a new server, so that its peak memory is this queue's.
func search(ctx context.Context, s settings, artemis *localbroker.Broker, dir string, n int) error {
	queue := fmt.Sprint("search", n)
	if err := fillOrders(ctx, artemis, queue, n, 500); err != nil {
		return err
	}
	server, err := startServer(ctx, s.binary, dir, artemis, "amqp: "+artemis.AMQPURL)
	if err != nil {
		return err
	}
	defer server.stop()
	var ours, bare []time.Duration
	for range 1 + 2*s.repeat {
		var data struct {
			Queue struct{ Search struct{ Scanned int } }
		}
		started := time.Now()
		err := server.ask(ctx, fmt.Sprintf(`{ queue(broker: "bench", name: %q) { search(text: "absent") { scanned } } }`, queue), &data)
		if err != nil || data.Queue.Search.Scanned != n {
			return errors.Join(err, fmt.Errorf("the search read %d of %d messages", data.Queue.Search.Scanned, n))
		}
		ours, started = append(ours, time.Since(started)), time.Now()
		if err := bareScan(ctx, artemis.AMQPURL, queue, n); err != nil {
			return err
		}
		bare = append(bare, time.Since(started))
	}
	took, baseline := percentile(ours[1:], 50).Seconds(), percentile(bare[1:], 50).Seconds()
	fmt.Printf("| %d | %.2f s | %.2f s | %.0f%% | %s |\n", n, took, baseline, 100*baseline/took, server.peakMemory())
	return nil
}

// bareScan is the least that a search can be: one browsing link, and a test of each body.
func bareScan(ctx context.Context, url, queue string, n int) (err error) {
	conn, err := amqp.Dial(ctx, url, &amqp.ConnOptions{SASLType: amqp.SASLTypeAnonymous()})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.Close()) }()
	session, err := conn.NewSession(ctx, nil)
	if err != nil {
		return err
	}
	link, err := session.NewReceiver(ctx, queue+"::"+queue, &amqp.ReceiverOptions{
		SourceDistributionMode: amqp.SourceDistributionModeCopy, SourceCapabilities: []string{"queue"},
		RequestedSenderSettleMode: amqp.SenderSettleModeUnsettled.Ptr(), Credit: -1,
	})
	const credit = 1000
	for i := 0; i < n && err == nil; i++ {
		if i%credit == 0 {
			if err := link.IssueCredit(credit); err != nil {
				return err
			}
		}
		var m *amqp.Message
		if m, err = link.Receive(ctx, nil); err == nil {
			if text, ok := m.Value.(string); !ok || strings.Contains(text, "absent") {
				err = errors.New("the bare scan met a body that was not sent")
			}
		}
	}
	return err
}
