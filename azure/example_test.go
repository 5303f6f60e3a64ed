package azure_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/azure"
	"github.com/billet-go/billet/azure/azuretest"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/headers"
	"github.com/billet-go/billet/machine"
)

func Example() {
	ctx := context.Background()
	sim := azuretest.New(nil)
	sim.AddCluster("prod", "aks1")
	subscription, credential := azuretest.Subscription, sim.Credential()
	options := &azure.Options{Client: sim.ClientOptions(), CacheLifetime: 10 * time.Millisecond}

	aks, err := azure.New(subscription, credential, options)
	if err != nil {
		log.Fatal(err)
	}
	set, err := headers.FromAnnotations(map[string]string{
		"infrastructure.cluster.x-k8s.io/custom-header-UseWindowsGen2VM": "true",
	})
	if err != nil {
		log.Fatal(err)
	}
	req := azure.PoolRequest{
		Key:     billet.Key{Owner: "prod", Name: "win"},
		Cluster: azure.ClusterRef{ResourceGroup: "prod", Name: "aks1"},
		Spec: azure.PoolSpec{
			Flavor: flavor.Spec{VCPUs: 4, MemoryMiB: 16384},
			Count:  new(int32(3)),
			OS:     azure.Windows,
		},
		Headers: set,
		Journal: &billet.MemoryJournal{},
	}

	// A controller returns RequeueAfter instead of sleeping.
	var status azure.PoolStatus
	for status.State != machine.Running {
		time.Sleep(status.RequeueAfter)
		if status, err = aks.EnsurePool(ctx, req); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(status.State, status.Count, status.Flavor, status.Capacity)

	for status.State != machine.Gone {
		time.Sleep(status.RequeueAfter)
		if status.Status, err = aks.DeletePool(ctx, req.Cluster, req.Key, req.Journal); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(status.State, len(sim.Resources()))
	// Output:
	// Running 3 Standard_D4s_v5 ondemand
	// Gone 0
}
