package bench

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet/billettest"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/internal/simkit"
	"github.com/billet-go/billet/machine"
	"github.com/billet-go/billet/metal"
	"github.com/billet-go/billet/metal/metaltest"
	"github.com/billet-go/billet/openstack"
	"github.com/billet-go/billet/openstack/openstacktest"
	"github.com/billet-go/billet/reservation"
)

const (
	plan  = "c3.small.x86"
	metro = "da"
	image = "node-image"
)

var (
	reserved = reservation.Strategies{reservation.Reserved}
	fallback = reservation.Strategies{reservation.Reserved, reservation.OnDemand}
)

// withBillet returns a process that ensures machines like req.
func withBillet[S any](driver machine.Driver[S], journals *billettest.Journals, req machine.Request[S]) reconciler {
	machines := machine.NewProvisioner(driver, nil)
	return func(ctx context.Context, i int) (bool, time.Duration, error) {
		req := req
		req.Key, req.Journal = key(i), journals.Open(key(i))
		status, err := machines.Ensure(ctx, req)
		return status.ProviderID != "", status.RequeueAfter, err
	}
}

type metalFleet struct {
	fleet
	sim *metaltest.Simulator
	ids []string
}

func onMetal(t *testing.T, n, reservations int, strategy reservation.Strategies, seed uint64) metalFleet {
	sim, journals := metaltest.New(&metaltest.Options{ProvisionTime: 2 * time.Minute}), &billettest.Journals{}
	realistic(sim.Wire, seed)
	start := func() reconciler {
		cloud, err := metal.New(sim.Client(), metaltest.ProjectID, nil)
		require.NoError(t, err)
		return withBillet(cloud, journals, metal.Request{
			Spec: machine.Spec{
				Flavor: flavor.Spec{Name: plan}, Capacity: reservation.Policy{Strategy: strategy}, Location: machine.Location{Region: metro},
			},
			Settings: metal.Settings{OS: "ubuntu_24_04"},
		})
	}
	// The IDs differ with the seed, and with them where each process starts.
	stock := make([]metaltest.Reservation, reservations)
	for i := range stock {
		stock[i].ID = simkit.UUID(fmt.Sprint("seed ", seed), i)
	}
	return metalFleet{fleet{t, n, sim.Wire, start}, sim, sim.AddReservations(stock...)}
}

type openStackFleet struct {
	fleet
	sim *openstacktest.Simulator
}

func onOpenStack(t *testing.T, n int, seed uint64) openStackFleet {
	sim, journals := openstacktest.New(&openstacktest.Options{
		Hosts:     []openstacktest.Host{{Name: "compute-1", GPUs: map[string]int{"a100": n, "h100": 0}}},
		Quota:     openstacktest.Quota{Servers: n},
		BuildTime: 30 * time.Second, TokenLifetime: 1000 * time.Hour,
	}), &billettest.Journals{}
	realistic(sim.Wire, seed)
	start := func() reconciler {
		cloud, err := openstack.New(sim.Clients(openstacktest.Tenant),
			&openstack.Options{FlavorAdmin: sim.Clients(openstacktest.Admin).Compute})
		require.NoError(t, err)
		return withBillet(cloud, journals, openstack.Request{
			Spec:     machine.Spec{Flavor: flavor.Spec{VCPUs: 8, MemoryMiB: 32768, RootDiskGiB: 80, GPU: flavor.GPU{Model: "a100", Count: 1}}},
			Settings: openstack.Settings{Image: image, Networks: []openstack.NIC{{Network: "shared"}}},
		})
	}
	return openStackFleet{fleet{t, n, sim.Wire, start}, sim}
}
