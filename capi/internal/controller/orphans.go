package controller

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/capi/internal/cloud"
	"github.com/billet-go/billet/machine"
)

// orphans remembers the machines that are being deleted with their clusters. One may
// leave the listing before DeleteOrphan has seen it gone, and removed its ports.
type orphans struct {
	mu      sync.Mutex
	pending map[billet.Owner]map[string]machine.Machine // by ID
}

func newOrphans() *orphans {
	return &orphans{pending: map[billet.Owner]map[string]machine.Machine{}}
}

// delete starts to delete every machine of owner, and returns how many are left.
func (o *orphans) delete(ctx context.Context, conn cloud.Connection, owner billet.Owner) (left int, err error) {
	listed, err := conn.List(ctx, owner)
	if err != nil {
		return 0, err
	}
	machines := map[string]machine.Machine{}
	o.mu.Lock()
	maps.Copy(machines, o.pending[owner])
	o.mu.Unlock()
	for _, m := range listed {
		machines[m.ID] = m
	}

	var errs []error
	for _, id := range slices.Sorted(maps.Keys(machines)) {
		status, err := conn.DeleteOrphan(ctx, owner, machines[id])
		// One that billet will not touch is a person's to remove, and the listing tells when.
		if errs = append(errs, err); status.State == machine.Gone || billet.KindOf(err) == billet.ErrConflict {
			delete(machines, id)
		}
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	if o.pending[owner] = machines; len(machines) == 0 {
		delete(o.pending, owner)
	}
	return len(machines), billet.Join(errs...)
}
