package controller

import (
	"context"
	"slices"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/capi/api/v1alpha1"
	"github.com/billet-go/billet/capi/internal/cloud"
	"github.com/billet-go/billet/machine"
)

// maxOrphans is the most that a status holds. The rest wait their turn.
const maxOrphans = 100

// deleteOrphans starts to delete every machine with the cluster's mark, and returns
// how many it found: only a look that finds none shows that none is left. Each is saved
// in the status first. Once it has left the listing, nothing else says that its ports are still to go.
func (r clusters) deleteOrphans(ctx context.Context, conn cloud.Connection, c *v1alpha1.BilletCluster) (found int, err error) {
	listed, err := conn.List(ctx, c.Spec.OwnerID)
	if err != nil {
		return 0, err
	}
	todo := slices.Clone(c.Status.Orphans)
	for _, m := range listed {
		if !slices.ContainsFunc(c.Status.Orphans, func(o v1alpha1.Orphan) bool { return o.ID == m.ID }) {
			marks := slices.DeleteFunc(m.Tags, func(tag string) bool { return !billet.IsMark(tag) })
			todo = append(todo, v1alpha1.Orphan{ID: m.ID, ProviderID: m.ProviderID, Name: m.Name, Marks: marks})
		}
	}
	found = len(todo)

	var (
		going []v1alpha1.Orphan
		errs  []error
	)
	for len(todo) > 0 && len(going) < maxOrphans {
		batch := todo[:min(len(todo), maxOrphans-len(going))]
		todo = todo[len(batch):]
		if err := r.patchStatus(ctx, c, func() { c.Status.Orphans = slices.Concat(going, batch) }); err != nil {
			return 0, err
		}
		for _, o := range batch {
			m := machine.Machine{ID: o.ID, ProviderID: o.ProviderID, Name: o.Name, Tags: o.Marks}
			status, err := conn.DeleteOrphan(ctx, c.Spec.OwnerID, m)
			// One that billet will not touch is a person's to remove, and the listing tells when.
			if errs = append(errs, err); status.State != machine.Gone && billet.KindOf(err) != billet.ErrConflict {
				going = append(going, o)
			}
		}
	}
	errs = append(errs, r.patchStatus(ctx, c, func() { c.Status.Orphans = going }))
	return found, billet.Join(errs...)
}
