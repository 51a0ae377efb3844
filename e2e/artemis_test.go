package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"testing"

	"fletch/devtools/localbroker"
)

// These reach the shared broker directly, not through fletch.

type message = localbroker.Message

var namesMade atomic.Int64

// unique returns a name that no other test has, and that sorts after those it made before.
func unique(word string) string { return fmt.Sprintf("t%05d.%s", namesMade.Add(1), word) }

func texts(bodies ...string) []message {
	messages := make([]message, len(bodies))
	for i, body := range bodies {
		messages[i].Text = body
	}
	return messages
}

// newQueue makes a queue on an address of its own name, with these messages.
func newQueue(t *testing.T, messages ...message) string {
	t.Helper()
	name := createQueue(t, localbroker.Queue{})
	send(t, name, messages...)
	return name
}

// createQueue gives the queue a unique name if it has none, and returns the name.
func createQueue(t *testing.T, q localbroker.Queue) string {
	t.Helper()
	if q.Name == "" {
		q.Name = unique("queue")
	}
	check(t, artemis.CreateQueue(t.Context(), q))
	// Every server sweeps every queue, so the fewer there are, the quicker the tests.
	t.Cleanup(func() { destroyQueueIfThere(q.Name) })
	return q.Name
}

func destroyQueueIfThere(queue string) {
	const evenWithConsumers = true
	_ = artemis.Exec(context.Background(), artemis.BrokerMBean(), "destroyQueue(java.lang.String,boolean)", nil, queue, evenWithConsumers) // the test may have deleted it
}

// queueWith makes a queue whose address has these settings, with these messages.
func queueWith(t *testing.T, settings vars, messages ...message) string {
	t.Helper()
	name := unique("queue")
	check(t, artemis.SetAddressSettings(t.Context(), name, settings))
	createQueue(t, localbroker.Queue{Name: name})
	send(t, name, messages...)
	return name
}

// paging makes all but the first few messages of an address stay in page files.
var paging = vars{"maxSizeMessages": 10, "maxReadPageMessages": 10, "addressFullMessagePolicy": "PAGE", "pageSizeBytes": 10_000}

// pagingQueue makes a paging queue of n messages, whose bodies and property n count from 0.
func pagingQueue(t *testing.T, n int, settings ...vars) string {
	t.Helper()
	messages := make([]message, n)
	for i := range messages {
		messages[i] = message{Text: fmt.Sprint(i), Properties: vars{"n": i}}
	}
	name := queueWith(t, merged(append([]vars{paging}, settings...)...))
	sendSingly(t, name, messages[:12]...)
	send(t, name, messages[12:]...)
	awaitDepth(t, name, n)
	return name
}

// deadLetters makes a queue with a dead-letter queue of its own, and has the broker dead-letter the messages.
func deadLetters(t *testing.T, messages ...message) (origin, dead string) {
	t.Helper()
	dead = newQueue(t)
	origin = queueWith(t, vars{"deadLetterAddress": dead}, messages...)
	deadLetterAll(t, origin)
	awaitDepth(t, dead, len(messages))
	return origin, dead
}

func deadLetterAll(t *testing.T, queue string) {
	t.Helper()
	onQueue(t, queue, "sendMessagesToDeadLetterAddress(java.lang.String)", nil, "")
}

func send(t *testing.T, address string, messages ...message) {
	t.Helper()
	if len(messages) > 0 {
		check(t, artemis.Send(t.Context(), address, messages...))
	}
}

// sendSingly sends with no transaction, as a queue that is about to page needs:
// from 2.53 the broker can duplicate a message whose transaction began the paging.
func sendSingly(t *testing.T, address string, messages ...message) {
	t.Helper()
	for _, m := range messages {
		send(t, address, m)
	}
}

func sendMany(t *testing.T, address string, n int, cycle ...message) {
	t.Helper()
	check(t, artemis.SendMany(t.Context(), address, n, cycle...))
}

