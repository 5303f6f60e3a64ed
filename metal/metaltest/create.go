package metaltest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/billet-go/billet/internal/simkit"
)

type createInput struct {
	Hostname      string   `json:"hostname"`
	Plan          string   `json:"plan"`
	OS            string   `json:"operating_system"`
	Metro         string   `json:"metro"`
	ReservationID string   `json:"hardware_reservation_id"`
	Spot          bool     `json:"spot_instance"`
	SpotPriceMax  float64  `json:"spot_price_max"`
	Locked        bool     `json:"locked"`
	Tags          []string `json:"tags"`
}

// createDevice has no idempotency: the same request twice makes two devices.
func (s *Simulator) createDevice(w http.ResponseWriter, req *http.Request) {
	var in createInput
	if err := json.NewDecoder(req.Body).Decode(&in); err != nil {
		refuse(w, http.StatusUnprocessableEntity, "The request is not valid JSON")
		return
	}
	if problem := s.invalid(in); problem != "" {
		refuse(w, http.StatusUnprocessableEntity, problem)
		return
	}
	if in.Metro == "any" {
		in.Metro = ""
	}
	if status, problem := s.place(&in); problem != "" {
		refuse(w, status, problem)
		return
	}
	d := s.add(Device{
		Hostname: in.Hostname, Plan: in.Plan, Metro: in.Metro, ReservationID: in.ReservationID,
		Spot: in.Spot, Locked: in.Locked, Tags: in.Tags, Created: time.Now(),
	})
	reply := s.renderDevice(d, included(req), time.Now())
	reply.State, reply.Addresses = "queued", []addressJSON{}
	simkit.Reply(w, http.StatusCreated, reply)
}

func (s *Simulator) invalid(in createInput) string {
	switch {
	case !s.hasPlan(in.Plan):
		return in.Plan + " is not a valid plan"
	case in.OS == "":
		return "Operating system can't be blank"
	case in.Metro != "any" && len(in.Metro) != 2:
		return in.Metro + " is not a valid metro"
	case in.Spot && in.SpotPriceMax <= 0:
		return "Spot price max must be greater than 0"
	}
	return ""
}

// place finds hardware for in, or says why there is none.
func (s *Simulator) place(in *createInput) (status int, problem string) {
	switch in.ReservationID {
	case "":
		if limit, limited := s.stock[in.Plan]; limited && s.unreserved(in.Plan) >= limit {
			return http.StatusServiceUnavailable, fmt.Sprintf("The metro %s has no provisionable %s servers matching your criteria", in.Metro, in.Plan)
		}
		return 0, ""
	case "next-available":
		i := slices.IndexFunc(s.reservations, func(r *reservation) bool {
			return r.Plan == in.Plan && (in.Metro == "" || r.Metro == in.Metro) && s.takes(r)
		})
		if i < 0 {
			return http.StatusServiceUnavailable, "Oh snap, there are no available hardware reservations"
		}
		in.ReservationID = s.reservations[i].ID
		return 0, ""
	}
	switch r := s.reservedByID[in.ReservationID]; {
	case r == nil:
		return http.StatusUnprocessableEntity, in.ReservationID + " is not a valid hardware reservation"
	case r.holder(time.Now()) != nil:
		// Metal's wording for this is not known, so a client cannot rely on this one.
		return http.StatusUnprocessableEntity, "The hardware reservation cannot be used"
	case !s.takes(r):
		return http.StatusUnprocessableEntity, "Server is not provisionable"
	}
	return 0, ""
}

func (s *Simulator) unreserved(plan string) (n int) {
	for _, d := range s.devices {
		if d.Plan == plan && d.ReservationID == "" && d.exists(time.Now()) {
			n++
		}
	}
	return n
}
