package machine_test

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/billettest"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/machine"
	"github.com/billet-go/billet/metal"
	"github.com/billet-go/billet/metal/metaltest"
	"github.com/billet-go/billet/reservation"
)

// These tests run on Metal's simulator, through its SDK.

const (
	owner  billet.Owner = "prod"
	settle              = 5 * time.Minute
	wipe                = 4 * time.Minute
)

var (
	onDemand = reservation.Policy{}
	reserved = reservation.Policy{Strategy: reservation.Strategies{reservation.Reserved}}
	fallback = reservation.Policy{Strategy: reservation.Strategies{reservation.Reserved, reservation.OnDemand}}
)

func key(name string) billet.Key { return billet.Key{Owner: owner, Name: name} }

func marks(k billet.Key) []string { return []string{k.Owner.Mark(), k.Mark()} }

func request(k billet.Key, policy reservation.Policy, journal billet.Journal) metal.Request {
	return metal.Request{
		Key:      k,
		Spec:     machine.Spec{Flavor: flavor.Spec{Name: "c3.small.x86"}, Capacity: policy, Location: machine.Location{Region: "da"}},
		Settings: metal.Settings{OS: "ubuntu_24_04"},
		Journal:  journal,
	}
}

// onCreate returns a fault for the next create.
func onCreate(kind billettest.FaultKind, delay time.Duration) billettest.Fault {
	return billettest.Fault{Kind: kind, Method: http.MethodPost, Delay: delay}
}

// world is a cloud, an API server and a controller.
type world struct {
	*testing.T
	sim      *metaltest.Simulator
	journals *billettest.Journals
	machines *machine.Provisioner[metal.Settings]
	// wrap, if set, changes the driver at the next restart.
	wrap func(*metal.Cloud) machine.Driver[metal.Settings]
}

func inWorld(t *testing.T, reservations []string, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		sim := metaltest.New(&metaltest.Options{ProvisionTime: time.Minute, DeprovisionTime: 5 * time.Second, WipeTime: wipe, PageSize: 20})
		for _, id := range reservations {
			sim.AddReservations(metaltest.Reservation{ID: id})
		}
		w := &world{T: t, sim: sim, journals: &billettest.Journals{}}
		w.restart()
		test(w)
	})
}

func (w *world) restart() {
	cloud, err := metal.New(w.sim.Client(), metaltest.ProjectID, nil)
	require.NoError(w, err)
	var driver machine.Driver[metal.Settings] = cloud
	if w.wrap != nil {
		driver = w.wrap(cloud)
	}
	w.machines = machine.NewProvisioner(driver, nil)
}

func (w *world) ensure(name string, policy reservation.Policy) (machine.Status, error) {
	return w.machines.Ensure(w.Context(), request(key(name), policy, w.journals.Open(key(name))))
}

func (w *world) delete(name string) (machine.Status, error) {
	return w.machines.Delete(w.Context(), key(name), w.journals.Open(key(name)))
}

// until reconciles for as long as it is asked to, and returns the last status.
func (w *world) until(want machine.State, reconcile func() (machine.Status, error)) (status machine.Status) {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.Context(), time.Hour)
	defer cancel()
	require.NoError(w, billettest.Converge(ctx, func(context.Context) (_ time.Duration, err error) {
		status, err = reconcile()
		return status.RequeueAfter, err
	}))
	require.Equal(w, want, status.State, status.Reason)
	return status
}

func (w *world) run(name string, policy reservation.Policy) machine.Status {
	w.Helper()
	return w.until(machine.Running, func() (machine.Status, error) { return w.ensure(name, policy) })
}

func (w *world) remove(name string) {
	w.Helper()
	w.until(machine.Gone, func() (machine.Status, error) { return w.delete(name) })
}

func (w *world) creates() int { return w.sim.Count(http.MethodPost, "/devices") }

func (w *world) writes() int { return w.sim.Count("", "") - w.sim.Count(http.MethodGet, "") }

// devices returns "hostname" or "hostname on reservation" for each, sorted.
func (w *world) devices() (all []string) {
	for _, d := range w.sim.Devices() {
		if d.ReservationID != "" {
			d.Hostname += " on " + d.ReservationID
		}
		all = append(all, d.Hostname)
	}
	slices.Sort(all)
	return all
}
