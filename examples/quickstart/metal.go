package main

import (
	"context"
	"fmt"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/flavor"
	"github.com/billet-go/billet/machine"
	"github.com/billet-go/billet/metal"
	"github.com/billet-go/billet/metal/metaltest"
	"github.com/billet-go/billet/reservation"
)

// onMetal asks for three machines where there are two reservations.
func onMetal(ctx context.Context, report func(what, got string)) (func() (int, error), error) {
	sim := metaltest.New(&metaltest.Options{ProvisionTime: buildTime})
	sim.AddReservations(metaltest.Reservation{ID: "7a1c"}, metaltest.Reservation{ID: "90fe"})
	cloud, err := metal.New(sim.Client(), metaltest.ProjectID, nil)
	if err != nil {
		return nil, err
	}
	machines := machine.NewProvisioner(cloud, &machine.Options{CacheLifetime: cacheLifetime})

	var requests []metal.Request
	for i := range 3 {
		req := metal.Request{
			Key: billet.Key{Owner: owner, Name: fmt.Sprint("worker-", i)},
			Spec: machine.Spec{
				Flavor:   flavor.Spec{Name: "c3.small.x86"},
				Capacity: reservation.Policy{Strategy: reservation.Strategies{reservation.Reserved, reservation.OnDemand}},
				Location: machine.Location{Region: "da"},
			},
			Settings: metal.Settings{OS: "ubuntu_24_04"},
			Journal:  &billet.MemoryJournal{},
		}
		requests = append(requests, req)
		status, err := ensure(ctx, machines, req)
		if err != nil {
			return nil, err
		}
		got := fmt.Sprintf("%s, %s", status.State, status.Capacity)
		if why := status.Capacity.Reason; why != "" {
			got += " (" + why + ")"
		}
		report("device "+status.Name, got)
	}

	return func() (int, error) {
		err := remove(ctx, machines, requests...)
		return len(sim.Resources()), err
	}, nil
}
