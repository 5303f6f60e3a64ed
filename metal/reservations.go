package metal

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/equinix/equinix-sdk-go/services/metalv1"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/machine"
	"github.com/billet-go/billet/reservation"
)

type reservations struct{ *Cloud }

var _ reservation.FreeLister = reservations{}

type hardwareReservation struct {
	ref
	Provisionable *bool     `json:"provisionable"`
	Spare         bool      `json:"spare"`
	NeedOfService bool      `json:"need_of_service"`
	Expires       timestamp `json:"termination_time"`
	Device        *ref      `json:"device"`
	Plan          struct {
		Slug string `json:"slug"`
	} `json:"plan"`
	Facility facility `json:"facility"`

	garbled bool
}

// reservationDetail leaves the device as a link: expanded, it would bring its
// user data along.
func reservationDetail() []string { return []string{"plan", "facility.metro"} }

func decodeReservation(data []byte) (hardwareReservation, error) {
	var r hardwareReservation
	r.garbled = json.Unmarshal(data, &r) != nil || r.Provisionable == nil || r.Plan.Slug == "" || r.Facility.Code == ""
	if r.id() == "" {
		return r, errShape
	}
	return r, nil
}

func (r hardwareReservation) neutral() reservation.Reservation {
	out := reservation.Reservation{ID: r.id(), Exclusive: true}
	offer := reservation.Offer{Flavor: r.Plan.Slug, Region: cmp.Or(r.Facility.Metro.Code, metroOf(r.Facility.Code)), Zone: r.Facility.Code}
	held := r.Device != nil && r.Device.id() != ""
	switch {
	case r.Spare:
		out.Unusable = "spare and not activated"
	case r.NeedOfService:
		out.Unusable = "in need of service"
	case !r.Expires.IsZero() && !r.Expires.After(time.Now()):
		out.Unusable = "expired"
	case held:
	case r.Provisionable != nil && !*r.Provisionable && !r.garbled: // being wiped
		offer.FreeSoon = 1
	case r.garbled || offer.Region == "":
		out.Unreadable = true
	default:
		offer.Free = 1
	}
	out.Offers = []reservation.Offer{offer}
	return out
}

func (s reservations) Reservations(ctx context.Context) (all []reservation.Reservation, pages int, err error) {
	pages, err = s.readPages(ctx, s.listing(ctx, false, &all))
	return all, pages, err
}

func (s reservations) FreeReservations(ctx context.Context) (free []reservation.Reservation, complete bool, err error) {
	complete, err = s.readPage(ctx, s.listing(ctx, true, &free), 1)
	return free, complete, err
}

func (s reservations) listing(ctx context.Context, onlyFree bool, into *[]reservation.Reservation) listing {
	req := s.api.HardwareReservationsApi.FindProjectHardwareReservations(ctx, s.project).Include(reservationDetail()).PerPage(perPage)
	if onlyFree {
		req = req.Provisionable(metalv1.FINDPROJECTHARDWARERESERVATIONSPROVISIONABLEPARAMETER_ONLY)
	}
	return listing{
		op:   "list reservations",
		send: func(n int32) (*http.Response, error) { return response(req.Page(n).Execute()) },
		take: func(p page) error {
			if p.Reservations == nil {
				return errShape
			}
			for _, item := range p.Reservations {
				r, err := decodeReservation(item)
				if err != nil {
					return err
				}
				*into = append(*into, r.neutral())
			}
			return nil
		},
	}
}

// reservation reads one reservation, which is more current than any listing.
func (c *Cloud) reservation(ctx context.Context, id string) (r hardwareReservation, err error) {
	err = c.do(ctx, call{
		op: "get reservation", object: id,
		send: func() (*http.Response, error) {
			return response(c.api.HardwareReservationsApi.FindHardwareReservationById(ctx, id).Include(reservationDetail()).Execute())
		},
		read: func(body []byte) (err error) {
			r, err = decodeReservation(body)
			return err
		},
	})
	return r, err
}

// Holder implements [machine.HolderReader].
func (c *Cloud) Holder(ctx context.Context, reservationID string) (m machine.Machine, held bool, err error) {
	r, err := c.reservation(ctx, reservationID)
	if held = err == nil && r.Device != nil && r.Device.id() != ""; held {
		m, err = c.Get(ctx, r.Device.id())
	}
	if billet.KindOf(err) == billet.ErrNotFound {
		return machine.Machine{}, false, nil
	}
	return m, held && err == nil, err
}
