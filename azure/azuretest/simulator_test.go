package azuretest_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet/azure/azuretest"
)

type properties = armcontainerservice.ManagedClusterAgentPoolProfileProperties

func pool(p properties) armcontainerservice.AgentPool {
	p.VMSize = new("Standard_D4s_v5")
	return armcontainerservice.AgentPool{Properties: &p}
}

func Example() {
	ctx := context.Background()
	sim := azuretest.New(nil)
	sim.AddCluster("prod", "aks1")
	sim.FailOperations(azuretest.Failure{Code: "AllocationFailed"})

	pools, err := armcontainerservice.NewAgentPoolsClient(azuretest.SubscriptionID, sim.Credential(), sim.ClientOptions())
	if err != nil {
		log.Fatal(err)
	}
	poller, err := pools.BeginCreateOrUpdate(ctx, "prod", "aks1", "work", armcontainerservice.AgentPool{
		Properties: &armcontainerservice.ManagedClusterAgentPoolProfileProperties{VMSize: new("Standard_D4s_v5")},
	}, nil)
	if err != nil {
		log.Fatal(err)
	}
	_, err = poller.PollUntilDone(ctx, nil)
	if failure, ok := errors.AsType[*azcore.ResponseError](err); ok {
		fmt.Println(failure.StatusCode, failure.ErrorCode, sim.Resources()[0].Name)
	}
	// Output: 200 AllocationFailed work
}

func code(err error) string {
	if e, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return fmt.Sprint(e.StatusCode, " ", e.ErrorCode)
	}
	return fmt.Sprint(err)
}

func connect(t *testing.T, opts *azuretest.Options) (*azuretest.Simulator, *armcontainerservice.AgentPoolsClient) {
	t.Helper()
	sim := azuretest.New(opts)
	sim.AddCluster("rg", "aks")
	client := sim.ClientOptions()
	client.Retry.MaxRetries = -1
	pools, err := armcontainerservice.NewAgentPoolsClient(azuretest.SubscriptionID, sim.Credential(), client)
	require.NoError(t, err)
	return sim, pools
}

func TestTheSDKRunsAClustersLifeOverTLS(t *testing.T) {
	sim, ctx := azuretest.New(nil), t.Context()
	server := httptest.NewTLSServer(sim)
	defer server.Close()
	clusters, err := armcontainerservice.NewManagedClustersClient(azuretest.SubscriptionID, sim.Credential(), azuretest.ClientOptionsFor(server))
	require.NoError(t, err)

	creating, err := clusters.BeginCreateOrUpdate(ctx, "rg", "aks", armcontainerservice.ManagedCluster{
		Location: new(azuretest.Region),
		Identity: &armcontainerservice.ManagedClusterIdentity{Type: new(armcontainerservice.ResourceIdentityTypeSystemAssigned)},
		Properties: &armcontainerservice.ManagedClusterProperties{
			DNSPrefix: new("aks"),
			AgentPoolProfiles: []*armcontainerservice.ManagedClusterAgentPoolProfile{
				{Name: new("system"), VMSize: new("Standard_D4s_v5"), Mode: new(armcontainerservice.AgentPoolModeSystem), OSDiskSizeGB: new(int32(0))},
			},
		},
	}, nil)
	require.NoError(t, err)
	made, err := creating.PollUntilDone(ctx, nil)
	require.NoError(t, err)
	assert.Contains(t, *made.ID, "/resourcegroups/")
	assert.EqualValues(t, 128, *made.Properties.AgentPoolProfiles[0].OSDiskSizeGB)
	assert.Len(t, sim.Resources(), 2)

	deleting, err := clusters.BeginDelete(ctx, "rg", "aks", nil)
	require.NoError(t, err)
	_, err = deleting.PollUntilDone(ctx, nil)
	require.NoError(t, err)
	_, err = clusters.Get(ctx, "rg", "aks", nil)
	assert.Equal(t, "404 ResourceNotFound", code(err))
	assert.Empty(t, sim.Resources())
}

func TestWritesAreRefusedAsAKSRefusesThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, pools := connect(t, &azuretest.Options{OperationTime: time.Second})
		put := func(p properties, opts armcontainerservice.AgentPoolsClientBeginCreateOrUpdateOptions) string {
			_, err := pools.BeginCreateOrUpdate(t.Context(), "rg", "aks", "work", pool(p), &opts)
			return code(err)
		}
		type options = armcontainerservice.AgentPoolsClientBeginCreateOrUpdateOptions
		assert.Equal(t, "<nil>", put(properties{}, options{}))
		assert.Equal(t, "409 OperationNotAllowed", put(properties{}, options{}))
		time.Sleep(time.Second)
		assert.Equal(t, "412 PreconditionFailed", put(properties{}, options{IfNoneMatch: new("*")}))
		assert.Equal(t, "412 PreconditionFailed", put(properties{}, options{IfMatch: new("old")}))
		for range 16 {
			assert.Equal(t, "400 PropertyChangeNotAllowed", put(properties{MaxPods: new(int32(30))}, options{}))
		}
		assert.Equal(t, "429 Throttled", put(properties{}, options{}))
		time.Sleep(time.Minute)
		assert.Equal(t, "<nil>", put(properties{}, options{}))
	})
}

func TestADeletePreemptsAndListingsLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim, pools := connect(t, &azuretest.Options{OperationTime: time.Minute})
		listed := func() (n int) {
			for pager := pools.NewListPager("rg", "aks", nil); pager.More(); {
				page, err := pager.NextPage(t.Context())
				require.NoError(t, err)
				n += len(page.Value)
			}
			return n
		}
		sim.SetLag(time.Second)
		creating, err := pools.BeginCreateOrUpdate(t.Context(), "rg", "aks", "work", pool(properties{}), nil)
		require.NoError(t, err)
		assert.Equal(t, 1, listed())
		time.Sleep(time.Second)
		assert.Equal(t, 2, listed())

		_, err = pools.BeginDelete(t.Context(), "rg", "aks", "work", nil)
		require.NoError(t, err)
		_, err = creating.PollUntilDone(t.Context(), nil)
		assert.Equal(t, "200 AKSOperationPreemptedByDelete", code(err))
		time.Sleep(time.Minute)
		_, err = pools.Get(t.Context(), "rg", "aks", "work", nil)
		assert.Equal(t, "404 NotFound", code(err))
		assert.Equal(t, 2, listed())
	})
}

func TestAFullReservationIsOverallocated(t *testing.T) {
	sim, pools := connect(t, nil)
	id := sim.AddReservationGroup("rg", "crg", azuretest.Reservation{Size: "Standard_D4s_v5", Slots: 2, Used: 1})
	_, err := pools.BeginCreateOrUpdate(t.Context(), "rg", "aks", "work", pool(properties{Count: new(int32(3)), CapacityReservationGroupID: &id}), nil)
	require.NoError(t, err)

	groups, err := armcompute.NewCapacityReservationGroupsClient(azuretest.SubscriptionID, sim.Credential(), sim.ClientOptions())
	require.NoError(t, err)
	group, err := groups.Get(t.Context(), "rg", "crg", &armcompute.CapacityReservationGroupsClientGetOptions{
		Expand: new(armcompute.CapacityReservationGroupInstanceViewTypesInstanceView),
	})
	require.NoError(t, err)
	use := group.Properties.InstanceView.CapacityReservations[0].UtilizationInfo
	assert.EqualValues(t, 2, *use.CurrentCapacity)
	assert.Len(t, use.VirtualMachinesAllocated, 4)
}
