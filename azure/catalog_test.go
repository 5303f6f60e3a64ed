package azure_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/azure"
	"github.com/billet-go/billet/azure/azuretest"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/reservation"
)

func TestADescribedSizeIsOneThatThePoolCanUse(t *testing.T) {
	sizes := []azuretest.Size{
		{Name: "Standard_A1", VCPUs: 1, MemoryMiB: 768},
		{Name: "Standard_Restricted", VCPUs: 2, MemoryMiB: 2048, Restricted: true},
		{Name: "Standard_Retiring", VCPUs: 2, MemoryMiB: 2048, Capabilities: map[string]string{"RetirementDateUtc": "11/15/2028"}},
		{Name: "Standard_Arm", VCPUs: 2, MemoryMiB: 2048, ARM: true},
		{Name: "Standard_B2s", VCPUs: 2, MemoryMiB: 4096, Capabilities: map[string]string{"LowPriorityCapable": "False"}, RestrictedZones: []string{"3"}},
		{Name: "Standard_D2", VCPUs: 2, MemoryMiB: 8192},
		{Name: "Standard_M8-2ms", VCPUs: 2, MemoryMiB: 224000, Capabilities: map[string]string{"vCPUs": "8"}},
		{Name: "Standard_NC8", VCPUs: 8, MemoryMiB: 8192, GPUs: 1},
		{Name: "Standard_D16", VCPUs: 16, MemoryMiB: 65536, Capabilities: map[string]string{"PremiumIO": "True"}},
	}
	simulate(t, azuretest.Options{Sizes: sizes}, func(t *testing.T, r *rig) {
		for i, c := range []struct {
			want   string
			change func(*azure.PoolSpec)
		}{
			{"Standard_B2s", func(s *azure.PoolSpec) { s.Zones, s.Flavor.RootDiskGiB = []string{"1", "2"}, 1500 }},
			{"Standard_D2", func(s *azure.PoolSpec) { s.Zones = []string{"1", "3"} }},
			{"Standard_D2", func(s *azure.PoolSpec) { s.Mode = azure.System }},
			{"Standard_D2", func(s *azure.PoolSpec) { s.Capacity.Strategy = reservation.Strategies{reservation.Spot} }},
			{"Standard_Arm", func(s *azure.PoolSpec) { s.Flavor.Architecture = flavor.ARM64 }},
			{"Standard_D16", func(s *azure.PoolSpec) { s.Flavor.VCPUs = 8 }},
			{"Standard_NC8", func(s *azure.PoolSpec) { s.Flavor.GPU.Count = 1 }},
			{"Standard_M8-2ms", func(s *azure.PoolSpec) { s.Flavor.MemoryMiB = 224000 }},
			{"Standard_D16", func(s *azure.PoolSpec) { s.Flavor.ExtraSpecs = map[string]flavor.ExtraSpecValue{"PremiumIO": "True"} }},
		} {
			req := pool(fmt.Sprint("p", i), 1)
			req.Spec.Flavor = flavor.Spec{VCPUs: 1, MemoryMiB: 512}
			c.change(&req.Spec)
			status, err := r.ensure(req)
			require.NoError(t, err, i)
			assert.Equal(t, c.want, status.Flavor, i)
		}
		assert.EqualValues(t, 1500, *r.live("p0").OSDiskSizeGB)

		huge := pool("huge", 1)
		huge.Spec.Flavor = flavor.Spec{VCPUs: 20, MemoryMiB: 512}
		_, err := r.ensure(huge)
		require.ErrorIs(t, err, billet.ErrNotFound)
		assert.Contains(t, err.Error(), "Standard_D16 (has 16 vCPUs, not 20)")

		require.Equal(t, 1, r.sim.Count("", "/skus"))
		for _, sent := range r.sim.Requests() {
			if sent.Query.Has("$filter") {
				assert.Equal(t, "location eq 'eastus'", sent.Query.Get("$filter"))
			}
		}
	})
}
