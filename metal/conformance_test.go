package metal_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet/billettest"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/machine"
	"github.com/billet-go/billet/metal"
	"github.com/billet-go/billet/metal/metaltest"
)

func harness(t *testing.T) billettest.Harness[*metaltest.Simulator, metal.Settings] {
	return billettest.Harness[*metaltest.Simulator, metal.Settings]{
		NewCloud: func() *metaltest.Simulator {
			// Small pages, and every quirk.
			sim := metaltest.New(&metaltest.Options{
				ProvisionTime: 20 * time.Second, DeprovisionTime: 5 * time.Second, WipeTime: 4 * time.Minute,
				PageSize: 3, ListWipingAsFree: true, Undecodable: true, SSHKeys: []string{"ops"},
			})
			sim.AddReservations(
				metaltest.Reservation{}, metaltest.Reservation{Spare: true},
				metaltest.Reservation{Plan: "m3.large.x86"}, metaltest.Reservation{},
			)
			sim.AddDevice(metaltest.Device{Hostname: "node-1", Tags: []string{"somebody-else"}})
			return sim
		},
		NewDriver: func(sim *metaltest.Simulator) machine.Driver[metal.Settings] { return newCloud(t, sim, nil) },
		Spec:      machine.Spec{Flavor: flavor.Spec{Name: "c3.small.x86"}, Location: machine.Location{Region: "da"}},
		Settings:  metal.Settings{OS: "ubuntu_24_04", SSHKeys: []string{"ops"}},
		Reserved:  2,
	}
}

func newCloud(t *testing.T, sim *metaltest.Simulator, opts *metal.Options) *metal.Cloud {
	t.Helper()
	cloud, err := metal.New(sim.Client(), metaltest.ProjectID, opts)
	require.NoError(t, err)
	return cloud
}

func TestConformance(t *testing.T) {
	require.NoError(t, billettest.CheckDriver(t, harness(t)))
}

func TestSweep(t *testing.T) {
	report, err := billettest.SweepDriver(t, harness(t))
	require.NoError(t, err)
	t.Log(report)
}
