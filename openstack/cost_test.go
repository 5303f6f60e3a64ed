package openstack_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/billettest"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/machine"
	"github.com/billet-go/billet/openstack/openstacktest"
)

func TestSettledCosts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim, req := openstacktest.New(nil), request("node", gpu())
		cloud := connect(t, sim, admin)
		require.Empty(t, sim.Requests(), "New makes no request")
		boot(t, machine.NewProvisioner(cloud, nil), req)
		assert.Equal(t, []string{
			"GET detail", "GET v2.1/", "GET images", "GET networks",
			"GET FLAVOR", "POST flavors", "POST os-extra_specs", "POST action", "GET FLAVOR", "POST servers", "GET detail",
		}, sent(sim, 0))

		// Each of these is a new process.
		before := sim.Count("", "")
		boot(t, machine.NewProvisioner(connect(t, sim, admin), nil), req)
		assert.Equal(t, []string{"GET detail"}, sent(sim, before))

		_, err := flavor.NewManager(connect(t, sim, admin).Flavors(), nil).Ensure(t.Context(), owner, gpu())
		require.NoError(t, err)
		assert.Equal(t, []string{"GET FLAVOR"}, sent(sim, before+1))
	})
}

func TestThrottleHoldsOneCredential(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim := openstacktest.New(nil)
		cloud := connect(t, sim, admin)
		flavors := flavor.NewManager(cloud.Flavors(), nil)
		sim.Inject(billettest.Fault{Kind: billettest.Throttle, Delay: time.Minute})
		for range 2 {
			_, err := flavors.Prune(t.Context(), owner)
			assert.Equal(t, time.Minute, billet.RetryAfter(err))
		}
		assert.Len(t, sim.Requests(), 1)

		_, err := find(t, cloud, owner)
		assert.NoError(t, err, "the tenant is not held up by the admin's pause")
		time.Sleep(time.Minute)
		_, err = flavors.Prune(t.Context(), owner)
		assert.NoError(t, err)
	})
}
