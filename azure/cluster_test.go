package azure_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/azure"
	"github.com/billet-go/billet/azure/azuretest"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/machine"
)

const newClusterID = groupPrefix + "Microsoft.ContainerService/managedClusters/new_1"

func TestAClusterIsMadeUpdatedAndDeleted(t *testing.T) {
	withAndWithoutETags(t, func(t *testing.T, r *rig) {
		req := cluster("new_1")
		s := &req.Spec
		s.Version, s.Tier, s.IdentityID, s.Tags = "v1.32", "Standard", identity, map[string]string{"ours": "1"}
		s.Network, s.SystemPool.Flavor = azure.Network{Plugin: "azure", PluginMode: "overlay"}, flavor.Spec{VCPUs: 1, MemoryMiB: 1024}
		r.clusterHook = func(c *armcontainerservice.ManagedCluster) {
			c.Tags = map[string]*string{"ours": c.Tags["ours"]}
			c.Properties.WindowsProfile = &armcontainerservice.ManagedClusterWindowsProfile{AdminUsername: new("admin"), AdminPassword: new("hunter2")}
		}
		assert.Equal(t, azure.ClusterStatus{
			Status:  azure.Status{State: machine.Running, ID: newClusterID},
			Version: "1.32.7", FQDN: "new-1.hcp.eastus.azmk8s.test", NodeResourceGroup: "MC_rg_new_1_eastus",
		}, r.settleCluster(req))
		assert.Contains(t, r.sim.Body(newClusterID), `"vmSize":"Standard_D2s_v5"`, "the smallest size is B-series, which a system pool cannot have")

		calls := r.sim.Count("", "")
		r.settleCluster(req)
		assert.Equal(t, calls+1, r.sim.Count("", ""), "a settled cluster costs one read")

		r.sim.Patch(newClusterID, `{"tags": {"theirs": "2"}, "properties": {"nodeProvisioningProfile": {"mode": "Auto"}}}`)
		s.Version, s.Tags, s.IdentityID = "1.33", nil, identity+"2"
		assert.Equal(t, "1.33.7", r.settleCluster(req).Version)
		r.settleCluster(req)
		require.Equal(t, 2, r.puts())
		assert.Contains(t, r.sentPuts()[1].Body, "hunter2")
		body := r.sim.Body(newClusterID)
		for _, kept := range []string{`"theirs"`, `"nodeProvisioningProfile"`, "userAssignedIdentities/aks2", req.Key.Mark()} {
			assert.Contains(t, body, kept)
		}
		assert.NotContains(t, body, `"ours"`)

		r.converge(func(ctx context.Context) (time.Duration, error) {
			status, err := r.aks.DeleteCluster(ctx, "rg", req.Key, nil)
			return status.RequeueAfter, err
		})
		assert.Empty(t, r.sim.Resources())
		assert.Equal(t, 1, r.deletes())
	})
}

func TestTheSystemPoolCanBeEnsuredAsAPool(t *testing.T) {
	simulate(t, azuretest.Options{}, func(t *testing.T, r *rig) {
		req, system := cluster("new_1"), pool("system", 2)
		system.Cluster.Name, system.Spec.Mode = "new_1", azure.System
		r.settleCluster(req)
		r.settle(system)
		assert.Equal(t, 1, r.puts())

		system.Spec.Count, req.Spec.Tier = new(int32(5)), "Standard"
		_, err := r.ensure(system)
		require.NoError(t, err)
		status, err := r.aks.EnsureCluster(t.Context(), req)
		require.NoError(t, err)
		assert.Equal(t, "it differs from the spec in sku.tier; waiting for pool system, which is Updating", status.Reason)
		r.settleCluster(req)
		assert.EqualValues(t, 5, r.settle(system).Count)
		assert.Equal(t, 3, r.puts())
	})
}

func TestAFailedClusterIsRetriedAndNeverDiscarded(t *testing.T) {
	simulate(t, azuretest.Options{}, func(t *testing.T, r *rig) {
		r.sim.FailOperations(azuretest.Failure{Code: "AllocationFailed", Message: "No room."})
		req, seen := cluster("new_1"), map[string]machine.State{}
		r.converge(func(ctx context.Context) (time.Duration, error) {
			status, err := r.aks.EnsureCluster(ctx, req)
			seen[status.Reason] = status.State
			return status.RequeueAfter, err
		})
		assert.Equal(t, machine.Failed, seen["AllocationFailed: No room."])
		assert.Equal(t, machine.Running, seen[""])
		assert.Zero(t, r.deletes())
	})
}

func TestAClusterWithoutOurMarksIsAdoptedOnlyIfAsked(t *testing.T) {
	simulate(t, azuretest.Options{}, func(t *testing.T, r *rig) {
		req := cluster("aks1")
		_, err := r.aks.EnsureCluster(t.Context(), req)
		require.ErrorIs(t, err, billet.ErrConflict)
		_, err = r.aks.DeleteCluster(t.Context(), "rg", req.Key, req.Journal)
		require.ErrorIs(t, err, billet.ErrConflict)

		req.Adopt, req.Spec.Network.Plugin = true, "kubenet"
		_, err = r.aks.EnsureCluster(t.Context(), req)
		assert.Equal(t, []string{"spec.network.plugin"}, paths(err))
		assert.Zero(t, r.puts()+r.deletes())

		req.Spec.Network.Plugin = ""
		r.settleCluster(req)
		assert.Equal(t, 1, strings.Count(r.sim.Body(clusterID), req.Key.Mark()))
		assert.Contains(t, r.sim.Body(clusterID), `"type":"UserAssigned"`)
	})
}
