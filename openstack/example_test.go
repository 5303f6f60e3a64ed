package openstack_test

import (
	"context"
	"fmt"
	"log"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/machine"
	"github.com/billet-go/billet/openstack"
	"github.com/billet-go/billet/openstack/openstacktest"
)

// A GPU server on a flavor of its own, from first boot to teardown.
func Example() {
	ctx, sim := context.Background(), openstacktest.New(nil)
	tenant := openstack.Clients(sim.Clients(openstacktest.Tenant))
	admin := sim.Clients(openstacktest.Admin)

	cloud, err := openstack.New(tenant, &openstack.Options{FlavorAdmin: admin.Compute})
	if err != nil {
		log.Fatal(err)
	}
	machines := machine.NewProvisioner(cloud, nil)

	req := openstack.Request{
		Key: billet.Key{Owner: "my-cluster", Name: "gpu-0"},
		Spec: machine.Spec{Flavor: flavor.Spec{
			VCPUs: 8, MemoryMiB: 32768, RootDiskGiB: 100,
			GPU: flavor.GPU{Model: "a100", Count: 1},
		}},
		Settings: openstack.Settings{Image: "node-image", Networks: []openstack.NIC{{Network: "shared"}}},
		Journal:  &billet.MemoryJournal{},
	}
	status, err := machines.Ensure(ctx, req)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(status.State, "on", status.Flavor)

	// A controller would wait for status.RequeueAfter between calls.
	for status.State != machine.Gone {
		if status, err = machines.Delete(ctx, req.Key, req.Journal); err != nil {
			log.Fatal(err)
		}
	}
	pruned, err := machines.Flavors().Prune(ctx, req.Key.Owner)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("flavors pruned:", len(pruned.Deleted))
	fmt.Println("left in the cloud:", len(sim.Resources()))
	// Output:
	// Provisioning on billet-8c-32768m-1gpu-8bad1563fd11ac3e
	// flavors pruned: 1
	// left in the cloud: 0
}
