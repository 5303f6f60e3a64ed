package openstacktest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

type lease struct {
	Reservation
	id string
	// status is PENDING, ACTIVE or TERMINATED.
	status string
	hosts  []*host
	// flavor is nil for a host reservation.
	flavor *flavor
	// used counts the servers that it holds.
	used int
}

// AddReservations gives the project of [Tenant] more reservations, and returns their
// IDs. It panics if one names a host that does not exist.
func (s *Simulator) AddReservations(reservations ...Reservation) (ids []string) {
	for _, r := range reservations {
		ids = append(ids, s.addReservation(r))
	}
	return ids
}

func (s *Simulator) addReservation(r Reservation) string {
	now := s.lock()
	defer s.mu.Unlock()
	r.ID = cmp.Or(r.ID, s.newID("reservation"))
	if r.Start.IsZero() {
		r.Start = now
	}
	if r.End.IsZero() {
		r.End = now.AddDate(100, 0, 0)
	}
	l := &lease{Reservation: r, id: s.newID("lease"), status: "PENDING"}
	for _, name := range r.Hosts {
		i := slices.IndexFunc(s.hosts, func(h *host) bool { return h.Name == name })
		if i < 0 {
			panic(fmt.Sprintf("openstacktest: a reservation names the host %q, which does not exist", name))
		}
		l.hosts = append(l.hosts, s.hosts[i])
	}
	if len(l.hosts) == 0 {
		r.Flavor.Name = "reservation:" + r.ID
		l.flavor = s.stock(r.ID, r.Flavor)
		l.flavor.lease = l
		l.flavor.specs["resources:CUSTOM_RESERVATION_"+strings.ToUpper(strings.ReplaceAll(r.ID, "-", "_"))] = "1"
	}
	s.leases = append(s.leases, l)
	return r.ID
}

func (s *Simulator) advanceLeases(now time.Time) {
	for _, l := range s.leases {
		if l.status == "PENDING" && !now.Before(l.Start) {
			l.start()
		}
		if l.status == "ACTIVE" && !now.Before(l.End) {
			s.end(l, now)
		}
	}
}

func (l *lease) start() {
	l.status = "ACTIVE"
	for _, h := range l.hosts {
		h.lease = l
	}
	if l.flavor != nil {
		l.flavor.access[Tenant] = true
	}
}

func (s *Simulator) end(l *lease, now time.Time) {
	l.status = "TERMINATED"
	for _, h := range l.hosts {
		if h.lease == l {
			h.lease = nil
		}
	}
	if l.flavor != nil {
		delete(s.flavors, strings.ToLower(l.ID))
	}
	for _, v := range s.fleet.all {
		if v.lease == l {
			s.startDelete(v, now)
		}
	}
}

func (s *Simulator) listLeases(r request) reply {
	const stamp = "2006-01-02T15:04:05.000000"
	items := []object{}
	for _, l := range s.leases {
		if r.user != Tenant && r.user != Admin {
			break
		}
		item := object{
			"id": l.ID, "lease_id": l.id, "missing_resources": false, "resource_type": "physical:host", "min": len(l.hosts), "max": len(l.hosts),
			"status": map[string]string{"PENDING": "pending", "ACTIVE": "active", "TERMINATED": "deleted"}[l.status],
		}
		if f := l.flavor; f != nil {
			item = object{
				"id": l.ID, "lease_id": l.id, "missing_resources": false, "resource_type": "virtual:instance", "status": item["status"],
				"amount": l.Slots, "vcpus": f.vcpus, "memory_mb": f.ram, "disk_gb": f.disk, "flavor_id": l.ID, "affinity": nil, "server_group_id": nil,
			}
		}
		items = append(items, object{
			"id": l.id, "name": "lease-" + l.id[:8], "project_id": Tenant.ProjectID(), "status": l.status, "degraded": false,
			"start_date": l.Start.UTC().Format(stamp), "end_date": l.End.UTC().Format(stamp), "reservations": []object{item},
		})
	}
	return reply{http.StatusOK, object{"leases": items}}
}
