package flavor_test

import (
	"context"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/flavor"
)

// creator is a cloud that makes flavors. The description of each says how its
// deletion goes.
type creator struct {
	catalog
	project string

	mu      sync.Mutex
	made    map[string]flavor.Blueprint
	ensures int
}

func newCreator(project string) *creator {
	return &creator{catalog: stock(), project: project, made: map[string]flavor.Blueprint{}}
}

func (c *creator) Project() string { return c.project }

func (c *creator) EnsureFlavor(_ context.Context, b flavor.Blueprint) (flavor.Flavor, bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, existed := c.made[b.ID]
	c.made[b.ID] = b
	c.ensures++
	return flavor.Flavor{ID: b.ID, Name: b.Name}, !existed, nil
}

func (c *creator) PreviewFlavor(b flavor.Blueprint) flavor.Flavor {
	return flavor.Flavor{ID: b.ID, Name: b.Name}
}

func (c *creator) OwnedFlavors(_ context.Context, owner billet.Owner) (owned []flavor.Flavor, _ error) {
	for _, b := range c.made {
		if b.Owner == owner {
			owned = append(owned, flavor.Flavor{ID: b.ID, Name: b.Name, VCPUs: b.Spec.VCPUs})
		}
	}
	return owned, nil
}

func (c *creator) DeleteFlavor(_ context.Context, _ billet.Owner, f flavor.Flavor) (bool, error) {
	switch c.made[f.ID].Spec.Description {
	case "in use":
		return false, nil
	case "fails":
		return false, billet.Errorf(billet.ErrUnavailable, "cannot delete")
	}
	delete(c.made, f.ID)
	return true, nil
}

func ensure(t *testing.T, m *flavor.Manager, owner billet.Owner, spec flavor.Spec) flavor.Flavor {
	t.Helper()
	f, err := m.Ensure(t.Context(), owner, spec)
	require.NoError(t, err)
	return f
}

// These are in the cloud. If this test fails, every user's flavors are made anew.
func TestFlavorIDsAreAStoredFormat(t *testing.T) {
	m := flavor.NewManager(newCreator("project"), nil)
	assert.Equal(t, flavor.Flavor{ID: "billet-v1-5d2ab1064797be844c7a565cf935d25f", Name: "billet-2c-4096m-5d2ab1064797be84"},
		ensure(t, m, "prod", flavor.Spec{VCPUs: 2, MemoryMiB: 4096}))
	assert.Equal(t, flavor.Flavor{ID: "billet-v1-585ae8ec213140679e1af7d6c3e56c00", Name: "billet-8c-32768m-2gpu-585ae8ec21314067"},
		ensure(t, m, "prod", full()))
}

func TestEqualSpecsOfOneOwnerShareAFlavor(t *testing.T) {
	cloud, spec := newCreator("project"), flavor.Spec{VCPUs: 2, MemoryMiB: 4096}
	m := flavor.NewManager(cloud, nil)
	created := 0
	ctx := billet.WithObserver(t.Context(), func(e billet.Event) {
		if e.Type == billet.EventFlavorCreated {
			created++
		}
	})
	var wg sync.WaitGroup
	for range 20 {
		wg.Go(func() {
			_, err := m.Ensure(ctx, "a", spec)
			assert.NoError(t, err)
		})
	}
	wg.Wait()
	assert.Equal(t, []int{1, 1}, []int{cloud.ensures, created})

	first, spelt := ensure(t, m, "a", spec), spec
	spelt.Visibility, spelt.Mode, spelt.ExtraSpecs = flavor.Private, flavor.Create, extra{}
	assert.Equal(t, first, ensure(t, m, "a", spelt))
	assert.NotEqual(t, first.ID, ensure(t, m, "b", spec).ID)
	assert.NotEqual(t, first.Name, ensure(t, flavor.NewManager(newCreator("another"), nil), "a", spec).Name)

	delete(cloud.made, first.ID)
	m.Forget(first)
	ensure(t, m, "a", spec)
	assert.Contains(t, cloud.made, first.ID)
}

func TestModeForcesCreateOrMatch(t *testing.T) {
	spec := flavor.Spec{VCPUs: 2, MemoryMiB: 4096, Mode: flavor.Match}
	assert.Equal(t, "small", ensure(t, flavor.NewManager(newCreator("p"), nil), "a", spec).Name)

	spec.Mode = flavor.Create
	_, err := flavor.NewManager(stock(), nil).Ensure(t.Context(), "a", spec)
	assert.Equal(t, []string{"mode"}, paths(err))
}

func TestPreviewAgreesWithEnsureAndCreatesNothing(t *testing.T) {
	for _, spec := range []flavor.Spec{{Name: "large"}, {VCPUs: 1, MemoryMiB: 1}, {VCPUs: 1, MemoryMiB: 1, Mode: flavor.Match}} {
		cloud := newCreator("p")
		m := flavor.NewManager(cloud, nil)
		preview, err := m.Preview(t.Context(), "a", spec)
		require.NoError(t, err)
		assert.Empty(t, cloud.made)
		assert.Equal(t, ensure(t, m, "a", spec), preview)
	}
}

func TestAFlavorAddedAfterAMissIsSoonFound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		flavors := &catalog{}
		m := flavor.NewManager(flavors, nil)
		_, err := m.Match(t.Context(), flavor.Spec{Name: "small"})
		require.ErrorIs(t, err, billet.ErrNotFound)
		*flavors = stock()
		time.Sleep(5 * time.Second)
		assert.Equal(t, "1", ensure(t, m, "a", flavor.Spec{Name: "small"}).ID)
	})
}

func TestPrune(t *testing.T) {
	cloud := newCreator("p")
	m := flavor.NewManager(cloud, nil)
	made := map[string]flavor.Flavor{}
	spec := func(fate string) flavor.Spec {
		return flavor.Spec{VCPUs: int32(len(fate)), MemoryMiB: 1, Description: fate}
	}
	for _, fate := range []string{"fails", "in use", "unwanted", "kept", "kept by name"} {
		made[fate] = ensure(t, m, "a", spec(fate))
	}
	stranger := ensure(t, m, "b", spec("unwanted"))

	_, err := m.Prune(t.Context(), "a", flavor.Spec{VCPUs: 4})
	require.ErrorContains(t, err, "keep[0].memoryMiB")
	require.Len(t, cloud.made, 6, "a typo in what to keep must delete nothing")

	pruned, err := m.Prune(t.Context(), "a", spec("kept"), flavor.Spec{Name: made["kept by name"].Name})
	assert.EqualError(t, err, "cannot delete")
	require.Len(t, pruned.Deleted, 1, "it carries on past the failure")
	require.Len(t, pruned.InUse, 1)
	assert.Equal(t, made["in use"].ID, pruned.InUse[0].ID)
	assert.ElementsMatch(t, []string{made["fails"].ID, made["in use"].ID, made["kept"].ID, made["kept by name"].ID, stranger.ID},
		slices.Collect(maps.Keys(cloud.made)))

	ensure(t, m, "a", spec("unwanted"))
	assert.Len(t, cloud.made, 6, "a pruned flavor must not be served from the cache")
}
