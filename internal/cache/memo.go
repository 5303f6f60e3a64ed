package cache

import (
	"context"
	"sync/atomic"
	"time"
)

// Memo remembers the results of look-ups by key. Errors are not remembered. The
// zero value is empty.
type Memo[K comparable, V any] struct {
	table Table[K, memoEntry[V]]
}

type memoEntry[V any] struct {
	flight Flight
	result atomic.Pointer[memoResult[V]]
}

type memoResult[V any] struct {
	value V
	at    time.Time
}

// Get returns the value for key, and calls fetch if it has none younger than
// maxAge. Callers that ask at once share one fetch, and must not change the
// value. The name labels cache hits.
func (m *Memo[K, V]) Get(ctx context.Context, name string, key K, maxAge time.Duration, fetch func() (V, error)) (V, error) {
	e := m.table.use(key, maxAge, +1)
	defer m.table.use(key, maxAge, -1)
	oldest := time.Now().Add(-maxAge)
	var result *memoResult[V]
	err := e.flight.Do(ctx, name, func() bool {
		result = e.result.Load()
		return result != nil && result.at.After(oldest)
	}, func() error {
		value, err := fetch()
		if err == nil {
			result = &memoResult[V]{value, time.Now()}
			e.result.Store(result)
		}
		return err
	})
	if err != nil {
		var zero V
		return zero, err
	}
	return result.value, nil
}

// Forget makes the next Get of key fetch again.
func (m *Memo[K, V]) Forget(key K) {
	m.table.Use(key, 0).result.Store(nil)
}
