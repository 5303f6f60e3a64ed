package openstacktest_test

import (
	"context"
	"fmt"
	"net/http"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"

	"github.com/billet-go/billet/billettest"
	"github.com/billet-go/billet/openstack/openstacktest"
)

// The SDK reports a failure, though the cloud did the work.
func Example() {
	sim := openstacktest.New(nil)
	sim.Inject(billettest.Fault{Kind: billettest.DropReply, Method: http.MethodPost})

	compute := sim.Clients(openstacktest.Admin).Compute
	err := flavors.Create(context.Background(), compute, flavors.CreateOpts{Name: "tiny", VCPUs: 1, RAM: 512, Disk: new(1)}).Err
	fmt.Println("failed:", err != nil)
	for _, r := range sim.Resources() {
		fmt.Println(r.Kind, r.Name)
	}
	// Output:
	// failed: true
	// flavor tiny
}
