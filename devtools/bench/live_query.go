package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"fletch/broker"
)

// probe is one request to time. Its reply is read and not parsed, on both sides of a comparison.
type probe struct {
	client *http.Client
	url    string
	header http.Header
	body   any
	// A right reply has row in it so many times.
	row  string
	rows int
}

func (s *server) probe(document, row string, rows int) probe {
	return probe{http.DefaultClient, s.url, http.Header{"Authorization": {"Bearer " + s.secret}}, map[string]string{"query": document}, row, rows}
}

func execCall(mbean, signature string, arguments ...any) map[string]any {
	return map[string]any{"type": "exec", "mbean": mbean, "operation": signature, "arguments": arguments}
}

func (b *liveBench) probe(call any, row string, rows int) probe {
	login := &http.Request{Header: http.Header{"Origin": {"http://localhost"}}}
	login.SetBasicAuth(b.artemis.User, b.artemis.Password)
	return probe{jolokiaClient, b.artemis.URL + "?includeRequest=false", login.Header, call, row, rows}
}

// jolokiaClient connects as fletch does, and so does not wait 40 ms for each reply either.
var jolokiaClient = &http.Client{Transport: &http.Transport{DialContext: broker.Dial}}

func (p probe) once(ctx context.Context, reply *bytes.Buffer) (time.Duration, error) {
	body, err := json.Marshal(p.body)
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header = p.header.Clone()
	request.Header.Set("Content-Type", "application/json")
	reply.Reset()
	started := time.Now()
	response, err := p.client.Do(request)
	if err != nil {
		return 0, err
	}
	_, err = reply.ReadFrom(response.Body)
	took := time.Since(started)
	if rows := bytes.Count(reply.Bytes(), []byte(p.row)); err == nil && rows != p.rows {
		err = fmt.Errorf("%s gave %d rows, not %d: %.300s", body, rows, p.rows, reply)
	}
	return took, errors.Join(err, response.Body.Close())
}

// medians sends the probes in turn, and leaves out the first half of the rounds as a warm-up.
func medians(ctx context.Context, rounds int, probes ...probe) ([]time.Duration, error) {
	var reply bytes.Buffer
	times := make([][]time.Duration, len(probes))
	for range rounds {
		for i, p := range probes {
			took, err := p.once(ctx, &reply)
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], took)
		}
	}
	var all []time.Duration
	for _, of := range times {
		all = append(all, percentile(of[rounds/2:], 50))
	}
	return all, nil
}

func (b *liveBench) lists(ctx context.Context) error {
	list := func(column, order string, rows int) probe {
		options := fmt.Sprintf(`{"field": "name", "operation": "CONTAINS", "value": "team", "sortColumn": %q, "sortOrder": %q}`, column, order)
		return b.probe(execCall(b.artemis.BrokerMBean(), "listQueues(java.lang.String,int,int)", options, 1, rows), `\"messageCount\"`, rows)
	}
	direct, err := medians(ctx, 10, list("messageCount", "desc", shownQueues), list("name", "asc", allQueues))
	if err != nil {
		return err
	}
	s, err := b.serve(ctx, b.artemis.URL)
	if err != nil {
		return err
	}
	defer s.stop()

	fmt.Println("\n| Work | fletch | `listQueues` | Times faster |\n|---|---|---|---|")
	compare := func(name string, as *server, document string, rows, rounds int, baseline time.Duration) error {
		took, err := medians(ctx, rounds, as.probe(document, `"depth"`, rows))
		if err == nil {
			fmt.Printf("| %s | %.2f ms | %.0f ms | %.0f |\n", name, milliseconds(took[0]), milliseconds(baseline), baseline.Seconds()/took[0].Seconds())
		}
		return err
	}
	const deepest = "{ queueDepths(first: 20) { " + statsFields + " } }"
	const teamsOnly = `filter: {names: ["team*"]}`
	if err := errors.Join(
		compare("The 20 deepest", s, deepest, shownQueues, 1000, direct[0]),
		compare("All, as `queueDepths`", s, "{ queueDepths("+teamsOnly+") { "+statsFields+" } }", allQueues, 60, direct[1]),
		compare("All, as `queues` with `stats`", s, "{ queues("+teamsOnly+", first: 5000) { nodes { name stats { "+statsFields+" } } } }", allQueues, 60, direct[1]),
	); err != nil {
		return err
	}
	patterns := make([]string, teams)
	for team := range patterns {
		patterns[team] = fmt.Sprintf("team%03d.*", team)
	}
	granted, err := s.viewer(ctx, "granted", patterns...)
	if err != nil {
		return err
	}
	return compare("The 20 deepest, for a caller with 1,000 grants", granted, deepest, shownQueues, 1000, direct[0])
}

func (b *liveBench) browse(ctx context.Context) error {
	const page = 50
	s, err := b.serve(ctx, b.artemis.URL)
	if err != nil {
		return err
	}
	defer s.stop()
	queue := teamQueue(1, 0)
	mbean, err := b.artemis.QueueMBean(ctx, queue)
	if err != nil {
		return err
	}
	browse := execCall(mbean, "browse(int,int,java.lang.String)", 1, page, "")
	// What fletch asks besides: the queue as it is now. Nothing on this page is cut, so it needs no settings.
	counters := map[string]any{"type": "read", "mbean": mbean, "attribute": []string{"ID", "MessageCount", "ScheduledCount", "DeliveringCount"}}
	took, err := medians(ctx, 1000,
		s.probe(fmt.Sprintf(`{ queue(broker: "bench", name: %q) { messages(pageSize: %d) { nodes { messageId timestamp priority body { text } properties { name value } } } } }`, queue, page), `"messageId"`, page),
		b.probe(browse, `"messageID"`, page), b.probe(counters, `"MessageCount"`, 1))
	if err == nil {
		fmt.Println("\n| Work | fletch | Jolokia | Ratio | More | Of that, further calls to the broker |\n|---|---|---|---|---|---|")
		fmt.Printf("| Browse a page of %d | %.2f ms | %.2f ms | %.2f | %.2f ms | %.2f ms |\n", page, milliseconds(took[0]), milliseconds(took[1]),
			took[0].Seconds()/took[1].Seconds(), milliseconds(took[0]-took[1]), milliseconds(took[2]))
	}
	return err
}
