//go:build unix

package e2e

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"fletch/devtools/localpostgres"
)

// commitCutter stands before PostgreSQL. It passes one COMMIT on, and drops its answer.
type commitCutter struct {
	mu   sync.Mutex
	mark string
	skip int
}

// cut picks a transaction that holds the text, after skipping so many.
func (c *commitCutter) cut(mark string, skip int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.mark, c.skip = mark, skip
}

func (c *commitCutter) relay(client net.Conn, address string) {
	defer client.Close() //nolint:errcheck // it may have been cut
	database, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(client, database)
		_, _ = database.Close(), client.Close()
	}()
	buffer, marked := make([]byte, 1<<16), false
	for {
		n, err := client.Read(buffer)
		if err != nil {
			_ = database.(*net.TCPConn).CloseWrite()
			return
		}
		c.mu.Lock()
		if marked = marked || c.mark != "" && bytes.Contains(buffer[:n], []byte(c.mark)); marked && bytes.Contains(buffer[:n], []byte("COMMIT\x00")) {
			if marked, c.skip = false, c.skip-1; c.skip < 0 {
				c.mark, _ = "", client.Close()
			}
		}
		c.mu.Unlock()
		_, _ = database.Write(buffer[:n])
	}
}

func behindCommitCutter(t *testing.T) (client, *commitCutter) {
	t.Helper()
	anyVersion(t)
	u, err := url.Parse(localpostgres.Start(t).URL())
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	cutter, address := &commitCutter{}, u.Host
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go cutter.relay(client, address)
		}
	}()
	u.Host = listener.Addr().String()
	f := startFletch(t, fmt.Sprintf("database: %q\n", u)+shortLease+oneEnvironment(brokerAt(open, artemis.URL)))
	f.mayLogErrors = true
	f.admin(t).awaitState("ACTIVE")
	return f.admin(t), cutter
}

func TestAnIntentOrAStartWhoseCommitGetsNoAnswerIsRecovered(t *testing.T) {
	c, cutter := behindCommitCutter(t)
	paused, queue, target := newQueue(t), filled(t, 3), newQueue(t)

	cutter.cut("INSERT INTO audit_entries", 0)
	c.mutate("queuePause", c.named(paused)).refused("INTERNAL")
	cutter.cut("INSERT INTO bulk_actions", 0)
	c.bulk("bulkMove", c.all(queue), to(target)).wantOutcome("FAILED")

	eventually(t, "the intent has an outcome", func() bool {
		return c.trail(vars{"queue": paused}, "outcome").at("*.outcome").is(`["UNKNOWN", "STARTED"]`)
	})
	eventually(t, "the action has ended", func() bool {
		return c.query("{ bulkActions { nodes { state } } }").at("bulkActions.nodes.*.state").is(`["CANCELLED"]`)
	})
	wantDepth(t, target, 0)
}

func TestABatchOrAnOutcomeWhoseCommitGetsNoAnswerCountsOnce(t *testing.T) {
	skipWithoutPacing(t)
	c, cutter := behindCommitCutter(t)
	first, second, queue, target := newQueue(t), newQueue(t), filled(t, 100), newQueue(t)

	cutter.cut("INSERT INTO audit_entries", 1)
	c.mutate("queuePause", c.named(first)).succeeded().wantNotice("OUTCOME_NOT_RECORDED")
	cutter.cut("WHERE id > $1 AND intent_id", 0)
	eventually(t, "it has tried again", func() bool {
		cutter.mu.Lock()
		defer cutter.mu.Unlock()
		return cutter.mark == ""
	})
	c.mutate("queuePause", c.named(second)).succeeded()
	c.trail(vars{"queue": first}, "outcome").at("*.outcome").want(`["SUCCEEDED", "STARTED"]`)

	cutter.cut("UPDATE bulk_actions SET revision", 4)
	stopped := c.awaitAction(c.start("bulkMove", c.all(queue), to(target), pace(vars{"batchSize": 10})), "PAUSED")
	awaitDepth(t, target, int(stopped.at("done.value").number()))
}

func TestAServerCutOffFromItsDatabaseSendsNoBatchOnceItsLeaseIsOver(t *testing.T) {
	skipWithoutPacing(t)
	anyVersion(t)
	queue, target, other := filled(t, 100), newQueue(t), newQueue(t)
	proxy := startProxy(t, artemis.URL)
	one, postgres := replicas(t, shortLease, proxy.URL)
	c := one[0]
	c.server.mayLogErrors = true
	started, release := c.reserveABatch(proxy, postgres, queue, target, other)
	sent := proxy.Count("moveMessages")

	postgres.Stop()
	over := time.Now().Add(5 * time.Second)
	eventually(t, "the lease is over", func() bool { return time.Now().After(over) })
	release()
	eventually(t, "the job has given up", func() bool { return strings.Contains(c.server.stderr.String(), "a bulk action cannot be stored") })
	check(t, postgres.Resume(t.Context()))

	eventually(t, "the database is back", func() bool { return strings.Contains(c.server.stderr.String(), "can be written again") })
	if c.awaitAction(started, "PAUSED"); proxy.Count("moveMessages") > sent {
		t.Error("it has sent its batch")
	}
}

func TestPostgreSQLTakesTheLongestNamesAndAnEmptyOneIsNoTrail(t *testing.T) {
	anyVersion(t)
	one, _ := replicas(t, "", artemis.URL)
	c, name := one[0], ""
	for len(name) < 4000 {
		name += rand.Text() // which it cannot compress
	}
	if !c.mutate("queuePause", c.named(name)).refused("NOT_FOUND").has("auditId") {
		t.Error("the refusal is not in the trail")
	}
	c.mutate("grantCreate", vars{"input": vars{
		"subject": "group:" + name[:640], "role": "messages.read.unmasked", "environment": name[640:1280], "broker": name[1280:1920], "queue": name[1920:2560],
	}}).succeeded()

	dir := t.TempDir()
	writeFile(t, dir, "fletch.yaml", fmt.Sprintf("database: %q\n", localpostgres.Start(t).URL()))
	if result := command(t, dir, "audit", "verify"); result.code != 1 || !strings.Contains(result.stderr, "--config") {
		t.Errorf("an empty database gave %+v", result)
	}
}
