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
	"github.com/billet-go/billet/internal/paging"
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

// hostReservation is the type of one that holds whole hypervisors.
const hostReservation = "physical:host"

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
	// usable holds those reservations of the latest listing, by ID.
	usable atomic.Pointer[map[string]leased]
}

// Reservations implements [reservation.Source]. Each instance reservation has to
// be counted, and is a page of its own.
func (b *blazar) Reservations(ctx context.Context) (billet.Page[reservation.Reservation], error) {
	leases, err := list[lease](ctx, b.service, "leases", call{op: "list leases", url: b.url("leases")})
	if err != nil {
		return billet.Page[reservation.Reservation]{}, err
	}
	var (
		first     []reservation.Reservation
		instances []leased
	)
	usable := map[string]leased{}
	for _, l := range leases {
		if l.ProjectID != "" && l.ProjectID != b.catalog.project { // an admin is shown everyone's
			continue
		}
		for _, item := range l.Reservations {
			if why := l.unusable(item); why != "" {
				first = append(first, reservation.Reservation{ID: item.ID, Unusable: why})
				continue
			}
			if usable[item.ID] = item; item.Type == hostReservation {
				first = append(first, reservation.Reservation{ID: item.ID, Offers: []reservation.Offer{{Uncounted: true}}})
			} else {
				instances = append(instances, item)
			}
		}
	}
	b.usable.Store(&usable)
	return billet.Page[reservation.Reservation]{Items: first, Next: paging.Each(instances, b.count)}, nil
}

// unusable says why nothing can be booted on item, or returns "".
func (l lease) unusable(item leased) string {
	end, err := time.Parse("2006-01-02T15:04:05", l.EndDate) // in UTC
	switch {
	case item.Type != hostReservation && item.Type != "virtual:instance" && item.Type != "flavor:instance":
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

// count describes an instance reservation. Blazar does not say how much of one is
// used, but its servers all have its flavor. Counting them spares each machine
// beyond the last slot a boot that fails.
func (b *blazar) count(ctx context.Context, item leased) ([]reservation.Reservation, error) {
	f, err := b.flavorOf(ctx, item)
	if errors.Is(err, billet.ErrNotFound) {
		return []reservation.Reservation{{ID: item.ID, Unusable: "not open to the project yet"}}, nil
	}
	if err != nil {
		return nil, err
	}
	servers, err := b.catalog.nova.servers(ctx, url.Values{"flavor": {f.ID}})
	if err != nil {
		return nil, err
	}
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
	return []reservation.Reservation{{ID: item.ID, Offers: []reservation.Offer{offer}}}, nil
}

func (b *blazar) flavorOf(ctx context.Context, item leased) (flavor.Flavor, error) {
	n, err := b.catalog.recall(ctx, cmp.Or(item.FlavorID, item.ID), cache.DefaultLifetime)
	return n.flavor(), err
}

// booking returns how to boot on a reservation, or [billet.ErrNoCapacity] if Blazar
// has no such usable one.
func (b *blazar) booking(ctx context.Context, id string) (booking, error) {
	item, ok := b.listed(id)
	if !ok {
		if _, err := b.Reservations(ctx); err != nil {
			return booking{}, err
		}
		item, ok = b.listed(id)
	}
	booked := booking{serverGroupID: item.ServerGroupID}
	var err error
	if ok && item.Type != hostReservation {
		booked.flavor, err = b.flavorOf(ctx, item)
	}
	if !ok || errors.Is(err, billet.ErrNotFound) {
		return booking{}, billet.Errorf(billet.ErrNoCapacity, "the project has no active reservation %s", id)
	}
	return booked, err
}

func (b *blazar) listed(id string) (item leased, ok bool) {
	if usable := b.usable.Load(); usable != nil {
		item, ok = (*usable)[id]
	}
	return item, ok
}
