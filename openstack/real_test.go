//go:build integration

package openstack_test

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
	sdk "github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/billet-go/billet/openstack"
	"github.com/billet-go/billet/openstack/openstacktest"
)

// realSite is the cloud that hack/openstack/with-cloud.sh has set up or been given.
func realSite(tb testing.TB) site {
	require.NotEmpty(tb, os.Getenv("BILLET_LOCAL_OPENSTACK")+os.Getenv("BILLET_CLOUDS_YAML"), "run this through make test-openstack")
	s := site{
		credential: func(u openstacktest.User) (*openstack.Credential, error) {
			name := cmp.Or(os.Getenv("BILLET_"+strings.ToUpper(string(u))+"_CLOUD"), string(u))
			return openstack.LoadCloudsYAML(&openstack.CredentialOptions{Cloud: name})
		},
		image: cmp.Or(os.Getenv("BILLET_IMAGE"), "node-image"), network: cmp.Or(os.Getenv("BILLET_NETWORK"), "shared"),
		gpu: cmp.Or(os.Getenv("BILLET_GPU"), "a100"), missingGPU: cmp.Or(os.Getenv("BILLET_MISSING_GPU"), "h100"),
	}
	s.inventory = s.placeInventory
	return s
}

func TestRealCloud(t *testing.T) {
	s, cases := realSite(t), suite()
	if os.Getenv("BILLET_LOCAL_OPENSTACK") != "" {
		cases = append(cases, stockSuite()...)
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { c.run(t, s) })
	}
}

// placeInventory does what Blazar does when a lease starts: it puts an inventory of a
// resource class of its own below a host, and grants a flavor that draws on it.
func (s site) placeInventory(t *testing.T, slots int) string {
	root, _ := s.logIn(t, admin)
	member, _ := s.logIn(t, tenant)
	placement, err := sdk.NewPlacementV1(root.Compute.ProviderClient, gophercloud.EndpointOpts{})
	require.NoError(t, err)
	placement.Microversion = "1.29"
	do := func(method, path string, body, reply any) {
		opts := &gophercloud.RequestOpts{JSONBody: body, JSONResponse: reply, OkCodes: []int{200, 201, 204}}
		_, err := placement.Request(lasting(t), method, placement.ServiceURL(path), opts) //nolint:bodyclose // gophercloud closes it
		assert.NoError(t, err)
	}

	var node [6]byte
	_, _ = rand.Read(node[:]) // it never fails
	id := fmt.Sprintf("00000000-0000-4000-8000-%x", node)
	class := "CUSTOM_RESERVATION_" + strings.ToUpper(strings.ReplaceAll(id, "-", "_"))
	var hosts struct {
		Providers []struct{ UUID string } `json:"resource_providers"`
	}
	do(http.MethodGet, "resource_providers?name=compute-2", nil, &hosts)
	require.Len(t, hosts.Providers, 1)
	do(http.MethodPut, "resource_classes/"+class, nil, nil)
	do(http.MethodPost, "resource_providers", object{"uuid": id, "name": "blazar_" + id, "parent_provider_uuid": hosts.Providers[0].UUID}, nil)
	do(http.MethodPut, "resource_providers/"+id+"/inventories", object{"resource_provider_generation": 0, "inventories": object{class: object{"total": slots}}}, nil)
	t.Cleanup(func() {
		assert.NoError(t, flavors.Delete(lasting(t), root.Compute, id).ExtractErr())
		// The provider stays, as Blazar's do. A compute service that has cached one fails
		// every build for minutes after it is deleted.
		do(http.MethodDelete, "resource_providers/"+id+"/inventories", nil, nil)
		do(http.MethodDelete, "resource_classes/"+class, nil, nil)
	})

	opts := flavors.CreateOpts{ID: id, Name: "reservation:" + id, VCPUs: 1, RAM: 2048, Disk: new(20), IsPublic: new(false)}
	require.NoError(t, flavors.Create(t.Context(), root.Compute, opts).Err)
	require.NoError(t, flavors.CreateExtraSpecs(t.Context(), root.Compute, id, flavors.ExtraSpecsOpts{"resources:" + class: "1"}).Err)
	require.NoError(t, flavors.AddAccess(t.Context(), root.Compute, id, flavors.AddAccessOpts{Tenant: member.ProjectID}).Err)
	return id
}
