package broker

import "testing"

func TestAClusterConnectionCoversItsPrefixesButThoseThatItExcludes(t *testing.T) {
	for _, c := range []struct {
		list, address string
		covers        bool
	}{
		{"", "orders", true},
		{"eu,us", "us.orders", true},
		{"eu,us", "asia.orders", false},
		{"eu,!eu.uk", "eu.uk.orders", false},
		{"eu,!eu.uk", "eu.fr.orders", true},
		{"!local", "orders", true},
		{"!local", "local.orders", false},
	} {
		if got := (ClusterConnection{Address: c.list}).Covers(c.address); got != c.covers {
			t.Errorf("%q covers %q: got %v", c.list, c.address, got)
		}
	}
}

func TestAStoreAndForwardQueueIsKnownUnderAnyInternalPrefix(t *testing.T) {
	const node = "28f91fa4-009c-11f2-9ab7-02fc00000001"
	for name, want := range map[string]string{
		"$.artemis.internal.sf.my.cluster." + node: "my.cluster",
		"acme.sf.c." + node:                        "c",
		"transf.c." + node:                         "",
		"$.artemis.internal.sf.c.orders":           "",
	} {
		connection, peer, ok := QueueRef{Name: name, Address: name, RoutingType: Multicast}.ClusterLink()
		if connection != want || ok != (want != "") || ok && peer != node {
			t.Errorf("%s: got %q, %q, %v", name, connection, peer, ok)
		}
	}
}