func receive(t *testing.T, queue string, n int) []localbroker.Received {
	t.Helper()
	received, err := artemis.Receive(t.Context(), queue, n)
	check(t, err)
	return received
}

// hold attaches a consumer that keeps n messages in flight until the test ends.
func hold(t *testing.T, queue string, n int) (release func()) {
	t.Helper()
	release, err := artemis.Hold(t.Context(), queue, n)
	check(t, err)
	t.Cleanup(release)
	return release
}

func onBroker(t *testing.T, signature string, into any, args ...any) {
	t.Helper()
	check(t, artemis.Exec(t.Context(), artemis.BrokerMBean(), signature, into, args...))
}

func onQueue(t *testing.T, queue, signature string, into any, args ...any) {
	t.Helper()
	mbean, err := artemis.QueueMBean(t.Context(), queue)
	check(t, err)
	check(t, artemis.Exec(t.Context(), mbean, signature, into, args...))
}

func attribute(t *testing.T, queue, name string) string {
	t.Helper()
	mbean, err := artemis.QueueMBean(t.Context(), queue)
	check(t, err)
	var read any
	check(t, artemis.Read(t.Context(), mbean, name, &read))
	return fmt.Sprint(read)
}

func depth(t *testing.T, queue string) int {
	t.Helper()
	n, err := artemis.Depth(t.Context(), queue)
	check(t, err)
	return n
}

func wantDepth(t *testing.T, queue string, want int) {
	t.Helper()
	if got := depth(t, queue); got != want {
		t.Errorf("%s holds %d messages, want %d", queue, got, want)
	}
}

func awaitDepth(t *testing.T, queue string, want int) {
	t.Helper()
	if !holds(func() bool { return depth(t, queue) == want }) {
		t.Fatalf("%s holds %d messages, want %d", queue, depth(t, queue), want)
	}
}

func exists(t *testing.T, queue string) bool {
	_, err := artemis.QueueMBean(t.Context(), queue)
	return err == nil
}

func destroyQueue(t *testing.T, queue string) {
	t.Helper()
	onBroker(t, "destroyQueue(java.lang.String)", nil, queue)
}

func createDivert(t *testing.T, from, to string, exclusive bool, filter string) string {
	t.Helper()
	name := unique("divert")
	check(t, artemis.CreateDivert(t.Context(), localbroker.Divert{Name: name, From: from, To: to, Exclusive: exclusive, Filter: filter}))
	return name
}

// listedID returns the id of the first message that a list operation gives, wherever in its reply.
func listedID(t *testing.T, queue, signature string, args ...any) string {
	t.Helper()
	var text string
	onQueue(t, queue, signature, &text, args...)
	var listed []struct {
		MessageID json.Number
		Elements  []struct{ MessageID json.Number }
	}
	check(t, json.Unmarshal([]byte(text), &listed))
	if len(listed[0].Elements) > 0 {
		return listed[0].Elements[0].MessageID.String()
	}
	return listed[0].MessageID.String()
}

func scheduledID(t *testing.T, queue string) string {
	t.Helper()
	return listedID(t, queue, "listScheduledMessagesAsJSON()")
}

// ownBroker starts a broker for a test that stops it, holds its lock or sends it bad passwords.
func ownBroker(t *testing.T, options localbroker.Options) *localbroker.Broker {
	t.Helper()
	options.Dir = t.TempDir()
	b, err := localbroker.Start(t.Context(), options)
	check(t, err)
	t.Cleanup(b.Stop)
	return b
}

// configOf is the configuration of a broker of the test's own.
func configOf(name string, b *localbroker.Broker, more ...string) string {
	settings := fmt.Sprintf("name: %s, url: %q, username: %s, password: %q", name, b.URL, b.User, b.Password)
	for _, setting := range more {
		settings += ", " + setting
	}
	return "{" + settings + "}"
}
