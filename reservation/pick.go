package reservation

import (
	"slices"
	"time"
)

// choice is the result of looking for a reservation.
type choice struct {
	// target is zero if there is none to be had.
	target Target
	// claimed is set if there would be one, but for creates still in flight.
	claimed bool
	// recount, if set, is the serial of a claim that a view has to begin after
	// before the free slots can be told.
	recount int
	// soon is set if one is about to be free.
	soon bool
	// unsure is set if one could not be read.
	unsure bool
	// why explains a miss.
	why string
}

// pick claims a reservation for req, from the current view.
//
// A view can list an exclusive reservation as free after we took it or the cloud
// refused it. Such a one is skipped, unless what we know of it dates from before
// retryBefore.
func (s *Selector) pick(req Request, retryBefore time.Time) choice {
	ids := req.Policy.ids()
	key := demandKey(req.Demand, ids)

	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	s.ledger.release(req.Key)
	if s.view == nil { // dropped as idle since the refresh
		return choice{claimed: true}
	}
	list := s.view.shortlist(key, req.Demand, ids)

	var miss choice
	skipped := map[string][]string{}
	first, dropped := s.start(key, list, req, now), false
	defer func() {
		if dropped {
			list.open = slices.DeleteFunc(list.open, func(c candidate) bool { return c.Reservation == nil })
		}
	}()
	for n := range list.open {
		c := &list.open[(first+n)%len(list.open)]
		r := c.Reservation
		f, verdict := s.judge(r, req, now, retryBefore)
		switch verdict {
		case available:
			target := Target{Strategy: Reserved, ReservationID: r.ID, Region: f.offer.Region, Zone: f.offer.Zone, Exclusive: r.Exclusive}
			s.ledger.hold(req.Key, target, f.slots, now, s.claimLifetime())
			s.cursors[key] = canonicalID(r.ID)
			return choice{target: target}
		case spent:
			c.Reservation, dropped = nil, true
			list.pass(r.ID, f.why)
		case inFlight:
			miss.claimed = true
		case overcounted:
			miss.claimed, miss.recount = true, s.settled
		case avoided:
			skipped[f.why] = append(skipped[f.why], r.ID)
		}
	}
	if !miss.claimed {
		miss.why = list.explain(skipped)
		miss.soon, miss.unsure = len(list.passed[whyFreeSoon]) > 0, len(list.passed[whyGarbled]) > 0
	}
	return miss
}

type verdict int

const (
	available verdict = iota
	// spent will not fit again in this view.
	spent
	// inFlight fits unless creates that are under way succeed.
	inFlight
	// overcounted is full only if the view does not show our latest creates, which
	// may have happened before it began.
	overcounted
	// avoided is not for this request, or not now.
	avoided
)

// judge says whether req can have r, which the view says that it fits.
func (s *Selector) judge(r *Reservation, req Request, now, retryBefore time.Time) (fit, verdict) {
	id := canonicalID(r.ID)
	last := s.ledger.latest(id)
	unseen := func(c *claim) bool { return c.outcome != "" && c.serial > s.view.serial }
	if f := req.Demand.fitOn(r, s.ledger.taken(id, unseen)); f.why != "" {
		if !r.Exclusive {
			return f, overcounted
		}
		return fit{why: last.outcome}, spent
	}
	if req.State.progress.refused(Target{Strategy: Reserved, ReservationID: r.ID, Exclusive: r.Exclusive}) {
		return fit{why: whyRefused}, avoided
	}
	if r.Exclusive && last != nil && now.Sub(last.at) < s.doubt() && !last.at.Before(retryBefore) {
		return fit{why: last.outcome}, avoided
	}
	f := req.Demand.fitOn(r, s.ledger.taken(id, func(c *claim) bool {
		return unseen(c) || c.outcome == "" && now.Before(c.lapses)
	}))
	if f.why != "" {
		return f, inFlight
	}
	return f, available
}
