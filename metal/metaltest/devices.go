package metaltest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/billet-go/billet/internal/simkit"
)

const defaultPlan = "c3.small.x86"

// Device is one server.
type Device struct {
	// ID is generated if it is empty.
	ID       string
	Hostname string
	// Plan, Facility and Metro have the defaults of a [Reservation].
	Plan, Facility, Metro string
	ReservationID         string
	Spot, Locked          bool
	Tags                  []string
	// State, if set, overrides the state that follows from the clock.
	State string
	// Terminates is when Metal says that it will delete the device, or zero.
	Terminates time.Time
	// Created is when it was made, or zero if it was added by [Simulator.AddDevice].
	Created time.Time
}

type device struct {
	Device
	serial int
	// deleting is when the delete was asked for, and gone when it has finished.
	deleting, gone time.Time
	// forbidden makes it a 403 once it is gone.
	forbidden bool
}

func (d *device) exists(t time.Time) bool {
	return simkit.Span{Created: d.Created, Deleted: d.gone}.Covers(t)
}

// AddDevice adds an active device that no client made, and returns its ID.
func (s *Simulator) AddDevice(d Device) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.add(d).ID
}

// Devices returns the devices that exist, oldest first.
func (s *Simulator) Devices() []Device {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []Device
	for _, d := range s.devices {
		if d.exists(time.Now()) {
			one := d.Device
			one.Tags, one.State = slices.Clone(d.Tags), s.state(d, time.Now())
			all = append(all, one)
		}
	}
	return all
}

// UpdateDevice lets change alter a device's hostname, tags, lock, state or
// termination time, as a person or the cloud might. It panics if there is no such device.
func (s *Simulator) UpdateDevice(id string, change func(*Device)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := s.mustFind(id)
	changed := d.Device
	changed.Tags = slices.Clone(d.Tags)
	change(&changed)
	d.Hostname, d.Locked, d.State, d.Terminates = changed.Hostname, changed.Locked, changed.State, changed.Terminates
	s.tag(d, changed.Tags)
}

// RemoveDevice makes a device vanish as one that failed to provision does: reading
// it is then a 403. It panics if there is no such device.
func (s *Simulator) RemoveDevice(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := s.mustFind(id)
	d.gone, d.forbidden = time.Now(), true
}

func (s *Simulator) mustFind(id string) *device {
	d := s.deviceByID[id]
	if d == nil {
		panic("metaltest: no device " + id)
	}
	return d
}

func (s *Simulator) add(spec Device) *device {
	d := &device{Device: spec, serial: len(s.devices)}
	d.ID = cmp.Or(d.ID, simkit.UUID("device", d.serial))
	if r := s.reservedByID[d.ReservationID]; r != nil {
		// A reservation overrides the plan and place that were asked for.
		d.Plan, d.Facility, d.Metro = r.Plan, r.Facility, r.Metro
		r.devices = append(r.devices, d)
	}
	d.Plan, d.Metro = cmp.Or(d.Plan, defaultPlan), cmp.Or(d.Metro, "da")
	d.Facility = cmp.Or(d.Facility, d.Metro+"11")
	d.Tags = nil
	s.tag(d, slices.Clone(spec.Tags))
	s.devices, s.deviceByID[d.ID] = append(s.devices, d), d
	return d
}

func (s *Simulator) tag(d *device, tags []string) {
	for _, tag := range d.Tags {
		s.deviceByTag[tag] = slices.DeleteFunc(s.deviceByTag[tag], func(other *device) bool { return other == d })
	}
	d.Tags = tags
	for _, tag := range slices.Compact(slices.Sorted(slices.Values(tags))) {
		s.deviceByTag[tag] = append(s.deviceByTag[tag], d)
	}
}

func (s *Simulator) state(d *device, at time.Time) string {
	switch {
	case !d.deleting.IsZero() && !at.Before(d.deleting):
		return "deprovisioning"
	case d.State != "":
		return d.State
	case !d.Created.IsZero() && at.Before(d.Created.Add(s.opts.ProvisionTime)):
		return "provisioning"
	default:
		return "active"
	}
}

func (s *Simulator) listDevices(w http.ResponseWriter, req *http.Request) {
	at, query := time.Now().Add(-s.Lag()), req.URL.Query()
	all, hostname := s.devices, query.Get("hostname")
	if query.Has("tag") {
		all = s.deviceByTag[query.Get("tag")]
	}
	all = slices.DeleteFunc(slices.Clone(all), func(d *device) bool { return !d.exists(at) || !strings.Contains(d.Hostname, hostname) })
	items, meta := paginate(req, all, s.opts.PageSize)
	reply := struct {
		Items []deviceJSON `json:"devices"`
		Meta  metaJSON     `json:"meta"`
	}{[]deviceJSON{}, meta}
	include := included(req)
	for _, d := range items {
		reply.Items = append(reply.Items, s.renderDevice(d, include, at))
	}
	simkit.Reply(w, http.StatusOK, reply)
}

func (s *Simulator) onDevice(handle func(http.ResponseWriter, *http.Request, *device)) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		switch d := s.deviceByID[req.PathValue("id")]; {
		case d != nil && d.exists(time.Now()):
			handle(w, req, d)
		case d != nil && d.forbidden:
			refuse(w, http.StatusForbidden, "You are not authorized to view this device")
		default:
			refuse(w, http.StatusNotFound, "Not found")
		}
	}
}

func (s *Simulator) getDevice(w http.ResponseWriter, req *http.Request, d *device) {
	simkit.Reply(w, http.StatusOK, s.renderDevice(d, included(req), time.Now()))
}

func (s *Simulator) updateDevice(w http.ResponseWriter, req *http.Request, d *device) {
	input := struct {
		Hostname string   `json:"hostname"`
		Locked   bool     `json:"locked"`
		Tags     []string `json:"tags"`
	}{d.Hostname, d.Locked, slices.Clone(d.Tags)}
	if err := json.NewDecoder(req.Body).Decode(&input); err != nil {
		refuse(w, http.StatusUnprocessableEntity, "The request is not valid JSON")
		return
	}
	d.Hostname, d.Locked = input.Hostname, input.Locked
	s.tag(d, input.Tags)
	s.getDevice(w, req, d)
}

func (s *Simulator) deleteDevice(w http.ResponseWriter, _ *http.Request, d *device) {
	if d.Locked {
		refuse(w, http.StatusUnprocessableEntity, "Cannot delete a locked item")
		return
	}
	if d.deleting.IsZero() {
		d.deleting = time.Now()
		d.gone = d.deleting.Add(s.opts.DeprovisionTime)
	}
	w.WriteHeader(http.StatusNoContent)
}
