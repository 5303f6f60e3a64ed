package flavor_test

import (
	"context"
	"fmt"
	"log"

	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/metal"
	"github.com/billet-go/billet/metal/metaltest"
)

func ExampleManager_Ensure() {
	ctx := context.Background()
	cloud, err := metal.New(metaltest.New(nil).Client(), metaltest.ProjectID, nil)
	if err != nil {
		log.Fatal(err)
	}

	flavors := flavor.NewManager(cloud.Flavors(), nil)
	f, err := flavors.Ensure(ctx, "prod", flavor.Spec{VCPUs: 16, MemoryMiB: 48 * 1024})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(f.ID)

	_, err = flavors.Ensure(ctx, "prod", flavor.Spec{VCPUs: 48, MemoryMiB: 1024})
	fmt.Println(err)
	// Output:
	// c3.medium.x86
	// no flavor has 48 vCPUs, 1024 MiB; nearest: m3.large.x86 (has 32 vCPUs, not 48), c3.medium.x86 (has 24 vCPUs, not 48), c3.small.x86 (has 8 vCPUs, not 48)
}
