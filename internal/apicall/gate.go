// Package apicall holds what every adapter does around a request: respect a
// throttle, report the call, name the failure, and stay on the cloud's host.
package apicall

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/billet-go/billet"
)

// defaultThrottle is the pause after a 429 that names none.
const defaultThrottle = 10 * time.Second

// Throttle keeps calls off one credential while the cloud has asked for a pause.
// The zero value is open.
type Throttle struct {
	mu    sync.Mutex
	until time.Time
	cause error
	// queued counts the callers that were sent away during this pause.
	queued int
}

// Do makes the call, or returns [billet.ErrThrottled] at once during a pause. A
// call that returns that kind starts one.
func (t *Throttle) Do(call func() error) error {
	if err := t.Check(); err != nil {
		return err
	}
	err := call()
	if billet.KindOf(err) == billet.ErrThrottled {
		t.mu.Lock()
		defer t.mu.Unlock()
		if until := time.Now().Add(cmp.Or(billet.RetryAfter(err), defaultThrottle)); until.After(t.until) {
			t.until, t.cause, t.queued = until, err, 0
		}
	}
	return err
}

// Check returns [billet.ErrThrottled] during a pause, and otherwise nil.
func (t *Throttle) Check() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	left := time.Until(t.until)
	if left <= 0 {
		return nil
	}
	return &billet.Error{Kind: billet.ErrThrottled, Message: t.cause.Error(), RetryAfter: left, Err: t.cause}
}

// Stagger returns how much longer than the pause the next caller should wait, up to
// limit. A thousand that all came back at once would only be throttled again.
func (t *Throttle) Stagger(limit time.Duration) time.Duration {
	const spacing = 50 * time.Millisecond
	t.mu.Lock()
	defer t.mu.Unlock()
	t.queued++
	return min(time.Duration(t.queued-1)*spacing, limit)
}

// Gate is the way out for every request made with one credential.
type Gate struct {
	// Cloud is the adapter's name in events.
	Cloud string
	Throttle
}

// Call runs send, which makes one request and returns an error with a kind, and
// reports it as op. The op is a metric label, such as "create device": no IDs.
// Nothing is sent during a pause, or once ctx has ended.
func (g *Gate) Call(ctx context.Context, op string, send func() error) error {
	if err := ctx.Err(); err != nil {
		return &billet.Error{Kind: billet.ErrUnavailable, Message: op + ": " + noReply(err), Err: err}
	}
	return g.Do(func() error {
		began := time.Now()
		err := send()
		billet.Observe(ctx, billet.Event{
			Type: billet.EventAPICall, Cloud: g.Cloud, Operation: op, Outcome: outcome(err), Duration: time.Since(began),
		})
		return err
	})
}

func outcome(err error) string {
	if err == nil {
		return "ok"
	}
	if kind, ok := errors.AsType[billet.Kind](err); ok {
		return string(kind)
	}
	return "error"
}
