package billet

import (
	"context"
	"sync"
)

// A Journal keeps one small record for one [Key], across restarts. A controller
// stores it in an annotation of the object that it reconciles: not in the
// status, which clusterctl move drops.
//
// The record is opaque text and holds no secret.
type Journal interface {
	// Load returns the record as the caller last read or saved it, or "" if
	// there is none. It may be stale: Save catches that.
	Load() string

	// Save replaces the record, and returns nil only once it is durable. It must
	// fail if anyone else has saved since the record was read, as an update
	// with a resourceVersion does. That lock is what stops two controllers from
	// both creating. One call into billet may save several times.
	Save(ctx context.Context, record string) error
}

// MemoryJournal is a [Journal] that lasts as long as the process, for scripts
// and examples. It cannot protect against a crash or a second process. The zero
// value is empty and ready to use.
type MemoryJournal struct {
	mu     sync.Mutex
	record string
}

// Load implements [Journal].
func (j *MemoryJournal) Load() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.record
}

// Save implements [Journal].
func (j *MemoryJournal) Save(_ context.Context, record string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.record = record
	return nil
}
