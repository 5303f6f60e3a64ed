// Package metaltest simulates one Equinix Metal project, for the real SDK to talk
// to. It keeps state, and takes the faults of package billettest.
//
// It follows Metal's published API and the errors that its users have reported;
// it has never been compared with the live service. It models plans, hardware
// reservations, devices and the project's SSH keys, with paging, links in place of
// objects that were not included, and the wipe after a delete. It does not model
// operating systems, prices, the spot market, networks, quotas or other projects,
// and a lagging listing shows a device's present tags.
//
// It starts no goroutine: state follows the clock, so it suits testing/synctest.
package metaltest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/equinix/equinix-sdk-go/services/metalv1"

	"github.com/billet-go/billet/billettest"
	"github.com/billet-go/billet/internal/simkit"
)

const (
	// ProjectID is the ID of the one project.
	ProjectID = "5d2f8c1e-7b34-4a69-9e0d-3c6a1f4b8e27"
	// Token is the one API token that is accepted.
	Token = "metaltest-token"
	// BasePath is the path of the API, to be added to a test server's URL.
	BasePath = "/metal/v1"
)

// Options adjusts a [Simulator]. The zero value, or nil, gives a cloud where
// everything happens at once.
type Options struct {
	// Plans replaces the stock: c3.small.x86, c3.medium.x86, m3.large.x86,
	// c3.large.arm64 and g2.large.x86.
	Plans []Plan
	// SSHKeys are the labels of the project's keys.
	SSHKeys []string

	// ProvisionTime is how long a device takes to become active.
	ProvisionTime time.Duration
	// DeprovisionTime is how long a deleted device can still be read.
	DeprovisionTime time.Duration
	// WipeTime is how long its reservation stays unusable after that. On Metal it
	// is about 4 minutes.
	WipeTime time.Duration
	// PageSize caps the size of a page. The default is 100.
	PageSize int

	// ListWipingAsFree makes listings call a reservation provisionable during its
	// wipe, as Metal has been seen to.
	ListWipingAsFree bool
	// Undecodable gives facilities the shape that Metal's own documentation shows,
	// which its SDK fails to decode.
	Undecodable bool
}

// Plan is a kind of server.
type Plan struct {
	Slug string
	// CPU describes one processor, as in "AMD EPYC 7402P 24-Core Processor".
	CPU  string
	CPUs int
	// Memory and Drive are sizes such as "64GB". There are two drives.
	Memory, Drive string
	GPU           string
	GPUs          int
}

// Simulator is a fake Metal project. It is safe for concurrent use.
type Simulator struct {
	*billettest.Wire
	opts Options

	mu           sync.Mutex
	devices      []*device // in the order of their making, deleted ones too
	deviceByID   map[string]*device
	deviceByTag  map[string][]*device
	reservations []*reservation
	reservedByID map[string]*reservation
	stock        map[string]int // by plan, where it is limited
}

// New returns a project with plans, but no reservations or devices.
func New(opts *Options) *Simulator {
	s := &Simulator{
		deviceByID: map[string]*device{}, deviceByTag: map[string][]*device{},
		reservedByID: map[string]*reservation{}, stock: map[string]int{},
	}
	if opts != nil {
		s.opts = *opts
	}
	s.opts.PageSize = cmp.Or(s.opts.PageSize, 100)
	if s.opts.Plans == nil {
		s.opts.Plans = []Plan{
			{Slug: "c3.small.x86", CPU: "Intel Xeon E-2278G 8-Core Processor @ 3.40GHz", CPUs: 1, Memory: "32GB", Drive: "480GB", GPU: "Intel HD Graphics P630", GPUs: 1},
			{Slug: "c3.medium.x86", CPU: "AMD EPYC 7402P 24-Core Processor @ 2.80GHz", CPUs: 1, Memory: "64GB", Drive: "240GB"},
			{Slug: "m3.large.x86", CPU: "AMD EPYC 7502P 32-Core @ 2.50GHz", CPUs: 1, Memory: "256GB", Drive: "240GB"},
			{Slug: "c3.large.arm64", CPU: "Ampere Altra Q80-30 80-Core Processor @ 3.00GHz", CPUs: 1, Memory: "256GB", Drive: "960GB"},
			{Slug: "g2.large.x86", CPU: "Intel Xeon Gold 6126 12-Core Processor", CPUs: 2, Memory: "192GB", Drive: "480GB", GPU: "NVIDIA Tesla V100 32GB", GPUs: 2},
		}
	}
	s.Wire = billettest.NewWire(s.routes(), &billettest.WireOptions{
		ErrorBody: func(status int) string { return fmt.Sprintf(`{"errors":[%q]}`, http.StatusText(status)) },
	})
	return s
}

// Client returns an SDK client that reaches s in memory. On loopback, serve s with
// net/http/httptest, and use [BasePath] and [Token].
func (s *Simulator) Client() *metalv1.APIClient {
	config := metalv1.NewConfiguration()
	config.Servers[0].URL = "https://metal.invalid" + BasePath
	config.HTTPClient = s.HTTPClient()
	config.AddDefaultHeader("X-Auth-Token", Token)
	return metalv1.NewAPIClient(config)
}

// Resources implements [billettest.Simulator]. It lists the devices.
func (s *Simulator) Resources() []billettest.Resource {
	var all []billettest.Resource
	for _, d := range s.Devices() {
		capacity := "on demand"
		if d.ReservationID != "" {
			capacity = "reserved"
		} else if d.Spot {
			capacity = "spot"
		}
		all = append(all, billettest.Resource{Kind: "device", ID: d.ID, Name: d.Hostname, Detail: d.Plan + " " + capacity})
	}
	return all
}

// SetStock limits how many devices of a plan can exist on demand or as spot. By
// default there is no limit.
func (s *Simulator) SetStock(plan string, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stock[plan] = n
}

func (s *Simulator) routes() http.Handler {
	mux := http.NewServeMux()
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /projects/{project}/plans":                 s.listPlans,
		"GET /projects/{project}/ssh-keys":              s.listSSHKeys,
		"GET /projects/{project}/hardware-reservations": s.listReservations,
		"GET /hardware-reservations/{id}":               s.getReservation,
		"GET /projects/{project}/devices":               s.listDevices,
		"POST /projects/{project}/devices":              s.createDevice,
		"GET /devices/{id}":                             s.onDevice(s.getDevice),
		"PUT /devices/{id}":                             s.onDevice(s.updateDevice),
		"DELETE /devices/{id}":                          s.onDevice(s.deleteDevice),
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			defer s.mu.Unlock()
			if r.Header.Get("X-Auth-Token") != Token {
				simkit.Reply(w, http.StatusUnauthorized, map[string]string{"error": "Invalid authentication token"})
			} else if project := r.PathValue("project"); project != "" && project != ProjectID {
				refuse(w, http.StatusNotFound, "Not found")
			} else {
				handler(w, r)
			}
		})
	}
	return http.StripPrefix(BasePath, mux)
}

func (s *Simulator) hasPlan(slug string) bool {
	return slices.ContainsFunc(s.opts.Plans, func(p Plan) bool { return p.Slug == slug })
}

func refuse(w http.ResponseWriter, status int, message string) {
	simkit.Reply(w, status, map[string][]string{"errors": {message}})
}
