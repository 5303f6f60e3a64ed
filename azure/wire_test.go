package azure_test

import (
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet/azure/azuretest"
	"github.com/billet-go/billet/billettest"
	"github.com/billet-go/billet/flavor"
)

// billet builds its own URLs. This keeps them, and their API versions, in step with the SDK's.
func TestURLsAreThoseOfTheGeneratedClients(t *testing.T) {
	simulate(t, azuretest.Options{}, func(t *testing.T, r *rig) {
		r.sim.AddReservationGroup("RG", "crg", slots("", 9, 0))
		req := pool("work", 1, reserved)
		req.Spec.Flavor = flavor.Spec{VCPUs: 4, MemoryMiB: 16384}
		r.settle(req)
		ours := r.sim.Requests()

		ctx := t.Context()
		aks, err := armcontainerservice.NewClientFactory(azuretest.Subscription, r.sim.Credential(), r.sim.ClientOptions())
		require.NoError(t, err)
		compute, err := armcompute.NewClientFactory(azuretest.Subscription, r.sim.Credential(), r.sim.ClientOptions())
		require.NoError(t, err)
		for _, err := range []error{
			second(aks.NewManagedClustersClient().Get(ctx, "rg", "aks1", nil)),
			second(aks.NewAgentPoolsClient().Get(ctx, "rg", "aks1", "work", nil)),
			second(aks.NewAgentPoolsClient().NewListPager("rg", "aks1", nil).NextPage(ctx)),
			second(compute.NewResourceSKUsClient().NewListPager(&armcompute.ResourceSKUsClientListOptions{Filter: new("location eq 'eastus'")}).NextPage(ctx)),
			second(compute.NewCapacityReservationGroupsClient().NewListBySubscriptionPager(nil).NextPage(ctx)),
			second(compute.NewCapacityReservationsClient().NewListByCapacityReservationGroupPager("RG", "crg", nil).NextPage(ctx)),
			second(compute.NewCapacityReservationGroupsClient().Get(ctx, "RG", "crg", &armcompute.CapacityReservationGroupsClientGetOptions{
				Expand: new(armcompute.CapacityReservationGroupInstanceViewTypesInstanceView),
			})),
		} {
			require.NoError(t, err)
		}
		assert.Subset(t, urls(ours), urls(r.sim.Requests()[len(ours):]))
	})
}

func second[T any](_ T, err error) error { return err }

func urls(requests []billettest.Request) (urls []string) {
	for _, r := range requests {
		urls = append(urls, r.Path+"?"+r.Query.Encode())
	}
	return urls
}
