package policy

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"fletch/config"
	"fletch/store"
)

func TestAReloadNeverSeesHalfOfAnothersChange(t *testing.T) {
	const tokens = 100
	db, err := store.Open(t.Context(), config.DatabaseAt(filepath.Join(t.TempDir(), "fletch.db")))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close() //nolint:errcheck // only a temporary file
	writer, reader := &Policy{db: db}, &Policy{db: db}

	written := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < tokens && err == nil; i++ {
			name := fmt.Sprint("t", i)
			_, err = writer.CreateToken(t.Context(), name, time.Time{}, []Grant{{Subject: TokenSubject(name), Role: "viewer", Environment: "*", Broker: "*", Queue: "*"}})
		}
		written <- err
	}()
	for len(written) == 0 {
		if err := reader.reload(t.Context()); err != nil {
			t.Fatal(err)
		}
		s := reader.current.Load()
		if last := fmt.Sprint("t", len(s.tokensByName)-1); len(s.tokensByName) > 0 && len(s.enforcer.grantsOf([]string{TokenSubject(last)})) == 0 {
			t.Fatalf("the token %s is known without its grant", last)
		}
	}
	if err := <-written; err != nil {
		t.Fatal(err)
	}
}
