package metal_test

import (
	"context"
	"fmt"
	"log"

	"github.com/equinix/equinix-sdk-go/services/metalv1"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/machine"
	"github.com/billet-go/billet/metal"
	"github.com/billet-go/billet/metal/metaltest"
)

func Example() {
	ctx := context.Background()
	// Against the real API, this is metal.NewClient(token, nil).
	client, projectID := metaltest.New(nil).Client(), metaltest.ProjectID

	cloud, err := metal.New(client, projectID, &metal.Options{
		BeforeCreateDevice: func(_ context.Context, key billet.Key, input *metalv1.DeviceCreateInMetroInput) error {
			input.SetDescription("a node of " + string(key.Owner))
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	status, err := machine.NewProvisioner(cloud, nil).Ensure(ctx, metal.Request{
		Key:      billet.Key{Owner: "prod", Name: "worker-0"},
		Spec:     machine.Spec{Flavor: flavor.Spec{Name: "c3.small.x86"}, Location: machine.Location{Region: "da"}},
		Settings: metal.Settings{OS: "ubuntu_24_04", Tags: []string{"team:platform"}},
		Journal:  &billet.MemoryJournal{},
	})
	fmt.Println(status.State, status.Capacity, err)
	// Output: Provisioning ondemand <nil>
}
