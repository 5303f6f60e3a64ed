package openstack_test

import (
	"flag"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/openstack"
)

// assertWhole checks that the owner has one flavor, with its GPU, open to the tenant alone.
func assertWhole(t *testing.T, w *world) {
	t.Helper()
	owned := w.flavors(t)
	require.Len(t, owned, 1)
	assert.Equal(t, map[string]string{"pci_passthrough:alias": w.gpu + ":1"}, owned[0].ExtraSpecs)
	assert.Equal(t, w.owner.Mark()+" project="+w.clients.ProjectID, owned[0].Description)
	page, err := flavors.ListAccesses(w.root.Compute, owned[0].ID).AllPages(t.Context())
	require.NoError(t, err)
	access, err := flavors.ExtractAccesses(page)
	require.NoError(t, err)
	assert.Equal(t, []flavors.FlavorAccess{{FlavorID: owned[0].ID, TenantID: w.clients.ProjectID}}, access)
}

func prune(t *testing.T, w *world, keep ...flavor.Spec) flavor.Pruned {
	t.Helper()
	pruned, err := w.start(t).Flavors().Prune(t.Context(), w.owner, keep...)
	require.NoError(t, err)
	return pruned
}

func testRacingFlavors(t *testing.T, w *world) {
	race := func(work func(*flavor.Manager)) {
		var wg sync.WaitGroup
		for range 8 {
			manager := w.start(t).Flavors()
			wg.Go(func() { work(manager) })
		}
		wg.Wait()
	}
	for range 3 {
		var created atomic.Int32
		ctx := billet.WithObserver(t.Context(), func(e billet.Event) {
			if e.Type == billet.EventFlavorCreated {
				created.Add(1)
			}
		})
		race(func(m *flavor.Manager) {
			f, err := m.Ensure(ctx, w.owner, w.spec(w.gpu))
			assert.NoError(t, err)
			assert.Equal(t, w.spec(w.gpu).GPU, f.GPU)
		})
		assert.EqualValues(t, 1, created.Load())
		assertWhole(t, w)

		race(func(m *flavor.Manager) {
			_, err := m.Prune(t.Context(), w.owner)
			assert.NoError(t, err)
		})
		require.Empty(t, w.flavors(t))
	}
}

func testCuts(t *testing.T, w *world) {
	steps := 3 // create, extra specs, access
	if w.tenant == admin {
		steps++ // and the word that it is finished
	}
	for done := 1; done <= steps; done++ {
		writes := 0
		w.adminTap.intercept(func(req *http.Request) (*http.Response, error) {
			if req.Method == http.MethodGet {
				return nil, nil
			}
			if writes++; writes < done {
				return nil, nil
			}
			resp, err := w.adminTap.next.RoundTrip(req)
			require.NoError(t, err)
			require.NoError(t, resp.Body.Close())
			return nil, errCut
		})
		req := w.request(strings.Repeat("x", done), w.spec(w.gpu))
		_, err := w.start(t).Ensure(t.Context(), req)
		require.ErrorIs(t, err, errCut)
		w.adminTap.intercept(nil)
		require.Len(t, w.flavors(t), 1)

		machines := w.start(t)
		s := w.server(t, boot(t, machines, req).ID)
		assert.Equal(t, object{"pci_passthrough:alias": w.gpu + ":1"}, s.Flavor["extra_specs"])
		assertWhole(t, w)
		remove(t, machines, req)
		require.Len(t, prune(t, w).Deleted, 1)
	}
}

func testStrangersFlavor(t *testing.T, w *world) {
	ours, err := w.start(t).Flavors().Ensure(t.Context(), w.owner, w.spec(w.gpu))
	require.NoError(t, err)
	require.Len(t, prune(t, w).Deleted, 1)

	for _, twin := range [][2]string{{ours.ID, string(w.owner)}, {string(w.owner), ours.Name}} {
		_, err := flavors.Create(t.Context(), w.root.Compute, flavors.CreateOpts{
			ID: twin[0], Name: twin[1], VCPUs: 1, RAM: 2048, Disk: new(20), IsPublic: new(false),
		}).Extract()
		require.NoError(t, err)

		_, err = w.start(t).Flavors().Ensure(t.Context(), w.owner, w.spec(w.gpu))
		assert.Equal(t, billet.ErrConflict, billet.KindOf(err), err)
		assert.Empty(t, prune(t, w).Deleted)
		if still, err := flavors.Get(t.Context(), w.root.Compute, twin[0]).Extract(); assert.NoError(t, err) {
			assert.Empty(t, still.ExtraSpecs)
		}
		require.NoError(t, flavors.Delete(t.Context(), w.root.Compute, twin[0]).ExtractErr())
	}
}

func testRefusedSpecs(t *testing.T, w *world) {
	spec := w.spec("")
	spec.ExtraSpecs = map[string]flavor.ExtraSpecValue{"hw:cpu_polcy": "dedicated"}
	_, err := w.start(t).Ensure(t.Context(), w.request("typo", spec))

	assert.Equal(t, []string{"spec.flavor.extraSpecs"}, paths(err))
	assert.ErrorContains(t, err, "'hw:cpu_polcy' does not appear to be a valid extra spec")
	assert.Empty(t, w.flavors(t))
}

