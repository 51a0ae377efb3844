package server

import (
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"fletch/config"
)

// proxies is the addresses whose X-Forwarded headers are believed.
type proxies []config.Network

func (p proxies) trust(address netip.Addr) bool {
	return slices.ContainsFunc(p, func(n config.Network) bool { return n.Contains(address) })
}

// hosts lists the names by which a request has reached fletch: its Host, and those that a trusted proxy was asked for.
func (p proxies) hosts(r *http.Request) []string {
	hosts := []string{r.Host}
	if peer, err := netip.ParseAddrPort(r.RemoteAddr); err == nil && p.trust(peer.Addr()) {
		for host := range strings.SplitSeq(strings.Join(r.Header.Values("X-Forwarded-Host"), ","), ",") {
			hosts = append(hosts, strings.TrimSpace(host))
		}
	}
	return hosts
}

// clientAddress is the nearest address on a request's way that is not a trusted
// proxy's. Whatever X-Forwarded-For says before that is the client's own word.
func (p proxies) clientAddress(r *http.Request) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
	for address, err := netip.ParseAddr(host); err == nil; hops = hops[:len(hops)-1] {
		if host = address.Unmap().WithZone("").String(); len(hops) == 0 || !p.trust(address) {
			break
		}
		hop := strings.TrimSpace(hops[len(hops)-1])
		if bare, _, err := net.SplitHostPort(hop); err == nil {
			hop = bare
		}
		address, err = netip.ParseAddr(hop)
	}
	return host
}
