package flavor_test

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/flavor"
)

type catalog []flavor.Flavor

func (c catalog) Flavors(context.Context) ([]flavor.Flavor, error) { return c, nil }

func stock() catalog {
	return catalog{
		{ID: "1", Name: "small", VCPUs: 2, MemoryMiB: 4096, RootDiskGiB: 20},
		{ID: "2", Name: "small-twin", VCPUs: 2, MemoryMiB: 4096, RootDiskGiB: 20},
		{ID: "3", Name: "a-pinned", VCPUs: 2, MemoryMiB: 4096, RootDiskGiB: 20, ExtraSpecs: map[string]string{"hw:cpu_policy": "dedicated"}},
		{ID: "4", Name: "large", VCPUs: 16, MemoryMiB: 65536, RootDiskGiB: 100, EphemeralDiskGiB: 50, SwapMiB: 1024, Architecture: flavor.AMD64},
		{ID: "5", Name: "arm", VCPUs: 1, MemoryMiB: 4096, Architecture: flavor.ARM64},
		{ID: "6", Name: "gpu-1", VCPUs: 32, MemoryMiB: 65536, GPU: flavor.GPU{Model: "A100", Count: 1}},
		{ID: "7", Name: "gpu-4", VCPUs: 4, MemoryMiB: 8192, GPU: flavor.GPU{Model: "a100", Count: 4}},
		{ID: "8", Name: "vgpu", VCPUs: 64, MemoryMiB: 8192, GPU: flavor.GPU{Count: 1}, GPUExtraSpec: "resources:VGPU", ExtraSpecs: map[string]string{"resources:VGPU": "1"}},
		{ID: "9", Name: "retired", VCPUs: 1, MemoryMiB: 1024, Unmatchable: "is disabled"},
		{ID: "10", Name: "1", VCPUs: 8, MemoryMiB: 512},
	}
}

func TestMatchTakesTheSmallestThatFitsInAnyOrder(t *testing.T) {
	for _, c := range []struct {
		want string
		spec flavor.Spec
	}{
		{"small", flavor.Spec{VCPUs: 1, MemoryMiB: 1}},
		{"small", flavor.Spec{VCPUs: 2, MemoryMiB: 4096, RootDiskGiB: 20}},
		{"large", flavor.Spec{VCPUs: 3, MemoryMiB: 1024}},
		{"large", flavor.Spec{VCPUs: 1, MemoryMiB: 1, RootDiskGiB: 21}},
		{"large", flavor.Spec{VCPUs: 1, MemoryMiB: 1, EphemeralDiskGiB: 1}},
		{"large", flavor.Spec{VCPUs: 1, MemoryMiB: 1, SwapMiB: 1}},
		{"a-pinned", flavor.Spec{VCPUs: 1, MemoryMiB: 1, ExtraSpecs: extra{"hw:cpu_policy": "dedicated"}}},
		{"arm", flavor.Spec{VCPUs: 1, MemoryMiB: 1, Architecture: flavor.ARM64}},
		{"gpu-1", flavor.Spec{VCPUs: 1, MemoryMiB: 1, GPU: flavor.GPU{Model: "a100", Count: 1}}},
		{"gpu-4", flavor.Spec{VCPUs: 1, MemoryMiB: 1, GPU: flavor.GPU{Count: 2}}},
		{"vgpu", flavor.Spec{VCPUs: 1, MemoryMiB: 1, ExtraSpecs: extra{"resources:VGPU": "1"}}},
		{"retired", flavor.Spec{Name: "retired"}},
		{"small", flavor.Spec{Name: "SMALL"}},
		{"large", flavor.Spec{Name: "4"}},
		{"1", flavor.Spec{Name: "1"}},
		{"small", flavor.Spec{ID: "1"}},
	} {
		for seed := range uint64(10) {
			flavors := stock()
			rand.New(rand.NewPCG(seed, 0)).Shuffle(len(flavors), func(i, j int) { flavors[i], flavors[j] = flavors[j], flavors[i] })
			got, err := flavor.NewManager(flavors, nil).Ensure(t.Context(), "owner", c.spec)
			require.NoError(t, err, c.spec)
			assert.Equal(t, c.want, got.Name, c.spec)
		}
	}
}

func TestAMissNamesTheNearestAndWhatEachLacks(t *testing.T) {
	m := flavor.NewManager(stock(), nil)

	_, err := m.Match(t.Context(), flavor.Spec{VCPUs: 20, MemoryMiB: 4096})
	assert.ErrorIs(t, err, billet.ErrNotFound, "only GPU flavors are big enough")
	assert.EqualError(t, err, "no flavor has 20 vCPUs, 4096 MiB; nearest: large (has 16 vCPUs, not 20), "+
		"small (has 2 vCPUs, not 20), small-twin (has 2 vCPUs, not 20)")

	_, err = m.Match(t.Context(), flavor.Spec{VCPUs: 32, MemoryMiB: 1, GPU: flavor.GPU{Model: "h100", Count: 1}, ExtraSpecs: extra{"a": "b"}})
	assert.ErrorContains(t, err, "nearest: gpu-1 (has 1 A100 GPU, and the spec asks for 1 h100 GPU; lacks a=b)")

	for _, spec := range []flavor.Spec{{Name: "smal"}, {ID: "small"}} {
		_, err = m.Match(t.Context(), spec)
		assert.ErrorIs(t, err, billet.ErrNotFound)
	}
	_, err = flavor.NewManager(catalog{{ID: "1", Name: "a"}, {ID: "2", Name: "a"}}, nil).Match(t.Context(), flavor.Spec{Name: "a"})
	assert.EqualError(t, err, `2 flavors are named "a"; give an id`)
}
