package openstack

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/internal/apicall"
	"github.com/billet-go/billet/internal/cache"
	"github.com/billet-go/billet/machine"
	"github.com/billet-go/billet/reservation"
)

// blazarFlavorPrefix and its ID make the name of an instance reservation's flavor.
const blazarFlavorPrefix = "reservation:"

type lease struct {
	ProjectID    string   `json:"project_id"`
	Status       string   `json:"status"`
	EndDate      string   `json:"end_date"`
	Reservations []leased `json:"reservations"`
}

// leased is one reservation of a lease.
type leased struct {
	ID            string `json:"id"`
	Type          string `json:"resource_type"`
	Status        string `json:"status"`
	Amount        int    `json:"amount"`
	FlavorID      string `json:"flavor_id"`
	ServerGroupID string `json:"server_group_id"`
}

// booking says how to boot on a reservation.
type booking struct {
	// flavor is an instance reservation's own. A host reservation has none, and is
	// named in a scheduler hint.
	flavor        flavor.Flavor
	serverGroupID string
}

// blazar is the project's host and instance reservations.
type blazar struct {
	*service
	catalog *catalog
	// bookings holds the usable reservations of the latest listing, by ID.
	bookings atomic.Pointer[map[string]booking]
}

// Reservations implements [reservation.Source].
func (b *blazar) Reservations(ctx context.Context) ([]reservation.Reservation, int, error) {
	leases, pages, err := list[lease](ctx, b.service, "leases", call{op: "list leases", url: b.url("leases")})
	if err != nil {
		return nil, 0, err
	}
	var all []reservation.Reservation
	bookings := map[string]booking{}
	for _, l := range leases {
		if l.ProjectID != "" && l.ProjectID != b.catalog.project { // an admin is shown everyone's
			continue
		}
		for _, item := range l.Reservations {
			r := reservation.Reservation{ID: item.ID, Unusable: l.unusable(item)}
			booked := booking{serverGroupID: item.ServerGroupID}
			switch {
			case r.Unusable != "":
			case item.Type == "physical:host":
				r.Offers = []reservation.Offer{{Uncounted: true}}
			default:
				n, err := b.count(ctx, item, &r, &booked)
				if pages += n; err != nil {
					return nil, 0, err
				}
			}
			if all = append(all, r); r.Unusable == "" {
				bookings[r.ID] = booked
			}
		}
	}
	b.bookings.Store(&bookings)
	return all, pages, nil
}

// unusable says why nothing can be booted on item, or returns "".
func (l lease) unusable(item leased) string {
	end, err := time.Parse("2006-01-02T15:04:05", l.EndDate) // in UTC
	switch {
	case item.Type != "physical:host" && item.Type != "virtual:instance" && item.Type != "flavor:instance":
		return "not for servers"
	case l.Status == "TERMINATED" || err == nil && !time.Now().Before(end):
		return "expired"
	case l.Status == "PENDING":
		return "not started"
	case l.Status != "ACTIVE":
		return "in a lease that is " + apicall.Tidy(strings.ToLower(l.Status))
	case item.Status != "active":
		return "not active"
	}
	return ""
}

// count fills in an instance reservation. Blazar does not say how much of one is
// used, but its servers all have its flavor. Counting them spares each machine
// beyond the last slot a boot that fails.
func (b *blazar) count(ctx context.Context, item leased, r *reservation.Reservation, booked *booking) (pages int, err error) {
	n, err := b.catalog.recall(ctx, cmp.Or(item.FlavorID, item.ID), cache.DefaultLifetime)
	if errors.Is(err, billet.ErrNotFound) {
		r.Unusable = "not open to the project yet"
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	servers, pages, err := b.catalog.nova.servers(ctx, url.Values{"flavor": {n.ID}})
	f := n.flavor()
	offer := reservation.Offer{Free: item.Amount, Size: &reservation.Size{
		VCPUs: f.VCPUs, MemoryMiB: f.MemoryMiB, RootDiskGiB: f.RootDiskGiB, GPUs: f.GPU.Count, ExtraSpecs: f.ExtraSpecs,
	}}
	for _, s := range servers {
		if s.Status == "ERROR" && s.LaunchedAt == "" || offer.Free == 0 { // it holds no slot
			continue
		}
		offer.Free--
		if state, _ := s.state(); state == machine.Deleting {
			offer.FreeSoon++
		}
	}
	r.Offers, booked.flavor = []reservation.Offer{offer}, f
	return pages, err
}

// booking returns how to boot on a reservation, or [billet.ErrNoCapacity] if Blazar
// has no such usable one.
func (b *blazar) booking(ctx context.Context, id string) (booking, error) {
	if known := b.bookings.Load(); known != nil {
		if booked, ok := (*known)[id]; ok {
			return booked, nil
		}
	}
	if _, _, err := b.Reservations(ctx); err != nil {
		return booking{}, err
	}
	if booked, ok := (*b.bookings.Load())[id]; ok {
		return booked, nil
	}
	return booking{}, billet.Errorf(billet.ErrNoCapacity, "the project has no active reservation %s", id)
}
