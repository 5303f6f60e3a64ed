// Command minimal is the README's program: one machine, on reserved hardware if
// any is free.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/machine"
	"github.com/billet-go/billet/metal"
	"github.com/billet-go/billet/metal/metaltest"
	"github.com/billet-go/billet/reservation"
)

func main() {
	sim := metaltest.New(nil) // or bring your own SDK client
	sim.AddReservations(metaltest.Reservation{ID: "7a1c"})
	cloud, err := metal.New(sim.Client(), metaltest.ProjectID, nil)
	if err != nil {
		log.Fatal(err)
	}
	machines := machine.NewProvisioner(cloud, nil) // keep it across reconciles

	status, err := machines.Ensure(context.Background(), metal.Request{
		Key: billet.Key{Owner: "prod", Name: "worker-0"},
		Spec: machine.Spec{
			Flavor:   flavor.Spec{VCPUs: 8, MemoryMiB: 16384},
			Capacity: reservation.Policy{Strategy: reservation.Strategies{"reserved", "ondemand"}},
			Location: machine.Location{Region: "da"},
		},
		Settings: metal.Settings{OS: "ubuntu_24_04"},
		Journal:  &billet.MemoryJournal{}, // in a controller, an annotation
	})
	if err != nil {
		log.Fatal(err) // a controller retries after status.RequeueAfter
	}
	fmt.Println(status.State, status.Flavor, status.Capacity)
}
