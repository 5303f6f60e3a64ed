package azure_test

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/azure"
	"github.com/billet-go/billet/azure/azuretest"
	"github.com/billet-go/billet/billettest"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/headers"
	"github.com/billet-go/billet/machine"
	"github.com/billet-go/billet/reservation"
)

const (
	d4            = "Standard_D4s_v5"
	operationTime = 90 * time.Second
	groupPrefix   = "/subscriptions/" + azuretest.SubscriptionID + "/resourceGroups/rg/providers/"
	subnet        = groupPrefix + "Microsoft.Network/virtualNetworks/net/subnets/nodes"
	identity      = groupPrefix + "Microsoft.ManagedIdentity/userAssignedIdentities/aks"
	clusterID     = groupPrefix + "Microsoft.ContainerService/managedClusters/aks1"
)

func poolID(name string) string { return clusterID + "/agentPools/" + name }

// rig is a provisioner on a simulator that has the cluster aks1.
type rig struct {
	t   *testing.T
	sim *azuretest.Simulator
	aks *azure.Provisioner
	// The hooks may be set at any time.
	poolHook    func(*armcontainerservice.AgentPool)
	clusterHook func(*armcontainerservice.ManagedCluster)
}

func newRig(t *testing.T, opts *azuretest.Options) *rig {
	t.Helper()
	r := &rig{t: t, sim: azuretest.New(opts)}
	r.sim.AddCluster("rg", "aks1")
	r.restart()
	return r
}

// simulate runs test in virtual time, with operations that take a while.
func simulate(t *testing.T, opts azuretest.Options, test func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		opts.OperationTime = operationTime
		test(t, newRig(t, &opts))
	})
}

// withAndWithoutETags is simulate, once for each way that AKS answers.
func withAndWithoutETags(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	t.Run("ETags", func(t *testing.T) { simulate(t, azuretest.Options{}, test) })
	t.Run("no ETags", func(t *testing.T) { simulate(t, azuretest.Options{NoETags: true}, test) })
}

func (r *rig) restart() {
	var err error
	r.aks, err = azure.New(azuretest.SubscriptionID, r.sim.Credential(), &azure.Options{
		Client: r.sim.ClientOptions(), BeforeWritePool: hook(&r.poolHook), BeforeWriteCluster: hook(&r.clusterHook),
	})
	require.NoError(r.t, err)
}

func hook[T any](change *func(*T)) func(context.Context, billet.Key, *T) error {
	return func(_ context.Context, _ billet.Key, model *T) error {
		if *change != nil {
			(*change)(model)
		}
		return nil
	}
}

func pool(name string, count int32, strategies ...reservation.Strategy) azure.PoolRequest {
	return azure.PoolRequest{
		Key:     billet.Key{Owner: "prod", Name: name},
		Cluster: azure.ClusterRef{ResourceGroup: "rg", Name: "aks1"},
		Spec:    azure.PoolSpec{Flavor: flavor.Spec{Name: d4}, Count: &count, Capacity: reservation.Policy{Strategy: strategies}},
		Journal: &billet.MemoryJournal{},
	}
}

func cluster(name string) azure.ClusterRequest {
	return azure.ClusterRequest{
		Key:           billet.Key{Owner: "prod", Name: name},
		ResourceGroup: "rg",
		Spec:          azure.ClusterSpec{Region: "East US", SystemPool: azure.SystemPool{Flavor: flavor.Spec{Name: d4}}},
		Journal:       &billet.MemoryJournal{},
	}
}

func parse(t *testing.T, flag string) headers.Set {
	t.Helper()
	set, err := headers.Parse(flag)
	require.NoError(t, err)
	return set
}

func (r *rig) ensure(req azure.PoolRequest) (azure.PoolStatus, error) {
	return r.aks.EnsurePool(r.t.Context(), req)
}

func (r *rig) converge(reconcilers ...billettest.Reconciler) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), 2*time.Hour)
	defer cancel()
	require.NoError(r.t, billettest.Converge(ctx, reconcilers...))
}

// settle reconciles a pool until it runs.
func (r *rig) settle(req azure.PoolRequest) (status azure.PoolStatus) {
	r.t.Helper()
	r.converge(func(ctx context.Context) (_ time.Duration, err error) {
		status, err = r.aks.EnsurePool(ctx, req)
		return status.RequeueAfter, err
	})
	require.Equal(r.t, machine.Running, status.State, status.Reason)
	return status
}

func (r *rig) settleCluster(req azure.ClusterRequest) (status azure.ClusterStatus) {
	r.t.Helper()
	r.converge(func(ctx context.Context) (_ time.Duration, err error) {
		status, err = r.aks.EnsureCluster(ctx, req)
		return status.RequeueAfter, err
	})
	require.Equal(r.t, machine.Running, status.State, status.Reason)
	return status
}

func (r *rig) remove(req azure.PoolRequest) {
	r.t.Helper()
	var status azure.Status
	r.converge(func(ctx context.Context) (_ time.Duration, err error) {
		status, err = r.aks.DeletePool(ctx, req.Cluster, req.Key, req.Journal)
		return status.RequeueAfter, err
	})
	require.Equal(r.t, machine.Gone, status.State)
}

// hammer reconciles a pool for d, whatever it is told, and returns the last result.
// It calls every 5 s, or 240 times if that is fewer.
func (r *rig) hammer(req azure.PoolRequest, d time.Duration) (status azure.PoolStatus, err error) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(max(5*time.Second, d/240)) {
		status, err = r.ensure(req)
	}
	return status, err
}

func (r *rig) puts() int { return r.sim.Count(http.MethodPut, "") }

func (r *rig) deletes() int { return r.sim.Count(http.MethodDelete, "") }

func (r *rig) sentPuts() (found []billettest.Request) {
	for _, req := range r.sim.Requests() {
		if req.Method == http.MethodPut {
			found = append(found, req)
		}
	}
	return found
}

// live returns a pool's properties as the simulator holds them.
func (r *rig) live(name string) *armcontainerservice.ManagedClusterAgentPoolProfileProperties {
	r.t.Helper()
	var p armcontainerservice.AgentPool
	require.NoError(r.t, json.Unmarshal([]byte(r.sim.Body(poolID(name))), &p))
	return p.Properties
}

func paths(err error) (paths []string) {
	for _, f := range billet.FieldErrors(err) {
		paths = append(paths, f.Path)
	}
	return paths
}
