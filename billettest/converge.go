package billettest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/billet-go/billet"
)

// reconcileTimeout is how long [Converge] gives one reconcile.
const reconcileTimeout = time.Minute

// A Reconciler does one reconcile of one object, and says when it wants the next.
// It is done when that is 0.
type Reconciler func(ctx context.Context) (requeueAfter time.Duration, err error)

// Converge runs reconcilers as a controller with one worker would, until all are
// done or ctx ends. It really sleeps, so use it under testing/synctest.
//
// An error that comes with a requeue is retried; the others are returned. A
// reconcile that takes more than a minute has its context cancelled.
func Converge(ctx context.Context, reconcilers ...Reconciler) error {
	type item struct {
		reconcile Reconciler
		due       time.Time
		err       error
	}
	var (
		queue []item
		errs  []error
	)
	for _, r := range reconcilers {
		queue = append(queue, item{reconcile: r})
	}
	for len(queue) > 0 {
		next := queue[0]
		if err := sleep(ctx, time.Until(next.due)); err != nil {
			errs = append(errs, fmt.Errorf("%d of %d reconcilers did not finish: %w", len(queue), len(reconcilers), err), next.err)
			break
		}
		queue = queue[1:]
		once, cancel := context.WithTimeout(ctx, reconcileTimeout)
		after, err := next.reconcile(once)
		cancel()
		if after <= 0 {
			errs = append(errs, err)
			continue
		}
		next.due, next.err = time.Now().Add(after), err
		at, _ := slices.BinarySearchFunc(queue, next.due.Add(1), func(it item, due time.Time) int { return it.due.Compare(due) })
		queue = slices.Insert(queue, at, next)
	}
	return billet.Join(errs...)
}
