package openstacktest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"
	"github.com/gophercloud/gophercloud/v2/openstack/reservation/v1/leases"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	adapter "github.com/billet-go/billet/openstack"
	"github.com/billet-go/billet/openstack/openstacktest"
)

// user drives the simulator with the SDK's own calls, not with billet.
type user struct {
	testing.TB
	adapter.Clients
	image string
}

func as(tb testing.TB, sim *openstacktest.Simulator, u openstacktest.User) user {
	clients := sim.Clients(u)
	clients.Compute.Microversion = "2.61"
	page, err := images.List(clients.Image, images.ListOpts{Name: "node-image"}).AllPages(tb.Context())
	require.NoError(tb, err)
	found, err := images.ExtractImages(page)
	require.NoError(tb, err)
	return user{tb, clients, found[0].ID}
}

func (u user) boot(flavor string, tags ...string) (*servers.Server, error) {
	return servers.Create(u.Context(), u.Compute, servers.CreateOpts{Name: "s", ImageRef: u.image, FlavorRef: flavor, Networks: "none", Tags: tags}, nil).Extract()
}

func (u user) list(opts servers.ListOpts) []servers.Server {
	page, err := servers.List(u.Compute, opts).AllPages(u.Context())
	require.NoError(u, err)
	all, err := servers.ExtractServers(page)
	require.NoError(u, err)
	return all
}

func TestAServerThatFindsNoHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim := openstacktest.New(&openstacktest.Options{BuildTime: time.Second, DeleteTime: time.Second, Quota: openstacktest.Quota{Servers: 1}})
		tenant := as(t, sim, openstacktest.Tenant)
		made, err := tenant.boot("gpu.h100")
		require.NoError(t, err)
		assert.Equal(t, "BUILD", tenant.list(servers.ListOpts{})[0].Status)

		time.Sleep(time.Second)
		listed := tenant.list(servers.ListOpts{})[0]
		assert.Equal(t, "ERROR", listed.Status)
		assert.Empty(t, listed.Fault.Message)
		read, err := servers.Get(t.Context(), tenant.Compute, made.ID).Extract()
		require.NoError(t, err)
		assert.Equal(t, "No valid host was found. There are not enough hosts available.", read.Fault.Message)

		require.NoError(t, servers.Delete(t.Context(), tenant.Compute, made.ID).ExtractErr())
		assert.Equal(t, "deleting", tenant.list(servers.ListOpts{})[0].TaskState)
		_, err = tenant.boot("m1.small")
		assert.ErrorContains(t, err, "Quota exceeded for instances: Requested 1, but already used 1 of 1 instances")
		time.Sleep(time.Second)
		_, err = tenant.boot("m1.small")
		assert.NoError(t, err)
	})
}

func TestAPrivateFlavor(t *testing.T) {
	sim := openstacktest.New(nil)
	admin, tenant := as(t, sim, openstacktest.Admin), as(t, sim, openstacktest.Tenant)
	opts := flavors.CreateOpts{ID: "f", Name: "f", VCPUs: 1, RAM: 1, Disk: new(1), IsPublic: new(false)}
	require.NoError(t, flavors.Create(t.Context(), admin.Compute, opts).Err)
	assert.True(t, gophercloud.ResponseCodeIs(flavors.Create(t.Context(), admin.Compute, opts).Err, http.StatusConflict))

	_, err := tenant.boot("f")
	assert.True(t, gophercloud.ResponseCodeIs(err, http.StatusBadRequest))
	_, err = admin.boot("f")
	require.NoError(t, err, "nothing hides from an admin")
	require.NoError(t, flavors.AddAccess(t.Context(), admin.Compute, "f", flavors.AddAccessOpts{Tenant: tenant.ProjectID}).Err)
	_, err = tenant.boot("f")
	require.NoError(t, err)

	everywhere := servers.ListOpts{Flavor: "f", AllTenants: true}
	assert.Len(t, admin.list(everywhere), 2)
	require.NoError(t, flavors.Delete(t.Context(), admin.Compute, "f").ExtractErr())
	require.NoError(t, flavors.Create(t.Context(), admin.Compute, opts).Err)
	assert.Empty(t, admin.list(everywhere), "old servers never match again")
	assert.Len(t, sim.Servers(), 2)
}

func TestListings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim := openstacktest.New(&openstacktest.Options{PageSize: 2})
		tenant, tagged := as(t, sim, openstacktest.Tenant), servers.ListOpts{Tags: "a"}
		for _, tag := range []string{"a", "b", "a"} {
			_, err := tenant.boot("m1.small", tag)
			require.NoError(t, err)
		}
		before := sim.Count("", "")
		found := tenant.list(tagged)
		assert.Len(t, found, 2)
		assert.Equal(t, before+2, sim.Count("", ""), "a full page links to an empty one")
		assert.Empty(t, as(t, sim, openstacktest.Other).list(tagged))

		sim.SetLag(time.Minute)
		assert.Empty(t, tenant.list(tagged))
		time.Sleep(time.Minute)
		require.NoError(t, servers.Delete(t.Context(), tenant.Compute, found[0].ID).ExtractErr())
		assert.Len(t, tenant.list(tagged), 2)

		sim.Heal()
		tenant.Compute.Microversion = "2.25"
		assert.Len(t, tenant.list(servers.ListOpts{Tags: "none"}), 2, "an old microversion ignores the filter")
	})
}

func TestTheSDKsOwnLoginOverLoopback(t *testing.T) {
	sim := openstacktest.New(&openstacktest.Options{Reservations: []openstacktest.Reservation{{Hosts: []string{"compute-3"}}, {Slots: 2}}})
	server := httptest.NewServer(sim)
	defer server.Close()
	provider, err := openstack.AuthenticatedClient(t.Context(), gophercloud.AuthOptions{
		IdentityEndpoint: server.URL + "/identity", Username: "tenant", Password: "tenant-secret", TenantName: "tenant", DomainName: "Default",
	})
	require.NoError(t, err)
	for _, build := range []func(*gophercloud.ProviderClient, gophercloud.EndpointOpts) (*gophercloud.ServiceClient, error){
		openstack.NewComputeV2, openstack.NewImageV2, openstack.NewNetworkV2,
	} {
		_, err := build(provider, gophercloud.EndpointOpts{})
		require.NoError(t, err)
	}
	blazar, err := openstack.NewReservationV1(provider, gophercloud.EndpointOpts{})
	require.NoError(t, err)
	page, err := leases.List(blazar, nil).AllPages(t.Context())
	require.NoError(t, err)
	all, err := leases.ExtractLeases(page)
	require.NoError(t, err)
	require.Len(t, all, 2)
	assert.Equal(t, "physical:host", all[0].Reservations[0].ResourceType)
	assert.Equal(t, new(2), all[1].Reservations[0].Amount)
}

// BenchmarkFleet shows that the cost of a server does not grow with the fleet.
func BenchmarkFleet(b *testing.B) {
	for _, n := range []int{1000, 10000} {
		b.Run(fmt.Sprint("n=", n), func(b *testing.B) {
			for b.Loop() {
				tenant := as(b, openstacktest.New(&openstacktest.Options{Quota: openstacktest.Quota{Servers: -1}}), openstacktest.Tenant)
				for i := range n {
					_, err := tenant.boot("m1.small", "all", fmt.Sprint(i))
					require.NoError(b, err)
				}
				for i := range n {
					found := tenant.list(servers.ListOpts{Tags: fmt.Sprint(i)})
					require.NoError(b, servers.Delete(b.Context(), tenant.Compute, found[0].ID).ExtractErr())
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*n), "µs/server")
		})
	}
}
