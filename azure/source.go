package azure

import (
	"context"
	"errors"
	"net/url"
	"path"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/reservation"
)

var errGap = errors.New("the reply does not say how much is free")

// source is a subscription's capacity reservation groups.
type source struct{ client *client }

// reserved is one capacity reservation of a group.
type reserved struct {
	size, zone string
	// free is negative if it is overallocated.
	free int
}

// Reservations implements [reservation.Source].
func (s source) Reservations(ctx context.Context) ([]reservation.Reservation, int, error) {
	groups, requests, err := list[armcompute.CapacityReservationGroup](ctx, s.client, call{
		op:  "list reservation groups",
		url: s.client.url("/subscriptions/"+s.client.subscription+"/providers/Microsoft.Compute/capacityReservationGroups", reservationsVersion, nil),
	})
	if err != nil {
		return nil, 0, err
	}
	var all []reservation.Reservation
	for _, group := range groups {
		r := reservation.Reservation{ID: deref(group.ID)}
		if r.ID == "" {
			return nil, 0, billet.Errorf(billet.ErrUnavailable, "list reservation groups: a group has no ID")
		}
		if deref(deref(group.Properties).ReservationType) == armcompute.ReservationTypeOpen {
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
			r.Offers = append(r.Offers, reservation.Offer{Flavor: h.size, Region: canonicalRegion(deref(group.Location)), Zone: h.zone, Free: max(h.free, 0)})
		}
		all = append(all, r)
	}
	return all, requests, nil
}

// read returns the reservations of one group. One request has their sizes and
// zones, and another their use.
func (s source) read(ctx context.Context, id string) (all []reserved, requests int, err error) {
	name := path.Base(id)
	listed, requests, err := list[armcompute.CapacityReservation](ctx, s.client, call{
		op: "list reservations", name: name, url: s.client.url(id+"/capacityReservations", reservationsVersion, nil),
	})
	if err != nil || len(listed) == 0 {
		return nil, requests, err
	}
	var group armcompute.CapacityReservationGroup
	get := call{
		op: "get reservation group", name: name, read: into(&group),
		url: s.client.url(id, reservationsVersion, url.Values{"$expand": {"instanceView"}}),
	}
	if _, err := s.client.do(ctx, get); err != nil {
		return nil, requests, err
	}
	use := map[string]*armcompute.CapacityReservationUtilization{}
	for _, view := range deref(deref(group.Properties).InstanceView).CapacityReservations {
		use[strings.ToLower(deref(deref(view).Name))] = deref(view).UtilizationInfo
	}
	for _, r := range listed {
		u, size := use[strings.ToLower(deref(r.Name))], deref(deref(r.SKU).Name)
		// To take a gap in the reply for "none free" would cause a fallback.
		if size == "" || deref(u).CurrentCapacity == nil && deref(deref(r.Properties).ProvisioningState) == stateSucceeded {
			return nil, requests, &billet.Error{Kind: billet.ErrUnavailable, Message: get.action() + ": " + errGap.Error(), Err: errGap}
		}
		one := reserved{size: size, free: int(deref(deref(u).CurrentCapacity)) - len(deref(u).VirtualMachinesAllocated)}
		if len(r.Zones) > 0 {
			one.zone = deref(r.Zones[0])
		}
		all = append(all, one)
	}
	return all, requests + 1, nil
}
