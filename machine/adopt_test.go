package machine_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/billettest"
	"github.com/billet-go/billet/metal/metaltest"
)

func (w *world) adopt(name, id string) error {
	_, err := w.machines.Adopt(w.Context(), key(name), "equinixmetal://"+id, w.journals.Open(key(name)))
	return err
}

func TestAdoptMarksAMachineOnce(t *testing.T) {
	inWorld(t, []string{"r1"}, func(w *world) {
		id := w.sim.AddDevice(metaltest.Device{Hostname: "legacy", ReservationID: "r1", Tags: []string{"capp:cluster-id:prod"}})

		// Cut short, it must not let Ensure make a machine.
		w.sim.Inject(billettest.Fault{Kind: billettest.Fail, Method: http.MethodPut})
		require.Error(w, w.adopt("a", id))
		_, err := w.ensure("a", onDemand)
		require.ErrorIs(w, err, billet.ErrConflict)

		require.NoError(w, w.adopt("a", id))
		require.NoError(w, w.adopt("a", id))
		assert.Equal(w, "reserved r1", w.run("a", onDemand).Capacity.String())
		assert.Equal(w, append([]string{"capp:cluster-id:prod"}, marks(key("a"))...), w.sim.Devices()[0].Tags)
		assert.Equal(w, 2, w.writes())

		w.remove("a")
		assert.Empty(w, w.devices())
	})
}

func TestAdoptRefuses(t *testing.T) {
	inWorld(t, nil, func(w *world) {
		free := w.sim.AddDevice(metaltest.Device{Hostname: "free"})
		theirs := w.sim.AddDevice(metaltest.Device{Tags: marks(billet.Key{Owner: "staging", Name: "a"})})
		sibling := w.run("made", onDemand).ID
		w.run("forgotten", onDemand)
		w.journals.Set(key("forgotten"), "")
		w.remove("deleted")
		w.sim.Inject(onCreate(billettest.LandLate, time.Minute))
		_, err := w.ensure("open", onDemand)
		require.Error(w, err)

		for name, id := range map[string]string{"a": theirs, "b": sibling, "made": free, "forgotten": free, "deleted": free, "open": free} {
			assert.ErrorIs(w, w.adopt(name, id), billet.ErrConflict, name)
		}
		assert.ErrorIs(w, w.adopt("a", "0000"), billet.ErrNotFound)
		assert.ErrorContains(w, w.adopt("a", "../projects"), "providerID: must be equinixmetal://")
		assert.Zero(w, w.sim.Count(http.MethodPut, ""))
		assert.Empty(w, w.journals.Open(key("a")).Load())
	})
}
