package cache

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/billet-go/billet"
)

// Locks makes calls for the same key take turns. It holds memory only for keys
// in use. The zero value is ready to use.
type Locks[K comparable] struct {
	mu    sync.Mutex
	locks map[K]*lock
}

type lock struct {
	turn  *semaphore.Weighted
	users int
}

// Lock waits for the turn of key, or for ctx to end.
func (l *Locks[K]) Lock(ctx context.Context, key K) (unlock func(), err error) {
	turn := l.count(key, +1)
	if err := turn.Acquire(ctx, 1); err != nil {
		l.count(key, -1)
		return nil, &billet.Error{Kind: billet.ErrUnavailable, Message: err.Error(), Err: err}
	}
	return func() {
		turn.Release(1)
		l.count(key, -1)
	}, nil
}

func (l *Locks[K]) count(key K, delta int) *semaphore.Weighted {
	l.mu.Lock()
	defer l.mu.Unlock()
	k := l.locks[key]
	if k == nil {
		if l.locks == nil {
			l.locks = map[K]*lock{}
		}
		k = &lock{turn: semaphore.NewWeighted(1)}
		l.locks[key] = k
	}
	if k.users += delta; k.users == 0 {
		delete(l.locks, key)
	}
	return k.turn
}