func testRollout(t *testing.T, w *world) {
	before, after := w.spec(""), w.spec("")
	after.SwapMiB, after.EphemeralDiskGiB, after.Description, after.Architecture = 512, 1, "new; and better", flavor.AMD64
	machines := w.start(t)
	old := []openstack.Request{w.request("old-0", before), w.request("old-1", before)}
	assert.Equal(t, boot(t, machines, old[0]).Flavor, boot(t, machines, old[1]).Flavor)
	fresh := boot(t, machines, w.request("new", after))
	require.Len(t, w.flavors(t), 2)

	assert.Len(t, prune(t, w).InUse, 2)
	remove(t, machines, old...)
	assert.Empty(t, prune(t, w, before).Deleted)
	assert.Len(t, prune(t, w).Deleted, 1)
	left := w.flavors(t)
	require.Len(t, left, 1)
	assert.Equal(t, fresh.Flavor, left[0].Name)
}

func testFlavorGone(t *testing.T, w *world) {
	machines, first, second := w.start(t), w.request("first", w.spec("")), w.request("second", w.spec(""))
	survivor := boot(t, machines, first)

	// A prune wins the race at the last moment.
	id := w.flavors(t)[0].ID
	var once sync.Once
	w.tap.intercept(func(req *http.Request) (*http.Response, error) {
		if req.Method == http.MethodPost {
			once.Do(func() { assert.NoError(t, flavors.Delete(t.Context(), w.root.Compute, id).ExtractErr()) })
		}
		return nil, nil
	})
	assert.Equal(t, survivor.Flavor, boot(t, machines, second).Flavor)
	assert.Equal(t, "ACTIVE", w.server(t, survivor.ID).Status)

	// Nova no longer links the first server to the flavor, but its name does.
	remove(t, machines, second)
	assert.Len(t, prune(t, w).InUse, 1)
}

func testAdvice(t *testing.T, w *world) {
	spec := w.spec(w.gpu)
	spec.SwapMiB, spec.EphemeralDiskGiB = 7, 1
	spec.ExtraSpecs = map[string]flavor.ExtraSpecValue{"test:note": `it's "$HOME" & more`}
	req := w.request("node", spec)
	_, err := w.start(t).Ensure(t.Context(), req)
	require.Equal(t, billet.ErrNotFound, billet.KindOf(err))
	_, commands, _ := strings.Cut(err.Error(), "An admin can add one with: ")

	// A real shell splits the words, and the SDK does what the openstack command would.
	out, err := exec.CommandContext(t.Context(), "sh", "-c", `openstack() { printf '%s\t' "$@"; echo; }; `+commands).Output()
	require.NoError(t, err)
	var id string
	for line := range strings.Lines(string(out)) {
		words := strings.Split(strings.TrimSpace(line), "\t")
		set, specs := flag.NewFlagSet("openstack", flag.ContinueOnError), flavors.ExtraSpecsOpts{}
		opts := flavors.CreateOpts{Disk: set.Int("disk", 0, ""), Swap: set.Int("swap", 0, ""), Ephemeral: set.Int("ephemeral", 0, "")}
		set.IntVar(&opts.VCPUs, "vcpus", 0, "")
		set.IntVar(&opts.RAM, "ram", 0, "")
		private, project := set.Bool("private", false, ""), set.String("project", "", "")
		set.Func("property", "", func(pair string) error {
			key, value, _ := strings.Cut(pair, "=")
			specs[key] = value
			return nil
		})
		require.NoError(t, set.Parse(words[2:]))
		if words[1] == "set" {
			require.NoError(t, flavors.AddAccess(t.Context(), w.root.Compute, id, flavors.AddAccessOpts{Tenant: *project}).Err)
			continue
		}
		opts.Name, opts.IsPublic = set.Arg(0), new(!*private)
		made, err := flavors.Create(t.Context(), w.root.Compute, opts).Extract()
		require.NoError(t, err)
		id = made.ID
		t.Cleanup(func() { assert.NoError(t, flavors.Delete(lasting(t), w.root.Compute, id).ExtractErr()) })
		require.NoError(t, flavors.CreateExtraSpecs(t.Context(), w.root.Compute, id, specs).Err)
	}
	assert.Regexp(t, `-manual$`, boot(t, w.start(t), req).Flavor)
}

func testMemberDenied(t *testing.T, w *world) {
	cloud, err := openstack.New(w.clients, &openstack.Options{FlavorAdmin: w.clients.Compute})
	require.NoError(t, err)
	_, err = flavor.NewManager(cloud.Flavors(), nil).Ensure(t.Context(), w.owner, w.spec(""))
	assert.Equal(t, billet.ErrDenied, billet.KindOf(err))
	assert.ErrorContains(t, err, "os-flavor-manage:create")
}

func testPublicFlavor(t *testing.T, w *world) {
	spec := w.spec(w.gpu)
	spec.Visibility = flavor.Public
	req := w.request("node", spec)
	_, err := w.start(t).Ensure(t.Context(), req)
	require.Equal(t, billet.ErrDenied, billet.KindOf(err))
	require.Empty(t, w.flavors(t))

	w.allow = func(p openstack.Privilege) bool { return p.Public && p.Owner == w.owner }
	boot(t, w.start(t), req)
	assert.True(t, w.flavors(t)[0].IsPublic)
	assert.Len(t, prune(t, w).InUse, 1)
}

func testBlindBuilder(t *testing.T, w *world) {
	for _, model := range []string{"", w.gpu} {
		_, err := w.start(t).Flavors().Ensure(t.Context(), w.owner, w.spec(model))
		assert.Equal(t, billet.ErrDenied, billet.KindOf(err))
		assert.ErrorContains(t, err, "context_is_admin")
		assert.Empty(t, w.flavors(t))
	}
}
