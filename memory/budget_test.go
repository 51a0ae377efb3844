package memory_test

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"fletch/memory"
	"fletch/report"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

// holding returns an account that has been given these bytes at once.
func holding(t *testing.T, b *memory.Budget, kind memory.Kind, bytes int) *memory.Account {
	t.Helper()
	a, started := b.Open(kind), time.Now()
	if err := a.Take(t.Context(), bytes); err != nil || time.Since(started) > 0 {
		t.Fatalf("%d bytes were answered after %s with %v", bytes, time.Since(started), err)
	}
	return a
}

// asking takes in the background, and returns once that has been answered or waits.
func asking(ctx context.Context, a *memory.Account, bytes int) <-chan error {
	answer := make(chan error, 1)
	go func() { answer <- a.Take(ctx, bytes) }()
	synctest.Wait()
	return answer
}

func wantAnswer(t *testing.T, answer <-chan error, want error, after time.Duration) {
	t.Helper()
	started := time.Now()
	if err := <-answer; !errors.Is(err, want) || time.Since(started) != after {
		t.Errorf("got %v after %s, want %v after %s", err, time.Since(started), want, after)
	}
}

func TestWorkThatDoesNotFitWaitsBrieflyAndIsThenRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := memory.NewBudget(64 * mib)
		first := holding(t, b, memory.Request, 40*mib)
		refused := b.Open(memory.Request)
		wantAnswer(t, asking(t.Context(), refused, 40*mib), memory.ErrBusy, memory.Patience)
		wantAnswer(t, asking(t.Context(), refused.Part(), 1), memory.ErrBusy, 0)

		answer := asking(t.Context(), b.Open(memory.Request), 40*mib)
		if !b.Short() {
			t.Error("the budget is not short while work waits")
		}
		first.Close()
		wantAnswer(t, answer, nil, 0)
	})
}

func TestWorkThatCouldNeverFitIsNotToldToTryAgain(t *testing.T) {
	err := memory.NewBudget(64*mib).Open(memory.Request).Take(t.Context(), 60*mib)
	if !report.Is(err, report.LimitExceeded) || !strings.Contains(err.Error(), "limits.memoryBytes") {
		t.Errorf("got %v", err)
	}
}

func TestLargerWorkLeavesRoomForSmaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := memory.NewBudget(64 * mib)
		holding(t, b, memory.Request, 56*mib)
		large := asking(t.Context(), b.Open(memory.Request), 5*mib)
		holding(t, b, memory.Request, 4*mib)
		medium := asking(t.Context(), b.Open(memory.Request), mib)
		for range 16 {
			holding(t, b, memory.Request, 256*kib)
		}
		wantAnswer(t, large, memory.ErrBusy, memory.Patience)
		wantAnswer(t, medium, memory.ErrBusy, 0)
	})
}

func TestNewSubscriptionsLeaveHalfForRequestsAndUpdates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := memory.NewBudget(64 * mib)
		for range 30 {
			holding(t, b, memory.Subscription, mib)
		}
		another := asking(t.Context(), b.Open(memory.Subscription), mib)
		holding(t, b, memory.Update, mib)
		holding(t, b, memory.Request, 20*mib)
		wantAnswer(t, another, memory.ErrBusy, memory.Patience)
	})
}

func TestANewcomerDoesNotPassOlderWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := memory.NewBudget(64 * mib)
		first := holding(t, b, memory.Request, 30*mib)
		older := asking(t.Context(), b.Open(memory.Request), 50*mib)
		newcomer := asking(t.Context(), b.Open(memory.Request), 10*mib)
		first.Close()
		wantAnswer(t, older, nil, 0)
		wantAnswer(t, newcomer, memory.ErrBusy, memory.Patience)
	})
}

func TestOfTwoThatWaitForEachOtherTheOlderGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := memory.NewBudget(64 * mib)
		older, younger := holding(t, b, memory.Request, 25*mib), holding(t, b, memory.Request, 25*mib)
		lost := asking(t.Context(), younger, 20*mib)
		won := asking(t.Context(), older, 20*mib)
		wantAnswer(t, lost, memory.ErrBusy, 0)
		younger.Close()
		wantAnswer(t, won, nil, 0)

		newcomer := asking(t.Context(), b.Open(memory.Request), 5*mib)
		if len(newcomer) > 0 {
			t.Error("more large work was let in before the older had ended")
		}
		older.Close()
		wantAnswer(t, newcomer, nil, 0)
	})
}

