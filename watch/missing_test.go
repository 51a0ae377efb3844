package watch

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestMissingQueuesCostFewListingsAndANewOneIsFound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var names []string
		listings := 0
		check := newNameCheck(func(context.Context) ([]string, error) {
			listings++
			return names, nil
		})
		want := func(name string, missing bool) {
			if lacks, err := check.lacks(t.Context(), name); lacks != missing || err != nil {
				t.Errorf("%s: missing is %v, with the error %v", name, lacks, err)
			}
		}
		for range 100 {
			want("typo", true)
		}
		var asking sync.WaitGroup
		for i := range 100 {
			asking.Go(func() { want(fmt.Sprint("typo", i), true) })
		}
		asking.Wait()
		if listings != 2 {
			t.Errorf("%d listings, want one for the repeats and one for those asked together", listings)
		}

		names = []string{"new", "typo"}
		want("new", false)
		time.Sleep(missingFor)
		want("typo", false)
	})
}
