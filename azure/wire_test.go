package azure_test

import (
	"encoding/json"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet/azure/azuretest"
	"github.com/billet-go/billet/billettest"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/internal/paging"
	"github.com/billet-go/billet/reservation"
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
		aks, err := armcontainerservice.NewClientFactory(azuretest.SubscriptionID, r.sim.Credential(), r.sim.ClientOptions())
		require.NoError(t, err)
		compute, err := armcompute.NewClientFactory(azuretest.SubscriptionID, r.sim.Credential(), r.sim.ClientOptions())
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

// billet has its own types for Compute's replies. This keeps their fields in step with the SDK's.
func TestRepliesAreReadAsTheSDKsModelsWriteThem(t *testing.T) {
	simulate(t, azuretest.Options{}, func(t *testing.T, r *rig) {
		id, region := r.sim.AddReservationGroup("rg", "crg"), new(azuretest.Region)
		for _, model := range []json.Marshaler{
			armcompute.CapacityReservationGroupListResult{Value: []*armcompute.CapacityReservationGroup{
				{ID: &id, Location: region},
				{ID: new("open"), Properties: &armcompute.CapacityReservationGroupProperties{ReservationType: new(armcompute.ReservationTypeOpen)}},
			}},
			armcompute.CapacityReservationListResult{Value: []*armcompute.CapacityReservation{
				{Name: new("r"), SKU: &armcompute.SKU{Name: new(d4)}, Zones: []*string{new("2")}},
			}},
			armcompute.CapacityReservationGroup{Properties: &armcompute.CapacityReservationGroupProperties{
				InstanceView: &armcompute.CapacityReservationGroupInstanceView{CapacityReservations: []*armcompute.CapacityReservationInstanceViewWithName{{
					Name: new("r"),
					UtilizationInfo: &armcompute.CapacityReservationUtilization{
						CurrentCapacity: new(int32(3)), VirtualMachinesAllocated: []*armcompute.SubResourceReadOnly{{ID: new("vm")}},
					},
				}}},
			}},
			armcompute.ResourceSKUsResult{Value: []*armcompute.ResourceSKU{{
				ResourceType: new("virtualMachines"), Name: new("Standard_B2s"), Locations: []*string{region},
				Capabilities: []*armcompute.ResourceSKUCapabilities{{Name: new("vCPUs"), Value: new("2")}},
				LocationInfo: []*armcompute.ResourceSKULocationInfo{{Location: region, Zones: []*string{new("1"), new("2")}}},
				Restrictions: []*armcompute.ResourceSKURestrictions{
					{Type: new(armcompute.ResourceSKURestrictionsTypeZone), RestrictionInfo: &armcompute.ResourceSKURestrictionInfo{Zones: []*string{new("1")}}},
					{Type: new(armcompute.ResourceSKURestrictionsTypeLocation), ReasonCode: new(armcompute.ResourceSKURestrictionsReasonCodeQuotaID)},
				},
			}}},
		} {
			body, err := model.MarshalJSON()
			require.NoError(t, err)
			r.sim.Inject(billettest.Fault{Kind: billettest.GarbleReply, Body: string(body)})
		}
		groups, err := paging.All(t.Context(), "list", r.aks.Reservations().Reservations)
		require.NoError(t, err)
		require.Len(t, groups, 2)
		assert.Equal(t, []reservation.Offer{{Flavor: d4, Region: *region, Zone: "2", Free: 2}}, groups[1].Offers)
		assert.NotEmpty(t, groups[0].Unusable)

		sizes, err := r.aks.Flavors(*region).Flavors(t.Context())
		require.NoError(t, err)
		require.Len(t, sizes, 1)
		assert.Equal(t, map[string]string{"vCPUs": "2", "Zone2": "True"}, sizes[0].ExtraSpecs)
		assert.Equal(t, "is restricted in eastus: QuotaId", sizes[0].Unmatchable)
	})
}

func second[T any](_ T, err error) error { return err }

func urls(requests []billettest.Request) (urls []string) {
	for _, r := range requests {
		urls = append(urls, r.Path+"?"+r.Query.Encode())
	}
	return urls
}
