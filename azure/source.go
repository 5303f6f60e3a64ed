package azure

import (
	"context"
	"errors"
	"net/url"
	"path"
	"strings"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/reservation"
)

var errGap = errors.New("the reply does not say how much is free")

// source is a subscription's capacity reservation groups.
type source struct{ client *client }

// reservationGroup is what billet reads of a capacity reservation group.
type reservationGroup struct {
	ID, Location string
	Properties   struct {
		ReservationType string
		InstanceView    struct {
			CapacityReservations []struct {
				Name            string
				UtilizationInfo utilization
			}
		}
	}
}

type utilization struct {
	CurrentCapacity          *int
	VirtualMachinesAllocated []struct{}
}

// listedReservation is what billet reads of a capacity reservation.
type listedReservation struct {
	Name       string
	SKU        struct{ Name string }
	Zones      []string
	Properties struct{ ProvisioningState string }
}

// reserved is one capacity reservation of a group.
type reserved struct {
	size, zone string
	// free is negative if it is overallocated.
	free int
}

// Reservations implements [reservation.Source].
func (s source) Reservations(ctx context.Context) ([]reservation.Reservation, int, error) {
	groups, requests, err := list[reservationGroup](ctx, s.client, call{
		op:  "list reservation groups",
		url: s.client.url("/subscriptions/"+s.client.subscription+"/providers/Microsoft.Compute/capacityReservationGroups", reservationsVersion, nil),
	})
	if err != nil {
		return nil, 0, err
	}
	var all []reservation.Reservation
	for _, group := range groups {
		r := reservation.Reservation{ID: group.ID}
		if r.ID == "" {
			return nil, 0, billet.Errorf(billet.ErrUnavailable, "list reservation groups: a group has no ID")
		}
		if group.Properties.ReservationType == "Open" {
			r.Unusable = "open, so Azure uses it without being asked"
			all = append(all, r)
			continue
		}
		held, n, err := s.read(ctx, r.ID)
		if requests += n; errors.Is(err, billet.ErrNotFound) {
			continue // deleted since it was listed
		}
		if r.Unreadable = errors.Is(err, errGap); err != nil && !r.Unreadable {
			return nil, 0, err
		}
		for _, h := range held {
			r.Offers = append(r.Offers, reservation.Offer{Flavor: h.size, Region: canonicalRegion(group.Location), Zone: h.zone, Free: max(h.free, 0)})
		}
		all = append(all, r)
	}
	return all, requests, nil
}

// read returns the reservations of one group. One request has their sizes and
// zones, and another their use.
func (s source) read(ctx context.Context, id string) (all []reserved, requests int, err error) {
	name := path.Base(id)
	listed, requests, err := list[listedReservation](ctx, s.client, call{
		op: "list reservations", name: name, url: s.client.url(id+"/capacityReservations", reservationsVersion, nil),
	})
	if err != nil || len(listed) == 0 {
		return nil, requests, err
	}
	var group reservationGroup
	get := call{
		op: "get reservation group", name: name, read: into(&group),
		url: s.client.url(id, reservationsVersion, url.Values{"$expand": {"instanceView"}}),
	}
	if _, err := s.client.do(ctx, get); err != nil {
		return nil, requests, err
	}
	use := map[string]utilization{}
	for _, view := range group.Properties.InstanceView.CapacityReservations {
		use[strings.ToLower(view.Name)] = view.UtilizationInfo
	}
	for _, r := range listed {
		u, size := use[strings.ToLower(r.Name)], r.SKU.Name
		// To take a gap in the reply for "none free" would cause a fallback.
		if size == "" || u.CurrentCapacity == nil && r.Properties.ProvisioningState == stateSucceeded {
			return nil, requests, &billet.Error{Kind: billet.ErrUnavailable, Message: get.action() + ": " + errGap.Error(), Err: errGap}
		}
		one := reserved{size: size, free: deref(u.CurrentCapacity) - len(u.VirtualMachinesAllocated)}
		if len(r.Zones) > 0 {
			one.zone = r.Zones[0]
		}
		all = append(all, one)
	}
	return all, requests + 1, nil
}
