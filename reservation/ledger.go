package reservation

import (
	"maps"
	"slices"
	"time"

	"github.com/billet-go/billet"
)

// ledger is what this process has done to the reservations, and a view may not
// show yet. Reservations go by canonical ID.
type ledger struct {
	// held is each key's claim whose create is still in flight.
	held map[billet.Key]*claim
	// claims is every claim on a reservation, settled ones too.
	claims map[string][]*claim
}

type claim struct {
	id     string
	target Target
	slots  []slot
	// at is when the claim was made or renewed, or when it was settled.
	at time.Time
	// lapses is when it stops counting if nobody settles it.
	lapses time.Time
	// serial orders the settling against the beginning of views, as the clock may not.
	serial int
	// outcome is empty in flight, and then whyTaken or whyRefused.
	outcome string
}

func (l *ledger) hold(key billet.Key, target Target, slots []slot, now time.Time, lifetime time.Duration) {
	l.release(key)
	if l.held == nil {
		l.held = map[billet.Key]*claim{}
	}
	c := &claim{id: canonicalID(target.ReservationID), target: target, slots: slots, at: now, lapses: now.Add(lifetime)}
	l.held[key] = c
	l.add(c)
}

func (l *ledger) add(c *claim) {
	if l.claims == nil {
		l.claims = map[string][]*claim{}
	}
	l.claims[c.id] = append(l.claims[c.id], c)
}

// release drops the claim that key has in flight, and returns it or nil.
func (l *ledger) release(key billet.Key) *claim {
	c := l.held[key]
	if c != nil {
		delete(l.held, key)
		l.drop(c.id, func(other *claim) bool { return other == c })
	}
	return c
}

func (l *ledger) drop(id string, unwanted func(*claim) bool) {
	if rest := slices.DeleteFunc(l.claims[id], unwanted); len(rest) > 0 {
		l.claims[id] = rest
	} else {
		delete(l.claims, id)
	}
}

// taken counts the slots of one offer that the claims which count hold.
func (l *ledger) taken(id string, counts func(*claim) bool) func(Offer) int {
	return func(o Offer) int {
		n, here := 0, slotIn(o, 0)
		for _, c := range l.claims[id] {
			if !counts(c) {
				continue
			}
			if c.target.Exclusive {
				n++
				continue
			}
			for _, s := range c.slots {
				if (here.flavor == "" || s.flavor == here.flavor) && s.zone == here.zone {
					n += s.n
				}
			}
		}
		return n
	}
}

// latest returns the claim on a reservation that was settled last, or nil.
func (l *ledger) latest(id string) *claim {
	var last *claim
	for _, c := range l.claims[id] {
		if c.outcome != "" && (last == nil || c.serial > last.serial) {
			last = c
		}
	}
	return last
}

// tidy drops claims that have lapsed, and those settled up to the serial that a
// view has seen. One on an exclusive reservation is kept for doubt, since listings lag.
func (l *ledger) tidy(seen int, now time.Time, doubt time.Duration) {
	maps.DeleteFunc(l.held, func(_ billet.Key, c *claim) bool { return !now.Before(c.lapses) })
	for id := range l.claims {
		l.drop(id, func(c *claim) bool {
			if c.outcome == "" {
				return !now.Before(c.lapses)
			}
			return c.serial <= seen && (!c.target.Exclusive || now.Sub(c.at) >= doubt)
		})
	}
	if len(l.claims) == 0 {
		*l = ledger{} // a map never shrinks
	}
}
