package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"fletch/devtools/localbroker"
)

// The names under which the cluster's server knows the two nodes.
const (
	nodeA = "node-a"
	nodeB = "node-b"
)

// The cluster's two connections. Each balances the addresses that begin with its name.
const (
	onDemandConnection = "demand"
	strictConnection   = "strict"
)

// onDemand returns a unique name that the cluster balances under ON_DEMAND. One from unique is not balanced.
func onDemand(word string) string { return onDemandConnection + "." + unique(word) }

// strict returns a unique name that the cluster balances under STRICT.
func strict(word string) string { return strictConnection + "." + unique(word) }

// cluster is the two nodes that the tests share, and a server that knows both.
type cluster struct {
	*localbroker.Cluster
	a, b   node
	server *fletch
}

// node reaches one broker of the cluster directly, not through fletch.
type node struct {
	*localbroker.Broker
	name, id string
}

var (
	clusterDir     string
	startedCluster *cluster
	clusterOnce    = sync.OnceValue(startCluster)
	// clusterUse is held for writing by a test that takes a node or a link down.
	clusterUse sync.RWMutex
)

// sharedCluster starts the cluster if no test has yet. Call it once in a test,
// after t.Parallel, and hand the result to the subtests, which must not be parallel.
func sharedCluster(t *testing.T) *cluster {
	t.Helper()
	check(t, clusterOnce())
	clusterUse.RLock()
	t.Cleanup(clusterUse.RUnlock)
	return startedCluster
}

// wholeCluster is sharedCluster for a test that must be alone on it, and leaves it as it was.
func wholeCluster(t *testing.T) *cluster {
	t.Helper()
	check(t, clusterOnce())
	clusterUse.Lock()
	t.Cleanup(clusterUse.Unlock)
	return startedCluster
}

func startCluster() error {
	ctx := context.Background()
	nodes, err := localbroker.StartCluster(ctx, localbroker.Options{Dir: clusterDir, Password: artemis.Password},
		localbroker.ClusterConnection{Name: onDemandConnection, Prefix: onDemandConnection + ".", Balancing: "ON_DEMAND"},
		localbroker.ClusterConnection{Name: strictConnection, Prefix: strictConnection + ".", Balancing: "STRICT"})
	if err != nil {
		return err
	}
	k := &cluster{Cluster: nodes, a: node{Broker: nodes.Nodes[0], name: nodeA}, b: node{Broker: nodes.Nodes[1], name: nodeB}}
	startedCluster = k
	for _, n := range []*node{&k.a, &k.b} {
		if err := n.Read(ctx, n.BrokerMBean(), "NodeID", &n.id); err != nil {
			return err
		}
	}
	k.server, err = launch(clusterDir, oneEnvironment(k.a.config(), k.b.config())+quickFindings)
	return err
}

func stopCluster() error {
	if startedCluster == nil {
		return nil
	}
	defer startedCluster.Stop()
	if startedCluster.server == nil {
		return nil
	}
	return startedCluster.server.stop()
}

// admin signs in to the cluster's server once that has listed both nodes. Its shorthands use node a.
func (k *cluster) admin(t *testing.T) client {
	t.Helper()
	c := k.server.admin(t)
	eventually(t, "both nodes are listed", func() bool {
		return c.query(`{ queueDepths(filter: {names: ["DLQ"]}) { stale } }`).at("queueDepths.*.stale").is("[false, false]")
	})
	return c.on(nodeA)
}

// onBoth makes a queue on both nodes, and waits until each knows of the other's.
func (k *cluster) onBoth(t *testing.T, name string) string {
	t.Helper()
	k.a.create(t, localbroker.Queue{Name: name})
	k.b.create(t, localbroker.Queue{Name: name})
	k.awaitAgreement(t)
	return name
}

// awaitAgreement waits until each node knows of the queues and consumers that the other has now.
// A connection carries such news in order, so it has come once that of a later queue has.
func (k *cluster) awaitAgreement(t *testing.T) {
	t.Helper()
	for from, to := range map[node]node{k.a: k.b, k.b: k.a} {
		for _, marker := range []string{onDemand("marker"), strict("marker")} {
			from.create(t, localbroker.Queue{Name: marker})
			eventually(t, to.name+" has its peer's news", func() bool {
				var bindings string
				check(t, to.Exec(t.Context(), to.BrokerMBean(), "listBindingsForAddress(java.lang.String)", &bindings, marker))
				return strings.Contains(bindings, "RemoteQueueBinding")
			})
		}
	}
}

// config is the node's entry in a server's configuration.
func (n node) config(more ...string) string {
	return configOf(n.name, n.Broker, append(more, fmt.Sprintf("amqp: %q", n.AMQPURL))...)
}

// create makes a queue that lasts until the test ends, and returns its name.
func (n node) create(t *testing.T, q localbroker.Queue) string {
	t.Helper()
	check(t, n.CreateQueue(t.Context(), q))
	t.Cleanup(func() {
		const evenWithConsumers = true
		_ = n.Exec(context.Background(), n.BrokerMBean(), "destroyQueue(java.lang.String,boolean)", nil, q.Name, evenWithConsumers) // the test may have deleted it
	})
	return q.Name
}

func (n node) send(t *testing.T, address string, messages ...message) {
	t.Helper()
	check(t, n.Send(t.Context(), address, messages...))
}

// hold attaches a consumer that keeps so many messages in flight until the test ends.
func (n node) hold(t *testing.T, queue string, inFlight int) (release func()) {
	t.Helper()
	release, err := n.Hold(t.Context(), queue, inFlight)
	check(t, err)
	t.Cleanup(release)
	return release
}

func (n node) onQueue(t *testing.T, queue, signature string, into any, args ...any) {
	t.Helper()
	mbean, err := n.QueueMBean(t.Context(), queue)
	check(t, err)
	check(t, n.Exec(t.Context(), mbean, signature, into, args...))
}

func (n node) depth(t *testing.T, queue string) int {
	t.Helper()
	depth, err := n.Depth(t.Context(), queue)
	check(t, err)
	return depth
}

func (n node) awaitDepth(t *testing.T, queue string, want int) {
	t.Helper()
	if !holds(func() bool { return n.depth(t, queue) == want }) {
		t.Fatalf("%s holds %d messages on %s, want %d", queue, n.depth(t, queue), n.name, want)
	}
}

// link names the node's store-and-forward queue for one of the two connections.
func (n node) link(t *testing.T, connection string) string {
	t.Helper()
	if !n.showsLinkQueues() {
		t.Skip("this broker does not show its store-and-forward queues")
	}
	queue, err := n.StoreAndForwardQueue(t.Context(), connection)
	check(t, err)
	return queue
}

func (n node) showsLinkQueues() bool { return n.AtLeast("2.34.0") }
