//go:build integration

package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/billet-go/billet/capi/api/v1alpha1"
	"github.com/billet-go/billet/metal/metaltest"
)

func capacity(m v1alpha1.BilletMachine) string {
	return strings.TrimSpace(fmt.Sprint(condition(m.Status.Conditions, "Ready").Reason, " ", m.Status.Capacity.Strategy))
}

func TestADeploymentFillsItsReservationsThenGoesOnDemand(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	sim, _ := f.metal(&metaltest.Options{ProvisionTime: time.Second})
	ids := sim.AddReservations(make([]metaltest.Reservation, 4)...)[:3] // the fourth is not listed
	f.cluster(metalCluster)
	f.deployment("workers", "workers", 5, device+`, capacity: {strategy: [reserved, ondemand], hardwareReservationIDs: [`+strings.Join(ids, ",")+`]}`)

	f.awaitMachines(capacity, map[string]int{"Ready reserved": 3, "Ready ondemand": 2})
	var inCloud, inStatus []string
	for _, d := range sim.Devices() {
		inCloud = append(inCloud, d.ReservationID)
	}
	for _, m := range f.machines(t) {
		inStatus = append(inStatus, m.Status.Capacity.ReservationID)
		assert.Equal(t, m.Status.Capacity.Strategy == "ondemand", m.Status.Capacity.Reason != "")
		f.eventually("Cluster API takes over what it needs", func(t *assert.CollectT) {
			owner := get[clusterv1.Machine](t, f, m.OwnerReferences[0].Name)
			assert.Equal(t, "equinixmetal://"+m.Status.ID, owner.Spec.ProviderID)
			assert.NotEmpty(t, owner.Status.Addresses)
			assertCondition(t, owner.Status.Conditions, clusterv1.InfrastructureReadyCondition, "Ready", "")
		})
	}
	assert.ElementsMatch(t, append(ids, "", ""), inCloud)
	assert.ElementsMatch(t, inCloud, inStatus)
	assert.Contains(t, f.awaitEvents("Fallback", 2)[0], "Fell back to ondemand capacity: ")

	assert.Subset(t, f.columns(t, "billetmachines", "State", "Flavor", "Capacity", "Reservation"),
		[]string{"Running c3.small.x86 reserved " + ids[0], "Running c3.small.x86 ondemand <nil>"})
	metrics, err := env.Manager.Metrics()
	require.NoError(t, err)
	for _, series := range []string{
		`billet_api_requests_total{cloud="metal",operation="create device",outcome="ok"}`,
		`billet_api_request_duration_seconds_count{cloud="metal",operation="create device"}`,
		`billet_placements_total{strategy="reserved"}`, `billet_fallbacks_total{strategy="ondemand"}`, `billet_cache_hits_total{`,
	} {
		assert.Contains(t, metrics, series)
	}
}

func TestReservedOnlyMachinesWaitForHardware(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	sim, _ := f.metal(nil)
	ids := sim.AddReservations(make([]metaltest.Reservation, 5)...)
	others := []string{sim.AddDevice(metaltest.Device{ReservationID: ids[3]}), sim.AddDevice(metaltest.Device{ReservationID: ids[4]})}
	f.cluster(metalCluster)
	f.deployment("workers", "workers", 5, device+`, capacity: {strategy: [reserved]}`)

	f.awaitMachines(capacity, map[string]int{"Ready reserved": 3, "NoCapacity": 2})
	assert.Len(t, sim.Devices(), 5)
	for _, m := range f.machines(t) {
		if capacity(m) == "NoCapacity" {
			f.eventually("the Machine says why it waits", func(t *assert.CollectT) {
				owner := get[clusterv1.Machine](t, f, m.OwnerReferences[0].Name)
				assertCondition(t, owner.Status.Conditions, clusterv1.InfrastructureReadyCondition, "NoCapacity", "reserv")
			})
			t.Log(condition(m.Status.Conditions, "Ready").Message)
		}
	}

	for _, id := range others {
		sim.RemoveDevice(id)
	}
	f.awaitMachines(capacity, map[string]int{"Ready reserved": 5})
}
