package azure

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/machine"
	"github.com/billet-go/billet/reservation"
)

// slots returns how many reserved slots nodes need in each zone. Azure decides
// which zones take the odd ones, so each must have room for one.
func slots(nodes int, zones []string) map[string]int {
	if len(zones) == 0 {
		return map[string]int{"": nodes}
	}
	slots := map[string]int{}
	for _, zone := range zones {
		slots[zone] = (nodes + len(zones) - 1) / len(zones)
	}
	return slots
}

// claimant is a pool's key at the selector. It goes by resource ID, since pool
// names repeat between clusters.
func claimant(id string) billet.Key {
	return billet.Key{Owner: "aks", Name: digest(strings.ToLower(id))}
}

// hold keeps other pools off the slots that Azure may not count as taken yet.
func (j *job) hold() { j.holdFor(j.id, j.entry.Claim) }

func (p *Provisioner) holdFor(id string, c claim) {
	if c.Group != "" {
		p.selector.Hold(
			reservation.Request{Key: claimant(id), Demand: reservation.Demand{Flavor: c.Size, Slots: c.Slots}},
			reservation.Target{Strategy: reservation.Reserved, ReservationID: c.Group})
	}
}

// holdSiblings holds the slots of the pools that are being made in the cluster.
// They may be another process's, or ours from before a restart.
func (j *job) holdSiblings(cluster document) {
	for _, item := range cluster.list("properties.agentPoolProfiles") {
		if pool := asObject(item); pool.text("provisioningState") == stateCreating {
			j.holdFor(j.clusterID+"/agentPools/"+pool.text("name"), claim{
				pool.text("capacityReservationGroupID"), pool.text("vmSize"), slots(pool.number("count"), pool.texts("availabilityZones")),
			})
		}
	}
}

// confirm ends the claim of a write whose operation is over.
func (j *job) confirm() {
	if group := j.entry.Claim.Group; group != "" {
		j.hold() // this may be a new process
		j.selector.Confirm(claimant(j.id))
		j.clusters.Forget(strings.ToLower(j.clusterID)) // it may show the pool as being made
	}
	if group := capacityOf(j.live).ReservationID; group != "" && j.entry.Write.Goal != "" {
		j.groups.Forget(strings.ToLower(group))
	}
}

func (j *job) release() {
	j.selector.Release(claimant(j.id), reservation.State{})
}

// capacityOf returns the capacity that a pool has.
func capacityOf(pool document) reservation.Target {
	switch group := pool.text("properties.capacityReservationGroupID"); {
	case group != "":
		return reservation.Target{Strategy: reservation.Reserved, ReservationID: group}
	case pool.text("properties.scaleSetPriority") == "Spot":
		return reservation.Target{Strategy: reservation.Spot}
	}
	return reservation.Target{Strategy: reservation.OnDemand}
}

// capacity returns what the pool got, and why it got no better.
func (j *job) capacity() machine.Capacity {
	got, e := capacityOf(j.live), j.entry
	c := machine.Capacity{Strategy: got.Strategy, ReservationID: got.ReservationID, Reason: e.Why}
	if strings.EqualFold(got.ReservationID, e.Group) {
		c.ReservationID = e.Group // one spelling, whichever reply this is from
	} else if got.ReservationID == "" {
		c.Reason = "AKS made the pool without its reservation group " + e.Group
	}
	return c
}

func (j *job) observePlacement(ctx context.Context) {
	c := j.capacity()
	event := billet.Event{Type: billet.EventPlacement, Key: j.key, Strategy: string(c.Strategy), ID: j.id}
	billet.Observe(ctx, event)
	if event.Type, event.Reason = billet.EventFallback, c.Reason; c.Reason != "" {
		billet.Observe(ctx, event)
	}
}

// misplaced checks a new pool for its group, which AKS may drop without an error.
// The pool may stay if on demand is where it would go next anyway.
func (j *poolJob) misplaced() bool {
	if j.entry.Group == "" || capacityOf(j.live).Strategy == reservation.Reserved {
		return false
	}
	policy := j.req.Spec.Capacity
	order := policy.Order()
	rest := order[slices.Index(order, reservation.Reserved)+1:]
	return policy.FallbackAfter != "" || len(rest) == 0 || rest[0] != reservation.OnDemand
}

// overallocated returns by how many nodes the reservations that the pool uses are
// oversubscribed. Azure does not say whose nodes those are.
func (j *poolJob) overallocated(ctx context.Context) (int32, error) {
	group := capacityOf(j.live).ReservationID
	if group == "" {
		return 0, nil
	}
	all, err := j.groups.Get(ctx, "reservation group", strings.ToLower(group), 2*j.lifetime, func() ([]reserved, error) {
		all, err := source{j.client}.read(ctx, group)
		if errors.Is(err, billet.ErrNotFound) {
			return nil, nil
		}
		return all, err
	})
	if err != nil {
		return 0, err
	}
	size, nodes, zones := j.live.text("properties.vmSize"), j.live.number("properties.count"), j.live.texts("properties.availabilityZones")
	over := 0
	for zone, share := range slots(nodes, zones) {
		if i := slices.IndexFunc(all, func(r reserved) bool { return r.zone == zone && strings.EqualFold(r.size, size) }); i >= 0 {
			share = min(share, max(-all[i].free, 0))
		}
		over += share
	}
	return int32(min(over, nodes)), nil
}