func TestLargeRequestsThatAllGrowAtOnceTakeTurnsAndNoneIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := memory.NewBudget(320 * mib)
		var running sync.WaitGroup
		for caller := range 20 {
			running.Go(func() {
				a := b.Open(memory.Request)
				defer a.Close()
				for range 62 {
					if err := a.Take(t.Context(), mib); err != nil {
						t.Errorf("caller %d got %v", caller, err)
						return
					}
					time.Sleep(10 * time.Millisecond) // of the test's own clock
				}
			})
		}
		running.Wait()
	})
}

func TestWorkWaitsLongerWhileThatAheadOfItGrowsButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := memory.NewBudget(64 * mib)
		ahead := holding(t, b, memory.Request, 40*mib)
		answer := asking(t.Context(), b.Open(memory.Request), 40*mib)
		for range 9 {
			time.Sleep(time.Second) // of the test's own clock
			ahead.Force(kib)
		}
		wantAnswer(t, answer, memory.ErrBusy, time.Second)
	})
}

func TestLargeWorkThatHasStoppedGrowingKeepsNobodyWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := memory.NewBudget(320 * mib)
		for range 4 {
			holding(t, b, memory.Request, 5*mib)
		}
		wantAnswer(t, asking(t.Context(), b.Open(memory.Request), 5*mib), nil, 500*time.Millisecond)
	})
}

func TestWorkThatWaitsToGrowGivesWayToASmallRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := memory.NewBudget(64 * mib)
		growing := holding(t, b, memory.Request, 256*kib)
		b.Open(memory.Request).Force(64*mib - 256*kib)
		grown := asking(t.Context(), growing, mib)
		small := asking(t.Context(), b.Open(memory.Request), 32*kib)
		wantAnswer(t, grown, memory.ErrBusy, 0)
		growing.Close()
		wantAnswer(t, small, nil, 0)
	})
}

func TestTheBudgetIsNeverPassedAndAllComesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 64 * mib
		b := memory.NewBudget(size)
		var running sync.WaitGroup
		for seed := range uint64(200) {
			running.Go(func() {
				random := rand.New(rand.NewPCG(seed, 1))
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(5000))*time.Millisecond)
				defer cancel()
				a := b.Open(memory.Kind(random.IntN(3)))
				defer a.Close()
				for range 5 {
					part := a.Part()
					defer part.Close()
					if part.Take(ctx, 1<<random.IntN(25)) == nil && b.Held() > size {
						t.Errorf("%d bytes are held", b.Held())
					}
					part.Give(random.IntN(mib))
					time.Sleep(time.Duration(random.IntN(500)) * time.Millisecond)
				}
			})
		}
		running.Wait()
		if b.Held() != 0 {
			t.Errorf("%d bytes are still held", b.Held())
		}
	})
}

func TestABufferTakesWhatItHolds(t *testing.T) {
	b := memory.NewBudget(2 * mib)
	buffer := memory.NewBuffer(memory.With(t.Context(), b.Open(memory.Request)))
	text := bytes.Repeat([]byte("0123456"), 100_000)
	if _, err := buffer.ReadFrom(bytes.NewReader(text)); err != nil {
		t.Fatal(err)
	}
	if _, err := buffer.WriteString(string(text)); err != nil {
		t.Fatal(err)
	}
	if held := b.Held(); held < 2*len(text) || held > 2*len(text)+64*kib || !bytes.Equal(bytes.Join(buffer.Pieces(), nil), bytes.Repeat(text, 2)) {
		t.Errorf("it has %d bytes, and has taken %d", buffer.Len(), held)
	}
	if _, err := buffer.Write(text); !report.Is(err, report.LimitExceeded) {
		t.Errorf("past the budget it gives %v", err)
	}
}

func TestAPoolHoldsLittleMoreThanTheMostThatWasInUse(t *testing.T) {
	b := memory.NewBudget(64 * mib)
	pool := &memory.Pool{Account: b.Open(memory.Request)}
	for range 3 {
		for range 1024 {
			if err := pool.Take(t.Context(), 8*kib); err != nil {
				t.Fatal(err)
			}
		}
		pool.Give(8 * mib)
	}
	if held := b.Held(); held < 8*mib || held > 9*mib {
		t.Errorf("it holds %d bytes", held)
	}
	if err := pool.Take(t.Context(), 64*mib); !report.Is(err, report.LimitExceeded) {
		t.Errorf("past the budget it gives %v", err)
	}
}
