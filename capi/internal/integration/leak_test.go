//go:build integration

package integration

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/billet-go/billet/capi/api/v1alpha1"
	"github.com/billet-go/billet/openstack/openstacktest"
)

// In another project the cluster's machines would read as gone, and be left running.
func TestAClusterStaysInItsProject(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	sim, _ := f.openStack(nil)
	f.cluster(openStackCluster)
	f.machine("m", smallServer)
	m, infra := f.awaitMachine("m", "Ready", ""), f.awaitCluster("Ready", "")
	home := openstacktest.Tenant.ProjectID() + "/" + openstacktest.Region
	require.Equal(t, home, infra.Annotations["billet.infrastructure.cluster.x-k8s.io/project"], "a stored format")

	f.patch(infra, `{"spec": {"openstack": {"cloud": "other"}}}`)
	f.eventually("the BilletCluster says why", func(t *assert.CollectT) {
		assertCondition(t, get[v1alpha1.BilletCluster](t, f, "c").Status.Conditions, "Synced", "AccessDenied", "the cluster is in "+home)
	})
	require.NoError(t, env.Delete(t.Context(), &clusterv1.Machine{ObjectMeta: f.meta("m")}))
	f.awaitMachine("m", "AccessDenied", "the cluster is in "+home)

	f.patch(infra, `{"spec": {"openstack": {"cloud": "tenant"}}}`)
	f.awaitGone(m)
	assert.Empty(t, sim.Servers())
}

// A machine that has no finalizer yet may be just about to get one, and a server.
func TestABilletClusterOutlastsAMachineThatHasNotBegun(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.metal(nil)
	f.cluster(metalCluster)
	f.machine("m", device, func(m *clusterv1.Machine) { m.Spec.Bootstrap.DataSecretName = new("late") })
	require.Empty(t, f.awaitMachine("m", "NotFound", "bootstrap Secret").Finalizers)

	require.NoError(t, env.Delete(t.Context(), f.awaitCluster("Ready", "")))
	f.awaitCluster("Deleting", "waiting for the cluster's BilletMachines")
	f.awaitMachine("m", "Conflict", "is being deleted")
}

func TestAnOrphansPortGoesThoughItsServerWentWhileTheManagerWasDown(t *testing.T) {
	f := newFixture(t)
	sim, _ := f.openStack(&openstacktest.Options{DeleteTime: 8 * time.Second})
	f.cluster(openStackCluster)
	f.machine("m", `flavor: {name: m1.small},
 openstack: {image: node-image, networks: [{network: shared, allowedAddressPairs: [{ipAddress: 10.6.255.10}]}]}`)
	f.patch(f.awaitMachine("m", "Ready", ""), `{"metadata": {"finalizers": null, "annotations": {"clusterctl.cluster.x-k8s.io/delete-for-move": ""}}}`)
	require.Len(t, sim.Resources(), 2, "a server and its port")

	require.NoError(t, env.Delete(t.Context(), &clusterv1.Cluster{ObjectMeta: f.meta("c")}))
	f.eventually("the server is being deleted", func(t *assert.CollectT) { assert.NotZero(t, sim.Count(http.MethodDelete, "/servers")) })
	require.NoError(t, env.Manager.Stop())
	f.eventually("it goes unseen", func(t *assert.CollectT) { assert.Empty(t, sim.Servers()) })
	assert.Len(t, sim.Resources(), 1, "the port")
	require.NoError(t, env.Manager.Start())
	f.awaitGone(&v1alpha1.BilletCluster{ObjectMeta: f.meta("c")})
	assert.Empty(t, sim.Resources())
}

// A cache may be behind, and under --namespace it never holds the other cluster.
func TestAnOwnerIDIsCheckedAgainstTheAPIServer(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, env.Manager.Stop())
	require.NoError(t, env.Manager.Start("--namespace="+f.namespace))
	t.Cleanup(func() {
		require.NoError(t, env.Manager.Stop())
		require.NoError(t, env.Manager.Start())
	})
	spec := `{ownerID: ` + f.namespace + `, openstack: {secretName: cloud}}`
	newFixture(t).apply(object, "BilletCluster", "c", spec)
	assert.ErrorContains(t, f.try(object, "BilletCluster", "c", spec), "spec.ownerID: Invalid value: belongs to another")
}
