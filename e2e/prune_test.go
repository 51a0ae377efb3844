//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheTrailIsPrunedBesideAServerThatGoesOnWriting(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, c client) {
		dir, queue := c.server.dir, newQueue(t)
		pause := func() string { return c.mutate("queuePause", c.named(queue)).succeeded().at("auditId").text() }
		old := pause()
		exported := succeed(t, dir, "audit", "export")
		printed := strings.Fields(succeed(t, dir, "audit", "verify"))

		wantContains(t, succeed(t, dir, "audit", "prune", "--before", "2020-01-01", "--archive", "first.jsonl"), "nothing to prune")
		wantContains(t, succeed(t, dir, "audit", "prune", "--before", "2200-01-01", "--archive", "first.jsonl"), "entries 1 to "+old)
		if archive, err := os.ReadFile(filepath.Join(dir, "first.jsonl")); string(archive) != exported {
			t.Errorf("the archive holds %s, want %s: %v", archive, exported, err)
		}
		pause()
		c.trail(vars{}, "action").at("*.action").want(`["queuePause", "queuePause", "auditPrune"]`)

		wantContains(t, command(t, dir, "audit", "prune", "--before", "2200-01-01", "--archive", "first.jsonl").stderr, "never overwritten")
		succeed(t, dir, "audit", "prune", "--before", "2200-01-01", "--archive", "second.jsonl")
		wantContains(t, succeed(t, dir, "audit", "verify", "--archive", "first.jsonl", "--archive", "second.jsonl", "--head", printed[len(printed)-1]),
			"first.jsonl holds the entries 1 to "+old, "second.jsonl holds", "The trail is whole")
		wantContains(t, command(t, t.TempDir(), "audit", "prune", "--before", "2200-01-01", "--archive", "a").stderr, "--config")
	})
}

func TestASearchOfALongTrailEndsItsPageWithACursor(t *testing.T) {
	anyVersion(t)
	c := ownServer(t)
	// In parts, so as never to keep the server from its database for long.
	for first := 3; first <= 10100; first += 1000 {
		c.server.sql(t, fmt.Sprintf(`WITH RECURSIVE ids (id) AS (SELECT %d UNION ALL SELECT id + 1 FROM ids WHERE id < %d)
			INSERT INTO audit_entries SELECT id, 0, 0, 'other', 'queuePause', '', '', 'q', 'q', '', '[]', '', 'REFUSED', '', '{}', '', '', '' FROM ids`, first, min(first+999, 10100)))
	}
	const search = `query($after: String) { auditEntries(filter: {action: "token*"}, after: $after) { nodes { id } pageInfo { hasNextPage endCursor } } }`
	c.query(search).at("auditEntries").want(`{"nodes": [], "pageInfo": {"hasNextPage": true, "endCursor": "101"}}`)
	c.query(search, vars{"after": "101"}).at("auditEntries").want(`{"nodes": [{"id": "2"}, {"id": "1"}], "pageInfo": {"hasNextPage": false, "endCursor": "1"}}`)
}
