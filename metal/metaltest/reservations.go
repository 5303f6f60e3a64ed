package metaltest

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/billet-go/billet/internal/simkit"
)

// Reservation is one reserved server.
type Reservation struct {
	// ID is generated if it is empty.
	ID string
	// Plan is c3.small.x86 by default.
	Plan string
	// Facility and Metro are da11 and da by default.
	Facility, Metro string

	Spare, NeedOfService bool
	// End is when the reservation ends, or zero.
	End time.Time
}

type reservation struct {
	Reservation
	// devices are all that it has held, oldest first.
	devices []*device
}

// AddReservations adds reservations, and returns their IDs. One whose ID exists
// replaces that reservation's settings.
func (s *Simulator) AddReservations(reservations ...Reservation) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var ids []string
	for _, r := range reservations {
		r.ID = cmp.Or(r.ID, simkit.UUID("reservation", len(s.reservations)))
		r.Plan, r.Facility, r.Metro = cmp.Or(r.Plan, defaultPlan), cmp.Or(r.Facility, "da11"), cmp.Or(r.Metro, "da")
		ids = append(ids, r.ID)
		if old := s.reservedByID[r.ID]; old != nil {
			old.Reservation = r
			continue
		}
		added := &reservation{Reservation: r}
		s.reservations, s.reservedByID[r.ID] = append(s.reservations, added), added
	}
	return ids
}

// holder returns the device on r at t, or nil.
func (r *reservation) holder(t time.Time) *device {
	if i := slices.IndexFunc(r.devices, func(d *device) bool { return d.exists(t) }); i >= 0 {
		return r.devices[i]
	}
	return nil
}

// provisionable reports whether r took a device at t, if a wipe takes so long.
func (r *reservation) provisionable(t time.Time, wipe time.Duration) bool {
	busy := slices.ContainsFunc(r.devices, func(d *device) bool {
		return !t.Before(d.Created) && (d.gone.IsZero() || t.Before(d.gone.Add(wipe)))
	})
	return !busy && !r.Spare && !r.NeedOfService
}

// takes reports whether a create on r would succeed now. The provisionable flag
// is not known to reflect an expiry, so here it does not.
func (s *Simulator) takes(r *reservation) bool {
	return r.provisionable(time.Now(), s.opts.WipeTime) && (r.End.IsZero() || r.End.After(time.Now()))
}

func (s *Simulator) listReservations(w http.ResponseWriter, req *http.Request) {
	at, wipe := time.Now().Add(-s.Lag()), s.opts.WipeTime
	if s.opts.ListWipingAsFree {
		wipe = 0
	}
	all := s.reservations
	if req.URL.Query().Get("provisionable") == "only" {
		all = slices.DeleteFunc(slices.Clone(all), func(r *reservation) bool { return !r.provisionable(at, wipe) })
	}
	items, meta := paginate(req, all, s.opts.PageSize)
	reply := struct {
		Items []reservationJSON `json:"hardware_reservations"`
		Meta  metaJSON          `json:"meta"`
	}{[]reservationJSON{}, meta}
	include := included(req)
	for _, r := range items {
		reply.Items = append(reply.Items, s.renderReservation(r, include, at, wipe))
	}
	simkit.Reply(w, http.StatusOK, reply)
}

func (s *Simulator) getReservation(w http.ResponseWriter, req *http.Request) {
	r := s.reservedByID[req.PathValue("id")]
	if r == nil {
		refuse(w, http.StatusNotFound, "Not found")
		return
	}
	simkit.Reply(w, http.StatusOK, s.renderReservation(r, included(req), time.Now(), s.opts.WipeTime))
}
