package openstack_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/billettest"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/machine"
	"github.com/billet-go/billet/openstack"
	"github.com/billet-go/billet/openstack/openstacktest"
)

type harness = billettest.Harness[*openstacktest.Simulator, openstack.Settings]

func harnesses(t *testing.T) map[string]harness {
	cloud := func(opts openstacktest.Options) func() *openstacktest.Simulator {
		opts.BuildTime, opts.DeleteTime = 5*time.Second, time.Second
		return func() *openstacktest.Simulator { return openstacktest.New(&opts) }
	}
	driver := func(flavorAdmin openstacktest.User) func(*openstacktest.Simulator) machine.Driver[openstack.Settings] {
		return func(sim *openstacktest.Simulator) machine.Driver[openstack.Settings] {
			return connect(t, sim, flavorAdmin)
		}
	}
	return map[string]harness{
		"a created GPU flavor": {
			NewCloud: cloud(openstacktest.Options{Hosts: roomy()}), NewDriver: driver(admin),
			Spec: machine.Spec{Flavor: gpu()}, Settings: basic(),
		},
		"one admin credential for both jobs": {
			NewCloud: cloud(openstacktest.Options{Hosts: roomy()}),
			NewDriver: func(sim *openstacktest.Simulator) machine.Driver[openstack.Settings] {
				clients := openstack.Clients(sim.Clients(admin))
				c, err := openstack.New(clients, &openstack.Options{FlavorAdmin: clients.Compute})
				require.NoError(t, err)
				return c
			},
			Spec: machine.Spec{Flavor: gpu()}, Settings: basic(),
		},
		"a matched flavor, ports and short pages": {
			NewCloud: cloud(openstacktest.Options{PageSize: 2}), NewDriver: driver(nobody),
			Spec: machine.Spec{Flavor: flavor.Spec{VCPUs: 2, MemoryMiB: 2048}}, Settings: withPort(),
		},
		"an instance reservation": {
			NewCloud: cloud(openstacktest.Options{Reservations: []openstacktest.Reservation{
				{Amount: 1, Flavor: openstacktest.Flavor{VCPUs: 2, MemoryMiB: 4096, RootDiskGiB: 20}},
			}}),
			NewDriver: driver(nobody), Spec: machine.Spec{Flavor: small()}, Settings: basic(), Reserved: 1,
		},
		"a host reservation, which refuses late, and ports": {
			NewCloud: cloud(openstacktest.Options{
				Hosts:        []openstacktest.Host{{Name: "reserved", VCPUs: 1}, {Name: "public"}},
				Reservations: []openstacktest.Reservation{{Hosts: []string{"reserved"}}},
			}),
			NewDriver: driver(nobody), Spec: machine.Spec{Flavor: small()}, Settings: withPort(), Reserved: 1,
		},
	}
}

func TestConformance(t *testing.T) {
	for name, h := range harnesses(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			require.NoError(t, billettest.CheckDriver(t, h))
		})
	}
}

func TestSweep(t *testing.T) {
	for name, h := range harnesses(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			report, err := billettest.SweepDriver(t, h)
			require.NoError(t, err)
			require.Empty(t, report.Left)
			t.Log(report)
		})
	}
}

// A create that lands late leaves a twin, so the groups are compared only once they
// are deleted. Until then every call must name the same one.
func TestSweepServerGroup(t *testing.T) {
	key := billet.Key{Owner: owner, Name: "control-plane"}
	report, err := billettest.Sweep(t, func() *openstacktest.Simulator { return openstacktest.New(nil) },
		func(ctx context.Context, sim *openstacktest.Simulator, journals *billettest.Journals) error {
			for saved := journals.Open(key).Load(); saved != "deleting"; saved = journals.Open(key).Load() {
				id, err := connect(t, sim, nobody).EnsureServerGroup(ctx, key, openstack.AntiAffinity)
				if err != nil {
					return err
				}
				if journals.Set(key, id); saved != "" {
					assert.Equal(t, saved, id)
					journals.Set(key, "deleting")
				}
				time.Sleep(5 * time.Minute)
			}
			return connect(t, sim, nobody).DeleteServerGroup(ctx, key)
		})
	require.NoError(t, err)
	require.Empty(t, report.Left)
}
