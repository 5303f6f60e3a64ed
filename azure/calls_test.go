package azure_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/azure"
	"github.com/billet-go/billet/azure/azuretest"
	"github.com/billet-go/billet/billettest"
	"github.com/billet-go/billet/machine"
	"github.com/billet-go/billet/reservation"
)

// fleet fills the cluster with the 100 pools that it can hold, its system pool among them.
func fleet(ctx context.Context, aks *azure.Provisioner, strategy reservation.Strategy) ([]azure.PoolRequest, error) {
	pools := []azure.PoolRequest{pool("system", 1)}
	pools[0].Adopt, pools[0].Spec.Mode = true, azure.System
	for i := range 99 {
		pools = append(pools, pool(fmt.Sprint("p", i), 2, strategy))
	}
	var reconcilers []billettest.Reconciler
	for _, req := range pools {
		reconcilers = append(reconcilers, func(ctx context.Context) (time.Duration, error) {
			status, err := aks.EnsurePool(ctx, req)
			return status.RequeueAfter, err
		})
	}
	return pools, billettest.Converge(ctx, reconcilers...)
}

// round reconciles each settled pool once, spread over a period.
func round(ctx context.Context, aks *azure.Provisioner, pools []azure.PoolRequest, period time.Duration) error {
	began := time.Now()
	for i, req := range pools {
		time.Sleep(time.Until(began.Add(period * time.Duration(i) / time.Duration(len(pools)))))
		if status, err := aks.EnsurePool(ctx, req); err != nil || status.State != machine.Running {
			return fmt.Errorf("pool %s is %s: %w", req.Key.Name, status.State, err)
		}
	}
	return nil
}

func TestSettledPoolsShareTheirReads(t *testing.T) {
	for _, strategy := range []reservation.Strategy{onDemand, reserved} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, nil) // operations that take no time do not queue behind each other
			r.sim.AddReservationGroup("rg", "crg", slots("", 200, 0))
			pools, err := fleet(t.Context(), r.aks, strategy)
			require.NoError(t, err)
			r.restart()
			before := r.sim.Count("", "")
			require.NoError(t, round(t.Context(), r.aks, pools, time.Minute))
			calls := r.sim.Count("", "") - before
			assert.LessOrEqual(t, calls, 10)
			t.Logf("%s: %d calls for %d pools", strategy, calls, len(pools))
		})
	}
}

func TestNothingIsSentUntilAThrottleHasPassed(t *testing.T) {
	simulate(t, azuretest.Options{}, func(t *testing.T, r *rig) {
		const delay = 2 * time.Minute
		r.sim.Inject(billettest.Fault{Kind: billettest.Throttle, Delay: delay})
		requeues := map[time.Duration]bool{}
		for i := range 20 {
			status, err := r.ensure(pool(fmt.Sprint("p", i), 1))
			require.ErrorIs(t, err, billet.ErrThrottled)
			assert.GreaterOrEqual(t, status.RequeueAfter, delay)
			requeues[status.RequeueAfter] = true
		}
		assert.Len(t, requeues, 20, "requeues are jittered")

		time.Sleep(delay - time.Second)
		c := cluster("aks2")
		_, ensureErr := r.aks.EnsureCluster(t.Context(), c)
		_, deleteErr := r.aks.DeleteCluster(t.Context(), "rg", c.Key, nil)
		_, flavorsErr := r.aks.Flavors("eastus").Flavors(t.Context())
		_, groupsErr := r.aks.Reservations().Reservations(t.Context())
		for _, err := range []error{ensureErr, deleteErr, flavorsErr, groupsErr} {
			require.ErrorIs(t, err, billet.ErrThrottled)
		}
		assert.Equal(t, 1, r.sim.Count("", ""))

		time.Sleep(time.Second)
		r.settle(pool("p0", 1))
	})
}

// A benchmark has no virtual time, so the round and the cache's lifetime both run
// at a hundredth of their length. The time per round is therefore left out.
func BenchmarkSettled(b *testing.B) {
	b.Run("azure/n=100", func(b *testing.B) {
		const scale = 100
		sim := azuretest.New(nil)
		sim.AddCluster("rg", "aks1")
		aks, err := azure.New(azuretest.SubscriptionID, sim.Credential(), &azure.Options{Client: sim.ClientOptions(), CacheLifetime: 30 * time.Second / scale})
		require.NoError(b, err)
		pools, err := fleet(b.Context(), aks, onDemand)
		require.NoError(b, err)
		before := sim.Count("", "")
		for b.Loop() {
			require.NoError(b, round(b.Context(), aks, pools, time.Minute/scale))
		}
		b.ReportMetric(float64(sim.Count("", "")-before)/float64(b.N*len(pools)), "calls/pool")
		b.ReportMetric(0, "ns/op")
	})
}
