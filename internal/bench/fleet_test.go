package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/billettest"
)

const (
	owner   = billet.Owner("bench")
	workers = 10
)

// A reconciler reconciles machine i once, and reports whether it exists.
type reconciler func(ctx context.Context, i int) (exists bool, requeueAfter time.Duration, err error)

// fleet is n machines on one simulated cloud. It lives in a synctest bubble.
type fleet struct {
	*testing.T
	n    int
	wire *billettest.Wire
	// start returns a new process, which shares only the cloud and the journals.
	start func() reconciler
}

func key(i int) billet.Key {
	return billet.Key{Owner: owner, Name: fmt.Sprint("node-", i)}
}

// realistic makes a create take 0.5 to 1.5 s, and anything else 0.1 to 0.3 s.
func realistic(wire *billettest.Wire, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	wire.SetLatency(func(r billettest.Request) time.Duration {
		if r.Method == http.MethodPost && (strings.HasSuffix(r.Path, "/devices") || strings.HasSuffix(r.Path, "/servers")) {
			return time.Duration(500+random.IntN(1000)) * time.Millisecond
		}
		return time.Duration(100+random.IntN(200)) * time.Millisecond
	})
}

// cost is what a phase took.
type cost struct {
	callsPerMachine float64
	elapsed         time.Duration
}

func (f fleet) measure(machines int, phase func()) cost {
	calls, began := f.wire.Count("", ""), time.Now()
	phase()
	return cost{float64(f.wire.Count("", "")-calls) / float64(machines), time.Since(began)}
}

// scaleUp deals the machines out to so many processes, and runs until each exists.
func (f fleet) scaleUp(processes int) cost {
	return f.measure(f.n, func() {
		var wg sync.WaitGroup
		for p := range processes {
			reconcile := f.start()
			wg.Go(func() { f.drain(reconcile, p, processes) })
		}
		wg.Wait()
	})
}

// within returns a fleet whose reconciles fail the test and give up after d.
func (f fleet) within(d time.Duration) fleet {
	start, deadline := f.start, time.Now().Add(d)
	f.start = func() reconciler {
		reconcile := start()
		return func(ctx context.Context, i int) (bool, time.Duration, error) {
			if time.Now().After(deadline) {
				f.Fail()
				return true, 0, nil
			}
			return reconcile(ctx, i)
		}
	}
	return f
}

// drain is a controller's work queue for every step-th machine.
func (f fleet) drain(reconcile reconciler, first, step int) {
	var pending, wg sync.WaitGroup
	queue := make(chan int, f.n)
	for i := first; i < f.n; i += step {
		pending.Add(1)
		queue <- i
	}
	for range workers {
		wg.Go(func() {
			for i := range queue {
				exists, after, err := reconcile(f.Context(), i)
				if exists || !assert.Positive(f, after, err) {
					pending.Done()
				} else {
					time.AfterFunc(after, func() { queue <- i })
				}
			}
		})
	}
	pending.Wait()
	close(queue)
	wg.Wait()
}

// round reconciles n machines from first on, once each and spread over a minute.
// It expects them all to exist, or all not to.
func (f fleet) round(reconcile reconciler, first int, exist bool) cost {
	return f.measure(f.n, func() {
		var wg sync.WaitGroup
		began, queue := time.Now(), make(chan int)
		for range workers {
			wg.Go(func() {
				for i := range queue {
					exists, _, err := reconcile(f.Context(), i)
					assert.Equal(f, exist, exists, err)
				}
			})
		}
		for i := range f.n {
			time.Sleep(time.Until(began.Add(time.Minute * time.Duration(i) / time.Duration(f.n))))
			queue <- first + i
		}
		close(queue)
		wg.Wait()
	})
}

// settled measures a round over machines that are up, by a process that starts cold.
func (f fleet) settled() cost {
	f.scaleUp(1)
	time.Sleep(time.Hour)
	return f.round(f.start(), 0, true)
}
